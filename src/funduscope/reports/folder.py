"""A batch's reports and its worklist, in one folder."""

import datetime
import hashlib
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from funduscope.domain.result import URGENCY
from funduscope.files import write_file
from funduscope.progress import SILENT, Progress
from funduscope.referral.exam import Exam
from funduscope.reports.formats import Format
from funduscope.reports.html import render
from funduscope.reports.patient import DISCLAIMER, Report, picture_of, shown_photo
from funduscope.reports.tables import exam_rows, write_table
from funduscope.screening.batch import in_order
from funduscope.screening.pool import InProcess, Processes
from funduscope.screening.screener import Screener

_COLUMNS = (
    "patient",
    "name",
    "decision",
    "due",
    "grade",
    "edema",
    "p_referable",
    "reason",
    "notes",
    "report",
    "path",
    "model",
)


def _identity(exam: Exam) -> tuple[str, str]:
    """A name for the exam's file, and a key that stays when a photo is added and no other exam has."""
    first = next(photo for eye in exam.eyes for photo in eye.photos)
    place = first.scope if exam.patient else Path(first.path or "").absolute()
    key = hashlib.sha256(ascii((exam.patient, place, first.taken, exam.date)).encode()).hexdigest()
    name = re.sub(r"\W+", "-", exam.patient or Path(first.path or "").stem).strip("-")[:50]
    return f"{name or 'patient'}-{key[:8]}", key


def write_reports(
    exams: Sequence[Exam],
    screener: Screener,
    kind: Format,
    folder: Path,
    workers: int | None = None,
    progress: Progress = SILENT,
) -> list[Path]:
    """Return the reports' paths, the most urgent first. The files are readable by their owner alone."""
    exams = sorted(
        exams,
        key=lambda exam: (-URGENCY[exam.decision], exam.due or datetime.date.max, -(exam.severity or 0)),
    )
    pool = (
        Processes(screener.model, workers)
        if len(exams) > 1 and kind.has_pictures
        else InProcess(screener.networks)
    )

    def write(exam: Exam) -> Path:
        shown = {
            eye.eye: photo.path
            for eye in exam.eyes
            if kind.has_pictures and (photo := shown_photo(eye)) and photo.path
        }
        pictures = {
            eye: picture
            for eye, path in shown.items()
            if (picture := picture_of(path, pool, bool(screener.card.maps)))
        }
        name, key = _identity(exam)
        target = folder / f"{name}{kind.suffix}"
        write_file(target, kind.write(Report(exam, pictures, key=key)), private=True)
        return target

    with closing(pool):
        paths = list(progress.track(in_order(write, exams, pool.size + 1), len(exams), "Writing reports"))
    rows = [
        {**exam_rows(exam, per_eye=False)[0], "name": exam.name, "report": path.name}
        for exam, path in zip(exams, paths, strict=True)
    ]
    write_table(folder / "worklist.csv", _COLUMNS, rows, private=True)
    write_file(
        folder / "worklist.html", render("worklist.html", rows=rows, disclaimer=DISCLAIMER), private=True
    )
    return paths
