"""What may be said of an eye. Both letters take it from here, so they cannot disagree."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from funduscope.domain.assessment import Assessment, EyeAssessment
from funduscope.domain.grounds import REFERRALS, GroundCode
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.scales import OTHER_FINDINGS, REFERABLE_GRADE, OtherFinding

State: TypeAlias = Literal[
    "absent",
    "disease",
    "suspected",
    "no_photo",
    "not_seen",
    "treated",
    "unsure",
    "earlier_disease",
    "laser_scars",
    "watched",
    "slight",
    "healthy",
]

_SUSPECTED: set[GroundCode] = {
    "suspected",
    "suspected_proliferative",
    "disease_in_poor_photo",
    "disease_not_refuted",
}
NOT_SEEN: set[GroundCode] = {
    "poor_photo",
    "not_fundus",
    "unreadable",
    "limited_view",
    "no_photo_yet",
    "no_photo",
    "ungradable",
    "only_limited_views",
    "attempts_used",
    "cannot_photograph",
    "photograph_again",
}


def state_of(eye: EyeAssessment) -> State:
    """The first that fits. An eye is healthy only if nothing else can be said of it."""
    codes = {ground.code for ground in eye.grounds}
    if eye.status == "absent" and not eye.referred:
        return "absent"
    if _is_referred_for_its_lesions(eye):
        return "disease"
    if codes & _SUSPECTED:
        return "suspected"
    if not eye.photos:
        return "no_photo"
    if eye.grade is None or codes & NOT_SEEN:
        return "not_seen"
    if "treated_stable" in codes:
        return "treated"
    if "borderline" in codes or ("recorded" in codes and eye.referred):
        return "unsure"
    if "earlier_severe" in codes:
        return "earlier_disease"
    if eye.laser_scars:
        return "laser_scars"
    if eye.grade >= REFERABLE_GRADE:
        return "watched"
    return "slight" if eye.grade or eye.edema else "healthy"


def _is_referred_for_its_lesions(eye: EyeAssessment) -> bool:
    """A policy may refer every eye, or one with mild disease. That does not make its lesions dangerous."""
    has_lesions = (eye.grade or 0) >= REFERABLE_GRADE or bool(eye.edema)
    referring = {ground.code for ground in eye.grounds if ground.decision in REFERRALS}
    return has_lesions and bool(referring & {"grade", "edema", "recorded"})


def may_be_outlined(eye: EyeAssessment, photo: FiledPhoto) -> bool:
    """Marks would contradict the words beside an eye that is called healthy or ungradable."""
    return eye.grade is not None and bool(eye.grade or eye.edema) and photo.findings.status == "graded"


def eyes_to_show(assessment: Assessment) -> list[EyeAssessment]:
    """A photo of nobody has no second eye that could be missing."""
    return [eye for eye in assessment.eyes if eye.photos or assessment.exam.patient]


def other_findings(photos: Iterable[FiledPhoto]) -> tuple[OtherFinding, ...] | None:
    """The signs in any of the photos, or None if none of them was assessed."""
    assessed = [photo.findings.other for photo in photos if photo.findings.other is not None]
    if not assessed:
        return None
    return tuple(name for name in OTHER_FINDINGS if any(name in signs for signs in assessed))


def signs_in(eye: EyeAssessment) -> tuple[OtherFinding, ...]:
    """A grader's word on laser scars stands over the model's."""
    others = tuple(name for name in other_findings(eye.photos) or () if name != "laser")
    return (*others, "laser") if eye.laser_scars else others
