"""The quality report's kinds of figure, each with its n and its 95% interval."""

import numpy as np
from pydantic import BaseModel
from scipy.special import bdtr

from funduscope.clinic import agreement
from funduscope.evaluation import metrics
from funduscope.evaluation.metrics import Array

_GRADES = 5
_TAIL = 0.025


class Estimate(BaseModel):
    """What is undefined on so few is None."""

    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    count: int | None = None
    """Of a share."""


def distinct(values: Array) -> Estimate:
    """A full count, which has no interval."""
    return Estimate(n=len(values), value=np.count_nonzero(np.bincount(values.astype(int))))


def share(happened: Array) -> Estimate:
    found = agreement.share(int(happened.sum()), len(happened))
    low, high = found.interval or (None, None)
    return Estimate(n=found.of, value=found.share, low=low, high=high, count=found.count)


def median(values: Array) -> Estimate:
    """The interval lies between two of the values themselves, and so takes six of them."""
    n, ordered = len(values), np.sort(values)
    if not n:
        return Estimate(n=0)
    nearby = np.arange(max(0, n // 2 - 2 * int(n**0.5) - 1), n // 2 + 1)
    far_enough = nearby[bdtr(nearby, n, 0.5) <= _TAIL]
    low, high = (ordered[far_enough[-1]], ordered[-1 - far_enough[-1]]) if len(far_enough) else (None, None)
    return Estimate(n=n, value=np.median(ordered), low=low, high=high)


def kappa(grades: Array, others: Array) -> Estimate:
    """Quadratic weighted."""
    n, table = len(grades), metrics.confusion(grades, others, _GRADES)
    value = metrics.qwk(table)
    if np.isnan(value):
        return Estimate(n=n)
    low, high = agreement.kappa_interval(table) or (None, None)
    return Estimate(n=n, value=value, low=low, high=high)
