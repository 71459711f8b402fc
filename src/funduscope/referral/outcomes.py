"""What a grader's outcome does to the grounds."""

from collections.abc import Iterable, Iterator

from funduscope.domain.grounds import Ground, GroundCode
from funduscope.domain.statements import GraderOutcome
from funduscope.referral.coverage import LACK_OF_A_VIEW
from funduscope.referral.disease import edema_alone
from funduscope.referral.policy import Policy

_ANSWERED_BY_TREATMENT: set[GroundCode] = {
    "grade",
    "suspected",
    "suspected_proliferative",
    "borderline",
    "laser_scars",
    "laser",
    "earlier_severe",
}


def outcome_ground(outcome: GraderOutcome | None, policy: Policy) -> Iterator[Ground]:
    if outcome == "refer":
        yield policy.other_cause.ground("other_cause")
    if outcome == "refer_today":
        yield Ground(code="other_cause_today", decision="urgent", days=0)
    if outcome == "photograph_again":
        yield policy.photograph_again.ground("photograph_again")
    if outcome == "treated_stable":
        yield policy.treated_stable.ground("treated_stable")


def under_outcome(
    grounds: Iterable[Ground], outcome: GraderOutcome | None, policy: Policy
) -> Iterator[Ground]:
    """The grounds that stand beside a grader's outcome.

    New photos answer a lack of photos, and never disease. Treatment answers retinopathy and its scars,
    and never edema, poor sight, symptoms or an eye that was not seen.
    """
    for ground in grounds:
        if outcome == "photograph_again" and ground.code in LACK_OF_A_VIEW:
            yield policy.photograph_again.ground("photograph_again")
        elif outcome == "treated_stable" and _is_answered_by_treatment(ground):
            yield policy.treated_stable.ground("treated_stable")
            yield from edema_alone(ground.edema, policy)
        else:
            yield ground


def _is_answered_by_treatment(ground: Ground) -> bool:
    return ground.code in _ANSWERED_BY_TREATMENT and ground.decision != "routine"
