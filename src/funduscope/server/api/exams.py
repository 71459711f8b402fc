"""The HTTP API."""

import tempfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Path, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse

from funduscope.clinic import exports
from funduscope.clinic.exams import erase_patient
from funduscope.clinic.intake import Intake
from funduscope.clinic.records import (
    LONGEST_NAME,
    Agreement,
    ExamRecord,
    Owner,
    Receipt,
    Show,
    Signing,
    Worklist,
)
from funduscope.clinic.store import queries
from funduscope.domain.history import History
from funduscope.domain.result import Result
from funduscope.domain.scales import Eye
from funduscope.errors import PhotoError, UsageError
from funduscope.reports.formats import FormatName, load_format

router = APIRouter()


async def _intake(request: Request) -> Intake:
    intake: Intake = request.app.state.intake
    return intake


async def _account(request: Request) -> str | None:
    return request.scope.get("account")


async def _who(request: Request) -> str:
    return await _account(request) or "local user"


TheIntake = Annotated[Intake, Depends(_intake)]
Account = Annotated[str | None, Depends(_account)]
Who = Annotated[str, Depends(_who)]
Number = Annotated[int, Path(ge=1, lt=2**63)]
Text = Annotated[str, Form(max_length=LONGEST_NAME)]


def _file_name(photo: UploadFile) -> str:
    return PurePosixPath((photo.filename or "").replace("\\", "/")).name[-LONGEST_NAME:]


@router.get("/status")
def status(intake: TheIntake, account: Account) -> dict[str, Any]:
    """The model and policy in use, and who is signed in."""
    return {
        "model": intake.card.label,
        "policy": intake.clinic.policy.name,
        "account": account,
        "maps": bool(intake.card.maps),
    }


@router.post("/grade")
def grade(intake: TheIntake, photo: UploadFile) -> Result:
    """Grade a photo and store nothing."""
    return intake.grade(photo.file.read(), _file_name(photo))


@router.post(
    "/photos", status_code=201, responses={200: {"model": Receipt, "description": "It was stored before."}}
)
def add_photo(
    intake: TheIntake,
    who: Who,
    response: Response,
    photo: UploadFile,
    patient: Text = "",
    eye: Annotated[Eye | None, Form()] = None,
    name: Text = "",
) -> Receipt:
    """Grade a photo and add it to today's exam.

    Patient and eye may also come from DICOM tags or the file name.
    """
    content = photo.file.read()
    result = intake.grade(content, _file_name(photo), patient.strip() or None, eye)
    if result.status == "unreadable":
        raise PhotoError(result.reason)
    receipt = intake.take_in(content, result.model_copy(update={"name": name.strip() or result.name}), who)
    response.status_code = 200 if receipt.duplicate else 201
    return receipt


@router.put("/photos/{photo_id}/owner")
def assign_photo(intake: TheIntake, who: Who, photo_id: Number, owner: Owner) -> ExamRecord:
    """File a photo of an unsigned exam under a patient and an eye."""
    return intake.clinic.assign(photo_id, owner, who)


@router.get("/photos/{photo_id}/picture", response_class=Response)
def picture(intake: TheIntake, photo_id: Number) -> Response:
    """The photo as a JPEG for viewing."""
    return Response(intake.view(photo_id), media_type="image/jpeg")


@router.get("/photos/{photo_id}/layers/{name}", response_class=Response)
def layer(intake: TheIntake, photo_id: Number, name: str) -> Response:
    """One of the files that `grade --maps` writes, such as `haemorrhages.png` or `overlay.jpg`."""
    return Response(
        intake.layer(photo_id, name), media_type="image/png" if name.endswith(".png") else "image/jpeg"
    )


@router.get("/exams")
def worklist(
    intake: TheIntake,
    show: Show = "review",
    patient: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    newest: bool = False,
) -> Worklist:
    """Exams, the most urgent first.

    `review` is every unsigned one that is not routine, has a doubt, or was drawn.
    """
    return queries.worklist(intake.database.connection, show, patient, limit, offset, newest)


@router.get("/exams/{exam_id}")
def exam(intake: TheIntake, exam_id: Number) -> ExamRecord:
    with intake.database.transaction(write=False) as db:
        return queries.read_exam(db, exam_id)


@router.put("/exams/{exam_id}/history")
def set_history(intake: TheIntake, who: Who, exam_id: Number, history: History) -> ExamRecord:
    """Acuity, symptoms, laser, pregnancy, and eyes that are absent or cannot be photographed."""
    return intake.clinic.set_history(exam_id, history, who)


@router.post("/exams/{exam_id}/close")
def close(intake: TheIntake, who: Who, exam_id: Number) -> ExamRecord:
    """End the retakes. An eye with no gradable photo is then referred."""
    return intake.clinic.close(exam_id, who)


def _signer(account: str | None, signing: Signing) -> str:
    if not (grader := account or signing.grader):
        raise UsageError("Signing needs the grader's name.")
    return grader


@router.post("/exams/{exam_id}/sign")
def sign(intake: TheIntake, account: Account, exam_id: Number, signing: Signing) -> ExamRecord:
    """Agree with the model, or override an eye, and sign."""
    return intake.clinic.sign(exam_id, signing, _signer(account, signing))


@router.post("/exams/{exam_id}/amend")
def amend(intake: TheIntake, account: Account, exam_id: Number, signing: Signing) -> ExamRecord:
    """Sign a new version of a signed exam. The note must say why."""
    return intake.clinic.sign(exam_id, signing, _signer(account, signing), amend=True)


@router.get("/exams/{exam_id}/report", response_class=Response)
def report(
    intake: TheIntake,
    exam_id: Number,
    format: FormatName = "html",
    version: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    try:
        kind = load_format(format)
    except ModuleNotFoundError as error:
        raise UsageError("This format needs Funduscope's `pdf` extra on the server.") from error
    headers = {"Content-Disposition": f'inline; filename="exam-{exam_id}{kind.suffix}"'}
    return Response(intake.report(exam_id, kind, version), headers=headers, media_type=kind.media_type)


@router.get("/agreement")
def agreement(intake: TheIntake) -> Agreement:
    return queries.agreement(intake.database.connection)


@router.get("/export/{name}", response_class=Response)
def export(intake: TheIntake, who: Who, name: exports.Export) -> Response:
    """A table of all data, or the signed grades with their photos as a set for `train`."""
    spool = tempfile.TemporaryFile(dir=intake.database.folder)  # noqa: SIM115  (it is closed once sent)
    exports.export(intake.database, name, spool, who)

    def chunks() -> Iterator[bytes]:
        with spool:
            spool.seek(0)
            yield from iter(lambda: spool.read(1 << 20), b"")

    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(
        chunks(), headers=headers, media_type="text/csv" if name.endswith(".csv") else "application/zip"
    )


@router.delete("/patients")
def erase(intake: TheIntake, who: Who, patient: str) -> dict[str, int]:
    """Erase a patient with all exams and photos, for good."""
    return {"exams": erase_patient(intake.database, patient, who)}
