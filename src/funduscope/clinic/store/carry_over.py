"""What a restore must not turn back: the numbers in use, who may sign in, what was sent, and erasures."""

import datetime
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from funduscope.clinic.store import audit, erasures, outbox
from funduscope.clinic.store.database import connect

_LEAST_LEAP = 1000


def into(db: sqlite3.Connection, present: Path | None, folder: Path, who: str) -> int:
    """Bring these into a backup's copy. Returns how many patients were erased again."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        _use_no_number_again(db, _rows(present, "sqlite_sequence"))
        _keep_sign_in(db, present)
        outbox.carry_over(db, _rows(present, outbox.WITH_EXAM_UUID))
        db.executemany("INSERT OR IGNORE INTO dicom_files VALUES (?, ?)", _rows(present, "dicom_files") or ())
        marks = [*erasures.read_marks(folder), *(mark for (mark,) in _rows(present, "erasures") or ())]
        erased = erasures.erase_again(db, marks, who)
        audit.note(db, who, "restore")
    return erased


def _rows(present: Path | None, table: str) -> Sequence[sqlite3.Row] | None:
    """None if the present database is gone, or damaged in this place."""
    if present is None:
        return None
    try:
        with closing(connect(present)) as db:
            return db.execute(f"SELECT * FROM {table}").fetchall()
    except sqlite3.DatabaseError:
        return None


def _use_no_number_again(db: sqlite3.Connection, present: Sequence[sqlite3.Row] | None) -> None:
    """An open page or a printed report may hold any number that was given since the backup.

    If those cannot be read, the numbers leap by one for each second since then, and a thousand more.
    """
    tables = db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'").fetchall()
    highest = {name: 0 for (name,) in tables} | dict(db.execute("SELECT name, seq FROM sqlite_sequence"))
    if present is None:
        (last,) = db.execute("SELECT coalesce(max(time), ?) FROM audit", (audit.now(),)).fetchone()
        age = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(last)
        leap = _LEAST_LEAP + max(0, int(age.total_seconds()))
        highest = {name: number + leap for name, number in highest.items()}
    for name, number in present or ():
        highest[name] = max(number, highest.get(name, 0))
    db.execute("DELETE FROM sqlite_sequence")
    db.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", highest.items())


def _keep_sign_in(db: sqlite3.Connection, present: Path | None) -> None:
    """Today's accounts stand, so that no old password or removed account comes back."""
    db.execute("DELETE FROM sessions")
    if not _rows(present, "sign_in"):
        return
    db.execute("INSERT OR IGNORE INTO sign_in VALUES (1)")
    if (accounts := _rows(present, "accounts")) is not None:
        db.execute("DELETE FROM accounts")
        db.executemany("INSERT INTO accounts VALUES (?, ?, ?)", accounts)
