"""The database's content as CSV, and its signed grades as a set to train on."""

import io
import sqlite3
import zipfile
from typing import IO, Literal, TypeAlias

from funduscope.clinic.store.database import Database, note
from funduscope.clinic.store.queries import EXAMS, original
from funduscope.domain.result import COLUMNS
from funduscope.imaging.formats import extension_of
from funduscope.reports.tables import write_csv

Export: TypeAlias = Literal["exams.csv", "photos.csv", "signatures.csv", "audit.csv", "labels.zip"]


def _fields(column: str, *names: str, at: str = "", prefix: str = "") -> str:
    return ", ".join(f"json_extract({column}, '${at}.{name}') AS {prefix}{name}" for name in names)


_EYES = ", ".join(
    _fields("assessment", "grade", "edema", at=f".eyes[{index}]", prefix=f"{eye}_")
    for index, eye in enumerate(("right", "left"))
)
_RESULT = _fields("result", *COLUMNS)
_TABLES = {
    "exams.csv": (
        "SELECT exams.id AS exam, label AS patient, name, date, state, decision, due, grade, edema, "
        f"reason, drawn, history FROM {EXAMS} ORDER BY 1"
    ),
    "photos.csv": f"SELECT id AS photo, exam_id AS exam, received, {_RESULT}, sha256 FROM photos ORDER BY 1",
    "signatures.csv": (
        "SELECT exam_id AS exam, version, grader, time, note, "
        f"{_fields('assessment', 'decision', 'due')}, {_EYES} FROM signatures ORDER BY 1, 2"
    ),
    "audit.csv": "SELECT id, time, who, action, exam_id AS exam, detail FROM audit ORDER BY 1",
}
# Patients go by their number here. A photo that the gate refused is left out, unless the grader graded an
# eye that has no better one.
_LABELS = """
    SELECT photos.id, patient_id AS patient, photos.eye, readings.grade, readings.edema, model_grade,
        iif(readings.grade IS model_grade, 'model-labelled, signed by a grader', 'grader') AS source
    FROM photos JOIN readings USING (exam_id, eye) JOIN exams ON exams.id = exam_id
    WHERE readings.grade IS NOT NULL
        AND json_extract(result, '$.status') = iif(model_grade IS NULL, 'ungradable', 'graded')
    ORDER BY 1"""


def export(database: Database, name: Export, stream: IO[bytes], who: str) -> None:
    with database.transaction() as db:
        note(db, who, "export", detail=name)
    with database.transaction(write=False) as db:
        if name == "labels.zip":
            _write_labels(db, stream)
            return
        rows = db.execute(_TABLES[name])
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        write_csv(text, [column[0] for column in rows.description], map(dict, rows))
        text.detach()


def _write_labels(db: sqlite3.Connection, stream: IO[bytes]) -> None:
    rows = list(map(dict, db.execute(_LABELS)))
    with zipfile.ZipFile(stream, "w") as archive:
        for row in rows:
            content = original(db, row["id"])
            row["image"] = f"photos/{row['id']}{extension_of(content)}"
            archive.writestr(row["image"], content)
        table = io.StringIO()
        write_csv(table, ("image", "patient", "eye", "grade", "edema", "model_grade", "source"), rows)
        archive.writestr("labels.csv", table.getvalue())
