"""What the services and the API give."""

import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel

from funduscope.clinic.worded import WordedAssessment, WordedHistory, WordedPhoto
from funduscope.domain.follow_up import Mark, ReferralOutcome, Step
from funduscope.domain.grounds import Decision
from funduscope.domain.patient import Sex
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Reading

LONGEST_NAME = 200
State: TypeAlias = Literal["open", "closed", "signed"]


class PatientLine(BaseModel):
    number: int
    """The database's own, which is never used twice. `id` is the clinic's."""
    id: str
    issuer: str | None
    name: str | None
    birth_date: datetime.date | None
    sex: Sex | None
    language: str | None
    last_exam: datetime.date | None


class Patients(BaseModel):
    patients: list[PatientLine]


class Line(BaseModel):
    """An exam in a list."""

    id: int
    patient_number: int | None
    patient: str | None
    issuer: str | None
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
    to_review: bool
    disputed: bool
    """A blind reading calls for more than this decision, and nobody has signed since."""
    file: str | None = None
    """Of a photo without a patient, like `unassigned`, which says why it has none."""
    unassigned: str | None = None
    follow_up: str | None = None
    """On the follow-up lists: the next three in words."""
    step: Step | None = None
    outcome: ReferralOutcome | None = None
    mark: Mark | None = None


class Worklist(BaseModel):
    total: int
    exams: list[Line]


class PatientRecord(PatientLine):
    exams: list[Line]
    """The newest first."""
    carried: list[str]
    """What today's exam takes over from earlier ones."""
    today: int | None
    """The id of today's exam."""


class RecordedStep(BaseModel):
    id: int
    step: Step
    date: datetime.date
    outcome: ReferralOutcome | None
    recall: datetime.date | None
    note: str
    sentence: str
    who: str
    time: datetime.datetime
    struck_out_by: str | None


class Referral(BaseModel):
    exam: int
    date: datetime.date
    state: State
    decision: Decision
    due: datetime.date
    referred: bool
    """False if a correction has taken the grounds away since."""
    has_outcome: bool
    progress: str
    steps: list[RecordedStep]


class FollowUp(BaseModel):
    mark: Mark | None
    marked: str | None
    """The mark in words."""
    next_screening: datetime.date | None
    referrals: list[Referral]
    """The newest first."""


class Photo(BaseModel):
    id: int
    result: WordedPhoto
    site: str | None
    camera: str | None


class Version(BaseModel):
    version: int
    grader: str
    time: datetime.datetime
    note: str
    assessment: WordedAssessment


class BlindReading(BaseModel):
    grader: str
    time: datetime.datetime
    third: bool
    reading: Reading


class ExamRecord(BaseModel):
    id: int
    uuid: str
    state: State
    revision: int
    """It rises with every change."""
    second_look: bool
    to_review: bool
    patient: PatientLine | None
    """The record as it is now. A signed assessment has the patient as they were then."""
    unassigned: str | None
    """Why the exam's photo has no patient."""
    previous: int | None
    """The id of the patient's last exam before this day."""
    history: WordedHistory
    """As recorded at this exam."""
    reading: Reading
    """What graders have signed so far. An amendment starts from it."""
    alerts: list[str]
    """What a grader should know besides the assessment's flags."""
    assessment: WordedAssessment
    photos: list[Photo]
    signatures: list[Version]
    blind_readings: list[BlindReading]


class Receipt(BaseModel):
    """`retake` is true while this eye still needs another photo."""

    photo: Photo
    duplicate: bool
    retake: bool
    exam: ExamRecord


class Removal(BaseModel):
    exam: ExamRecord | None
    """That which the photo was in, unless nothing is left of it."""
    kept: int | None
    """The id of the unassigned exam in which the photo is kept."""
    detail: str


class Question(BaseModel):
    """What the file says, where the operator said something else."""

    conflicts: list[Literal["patient", "eye", "name", "birth_date", "sex", "date", "same_photo"]]
    patient: str | None
    name: str | None
    eye: Eye | None
    date: datetime.date


class Arrival(BaseModel):
    """The answer to a file that came with nobody to ask. A file that was not stored has no `photo`."""

    number: int
    time: datetime.datetime
    file: str
    sentence: str
    photo: int | None = None
    exam: int | None = None
    patient_number: int | None = None
    patient: str | None = None
    eye: Eye | None = None
    retake: bool = False
    unassigned: str | None = None


class Arrivals(BaseModel):
    watching: bool
    warning: str | None
    photos: list[Arrival]
    """The newest first."""


class BlindPhoto(BaseModel):
    number: int
    """Its place in the task."""
    eye: Eye


class BlindTask(BaseModel):
    """Nothing in it leads to the exam, the patient or anyone's answer."""

    task: str
    third: bool
    photos: list[BlindPhoto]


class BlindQueue(BaseModel):
    share: float
    waiting: int
    """How many this grader could read, the task in hand included."""
    task: BlindTask | None


class Share(BaseModel):
    count: int
    of: int
    share: float | None
    interval: tuple[float, float] | None
    """Wilson's, at 95%."""


class Figures(BaseModel):
    """Rows are the graders' grades and columns the model's.

    `table` has a sixth row and column for ungradable. `matrix` and `qwk` are of the eyes that both graded.
    `eyes` and `same_grade` count all.
    """

    eyes: int
    table: list[list[int]]
    matrix: list[list[int]]
    ungradable: int
    """Eyes that either side could not grade."""
    same_grade: float | None
    same_grade_interval: tuple[float, float] | None
    qwk: float | None
    qwk_interval: tuple[float, float] | None
    missed: Share
    """Of the eyes that a grader found referable, those that the model called routine."""
    model_routine: int
    model_routine_but_referable: int
    model_routine_but_ungradable: int


class BlindFigures(Figures):
    """Of each exam's first blind reading. Third readings are left out: only disagreements get one."""

    exams_read: Share
    """Of the exams that were drawn."""
    third_readings: int
    waiting_for_third: int


class Agreement(Figures):
    """Of signed eyes, whose graders saw the model's answer first. `blind` has the honest figures."""

    blind: BlindFigures
