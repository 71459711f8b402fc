"""Grading, signing, and the reports."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from funduscope.clinic import letters, signing
from funduscope.clinic.preparing import prepare_pictures
from funduscope.clinic.records import ExamRecord
from funduscope.clinic.requests import Signing
from funduscope.clinic.worded import WordedAssessment
from funduscope.reports.formats import FormatName, load_format
from funduscope.reports.report import LetterName
from funduscope.server.access import Grader, Operator
from funduscope.server.dependencies import ExamId, Number, TheClinic, grader_of

router = APIRouter(prefix="/exams/{exam_id}")


@router.post("/prepare", status_code=202, response_class=Response)
def prepare(user: Grader, clinic: TheClinic, exam_id: Number) -> None:
    """Draw the exam's pictures and layers in the background, so that they are ready when it is opened."""
    prepare_pictures(clinic, exam_id)


@router.post("/preview")
def preview(user: Grader, clinic: TheClinic, exam_id: ExamId, draft: Signing) -> WordedAssessment:
    """The decision that signing or amending with these grades would give. Nothing is stored."""
    return signing.preview(clinic, exam_id, draft)


@router.post("/sign")
def sign(user: Grader, clinic: TheClinic, exam_id: ExamId, draft: Signing) -> ExamRecord:
    """Agree with the model, or grade an eye or set an outcome, and sign."""
    return signing.sign(clinic, exam_id, draft, grader_of(user, draft.grader))


@router.post("/amend")
def amend(user: Grader, clinic: TheClinic, exam_id: ExamId, draft: Signing) -> ExamRecord:
    """Sign a new version of a signed exam. The note must say why."""
    return signing.sign(clinic, exam_id, draft, grader_of(user, draft.grader), amend=True)


@router.get("/report", response_class=Response)
def report(
    user: Operator,
    clinic: TheClinic,
    exam_id: ExamId,
    format: FormatName = "html",
    version: Annotated[int | None, Query(ge=1)] = None,
    language: Annotated[str | None, Query(max_length=100)] = None,
    letter: LetterName = "both",
) -> Response:
    """By default the last signed version, with the patient's letter in their own language."""
    kind = load_format(format)
    content = letters.write_report(
        clinic, exam_id, kind, letters.Wanted(version, language, letter), user.name
    )
    headers = {"Content-Disposition": f'inline; filename="exam-{exam_id}{kind.suffix}"'}
    return Response(content, headers=headers, media_type=kind.media_type)
