"""The SQL of the quality report.

Each query gives the exam and the grader of its rows, and then numbers. NULL is "does not apply".
"""

import datetime
import json
from sqlite3 import Connection
from typing import Any, TypeAlias

from funduscope.clinic.store.follow_up_lists import IS_ALIVE
from funduscope.clinic.store.referrals import IS_FINISHED, STANDING
from funduscope.domain.follow_up import AFTER_CONSULTATION
from funduscope.domain.scales import REFERABLE_EDEMA, REFERABLE_GRADE

Columns: TypeAlias = dict[str, tuple[Any, ...]]

_SIGNATURE = """(SELECT {field} FROM signatures INDEXED BY signatures_in_brief
    WHERE exam_id = exams.id AND version = {version})"""
_SIGNER = f"iif(versions, {_SIGNATURE.format(field='grader', version='versions')}, NULL)"
_FIRST_SIGNED = f"date({_SIGNATURE.format(field='time', version=1)}, 'localtime')"
_OF_THE_PERIOD = f"({STANDING}) AS exams WHERE date BETWEEN :first AND :last AND {IS_FINISHED}"
_LAST_READING = "(SELECT max(id) FROM readings WHERE kind = '{kind}' AND exam_id = exams.id)"

EXAMS = f"""SELECT exams.id AS exam, {_SIGNER} AS grader, patient_id AS patient, ungradable, referred,
    decision = 'borderline' AS borderline,
    iif(versions, (
        SELECT max(model_decision = 'borderline') AND min(model_decision IN ('routine', 'borderline'))
        FROM eye_grades WHERE reading_id = {_LAST_READING.format(kind="signed")}
    ), decision = 'borderline') AS borderline_at_first,
    iif(to_review OR versions, state != 'signed', NULL) AS unsigned,
    iif(versions, julianday({_FIRST_SIGNED}) - julianday(date), NULL) AS days_to_result
    FROM {_OF_THE_PERIOD}"""

REFERRALS = f"""WITH referrals AS MATERIALIZED (
        SELECT exams.id AS exam, {_SIGNER} AS grader, date, due, NOT has_outcome AND {IS_ALIVE} AS is_open, (
            SELECT min(date) FROM referral_steps WHERE exam_id = exams.id AND struck_out_by IS NULL
            AND (step = 'attended' OR outcome IN {AFTER_CONSULTATION})
        ) AS seen FROM {_OF_THE_PERIOD} AND referred
    )
    SELECT exam, grader, seen IS NOT NULL AS seen,
        julianday(seen) - julianday(date) AS days_to_consultation,
        iif(due < :today, ifnull(seen <= due, 0), NULL) AS seen_in_time,
        iif(due < :today, is_open, NULL) AS overdue
    FROM referrals"""

BLIND = f"""WITH graded AS MATERIALIZED (
        SELECT exams.id AS exam, readings.grader,
            max(said.grade) AS grade, max(said.model_grade) AS model_grade,
            min(said.grade IS said.model_grade) AS same_as_model,
            iif(state = 'signed' AND readings.grader != {_SIGNER} COLLATE NOCASE,
                min(said.grade IS signed.grade), NULL) AS same_as_signed,
            max(said.grade >= {REFERABLE_GRADE} OR said.edema IS {REFERABLE_EDEMA}) AS referable,
            count(said.grade) = count(*) AS is_gradable,
            min(said.model_decision = 'routine') AS model_routine,
            max(said.model_decision IN ('refer', 'urgent')) AS model_referred
        FROM readings CROSS JOIN exams ON exams.id = readings.exam_id
        CROSS JOIN eye_grades AS said ON said.reading_id = readings.id
        LEFT JOIN eye_grades AS signed
            ON signed.reading_id = {_LAST_READING.format(kind="signed")} AND signed.eye = said.eye
        WHERE kind = 'first' AND readings.id = {_LAST_READING.format(kind="first")}
            AND date BETWEEN :first AND :last
        GROUP BY readings.exam_id
    )
    SELECT exam, grader, grade, model_grade, same_as_model, same_as_signed,
        iif(referable, model_routine, NULL) AS missed,
        iif(is_gradable AND NOT referable, model_referred, NULL) AS overcalled
    FROM graded"""


def columns(
    db: Connection, query: str, first: datetime.date, last: datetime.date, today: datetime.date
) -> Columns:
    cursor = db.cursor()
    cursor.row_factory = None
    days = {"first": first.isoformat(), "last": last.isoformat(), "today": today.isoformat()}
    rows = cursor.execute(query, days).fetchall()
    names = [name for name, *_ in cursor.description]
    return dict(zip(names, zip(*rows, strict=True), strict=True)) if rows else dict.fromkeys(names, ())


def origins(db: Connection) -> list[tuple[str | None, str | None, list[int]]]:
    """Each site and camera, with the exams that have a photo from there."""
    rows = db.execute("SELECT site, camera, json_group_array(exam_id) FROM photos GROUP BY site, camera")
    return [(site, camera, json.loads(exam_ids)) for site, camera, exam_ids in rows]


def first_day(db: Connection) -> datetime.date | None:
    (day,) = db.execute("SELECT min(date) FROM exams WHERE +patient_id IS NOT NULL").fetchone()
    return datetime.date.fromisoformat(day) if day else None
