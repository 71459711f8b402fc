"""The database's content as CSV, and its graded photos as a set to evaluate, calibrate or train on."""

import io
import sqlite3
import zipfile
from typing import IO, Any, Literal, TypeAlias

from funduscope.clinic.bare_photo import bare_photo
from funduscope.clinic.store import audit, photos, tables
from funduscope.clinic.store.database import Database
from funduscope.reports.tables import write_csv

Export: TypeAlias = Literal[
    "patients.csv",
    "exams.csv",
    "photos.csv",
    "signatures.csv",
    "readings.csv",
    "referrals.csv",
    "audit.csv",
    "labels.zip",
    "blind-labels.zip",
]
_LABEL_COLUMNS = (
    "image",
    "patient",
    "eye",
    "grade",
    "edema",
    "model_grade",
    "source",
    "model_edema",
    "site",
    "camera",
)


def export(database: Database, name: Export, stream: IO[bytes], who: str) -> None:
    """Write one export, as of one moment. It goes into the audit trail."""
    with database.transaction() as db:
        audit.note(db, who, "export", detail=name)
    with database.transaction(write=False) as db:
        if name.endswith(".zip"):
            _write_labels(db, stream, first_blind=name == "blind-labels.zip")
            return
        rows = tables.rows_of(db, name)
        text = io.TextIOWrapper(stream, "utf-8", newline="")
        try:
            write_csv(text, [column[0] for column in rows.description], map(dict, rows))
        finally:
            text.detach()


def _write_labels(db: sqlite3.Connection, stream: IO[bytes], first_blind: bool) -> None:
    """Patients go by their numbers here. A photo that the gate refused is left out, unless the grader
    graded an eye that has no better one.
    """
    rows = []
    with zipfile.ZipFile(stream, "w") as archive:
        for row in tables.labelled_photos(db, first_blind).fetchall():
            findings = photos.get(db, row["id"]).photo.findings
            is_the_best = findings.status == ("ungradable" if row["model_grade"] is None else "graded")
            if is_the_best:
                extension, content = bare_photo(photos.original(db, row["id"]), findings.frame)
                rows.append({**row, "image": f"photos/{row['id']}{extension}", "source": _source(row)})
                archive.writestr(rows[-1]["image"], content)
        table = io.StringIO()
        write_csv(table, _LABEL_COLUMNS, rows)
        archive.writestr("labels.csv", table.getvalue())
        archive.writestr("dataset.toml", 'scale = "icdr"\n')


def _source(row: Any) -> str:
    if row["kind"] != "signed":
        return "blind grader"
    is_unchanged = row["grade"] == row["model_grade"] and row["edema"] in (None, row["model_edema"])
    return "model-labelled, signed by a grader" if is_unchanged else "grader"
