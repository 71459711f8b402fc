"""What the services and the API take. In a change, a field that is left out stays as it was."""

import datetime
from typing import Annotated, Literal, Self, TypeAlias

import pydantic
from pydantic import Field, StringConstraints

from funduscope.clinic.records import LONGEST_NAME
from funduscope.domain.follow_up import Mark, ReferralOutcome, Step
from funduscope.domain.grounds import Decision
from funduscope.domain.patient import PatientId, Sex
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye
from funduscope.domain.statements import EyeReading, GraderOutcome, Reading
from funduscope.errors import UsageError

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST_NAME)]
Note = Annotated[str, StringConstraints(max_length=2000)]
Number = Annotated[int, Field(ge=1, lt=2**63)]
Show: TypeAlias = Literal["review", "open", "signed", "unassigned", "all"]
FollowUpShow: TypeAlias = Literal["overdue", "referred", "recall", "marked"]
Day = Annotated[datetime.date, Field(ge=datetime.date(1971, 1, 1), le=datetime.date(2999, 12, 31))]


def patient_id(written: str, issuer: str | None) -> PatientId:
    """Where a person must name a patient."""
    if patient := PatientId.read(written, issuer):
        return patient
    raise UsageError(f"{written!r} is a placeholder, which many people may share. Give the patient's own id.")


class Sent(Record, defer_build=False):
    """FastAPI warns of a body whose schema is built late."""


class PatientChange(Sent):
    """None or an empty text clears a detail."""

    id: Name | None = None
    issuer: Text | None = None
    name: Text | None = None
    birth_date: datetime.date | None = None
    sex: Sex | None = None
    language: Text | None = None


class Registration(PatientChange):
    id: Name


class Merge(Sent):
    into: Number
    confirm: bool = Field(False, description="They are one person, though their details differ.")


class EyeHistoryChange(Sent):
    acuity: float | Text | None = Field(None, description="Such as 6/60, 0,3 or HM. A number is decimal.")
    acuity_written: Text | None = Field(None, description="Kept only while it means `acuity`.")
    unavailable: Literal["absent", "cannot_photograph"] | None = None


class HistoryChange(Sent):
    right: EyeHistoryChange = EyeHistoryChange()
    left: EyeHistoryChange = EyeHistoryChange()
    symptoms: bool = False
    laser: bool = False
    pregnant: bool = False


class Seen(Sent):
    revision: int | None = Field(
        None, description="The revision on the screen. If the exam has changed since, nothing is done."
    )


class Reopening(Seen):
    note: Note = Field("", description="Why. A signed exam needs it.")


class Owner(Sent):
    """Where a photo belongs."""

    patient_number: Number | None = None
    patient: Name | None = None
    issuer: Text | None = None
    eye: Eye | None = None
    date: datetime.date | None = Field(None, description="The day of photography, if the file has it wrong.")
    today: bool = Field(False, description="The photo was taken on the day that it came in.")

    @pydantic.model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.patient_number or self.patient or self.eye or self.date or self.today):
            raise ValueError("give a patient, an eye or a day")
        return self


class Grading(Sent):
    """A person's reading of one eye. A grade of null means that they could not grade it."""

    grade: Literal[0, 1, 2, 3, 4, "ungradable"] | None = None
    edema: Literal[0, 1, 2] | None = None
    laser_scars: bool | None = None

    def as_reading(self) -> EyeReading:
        is_null = self.grade is None and "grade" in self.model_fields_set
        return EyeReading(
            grade="ungradable" if is_null else self.grade, edema=self.edema, laser_scars=self.laser_scars
        )


class Reader(Sent):
    grader: Name | None = Field(None, description="Needed without accounts; with them, the account signs.")


class Gradings(Reader):
    right: Grading | None = None
    left: Grading | None = None

    def as_reading(self) -> Reading:
        return Reading(
            right=(self.right or Grading()).as_reading(), left=(self.left or Grading()).as_reading()
        )


class Expected(Sent):
    decision: Decision
    due: datetime.date | None


class Signing(Gradings, Seen):
    """What is left out is signed as it stands."""

    unknown: Grading | None = Field(None, description="For the photos of no stated eye.")
    outcome: GraderOutcome | None = None
    note: Note = ""
    uuid: Text | None = Field(None, description="The exam on the screen.")
    expect: Expected | None = Field(None, description="The preview on the screen. Nothing else is signed.")

    def as_reading(self) -> Reading:
        return (
            super()
            .as_reading()
            .replace(unknown=(self.unknown or Grading()).as_reading(), outcome=self.outcome)
        )


class AtCamera(Sent):
    """Who sits at a station's camera."""

    patient: Number | None = Field(None, description="The patient's number.")
    eye: Eye | None = None
    today: bool = Field(False, description="The camera's clock is wrong: its new photos are today's.")


class ReferralStep(Sent):
    step: Step
    date: Day | None = Field(None, description="By default today. A booking needs the appointment's day.")
    outcome: ReferralOutcome | None = None
    recall: Day | None = Field(None, description="With an outcome: when to screen the patient again.")
    note: Note = ""

    @pydantic.model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.step == "outcome") != (self.outcome is not None) or (self.recall and not self.outcome):
            raise ValueError("the step `outcome` needs an outcome, and no other takes one or a recall")
        if self.step == "booked" and not self.date:
            raise ValueError("a booking needs the appointment's day")
        return self


class Marking(Sent):
    mark: Mark | None
