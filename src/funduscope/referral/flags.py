"""What in an exam's own photos a person should look into."""

from collections.abc import Iterator

from funduscope.domain.exam import Exam
from funduscope.domain.flags import Flag
from funduscope.domain.photo import FiledPhoto


def exam_flags(exam: Exam) -> Iterator[Flag]:
    for photo in exam.photos:
        yield from _other_findings(photo)
    if exam.patient is None:
        yield Flag(code="no_patient")
    if exam.kept_apart:
        yield Flag(code="kept_apart")
    yield from exam.flags
    for photo in exam.photos:
        yield from photo.filing.flags
        yield from _doubts(photo, exam)


def _other_findings(photo: FiledPhoto) -> Iterator[Flag]:
    """Laser scars are a ground. The rest never touch the grade or the decision."""
    for finding in photo.findings.other or ():
        if finding != "laser":
            yield Flag(code="other_finding", eye=photo.eye, finding=finding)


def _doubts(photo: FiledPhoto, exam: Exam) -> Iterator[Flag]:
    findings = photo.findings
    if findings.status == "unreadable":
        yield Flag(code="unreadable")
    if photo.eye is None:
        yield Flag(code="no_eye")
    elif findings.quality.apparent_eye not in (None, photo.eye):
        yield Flag(code="looks_like_other_eye", eye=photo.eye)
    if findings.status == "graded" and exam.history.of(photo.eye).unavailable == "absent":
        yield Flag(code="absent_eye_photographed", eye=photo.eye)
    if photo.filing.date != exam.date:
        yield Flag(code="other_day", date=photo.filing.date)
