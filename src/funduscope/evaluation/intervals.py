"""95% intervals."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import betaincinv

from funduscope.evaluation.metrics import Array

RESAMPLES = 1000


def resamples(groups: Sequence[str] | Array, count: int = RESAMPLES) -> Iterator[Array]:
    """Row numbers for each resample. A patient's rows come together, because their errors do."""
    names, owner = np.unique(np.asarray(groups, str), return_inverse=True)
    random, rows = np.random.default_rng(0), np.arange(len(owner))
    for _ in range(count):
        yield np.repeat(
            rows, np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[owner]
        )


def percentile_interval(values: Sequence[float] | Array) -> tuple[float, float]:
    """NaN when the figure is undefined in most resamples."""
    defined = np.asarray(values)[~np.isnan(values)]
    if 2 * len(defined) <= len(values):
        return float("nan"), float("nan")
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def exact_interval(hits: int, n: int) -> tuple[float, float]:
    """Clopper and Pearson's interval for a proportion."""
    low = betaincinv(hits, n - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, n - hits, 0.975) if hits < n else 1
    return float(low), float(high)
