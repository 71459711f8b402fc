"""Rows as CSV, JSON or JSON Lines."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from funduscope.domain.assessment import Assessment, Verdict
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.scales import Eye
from funduscope.errors import UsageError
from funduscope.files import replacing
from funduscope.reports.eyes import eyes_to_show, other_findings
from funduscope.reports.wording import flag_sentence, reason

Row: TypeAlias = Mapping[str, Any]
FORMATS = (".csv", ".json", ".jsonl")
EXAM_COLUMNS = ("due", "photos", "notes", "date", "issuer")


def as_text(value: Any) -> Any:
    """A cell that a spreadsheet would run as a formula gets a quote in front."""
    if isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return "" if value != value else value  # NaN


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Row]) -> None:
    writer = csv.writer(stream)
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS or path.is_dir():
        raise UsageError(f"The output must be a file that ends in {', '.join(FORMATS)}, not {path.name!r}.")


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Row], via: Path | None = None, private: bool = False
) -> None:
    """Stream rows into a file, which appears only when it is complete. JSON holds every key of a row."""
    check_format(path)
    kind = path.suffix.lower()
    with (
        replacing(path, via=via, private=private) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        lines = (json.dumps(row, ensure_ascii=False, allow_nan=False) for row in rows)
        if kind == ".csv":
            write_csv(stream, columns, rows)
        elif kind == ".jsonl":
            stream.writelines(f"{line}\n" for line in lines)
        else:
            stream.write("[")
            stream.writelines(f"{',' if index else ''}\n{line}" for index, line in enumerate(lines))
            stream.write("\n]\n")


def exam_rows(assessment: Assessment, per_eye: bool) -> list[Row]:
    """A patient's row, or one for each eye. `path` lists the photos behind it."""
    exam, notes = assessment.exam, [flag_sentence(flag) for flag in assessment.flags]
    if per_eye and all(eye.decision != assessment.decision for eye in assessment.eyes):
        notes.append(f"The patient's decision is {assessment.decision}. {reason(assessment)}")
    shared = {
        "patient": exam.patient.id.id if exam.patient else None,
        "issuer": exam.patient.id.issuer or None if exam.patient else None,
        "date": exam.date.isoformat(),
        "model": exam.model,
        "notes": " ".join(dict.fromkeys(notes)) or None,
    }
    if per_eye:
        return [shared | _row(eye, eye.eye, eye.photos) for eye in eyes_to_show(assessment)]
    return [shared | _row(assessment, None, [photo for eye in assessment.eyes for photo in eye.photos])]


def _row(verdict: Verdict, eye: Eye | None, photos: Sequence[FiledPhoto]) -> dict[str, Any]:
    fields = {"status", "grade", "severity", "edema", "p_referable", "decision", "due"}
    others = other_findings(photos)
    return verdict.model_dump(mode="json", include=fields) | {
        "path": "; ".join(photo.path or "" for photo in photos),
        "eye": eye,
        "photos": len(photos),
        "reason": reason(verdict),
        "other_findings": None if others is None else list(others),
    }
