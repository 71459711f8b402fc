"""The SQL of graders' agreement with the model."""

import sqlite3
from collections.abc import Sequence
from sqlite3 import Connection

from funduscope.clinic.store.readings import Kind

LAST_OF_ITS_KIND = "SELECT max(id) FROM readings WHERE kind = :kind GROUP BY exam_id"


def eye_counts(db: Connection, kind: Kind) -> Sequence[sqlite3.Row]:
    """How many eyes have each combination of results, in each exam's last reading of this kind."""
    return db.execute(
        f"""SELECT grade, edema, model_grade, model_decision, count(*) AS eyes FROM eye_grades
        WHERE reading_id IN ({LAST_OF_ITS_KIND}) GROUP BY 1, 2, 3, 4""",
        {"kind": kind},
    ).fetchall()


def blind_progress(db: Connection) -> sqlite3.Row:
    row: sqlite3.Row = db.execute(
        """SELECT count(*) AS drawn, count(nullif(blind, 'first')) AS read,
            count(*) FILTER (WHERE blind = 'third') AS waiting_for_third,
            (SELECT count(*) FROM readings WHERE kind = 'third') AS third_readings
        FROM exams WHERE blind IS NOT NULL AND state != 'open'"""
    ).fetchone()
    return row
