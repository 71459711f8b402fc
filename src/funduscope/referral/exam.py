"""Photo -> eye -> patient, under a referral policy."""

import datetime
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from funduscope.domain.findings import Status
from funduscope.domain.history import EyeHistory, History
from funduscope.domain.record import Record
from funduscope.domain.result import URGENCY, Decision, Result
from funduscope.domain.scales import REFERABLE_GRADE, Eye
from funduscope.referral.decision import describe
from funduscope.referral.doubts import OTHER_NAMES, doubts
from funduscope.referral.policy import Outcome, Policy

EYES: tuple[Eye, ...] = ("right", "left")
ATTEMPTS = 3
_BEST_STATUS: tuple[Status, ...] = ("graded", "ungradable", "not_fundus", "unreadable")


class Grading(Record):
    """A person's reading of one eye. No grade means that they could not grade it."""

    grade: int | None = Field(ge=0, le=4)
    edema: int | None = Field(None, ge=0, le=2)


class Assessment(Record):
    """Of one eye, or of a patient."""

    status: Status | Literal["missing", "absent"]
    grade: int | None
    severity: float | None
    edema: int | None
    p_referable: float | None
    decision: Decision
    reason: str
    days: int | None
    due: datetime.date | None


class EyeAssessment(Assessment):
    eye: Eye | None
    photos: tuple[Result, ...]
    code: str | None


class Exam(Assessment):
    patient: str | None
    name: str | None
    date: datetime.date
    eyes: tuple[EyeAssessment, ...]
    history: History
    notes: tuple[str, ...]
    policy: str
    model: str


class _Ground(NamedTuple):
    """One reason for a decision."""

    decision: Decision
    days: int | None
    reason: str
    code: str | None = None


def _ground(outcome: Outcome, reason: str) -> _Ground:
    return _Ground(outcome.decision, outcome.days, reason, outcome.code)


def _strongest(grounds: Sequence[_Ground]) -> _Ground:
    """The most urgent decision, with the shortest interval of all."""
    top = max(grounds, key=lambda ground: (URGENCY[ground.decision], -(ground.days or 0)))
    days = min((ground.days for ground in grounds if ground.days is not None), default=None)
    return top._replace(days=None if top.decision == "retake" else days)


def _table(policy: Policy, grade: int, edema: int | None) -> list[_Ground]:
    return [_ground(rule, f"{describe(grade, edema)}.") for rule in policy.matching(grade, edema)]


def _beyond_the_table(photo: Result, policy: Policy) -> list[_Ground]:
    """A photo's referral that its grade does not explain."""
    if photo.decision == "urgent" and photo.grade != 4:
        return [_ground(policy.suspected_urgent, photo.reason)]
    if photo.decision == "refer" and (photo.grade or 0) < REFERABLE_GRADE:
        return [_ground(policy.suspected, photo.reason)]
    return []


def _worst(values: Sequence[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def _summary(parts: Sequence[Result | Assessment], ground: _Ground, date: datetime.date) -> dict[str, object]:
    worst = {
        name: _worst([getattr(part, name) for part in parts])
        for name in ("grade", "severity", "edema", "p_referable")
    }
    due = None if ground.days is None else date + datetime.timedelta(ground.days)
    return {**worst, "decision": ground.decision, "reason": ground.reason, "days": ground.days, "due": due}


def assess_eye(
    eye: Eye | None,
    photos: Sequence[Result],
    policy: Policy,
    date: datetime.date,
    *,
    history: EyeHistory = EyeHistory(),  # noqa: B008
    closed: bool = True,
    live: bool = False,
    grading: Grading | None = None,
) -> EyeAssessment:
    """A `grading` takes the place of the model's findings. `live` photos are in the order they were taken."""
    graded = [photo for photo in photos if photo.grade is not None]
    grade = max((photo.grade or 0 for photo in graded), default=None)
    edema = max((photo.edema for photo in graded if photo.edema is not None), default=None)
    status: str = min((photo.status for photo in photos), key=_BEST_STATUS.index, default="missing")
    grounds = [ground for photo in photos for ground in _beyond_the_table(photo, policy)]
    if live and graded and all(photo.grade is None for photo in photos[:ATTEMPTS]):
        grounds.append(
            _ground(policy.ungradable, f"It was referred after {ATTEMPTS} attempts without a gradable photo.")
        )
    if grading:
        grade, edema = grading.grade, grading.edema
        if grade is None:  # a grader who cannot tell has not refuted the model
            grounds += [
                ground
                for photo in graded
                for ground in _table(policy, photo.grade or 0, photo.edema)
                if photo.referred
            ]
        else:
            grounds = []
        status = "ungradable" if grade is None else "graded"
    if grade is not None:
        grounds = _table(policy, grade, edema) + grounds
    elif history.unavailable == "absent" and not grading:
        status = "absent"
        grounds.append(_Ground("routine", None, "The eye is absent."))
    elif closed or grading or history.unavailable or len(photos) >= ATTEMPTS:
        lack = "No gradable photo" if photos else "No photo"
        grounds.append(_ground(policy.ungradable, f"{lack}, so it must be examined in person."))
        grounds += [ground for ground in _table(policy, 0, edema) if ground.decision != "routine"]
    else:
        grounds.append(_Ground("retake", None, photos[-1].reason if photos else "No photo yet."))
    if history.acuity is not None and history.acuity < policy.least_acuity and status != "absent":
        grounds.append(_ground(policy.poor_acuity, "Visual acuity is reduced."))
    code = "".join(dict.fromkeys(ground.code for ground in grounds if ground.code)) or None
    fields = {"eye": eye, "photos": photos, "code": code, "status": status, "grade": grade, "edema": edema}
    return EyeAssessment.model_validate(_summary(photos, _strongest(grounds), date) | fields)


def assess(
    photos: Sequence[Result],
    policy: Policy,
    date: datetime.date,
    *,
    history: History = History(),  # noqa: B008
    closed: bool = True,
    live: bool = False,
    gradings: dict[Eye, Grading] | None = None,
    notes: Sequence[str] = (),
) -> Exam:
    """One patient's photos. Those of an unknown eye can refer, but cannot clear either eye."""
    gradings = gradings or {}
    eyes = [
        assess_eye(
            eye,
            [photo for photo in photos if photo.eye == eye],
            policy,
            date,
            history=getattr(history, eye),
            closed=closed,
            live=live,
            grading=gradings.get(eye),
        )
        for eye in EYES
    ]
    counted = list(eyes)
    if loose := [photo for photo in photos if photo.eye is None]:
        eyes.append(assess_eye(None, loose, policy, date, closed=closed))
        if any(photo.referred or photo.status == "graded" for photo in loose):
            counted.insert(0, eyes[-1])
    # Of equal decisions, the reason that is given should be the worse finding.
    ranked = sorted(counted, key=lambda eye: -1 if eye.grade is None else eye.grade, reverse=True)
    grounds = [
        _Ground(eye.decision, eye.days, f"{(eye.eye or 'unknown').capitalize()} eye: {eye.reason}")
        for eye in ranked
        if eye.status != "absent" or eye.days is not None
    ]
    grounds = grounds or [_ground(policy.ungradable, "Neither eye could be photographed.")]
    notes = tuple(dict.fromkeys([*notes, *doubts(photos, date, live)]))
    for present, outcome, reason in (
        (OTHER_NAMES in notes and len(gradings) < len(EYES), policy.ungradable, OTHER_NAMES),
        (history.symptoms, policy.symptoms, "The patient reports visual symptoms."),
        (history.laser, policy.laser, "The patient has had laser treatment."),
        (history.pregnant, policy.pregnancy, "The patient is pregnant."),
    ):
        if present:
            grounds.append(_ground(outcome, reason))
    statuses = {eye.status for eye in eyes[: len(EYES)]} - {"absent"}
    fields = {
        "status": "graded" if statuses == {"graded"} else "ungradable",
        "patient": photos[0].patient if photos else None,
        "name": next((photo.name for photo in photos if photo.name), None),
        "date": date,
        "eyes": eyes,
        "history": history,
        "notes": notes,
        "policy": policy.name,
        "model": ", ".join(dict.fromkeys(photo.model for photo in photos)),
    }
    return Exam.model_validate(_summary(counted, _strongest(grounds), date) | fields)
