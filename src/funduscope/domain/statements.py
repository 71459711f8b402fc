"""What a person said: of whose photo this is, and of what an eye shows."""

import datetime
from collections.abc import Iterable
from typing import Literal, TypeAlias

from pydantic import Field

from funduscope.domain.history import History
from funduscope.domain.patient import PatientId, Person
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye

GraderOutcome: TypeAlias = Literal["as_graded", "refer", "refer_today", "photograph_again", "treated_stable"]
"""`refer` and `refer_today` are for another cause. `as_graded` takes an earlier outcome back."""


class Statement(Record):
    """What was typed for a photo, or stands in a row of a table."""

    patient: PatientId | None = None
    person: Person = Field(default_factory=Person)
    language: str | None = None
    eye: Eye | None = None
    date: datetime.date | None = None
    history: History | None = None
    confirmed: bool = False
    """The person knows what the file says, and overrules it."""


class EyeReading(Record):
    """A grader's view of one eye. What is None stays as it was."""

    grade: Literal[0, 1, 2, 3, 4, "ungradable"] | None = None
    edema: Literal[0, 1, 2] | None = None
    laser_scars: bool | None = None


class Reading(Record):
    """What a grader said at one signing. Readings are only ever added, and what is None stays as it was."""

    right: EyeReading = Field(default_factory=EyeReading)
    left: EyeReading = Field(default_factory=EyeReading)
    unknown: EyeReading = Field(default_factory=EyeReading)
    """Of the photos of no stated eye."""
    outcome: GraderOutcome | None = None

    def of(self, eye: Eye | None) -> EyeReading:
        return self.right if eye == "right" else self.left if eye == "left" else self.unknown

    @classmethod
    def standing(cls, readings: Iterable["Reading"]) -> "Reading":
        """What holds after all these readings, oldest first."""
        now = cls()
        for later in readings:
            now = cls(
                right=_amended(now.right, later.right),
                left=_amended(now.left, later.left),
                unknown=_amended(now.unknown, later.unknown),
                outcome=later.outcome or now.outcome,
            )
        return now


def _amended(earlier: EyeReading, later: EyeReading) -> EyeReading:
    kept = EyeReading() if later.grade == "ungradable" else earlier
    return kept.replace(**later.model_dump(exclude_none=True))
