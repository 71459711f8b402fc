"""The SQL of exports."""

import sqlite3
from sqlite3 import Connection

from funduscope.api.result import COLUMNS


def _fields(column: str, *names: str, at: str = "", prefix: str = "") -> str:
    return ", ".join(f"json_extract({column}, '${at}.{name}') AS {prefix}{name}" for name in names)


_EYES = ", ".join(
    _fields("worded", "grade", "edema", at=f".eyes[{index}]", prefix=f"{eye}_")
    for index, eye in enumerate(("right", "left"))
)
TABLES = {
    "patients.csv": """
        SELECT id AS number, written_id AS patient, issuer, name, birth_date, sex, language
        FROM patients ORDER BY 1""",
    "exams.csv": """
        SELECT exams.id AS exam, written_id AS patient, name, date, state, decision, due, grade, edema,
            reason, drawn, json_extract(history, '$.content') AS history,
            issuer, patient_id AS patient_number
        FROM exams JOIN assessments ON exam_id = exams.id LEFT JOIN patients ON patients.id = patient_id
        WHERE +listed ORDER BY 1""",
    "photos.csv": f"""
        SELECT photos.id AS photo, photos.exam_id AS exam, received, {_fields("shown.value", *COLUMNS)},
            sha256, site, camera
        FROM assessments, json_each(worded, '$.eyes') AS eyes, json_each(eyes.value, '$.photos') AS shown
        CROSS JOIN photos ON photos.id = json_extract(shown.value, '$.id') ORDER BY 1""",
    "signatures.csv": f"""
        SELECT exam_id AS exam, version, grader, time, note, {_fields("worded", "decision", "due")}, {_EYES}
        FROM signatures ORDER BY 1, 2""",
    "readings.csv": """
        SELECT exam_id AS exam, kind, grader, time, eye, grade, edema,
            model_grade, model_edema, model_decision
        FROM readings JOIN eye_grades ON reading_id = id ORDER BY id, eye""",
    "referrals.csv": """
        SELECT exam_id AS exam, step, date, outcome, recall, note, who, time, struck_out_by
        FROM referral_steps ORDER BY id""",
    "audit.csv": "SELECT id, time, who, action, exam_id AS exam, detail FROM audit ORDER BY 1",
}


def rows_of(db: Connection, name: str) -> sqlite3.Cursor:
    return db.execute(TABLES[name])


def labelled_photos(db: Connection, first_blind: bool) -> sqlite3.Cursor:
    """Each photo with the best reading of it: a third reading, else a blind one, else the signed.

    A reading counts only for the photos that its grader saw, while they stand under the same eye.
    `first_blind` takes first blind readings alone, which were not chosen by whether they agree.
    """
    return db.execute(
        """SELECT * FROM (
            SELECT photos.id, patient_id AS patient, photos.eye, site, camera, kind,
                eye_grades.grade, eye_grades.edema, model_grade, model_edema,
                row_number() OVER (PARTITION BY photos.id ORDER BY kind = 'signed', readings.id DESC) AS place
            FROM readings JOIN exams ON exams.id = readings.exam_id
            JOIN photos ON photos.exam_id = exams.id
            JOIN eye_grades ON reading_id = readings.id AND eye_grades.eye = photos.eye
            WHERE json_extract(readings.photos, '$."' || photos.id || '"') = photos.eye
                AND (kind != 'signed' OR state = 'signed') AND (kind = 'first' OR NOT ?)
        ) WHERE place = 1 AND grade IS NOT NULL ORDER BY id""",
        (first_blind,),
    )
