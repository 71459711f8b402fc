"""Blind grading, and the agreement between graders and the model."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from funduscope.clinic import blind
from funduscope.clinic.agreement import agreement as figures
from funduscope.clinic.records import LONGEST_NAME, Agreement, BlindQueue
from funduscope.clinic.requests import Gradings, Reader
from funduscope.server.access import Grader
from funduscope.server.dependencies import Number, TheClinic, grader_of

router = APIRouter()


@router.get("/blind")
def queue(
    user: Grader, clinic: TheClinic, grader: Annotated[str, Query(max_length=LONGEST_NAME)] = ""
) -> BlindQueue:
    """How many exams wait for this grader, and the task in hand. `grader` is needed without accounts."""
    return blind.queue(clinic, grader_of(user, grader))


@router.post("/blind/next")
def take_next(user: Grader, clinic: TheClinic, reader: Reader | None = None) -> BlindQueue:
    """Take a task. It is the same one until it is answered or given back."""
    return blind.take_next(clinic, grader_of(user, reader.grader if reader else None))


@router.get("/blind/{task}/photos/{number}", response_class=Response)
def picture(user: Grader, clinic: TheClinic, task: str, number: Number) -> Response:
    return Response(blind.picture(clinic, task, number), media_type="image/jpeg")


@router.post("/blind/{task}")
def answer(user: Grader, clinic: TheClinic, task: str, gradings: Gradings) -> BlindQueue:
    """Each eye that has a photo needs a grade, or null for ungradable."""
    return blind.answer(clinic, task, gradings, grader_of(user, gradings.grader))


@router.delete("/blind/{task}", status_code=204)
def give_back(user: Grader, clinic: TheClinic, task: str) -> None:
    blind.give_back(clinic, task)


@router.get("/agreement")
def agreement(user: Grader, clinic: TheClinic) -> Agreement:
    with clinic.database.transaction(write=False) as db:
        return figures(db)
