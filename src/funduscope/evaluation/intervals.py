"""95% intervals."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import betaincinv

from funduscope.evaluation.metrics import Array

RESAMPLES = 1000
_BLOCK_CELLS = 2_000_000


def resample_weights(groups: Sequence[str] | Array, count: int = RESAMPLES) -> Iterator[Array]:
    """How often each row is drawn in each resample, in blocks that fit in memory.

    A patient's rows come together, because their errors do.
    """
    names, owner = np.unique(np.asarray(groups, str), return_inverse=True)
    random, block = np.random.default_rng(0), max(1, _BLOCK_CELLS // max(1, len(owner)))
    for start in range(0, count, block):
        draws = random.integers(len(names), size=(min(block, count - start), len(names)))
        yield np.array([np.bincount(drawn, minlength=len(names)) for drawn in draws], float)[:, owner]


def resamples(groups: Sequence[str] | Array, count: int = RESAMPLES) -> Iterator[Array]:
    """The same resamples, as row numbers."""
    for block in resample_weights(groups, count):
        for weights in block:
            yield np.repeat(np.arange(len(weights)), weights.astype(int))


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
