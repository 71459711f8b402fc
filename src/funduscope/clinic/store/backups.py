"""Copying the database to one file, and putting such a copy in its place."""

import datetime
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from funduscope.clinic.store import accounts, audit, carry_over, exams, migrations, photos
from funduscope.clinic.store.database import (
    FILE,
    IN_USE,
    Database,
    StorageError,
    bring_up_to_date,
    connect,
    explaining,
    version_of,
)
from funduscope.clinic.store.locks import FileLock
from funduscope.errors import StoreError
from funduscope.files import make_folder, replacing

_PAGES_A_STEP = 4096


@dataclass(frozen=True)
class Damage:
    """By their ids."""

    photos: list[int]
    exams: list[int]


@dataclass(frozen=True)
class Restored:
    saved: Path | None
    """Where the database that was there has gone."""
    sign_in: bool
    erased_again: int


def back_up(database: Database, target: Path, who: str) -> Damage:
    """A whole copy of one moment, checked before it gets its name. The server may go on running.

    Returns any damage inside photos and documents, which SQLite's own check cannot see.
    """
    if target.exists():
        raise StoreError(f"{target} exists; name another file.")
    with database.transaction() as db:
        audit.note(db, who, "backup")
    with replacing(target, private=True) as scratch:
        with database.transaction(write=False) as db, explaining(target):
            _copy(db, scratch)
        if not _is_whole(scratch):
            raise StoreError(
                f"{database.file} is damaged, so no backup was made. Restore the last good one; "
                "that keeps the damaged file beside it."
            )
        with explaining(target), closing(connect(scratch)) as copy:
            return Damage(photos.damaged(copy), exams.damaged(copy))


def restore(folder: Path, source: Path, who: str) -> Restored:
    """Put a backup in the database's place, in one step at the end, so that a failure changes nothing.

    It refuses while the database is open elsewhere, as it is in a running server.
    """
    if not source.is_file():
        raise StoreError(f"There is no backup {source}.")
    make_folder(folder, private=True)
    file = folder / FILE
    with ExitStack() as stack:
        try:
            with explaining(file):
                stack.enter_context(stack.enter_context(closing(FileLock(folder / IN_USE, 2))).alone())
                readable = _settle(file)
        except StorageError as error:
            if error.busy:
                raise StoreError(
                    "The database is in use, so nothing was changed. Stop the server, restore, and start it."
                ) from error
            raise
        with replacing(file, private=True) as scratch, explaining(file):
            _unpack(source, scratch)
            with closing(connect(scratch)) as db:
                migrations.migrate(db, version_of(db, source))
                erased_again = carry_over.into(db, file if readable else None, folder, who)
                sign_in = accounts.sign_in_is_on(db)
            saved = _set_aside(file)
    return Restored(saved, sign_in, erased_again)


def _copy(source: sqlite3.Connection, target: Path) -> None:
    """The source's open transaction holds the moment, whatever is written meanwhile."""
    source.execute("SELECT count(*) FROM sqlite_master").fetchall()
    with closing(connect(target)) as copy:
        copy.execute("PRAGMA journal_mode = OFF")
        source.backup(copy, pages=_PAGES_A_STEP, progress=_between_steps)
    with closing(connect(target)) as copy:
        copy.execute("PRAGMA journal_mode = DELETE")


def _between_steps(*_: int) -> None:
    """Python hears of Ctrl-C only while it runs."""


def _is_whole(file: Path) -> bool:
    try:
        with explaining(file), closing(connect(file)) as db:
            return db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok"
    except StorageError as error:
        if error.damaged:
            return False
        raise


def _unpack(source: Path, scratch: Path) -> None:
    damaged = StoreError(f"{source} is damaged, or is no backup.")
    with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as backup:
        try:
            version = version_of(backup, source)
        except sqlite3.DatabaseError as error:
            raise damaged from error
        try:
            with explaining(scratch.with_name(FILE)):
                _copy(backup, scratch)
        except StorageError as error:
            if error.damaged:
                raise damaged from error
            raise
    if not (version and _is_whole(scratch)):
        raise damaged


def _settle(file: Path) -> bool:
    """Fold the log into the present database, and say whether there is one that can be opened."""
    if not file.exists():
        return False
    try:
        with explaining(file):
            bring_up_to_date(file)
            with closing(connect(file, patience=2)) as db:
                db.execute("PRAGMA journal_mode = DELETE")
    except StoreError:
        return False
    except StorageError as error:
        if error.damaged:
            return False
        raise
    return True


def _set_aside(file: Path) -> Path | None:
    """Give the present database a second name, so that there is never a moment without one."""
    if not file.exists():
        return None
    saved = file.with_name(f"before-restore-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}.sqlite")
    try:
        os.link(file, saved)
    except OSError:  # a file system without hard links
        with replacing(saved, private=True) as scratch:
            shutil.copyfile(file, scratch)
    for side_file in file.parent.glob(f"{FILE}-*"):  # a damaged database's log must not meet the new one
        side_file.rename(f"{saved}{side_file.name.removeprefix(FILE)}")
    return saved
