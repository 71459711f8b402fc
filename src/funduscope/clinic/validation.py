"""How the model does against blind grades, and whether that validates a camera."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from funduscope.clinic.agreement import share
from funduscope.clinic.camera_records import Accuracy, Zones
from funduscope.clinic.records import Share
from funduscope.domain.findings import Findings
from funduscope.domain.grounds import URGENCY, Decision
from funduscope.domain.scales import Eye
from funduscope.referral.photo import photo_ground

LEAST_PATIENTS = 30
"""Of those who are referable, and of the others."""
LEAST_SHARE = 0.8
"""For the lower end of the interval, on either side."""


@dataclass(frozen=True)
class BlindGraded:
    """One photo's findings beside what a blind grader said of its eye."""

    patient: int
    exam: int
    eye: Eye
    referable: bool
    findings: Findings


def accuracy(photos: Iterable[BlindGraded]) -> Accuracy:
    """`photos` come the oldest first. A patient counts once, by their last exam."""
    last: dict[int, list[BlindGraded]] = {}
    for photo in photos:
        last[photo.patient] = [*(one for one in last.get(photo.patient, ()) if one.exam == photo.exam), photo]
    referable, others = (
        _zones(
            _decision(exam) for exam in last.values() if any(one.referable for one in exam) == is_referable
        )
        for is_referable in (True, False)
    )
    lack = _lack(referable, others)
    verdict = f"Not validated: {lack}." if lack else "Validated."
    return Accuracy(referable=referable, others=others, validated=not lack, verdict=verdict)


def _decision(exam: list[BlindGraded]) -> Decision:
    """By the photos alone: a referral for acuity or for a missing eye is no merit of the model's."""
    eyes = ([one.findings for one in exam if one.eye == eye] for eye in {one.eye for one in exam})
    decisions = (photo_ground(max(eye, key=lambda findings: findings.concern)).decision for eye in eyes)
    return max(decisions, key=URGENCY.__getitem__)


def _zones(decisions: Iterable[Decision]) -> Zones:
    counts = Counter("referred" if decision in ("refer", "urgent") else decision for decision in decisions)
    return Zones(**{zone: share(counts[zone], counts.total()) for zone in Zones.model_fields})


def _lack(referable: Zones, others: Zones) -> str | None:
    sick, well = referable.routine.of, others.routine.of
    if min(sick, well) < LEAST_PATIENTS:
        return (
            f"it takes blind grades of {LEAST_PATIENTS} referable patients and {LEAST_PATIENTS} others, "
            f"and there are {sick} and {well}"
        )
    if not _is_surely_enough(share(sick - referable.routine.count, sick)):
        return f"{referable.routine.count} of {sick} referable patients were called routine"
    if not _is_surely_enough(share(others.routine.count + others.borderline.count, well)):
        troubled = others.referred.count + others.retake.count
        return f"{troubled} of {well} others were referred or had no usable photo"
    return None


def _is_surely_enough(right: Share) -> bool:
    return right.interval is not None and right.interval[0] >= LEAST_SHARE
