"""The SQL of marks on patients who are not invited to screening."""

import datetime
import sqlite3
from sqlite3 import Connection

from funduscope.domain.follow_up import Mark

MARKS = """SELECT patient_id, mark, date AS mark_date FROM patient_marks AS marks WHERE NOT EXISTS (
    SELECT 1 FROM exams WHERE patient_id = marks.patient_id AND date > marks.date AND +listed
)"""
"""Those that hold. A patient who has come for screening since is back in the programme."""


def of_patient(db: Connection, number: int) -> sqlite3.Row | None:
    return db.execute(f"{MARKS} AND patient_id = ?", (number,)).fetchone()


def save(db: Connection, number: int, mark: Mark, date: datetime.date) -> None:
    db.execute("REPLACE INTO patient_marks VALUES (?, ?, ?)", (number, mark, date.isoformat()))


def remove(db: Connection, number: int) -> None:
    db.execute("DELETE FROM patient_marks WHERE patient_id = ?", (number,))
