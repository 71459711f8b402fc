"""The SQL of what graders said: readings, signatures and the reports that these freeze.

Rows here are only ever added. The database itself refuses to change one.
"""

import datetime
import json
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Literal, TypeAlias

from funduscope.clinic.records import Version
from funduscope.clinic.store import documents
from funduscope.clinic.worded import WordedAssessment
from funduscope.domain.assessment import Assessment
from funduscope.domain.grounds import Decision
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Reading
from funduscope.reports.report import Report

Kind: TypeAlias = Literal["signed", "first", "third"]
"""With the model's answer in view, or the first or the third reading of blind grading."""


@dataclass(frozen=True)
class StoredReading:
    kind: Kind
    grader: str
    time: datetime.datetime
    reading: Reading
    photos: dict[int, Eye | None]
    """The photos that the grader saw, and the eye that each was filed as."""


@dataclass(frozen=True)
class EyeGrade:
    """A grader's result for one eye beside the model's. A grade of None is ungradable."""

    eye: Eye
    grade: int | None
    edema: int | None
    model_grade: int | None
    model_edema: int | None
    model_decision: Decision


def of_exam(db: Connection, exam_id: int) -> list[StoredReading]:
    """The oldest first."""
    return [
        StoredReading(
            kind=row["kind"],
            grader=row["grader"],
            time=datetime.datetime.fromisoformat(row["time"]),
            reading=documents.load(Reading, row["content"]),
            photos={int(photo): eye for photo, eye in json.loads(row["photos"]).items()},
        )
        for row in db.execute("SELECT * FROM readings WHERE exam_id = ? ORDER BY id", (exam_id,))
    ]


def add(db: Connection, exam_id: int, read: StoredReading, grades: Sequence[EyeGrade], request: str) -> None:
    """`request` is any text by which a repeat of the same request will be known."""
    (reading_id,) = db.execute(
        """INSERT INTO readings (exam_id, kind, grader, time, content, photos, request)
        VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        (
            exam_id,
            read.kind,
            read.grader,
            read.time.isoformat(),
            documents.dump(read.reading),
            json.dumps(read.photos),
            request,
        ),
    ).fetchone()
    db.executemany(
        """INSERT INTO eye_grades
        VALUES (:reading, :eye, :grade, :edema, :model_grade, :model_edema, :model_decision)""",
        [vars(grade) | {"reading": reading_id} for grade in grades],
    )


def last_request(db: Connection, exam_id: int, kind: Kind) -> str | None:
    query = "SELECT request FROM readings WHERE exam_id = ? AND kind = ? ORDER BY id DESC"
    row = db.execute(query, (exam_id, kind)).fetchone()
    return row[0] if row else None


def versions(db: Connection, exam_id: int) -> list[Version]:
    query = "SELECT version, grader, time, note, worded FROM signatures WHERE exam_id = ? ORDER BY version"
    return [
        Version(**row, assessment=WordedAssessment.model_validate_json(row["worded"]))
        for row in db.execute(query, (exam_id,))
    ]


def add_version(db: Connection, exam_id: int, version: Version, assessment: Assessment) -> None:
    db.execute(
        "INSERT INTO signatures VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            exam_id,
            version.version,
            version.grader,
            version.time.isoformat(),
            version.note,
            version.assessment.model_dump_json(),
            documents.dump(assessment),
        ),
    )


def signed_assessment(db: Connection, exam_id: int, version: int) -> Assessment:
    """What a version's letter is made of, in a language that it has not been printed in yet."""
    query = "SELECT assessment FROM signatures WHERE exam_id = ? AND version = ?"
    return documents.load(Assessment, db.execute(query, (exam_id, version)).fetchone()[0])


def find_report(db: Connection, exam_id: int, version: int, language: str = "") -> Report | None:
    """Without a language, the report as it was signed."""
    query = "SELECT content FROM reports WHERE exam_id = ? AND version = ? AND language = ?"
    row = db.execute(query, (exam_id, version, language)).fetchone()
    return Report.model_validate_json(row[0]) if row else None


def keep_report(db: Connection, exam_id: int, version: int, report: Report, language: str = "") -> None:
    """The first that is kept stands."""
    db.execute(
        "INSERT OR IGNORE INTO reports VALUES (?, ?, ?, ?)",
        (exam_id, version, language, report.model_dump_json()),
    )
