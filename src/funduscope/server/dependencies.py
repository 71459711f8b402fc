"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request, Response

from funduscope.clinic import blind
from funduscope.clinic.context import Clinic
from funduscope.clinic.records import ExamRecord
from funduscope.clinic.roles import User
from funduscope.clinic.store import photos
from funduscope.clinic.store.database import Database
from funduscope.errors import UsageError


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _clinic(request: Request) -> Clinic:
    clinic: Clinic = request.app.state.clinic
    return clinic


TheDatabase = Annotated[Database, Depends(_database)]
TheClinic = Annotated[Clinic, Depends(_clinic)]
Number = Annotated[int, Path(ge=1, lt=2**63)]


def _opened_exam(request: Request, clinic: TheClinic, exam_id: Number) -> int:
    blind.refuse_if_held(clinic, request.user, exam_id)
    blind.note_seen(clinic, request.user, exam_id)
    return exam_id


def _opened_photo(request: Request, clinic: TheClinic, photo_id: Number) -> int:
    with clinic.database.transaction(write=False) as db:
        exam_id = photos.get(db, photo_id).exam_id
    _opened_exam(request, clinic, exam_id)
    return photo_id


ExamId = Annotated[int, Depends(_opened_exam)]
"""The path's `exam_id`, for every route whose reply shows an exam's answers. It keeps blind grading blind."""
PhotoId = Annotated[int, Depends(_opened_photo)]
"""The same for `photo_id`."""


def shown(clinic: Clinic, user: User, exam: ExamRecord) -> ExamRecord:
    """For a reply with an exam that the path did not name."""
    blind.note_seen(clinic, user, exam.id)
    return exam


def grader_of(user: User, typed: str | None) -> str:
    if grader := user.account or (typed or "").strip():
        return grader
    raise UsageError("This needs the grader's name.")


def csv_file(name: str, table: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(table, headers=headers, media_type="text/csv")
