"""An assessment in codes and English sentences, as the API gives it and a signature freezes it.

This is a stored document, so it has a version and shares no class with the exam in memory. Fields may be
added, with a default; none may be renamed or removed.
"""

import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel

Side: TypeAlias = Literal["left", "right"]
Outcome: TypeAlias = Literal["routine", "borderline", "retake", "refer", "urgent"]


class WordedPhoto(BaseModel):
    """docs/grading.md describes each field. `id` is None for a photo that was not stored."""

    id: int | None = None
    path: str | None
    patient: str | None
    eye: Side | None
    status: str
    grade: int | None
    severity: float | None
    edema: int | None
    p_referable: float | None
    decision: Outcome
    reason: str
    model: str
    probabilities: list[float] | None
    other_findings: list[str] | None = None
    frame: int = 0
    disc: tuple[int, int] | None = None
    fovea: tuple[int, int] | None = None
    lesions: dict[str, int] | None = None
    maps: str | None = None
    sha256: str | None
    name: str | None
    taken: datetime.date | None
    study: str | None
    apparent_eye: Side | None
    p_ungradable: float | None


class WordedGround(BaseModel):
    code: str
    eye: Side | None
    decision: Outcome
    days: int | None
    sentence: str


class WordedFlag(BaseModel):
    code: str
    eye: Side | None
    clinical: bool
    """About the patient's eyes or past, and not about how the photos were filed."""
    sentence: str


class WordedVerdict(BaseModel):
    status: str
    grade: int | None
    severity: float | None
    edema: int | None
    p_referable: float | None
    decision: Outcome
    reason: str
    days: int | None
    due: datetime.date | None
    grounds: list[WordedGround]
    """All of them, the strongest first."""


class WordedEye(WordedVerdict):
    eye: Side | None
    photos: list[WordedPhoto]
    shown_photo: int | None
    """The id of the photo that the decision rests on."""
    code: str | None
    by_grader: bool
    laser_scars: bool
    retake: bool
    """Whether the operator should take another photo."""
    headline: str
    advice: str | None


class WordedEyeHistory(BaseModel):
    acuity: float | None
    """Decimal: 1.0 is 6/6."""
    acuity_written: str | None = None
    unavailable: str | None


class WordedHistory(BaseModel):
    right: WordedEyeHistory
    left: WordedEyeHistory
    symptoms: bool
    laser: bool
    pregnant: bool


class WordedAssessment(WordedVerdict):
    format: Literal[2] = 2
    patient: str | None
    issuer: str | None
    name: str | None
    date: datetime.date
    eyes: list[WordedEye]
    """Right, left, and then the photos of no stated eye, if there are any."""
    history: WordedHistory
    """With what carries forward."""
    flags: list[WordedFlag]
    notes: list[str]
    """The flags' sentences."""
    policy: str
    model: str
