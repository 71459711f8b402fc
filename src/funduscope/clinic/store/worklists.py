"""The SQL of lists of exams."""

import datetime
import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from funduscope.clinic.requests import Show
from funduscope.clinic.store import patients

_SHOWS: dict[Show, str] = {
    "review": "to_review = 1",
    "open": "state = 'open' AND +listed",
    "signed": "state = 'signed'",
    "unassigned": "patient_id IS NULL",
    "all": "listed = 1",
}
_FEW = 5000
"""Up to so many patients, it is quicker to look up their exams than to go down the list."""
_BY_URGENCY = "urgency DESC, due, exams.id"
_NEWEST = "exams.id DESC"
_LINES = """SELECT exams.*, patient_id AS patient_number, written_id AS patient, nullif(issuer, '') AS issuer,
    name FROM exams LEFT JOIN patients ON patients.id = patient_id"""


@dataclass(frozen=True)
class Selection:
    show: Show = "review"
    patient: str | None = None
    """An id."""
    search: str | None = None
    """Parts of an id or a name."""
    newest: bool = False
    """In place of the most urgent first, and of those the soonest due."""
    limit: int = 100
    offset: int = 0
    by: datetime.date | None = None
    """For the follow-up lists: a day to count from, in place of today."""


def narrowing(db: Connection, selection: Selection, hidden: Collection[int]) -> tuple[str, dict[str, object]]:
    """A condition on `exams` and its values: they are of the patients asked for, and not hidden."""
    where, values = "1", dict[str, object]()
    if selection.patient:
        values["numbers"] = json.dumps([record.number for record in patients.called(db, selection.patient)])
        where += " AND patient_id IN (SELECT value FROM json_each(:numbers))"
    if selection.search:
        condition, words = patients.matching(selection.search)
        query = f"SELECT id FROM patients WHERE {condition} LIMIT {_FEW + 1}"
        found = [number for (number,) in db.execute(query, words)]
        if len(found) <= _FEW:
            values["found"] = json.dumps(found)
            where += " AND patient_id IN (SELECT value FROM json_each(:found))"
        else:
            values |= words
            where += f" AND EXISTS (SELECT 1 FROM patients WHERE id = patient_id AND {condition})"
    if hidden:
        where += f" AND +exams.id NOT IN ({', '.join(map(str, hidden))})"
    return where, values


def page(db: Connection, selection: Selection, hidden: Collection[int] = ()) -> tuple[int, list[sqlite3.Row]]:
    """How many exams are selected, and the rows of one page of them."""
    narrowed, values = narrowing(db, selection, hidden)
    source, where = "exams", f"{_SHOWS[selection.show]} AND {narrowed}"
    if "numbers" in values or "found" in values:
        source += " INDEXED BY exams_of_patient"
    order = _NEWEST if selection.newest else _BY_URGENCY
    rows = db.execute(
        f"""{_LINES} WHERE exams.id IN (
            SELECT id FROM {source} WHERE {where} ORDER BY {order} LIMIT :limit OFFSET :offset
        ) ORDER BY {order}""",
        values | {"limit": selection.limit, "offset": selection.offset},
    ).fetchall()
    if len(rows) < selection.limit and (rows or not selection.offset):
        return selection.offset + len(rows), rows
    return db.execute(f"SELECT count(*) FROM {source} WHERE {where}", values).fetchone()[0], rows


def of_patient(db: Connection, number: int) -> Sequence[sqlite3.Row]:
    """The newest first."""
    query = f"{_LINES} WHERE patient_id = ? AND +listed ORDER BY date DESC, {_NEWEST}"
    return db.execute(query, (number,)).fetchall()


def next_to_review(db: Connection, exam_id: int, count: int) -> list[int]:
    """Those that follow an exam on the review list."""
    rows = db.execute(
        f"""SELECT exams.id FROM exams, (SELECT urgency AS u, due AS d FROM exams WHERE id = :id)
        WHERE to_review = 1 AND urgency <= u AND (urgency < u OR (ifnull(due, ''), id) > (ifnull(d, ''), :id))
        ORDER BY {_BY_URGENCY} LIMIT :count""",
        {"id": exam_id, "count": count},
    )
    return [following for (following,) in rows]
