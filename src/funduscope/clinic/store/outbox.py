"""The SQL of the outbox. It has one row for each exam and kind of destination: the last signed version.

A new version takes the row's place under a new id, so a try that is under way cannot mark it as sent.
"""

import datetime
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Connection, Row
from typing import Literal, TypeAlias

from funduscope.clinic.store.exams import MAY_MISS_A_REFERRAL

Kind: TypeAlias = Literal["dicom", "fhir"]
Hold: TypeAlias = Literal["outdated", "reopened", "disputed", "no_destination", "restored", "other_address"]
"""Why a report is not even tried."""

FIRST_PAUSE, LONGEST_PAUSE = 5, 15 * 60
"""Seconds between tries. The pause doubles with each failure."""
WITH_EXAM_UUID = "(SELECT outbox.*, uuid FROM outbox JOIN exams ON exams.id = exam_id)"

_HOLD = f"""CASE WHEN (version, signed) != (
        SELECT last.version, time FROM signatures AS last
        WHERE last.exam_id = exams.id AND last.version = versions
    ) THEN 'outdated'
    WHEN exams.state != 'signed' THEN 'reopened'
    WHEN {MAY_MISS_A_REFERRAL} THEN 'disputed'
    WHEN :address IS NULL THEN 'no_destination'
    WHEN outbox.state = 'restored' THEN 'restored'
    WHEN address != :address THEN 'other_address' END"""
_OPEN = "('waiting', 'restored')"
_UNSENT = f"outbox CROSS JOIN exams ON exams.id = exam_id WHERE kind = :kind AND outbox.state IN {_OPEN}"
_LAST_SIGNATURES = "exams JOIN signatures ON signatures.exam_id = exams.id AND version = versions"
_FAILED = f"""failures = failures + 1, problem = :problem,
    next_try = :now + min({FIRST_PAUSE} << min(failures, 20), {LONGEST_PAUSE})"""
_AFRESH = "failures = 0, problem = NULL, refused = 0, next_try = 0"


@dataclass(frozen=True)
class Due:
    id: int
    exam_id: int
    version: int


def queue(db: Connection, exam_id: int, addresses: Mapping[Kind, str]) -> None:
    """The exam's last version, for each destination that is set.

    Where an earlier version was queued and no destination is set now, the new one is held in its place.
    """
    earlier = {kind: "" for (kind,) in db.execute("SELECT kind FROM outbox WHERE exam_id = ?", (exam_id,))}
    db.executemany(
        f"""REPLACE INTO outbox (exam_id, kind, address, version, signed)
        SELECT id, ?, ?, version, time FROM {_LAST_SIGNATURES} WHERE id = ?""",
        [(kind, address, exam_id) for kind, address in {**earlier, **addresses}.items()],
    )


def queue_since(db: Connection, kind: Kind, address: str, since: datetime.datetime) -> int:
    """Every exam whose last version was signed since then.

    Not one that is in the outbox and unsent, nor one whose later version was lost in a restore.
    """
    return db.execute(
        f"""REPLACE INTO outbox (exam_id, kind, address, version, signed)
        SELECT id, :kind, :address, version, time FROM {_LAST_SIGNATURES}
        WHERE CAST(strftime('%s', time) AS INTEGER) >= :since AND NOT EXISTS (
            SELECT 1 FROM outbox WHERE outbox.exam_id = exams.id AND kind = :kind
            AND (outbox.state IN {_OPEN} OR (outbox.version, signed) != (versions, time))
        )""",
        {"kind": kind, "address": address, "since": since.timestamp()},
    ).rowcount


def next_due(db: Connection, kind: Kind, address: str, now: float) -> Due | None:
    """Those never tried go first, the most urgent of them foremost. So one that always fails blocks none."""
    row = db.execute(
        f"""SELECT outbox.id, exam_id, version FROM {_UNSENT} AND {_HOLD} IS NULL
        AND (next_try <= :now OR next_try > :now + {2 * LONGEST_PAUSE})  -- or the clock was set back
        ORDER BY last_try, urgency DESC, outbox.id LIMIT 1""",
        {"kind": kind, "address": address, "now": now},
    ).fetchone()
    return Due(*row) if row else None


def may_go(db: Connection, kind: Kind, address: str, delivery_id: int) -> bool:
    query = f"SELECT 1 FROM {_UNSENT} AND {_HOLD} IS NULL AND outbox.id = :id"
    return bool(db.execute(query, {"kind": kind, "address": address, "id": delivery_id}).fetchone())


def mark_sent(db: Connection, kind: Kind, delivery_id: int, now: float) -> None:
    """The destination is back, so those that waited for it need wait no longer."""
    db.execute(f"UPDATE outbox SET state = 'sent', last_try = ?, {_AFRESH} WHERE id = ?", (now, delivery_id))
    db.execute(
        f"UPDATE outbox SET {_AFRESH} WHERE kind = ? AND state = 'waiting' AND failures AND NOT refused",
        (kind,),
    )


def mark_refused(db: Connection, delivery_id: int, problem: str, now: float) -> None:
    db.execute(
        f"UPDATE outbox SET refused = 1, last_try = :now, {_FAILED} WHERE id = :id",
        {"id": delivery_id, "problem": problem, "now": now},
    )


def mark_unavailable(db: Connection, kind: Kind, delivery_id: int, problem: str, now: float) -> None:
    """One try stands for all that wait for this destination."""
    db.execute("UPDATE outbox SET refused = 0, last_try = ? WHERE id = ?", (now, delivery_id))
    db.execute(
        f"UPDATE outbox SET {_FAILED} WHERE kind = :kind AND state = 'waiting' AND NOT refused",
        {"kind": kind, "problem": problem, "now": now},
    )


def make_due(db: Connection, kind: Kind, delivery_id: int | None = None) -> int:
    """One report, or all that wait."""
    return db.execute(
        "UPDATE outbox SET next_try = 0 WHERE kind = ? AND state = 'waiting' AND id = coalesce(?, id)",
        (kind, delivery_id),
    ).rowcount


def release(db: Connection, kind: Kind, address: str) -> int:
    """Let those go that were queued for another address or came back with a backup."""
    return db.execute(
        f"""UPDATE outbox SET state = 'waiting', address = :address, {_AFRESH}
        WHERE kind = :kind AND (state = 'restored' OR (state = 'waiting' AND address != :address))""",
        {"kind": kind, "address": address},
    ).rowcount


def give_up(db: Connection, kind: Kind, delivery_id: int) -> int | None:
    """Returns its exam's id, or None if no such report is unsent."""
    row = db.execute(
        f"""UPDATE outbox SET state = 'given up', problem = NULL
        WHERE kind = ? AND id = ? AND state IN {_OPEN} RETURNING exam_id""",
        (kind, delivery_id),
    ).fetchone()
    return row[0] if row else None


def count_unsent(db: Connection, kind: Kind, address: str | None) -> Row:
    return db.execute(
        f"""SELECT count(*) AS unsent, count(coalesce({_HOLD}, problem)) AS stuck,
        count(*) FILTER (WHERE {_HOLD} IN ('restored', 'other_address')) AS to_release FROM {_UNSENT}""",
        {"kind": kind, "address": address},
    ).fetchone()


def count_sent(db: Connection, kind: Kind) -> tuple[int, float | None]:
    """How many, and when the last went."""
    query = "SELECT count(*), max(last_try) FROM outbox WHERE kind = ? AND state = 'sent'"
    count, last = db.execute(query, (kind,)).fetchone()
    return count, last


def unsent(db: Connection, kind: Kind, address: str | None, hidden: Collection[int], limit: int) -> list[Row]:
    """Those with a problem of their own first, then the oldest."""
    return db.execute(
        f"""SELECT outbox.*, patient_id, date, {_HOLD} AS hold FROM {_UNSENT}
        AND exam_id NOT IN (SELECT value FROM json_each(:hidden))
        ORDER BY hold IS NULL AND NOT refused, outbox.id LIMIT :limit""",
        {"kind": kind, "address": address, "hidden": json.dumps(list(hidden)), "limit": limit},
    ).fetchall()


def carry_over(db: Connection, present: Sequence[Row] | None) -> None:
    """Into a backup's copy, from today's `WITH_EXAM_UUID`: what has happened since the backup was made.

    A report of which nothing is known any more is held, since a later version may have gone out. One
    whose later version is lost counts as unsent, so that people see it.
    """
    db.execute("UPDATE outbox SET state = 'restored' WHERE state = 'waiting'")
    db.executemany(
        f"""REPLACE INTO outbox (exam_id, kind, address, version, signed, state, last_try)
        SELECT id, :kind, :address, :version, :signed, iif(:version > version, 'waiting', :state), :last_try
        FROM {_LAST_SIGNATURES}
        WHERE id = :exam_id AND uuid = :uuid AND (:signed, :version) >= (time, version)""",
        map(dict, present or ()),
    )
