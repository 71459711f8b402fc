"""The SQL of the letters that were signed on one day."""

import datetime
import sqlite3
from collections.abc import Sequence
from sqlite3 import Connection

from funduscope.clinic.store.exams import MAY_MISS_A_REFERRAL
from funduscope.clinic.store.follow_up_lists import IS_ALIVE

_LEFT_OUT = f"""CASE WHEN NOT {IS_ALIVE} THEN 'deceased'
    WHEN state != 'signed' THEN 'reopened'
    WHEN {MAY_MISS_A_REFERRAL} THEN 'disputed' END"""
"""Why a letter is not printed."""


def of_day(db: Connection, day: datetime.date) -> Sequence[sqlite3.Row]:
    """Exams whose last version was signed then, by this computer's clock. The most urgent come first."""
    start, end = (
        datetime.datetime.combine(day, time).astimezone(datetime.UTC).isoformat()
        for time in (datetime.time.min, datetime.time.max)
    )
    return db.execute(
        f"""SELECT exams.id, version, language, {_LEFT_OUT} AS left_out
        FROM signatures CROSS JOIN exams ON exams.id = exam_id AND version = versions
        CROSS JOIN patients ON patients.id = patient_id
        WHERE time BETWEEN ? AND ? ORDER BY urgency DESC, due, exams.id""",
        (start, end),
    ).fetchall()
