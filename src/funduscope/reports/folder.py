"""A batch's reports and its worklist, in one folder."""

import datetime
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from funduscope.domain.assessment import Assessment
from funduscope.domain.exam import Exam
from funduscope.domain.grounds import URGENCY
from funduscope.domain.photo import FiledPhoto
from funduscope.errors import PhotoError
from funduscope.files import write_file
from funduscope.imaging.read import read_file
from funduscope.progress import SILENT, Progress
from funduscope.reports.compose import compose
from funduscope.reports.formats import Format, MissingFontError
from funduscope.reports.pictures import Overlay
from funduscope.reports.report import LetterName
from funduscope.reports.settings import ClinicDetails
from funduscope.reports.tables import write_table
from funduscope.reports.worklist import COLUMNS, worklist_page, worklist_row
from funduscope.screening.batch import in_order


def write_reports(
    assessments: Sequence[Assessment],
    kind: Format,
    folder: Path,
    *,
    overlay: Overlay | None = None,
    threads: int = 1,
    clinic: ClinicDetails | None = None,
    language: str | None = None,
    letter: LetterName = "both",
    credit: str = "",
    progress: Progress = SILENT,
) -> list[Path]:
    """Write a report for each exam, `worklist.csv` and `worklist.html`, readable by their owner alone.

    Args:
        assessments: Their photos are read again from their paths.
        kind: The format, from `load_format`.
        folder: It is made if need be. A report of the same exam is replaced.
        overlay: A pool's, if the model makes maps.
        threads: How many reports to work on at once.
        clinic, language, credit: As for `compose`.
        letter: Whose letter each file holds.
        progress: Is told of each report.

    Returns:
        The reports' paths, the most urgent first.
    """
    clinic = clinic or ClinicDetails()
    ranked = sorted(assessments, key=_most_urgent_first)
    unprintable: list[MissingFontError] = []

    def write(job: tuple[Assessment, str]) -> Path | None:
        assessment, key = job
        report = compose(
            assessment,
            key=key,
            register_id=_register_of(assessment.exam),
            original=_as_graded if kind.has_pictures and letter != "patient" else None,
            overlay=overlay,
            clinic=clinic,
            language=language,
            credit=credit,
        )
        target = folder / f"{_file_name(assessment.exam)}-{key[:8]}{kind.suffix}"
        try:
            write_file(target, kind.write(report, letter), private=True)
        except MissingFontError as error:  # one patient's language must not cost the others their reports
            unprintable.append(error)
            return None
        return target

    jobs = list(zip(ranked, _keys([one.exam for one in ranked]), strict=True))
    paths = list(progress.track(in_order(write, jobs, threads), len(jobs), "Writing reports"))
    listed = [(one, path.name if path else None) for one, path in zip(ranked, paths, strict=True)]
    write_table(folder / "worklist.csv", COLUMNS, [worklist_row(*entry) for entry in listed], private=True)
    write_file(folder / "worklist.html", worklist_page(listed, clinic, language), private=True)
    if unprintable:
        raise MissingFontError(
            f"{unprintable[0]} The worklist is complete; reports left out: {len(unprintable)}."
        )
    return [path for path in paths if path]


def _most_urgent_first(assessment: Assessment) -> tuple[int, datetime.date, float]:
    return -URGENCY[assessment.decision], assessment.due or datetime.date.max, -(assessment.severity or 0)


def _as_graded(photo: FiledPhoto) -> bytes | None:
    """A camera may since have saved someone else's photo under the same name."""
    try:
        content = read_file(photo.path or "")
    except PhotoError:
        return None
    return content if photo.sha256 in (None, hashlib.sha256(content).hexdigest()) else None


def _register_of(exam: Exam) -> str:
    """An id that only file names give holds within their folder: another folder's 17 may be someone else."""
    if any(photo.tags.patient or photo.stated.patient for photo in exam.photos):
        return ""
    return min(ascii(str(Path(photo.path or "").absolute().parent)) for photo in exam.photos)


def _keys(exams: Sequence[Exam]) -> list[str]:
    """Each stays the same when a photo is added, and no two exams share one."""
    keys, seen = [], Counter[str]()
    for exam in exams:
        who: object = exam.patient.id.key if exam.patient else Path(exam.photos[0].path or "").name
        namesake = (
            exam.patient and any(flag.code == "conflict" for flag in exam.flags) and exam.patient.person
        )
        identity = ascii((who, _register_of(exam), exam.date, namesake or None))
        keys.append(hashlib.sha256(f"{identity} {seen[identity]}".encode()).hexdigest())
        seen[identity] += 1
    return keys


def _file_name(exam: Exam) -> str:
    name = exam.patient.id.id if exam.patient else Path(exam.photos[0].path or "").stem
    return re.sub(r"\W+", "-", name).strip("-")[:50] or "patient"
