"""One eye's assessment, from its photos, its history and what a grader said."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from funduscope.domain.assessment import EyeAssessment
from funduscope.domain.exam import Exam
from funduscope.domain.findings import Findings, Status
from funduscope.domain.grounds import Ground
from funduscope.domain.history import EyeHistory, History
from funduscope.domain.scales import Eye
from funduscope.domain.statements import EyeReading, Reading
from funduscope.referral import coverage
from funduscope.referral.disease import (
    beyond_the_table,
    by_risk_alone,
    by_the_table,
    edema_alone,
    too_close_to_call,
)
from funduscope.referral.earlier import earlier_severe_disease
from funduscope.referral.history import from_acuity
from funduscope.referral.outcomes import under_outcome
from funduscope.referral.photo import can_clear
from funduscope.referral.policy import Policy
from funduscope.referral.verdict import decide, worst

_BEST_STATUS: tuple[Status, ...] = ("graded", "ungradable", "not_fundus", "unreadable")


@dataclass(frozen=True)
class _Evidence:
    """All that is known of one eye."""

    photos: list[Findings]
    own: list[Findings]
    """Those that are certainly of this patient and day. Only they can clear."""
    history: EyeHistory
    reading: EyeReading

    @cached_property
    def model_grade(self) -> int | None:
        return worst(findings.grade for findings in self.photos)

    @cached_property
    def model_edema(self) -> int | None:
        return worst(findings.edema for findings in self.photos)

    @property
    def graders_grade(self) -> int | None:
        return None if self.reading.grade == "ungradable" else self.reading.grade

    @property
    def called_ungradable(self) -> bool:
        return self.reading.grade == "ungradable"

    @property
    def grade(self) -> int | None:
        return self.model_grade if self.reading.grade is None else self.graders_grade

    @property
    def edema(self) -> int | None:
        """Edema that a grader leaves out stays as the model saw it."""
        if self.reading.edema is not None or self.called_ungradable:
            return self.reading.edema
        return self.model_edema

    @property
    def laser_scars(self) -> bool:
        if self.reading.laser_scars is not None:
            return self.reading.laser_scars
        return any(findings.has_laser_scars for findings in self.photos)

    @property
    def model_is_overruled(self) -> bool:
        """Choosing the model's own grade is agreement."""
        return self.graders_grade not in (None, self.model_grade)

    @property
    def is_seen(self) -> bool:
        """Whether a photo shows enough. A grader may read one that the model could not."""
        if self.graders_grade is not None:
            return any(_shows_the_whole_field(findings) for findings in self.own)
        return not self.called_ungradable and any(map(can_clear, self.own))

    @property
    def is_absent(self) -> bool:
        """A photo that can be graded shows that it is not."""
        return self.history.unavailable == "absent" and self.model_grade is None and self.grade is None

    @property
    def status(self) -> Status | Literal["missing", "absent"]:
        if self.is_absent:
            return "absent"
        if self.reading.grade is not None:
            return "ungradable" if self.called_ungradable else "graded"
        if not self.photos:
            return "missing"
        return min((findings.status for findings in self.photos), key=_BEST_STATUS.index)


def assess_eye(
    exam: Exam, eye: Eye | None, history: History, reading: Reading, policy: Policy
) -> EyeAssessment:
    """Assess one eye of an exam, or with None its photos of no stated eye."""
    photos = exam.photos_of(eye)
    distinct = {photo.sha256 or index: photo for index, photo in enumerate(photos)}.values()
    evidence = _Evidence(
        photos=[photo.findings for photo in distinct],
        own=[photo.findings for photo in distinct if coverage.belongs_for_certain(photo, exam)],
        history=history.of(eye),
        reading=reading.of(eye),
    )
    found = [*_disease(evidence, policy), *_coverage(evidence, exam.closed, policy)]
    if eye and not evidence.is_absent:
        found += [*from_acuity(evidence.history.acuity, policy), *earlier_severe_disease(exam, eye, policy)]
    grounds = [ground.replace(eye=eye) for ground in under_outcome(found, reading.outcome, policy)]
    numbers = [] if evidence.called_ungradable else evidence.photos
    needs_advice = photos and not (evidence.is_seen or evidence.is_absent or evidence.called_ungradable)
    return EyeAssessment(
        eye=eye,
        photos=photos,
        status=evidence.status,
        grade=evidence.grade,
        edema=evidence.edema,
        severity=worst(findings.severity for findings in numbers),
        p_referable=worst(findings.p_referable for findings in numbers),
        label="".join(dict.fromkeys(ground.label for ground in found if ground.label)) or None,
        laser_scars=evidence.laser_scars,
        by_grader=evidence.reading.grade is not None,
        advice=coverage.retake(evidence.own) if needs_advice else None,
        **decide(grounds, exam.date),
    )


def disease_by_model(findings: Findings, policy: Policy) -> Iterator[Ground]:
    """What the policy makes of the disease in one photo that no person has read."""
    yield from _disease(_Evidence([findings], [findings], EyeHistory(), EyeReading()), policy)


def _disease(eye: _Evidence, policy: Policy) -> Iterator[Ground]:
    if graded := [one for one in eye.photos if one.scale != "icdr" and one.status == "graded"]:
        yield from (by_risk_alone(findings, policy) for findings in graded)
    elif eye.grade is None:
        yield from edema_alone(eye.edema, policy)
    else:
        yield from by_the_table(eye.grade, eye.edema, eye.history.acuity, policy)
    if eye.called_ungradable:
        yield from _not_refuted(eye, policy)
    elif not eye.model_is_overruled:
        for findings in eye.photos:
            yield from (ground.replace(edema=eye.edema) for ground in beyond_the_table(findings, policy))
    if eye.reading.grade is None:  # borderline asks for a grader's grade, so any grade settles it
        yield from too_close_to_call(eye.photos, policy)
    if eye.laser_scars:
        yield policy.laser.ground("laser_scars")


def _not_refuted(eye: _Evidence, policy: Policy) -> Iterator[Ground]:
    """A grader who cannot tell has not refuted the model."""
    for findings in eye.photos:
        for ground in disease_by_model(findings, policy):
            if ground.decision in ("refer", "urgent") and ground.code != "laser_scars":
                yield Ground(code="disease_not_refuted", decision=ground.decision, days=ground.days)


def _coverage(eye: _Evidence, closed: bool, policy: Policy) -> Iterator[Ground]:
    if eye.is_absent:
        yield Ground(code="absent", decision="routine")
    elif eye.is_seen:
        if eye.graders_grade is None:
            yield from coverage.referred_before_a_good_photo(eye.own, policy)
    elif eye.history.unavailable == "cannot_photograph":
        yield policy.ungradable.ground("cannot_photograph")
    elif eye.called_ungradable:
        yield policy.ungradable.ground("ungradable")
    elif closed or coverage.attempts_are_used(eye.own):
        yield coverage.not_cleared(eye.own, policy)
    else:
        yield coverage.retake(eye.own)


def _shows_the_whole_field(findings: Findings) -> bool:
    return findings.status != "unreadable" and not findings.quality.limits
