"""Grounds from what is known besides the photos. Each can only make a decision more urgent."""

from collections.abc import Iterator

from funduscope.domain.acuity import BEST_ACUITY
from funduscope.domain.grounds import Ground
from funduscope.domain.history import History
from funduscope.referral.policy import Policy


def from_acuity(acuity: float | None, policy: Policy) -> Iterator[Ground]:
    """A number too high to be decimal may be logMAR, and then the eye is nearly blind."""
    if acuity is not None and acuity < policy.least_acuity:
        yield policy.poor_acuity.ground("poor_acuity", acuity=acuity)
    if acuity is not None and acuity > BEST_ACUITY:
        yield policy.poor_acuity.ground("unclear_acuity", acuity=acuity)


def from_history(history: History, policy: Policy) -> Iterator[Ground]:
    if history.symptoms:
        yield policy.symptoms.ground("symptoms")
    if history.laser:
        yield policy.laser.ground("laser")
    if history.pregnant:
        yield policy.pregnancy.ground("pregnant")
