"""Decisions, and the grounds for them. A ground becomes a sentence only in `reports`."""

import datetime
from collections.abc import Iterable
from typing import Literal, TypeAlias

from funduscope.domain.findings import Fault, Limit, Modality
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye, Scale

Decision: TypeAlias = Literal["routine", "borderline", "retake", "refer", "urgent"]
URGENCY: dict[Decision, int] = {"routine": 0, "borderline": 1, "retake": 2, "refer": 3, "urgent": 4}
REFERRALS: tuple[Decision, ...] = ("refer", "urgent")

GroundCode: TypeAlias = Literal[
    # What the photos show
    "grade",  # grade, edema
    "edema",  # edema; of an eye whose grade does not count
    "grade_with_acuity",  # grade, acuity
    "suspected",  # grade, chance
    "suspected_proliferative",  # grade, edema
    "disease_in_poor_photo",
    "disease_not_refuted",  # the model referred, and the grader could not grade
    "borderline",  # grade, chance
    "laser_scars",
    # What to change for the next photo
    "poor_photo",  # cause
    "not_fundus",  # cause, tagged
    "unreadable",  # sentence, which is the decoder's
    "limited_view",  # cause
    "no_photo_yet",
    # Why photos cannot clear an eye
    "no_photo",
    "ungradable",
    "only_limited_views",  # cause
    "attempts_used",
    "cannot_photograph",
    "absent",
    "both_absent",
    "kept_apart",
    # History
    "poor_acuity",  # acuity
    "unclear_acuity",  # acuity
    "symptoms",
    "laser",
    "pregnant",
    "earlier_severe",  # grade, date
    # A grader's outcome
    "other_cause",
    "other_cause_today",
    "photograph_again",
    "treated_stable",
    # From a store that kept sentences
    "recorded",  # sentence
]


class Ground(Record):
    """One reason for a decision. `GroundCode` says which parameters each code has."""

    code: GroundCode
    decision: Decision
    days: int | None = None
    eye: Eye | None = None
    label: str | None = None
    """The programme's own name for the finding, such as R2M1."""

    grade: int | None = None
    edema: int | None = None
    scale: Scale = "icdr"
    chance: float | None = None
    acuity: float | None = None
    cause: Modality | Fault | Limit | None = None
    tagged: bool = False
    date: datetime.date | None = None
    sentence: str | None = None


def strongest_first(grounds: Iterable[Ground]) -> tuple[Ground, ...]:
    """By urgency, then by the shortest interval, then by the worst grade. Each stands once."""

    def weakness(ground: Ground) -> tuple[int, float, int]:
        days = float("inf") if ground.days is None else ground.days
        return -URGENCY[ground.decision], days, 1 if ground.grade is None else -ground.grade

    return tuple(sorted(dict.fromkeys(grounds), key=weakness))
