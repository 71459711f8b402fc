"""What the API takes and gives."""

import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from funduscope.domain.record import Record
from funduscope.domain.result import Decision, Result
from funduscope.domain.scales import Eye
from funduscope.referral.exam import Exam, Grading
from funduscope.reports.patient import Signature

LONGEST_NAME = 200
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]
State = Literal["open", "closed", "signed"]
Show = Literal["review", "open", "signed", "all"]


class Signing(Record):
    """An eye that is left out is signed as it stands."""

    grader: Name | None = Field(None, description="Needed without accounts; with them, the account signs.")
    right: Grading | None = None
    left: Grading | None = None
    note: str = Field("", max_length=2000)
    revision: int | None = Field(
        None,
        description="The revision that the grader saw. If the exam has changed since, nothing is signed.",
    )


class Owner(Record):
    patient: Name
    eye: Eye


class Photo(BaseModel):
    id: int
    result: Result


class Version(Signature):
    assessment: Exam


class ExamRecord(BaseModel):
    id: int
    uuid: str
    state: State
    revision: int
    second_look: bool
    assessment: Exam
    photos: list[Photo]
    signatures: list[Version]


class Receipt(BaseModel):
    """`retake` is true while this eye still needs another photo."""

    photo: Photo
    duplicate: bool
    retake: bool
    exam: ExamRecord


class Line(BaseModel):
    id: int
    patient: str | None
    name: str | None
    date: datetime.date
    state: State
    revision: int
    decision: Decision
    due: datetime.date | None
    grade: int | None
    edema: int | None
    reason: str
    second_look: bool


class Worklist(BaseModel):
    total: int
    exams: list[Line]


class Agreement(BaseModel):
    """Over signed eyes. In `matrix`, rows are the graders' grades and columns the model's."""

    eyes: int
    matrix: list[list[int]]
    same_grade: float | None
    same_grade_interval: tuple[float, float] | None
    qwk: float | None
    model_routine: int
    model_routine_but_referable: int
