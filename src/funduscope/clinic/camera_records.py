"""What the services and the API take and give about cameras."""

import datetime
from typing import Literal, Self

import pydantic
from pydantic import BaseModel, Field

from funduscope.clinic.records import PatientLine, Share, State
from funduscope.clinic.requests import Day, Name, Sent
from funduscope.domain.grounds import Decision
from funduscope.domain.record import Record


class Naming(Sent):
    """Names for the stored photos that have this `site` and `camera`. Null is a name that is missing."""

    site: str | None = None
    camera: str | None = None
    new_site: Name | None = None
    new_camera: Name | None = None
    first: Day | None = Field(None, description="Only those of exams from this day on.")
    last: Day | None = None

    @pydantic.model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.new_site or self.new_camera):
            raise ValueError("give a name for the site or the camera")
        return self


class Checking(Sent):
    camera: Name


class Accepting(Sent):
    calibration: Literal["fitted", "model"] = Field(description="The one fitted, or the model's own.")


class Zones(Record):
    """What the photos alone call for, among some patients."""

    routine: Share
    borderline: Share
    retake: Share
    referred: Share


class Accuracy(Record):
    """Against blind grades, with each patient's last such exam."""

    referable: Zones
    others: Zones
    validated: bool
    verdict: str


class Check(BaseModel):
    id: int
    has_calibration: bool
    figures: Accuracy
    who: str
    time: datetime.datetime


class Camera(BaseModel):
    """One camera at one site. A camera that travels has the same check at all its sites."""

    site: str | None
    camera: str | None
    exams: int
    first: datetime.date
    last: datetime.date
    blind_graded: int
    validated: bool
    standing: str
    """Whether it is validated and calibrated, in words."""
    check: Check | None
    """With the model in use."""


class Cameras(BaseModel):
    model: str
    cameras: list[Camera]


class Change(BaseModel):
    """`before` and `after` are what the exam comes to without any grader's word."""

    exam: int
    patient: PatientLine
    date: datetime.date
    state: State
    decision: Decision
    """As it stands."""
    before: Decision
    after: Decision
    blind_referable: bool | None


class Compared(BaseModel):
    model: str
    exams: int
    own: Accuracy
    """Of the model in use, with its own calibration."""
    proposed: Accuracy | None
    """None if no calibration could be fitted."""
    changes: list[Change]
    notes: list[str]
    choices: list[Literal["fitted", "model"]]
    """What can be accepted."""


class Preview(BaseModel):
    id: str
    of: Literal["calibration", "model"]
    camera: str | None
    state: Literal["working", "ready", "failed", "accepted"]
    photos: int
    photos_done: int
    problem: str | None
    result: Compared | None
