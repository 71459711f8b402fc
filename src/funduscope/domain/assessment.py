"""An exam's decision, with all its grounds."""

import datetime
from typing import Literal

from funduscope.domain.exam import EYES, EarlierExam, Exam
from funduscope.domain.findings import Status
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import REFERRALS, Decision, Ground
from funduscope.domain.history import History
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye


class Verdict(Record):
    """What an eye's assessment and a patient's have in common. The numbers are the worst of their parts."""

    status: Status | Literal["missing", "absent"]
    grade: int | None
    edema: int | None
    severity: float | None
    p_referable: float | None
    decision: Decision
    days: int | None
    due: datetime.date | None
    grounds: tuple[Ground, ...]
    """All of them, the strongest first. There is at least one."""

    @property
    def referred(self) -> bool:
        return self.decision in REFERRALS

    @property
    def deciding_grounds(self) -> tuple[Ground, ...]:
        """Those that call for more than routine. If there are none, all."""
        return tuple(ground for ground in self.grounds if ground.decision != "routine") or self.grounds


class EyeAssessment(Verdict):
    eye: Eye | None
    photos: tuple[FiledPhoto, ...]
    label: str | None = None
    """The programme's own name for the result, such as R2M1."""
    laser_scars: bool = False
    by_grader: bool = False
    """Whether a grader gave the grade, or called the eye ungradable."""
    advice: Ground | None = None
    """What was wrong with the last photo, as long as none can clear the eye."""

    @property
    def shown_photo(self) -> FiledPhoto | None:
        """The photo that the decision rests on: the most worrying, or else the best."""
        fundus = [photo for photo in self.photos if photo.findings.status in ("graded", "ungradable")]
        return max(fundus, key=lambda photo: photo.findings.concern, default=None)


class Assessment(Verdict):
    exam: Exam
    eyes: tuple[EyeAssessment, ...]
    """Right, left, and then the photos of no stated eye, if there are any."""
    history: History
    """The exam's own, with what carries forward."""
    flags: tuple[Flag, ...]
    policy: str

    def eye(self, eye: Eye | None) -> EyeAssessment:
        return next(assessed for assessed in self.eyes if assessed.eye == eye)

    @property
    def needs_review(self) -> bool:
        return self.decision != "routine" or bool(self.flags)

    def as_earlier(self, *, signed: bool = False, has_outcome: bool = False) -> EarlierExam:
        """This exam, as the patient's later ones see it. Laser scars count once a person has signed them."""
        own = self.exam.history
        return EarlierExam(
            date=self.exam.date,
            decision=self.decision,
            signed=signed,
            has_outcome=has_outcome,
            grades={eye: grade for eye in EYES if (grade := self.eye(eye).grade) is not None},
            laser=own.laser or (signed and any(eye.laser_scars for eye in self.eyes)),
            absent=tuple(eye for eye in EYES if own.of(eye).unavailable == "absent"),
        )
