"""Calibration and thresholds for a grader's other findings."""

from collections.abc import Sequence

import numpy as np

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import OTHER_FINDINGS, OtherFinding
from funduscope.evaluation.intervals import exact_interval
from funduscope.evaluation.metrics import Array
from funduscope.inference.card import Sign
from funduscope.inference.grader import sigmoid
from funduscope.training.export.calibration import LEAST, fit_platt

MOST_FLAGGED = 0.1
"""Of normal eyes, by all signs together. The upper end of the 95% interval must stay within it."""
_LEAST_FOUND = 0.2
"""A sign is left out unless the lower end of its sensitivity's interval reaches this."""
_FALSE_LASER = 0.003
_LEAST_WITHOUT_LASER = 300


def fit_signs(logits: Array, examples: Sequence[Example]) -> dict[OtherFinding, Sign]:
    """The findings that these photos support. `logits` are the grader's `other_logits` for them."""
    known = np.array([[name in one.other for name in OTHER_FINDINGS] for one in examples])
    present = np.array([[one.other.get(name, False) for name in OTHER_FINDINGS] for one in examples])
    platts = np.array([fit_platt(logits[rows, k], present[rows, k]) for k, rows in enumerate(known.T)])
    chances = sigmoid(platts[:, 0] * logits + platts[:, 1])
    normal = known.all(1) & ~present.any(1) & np.array([one.grade == 0 for one in examples])

    laser = OTHER_FINDINGS.index("laser")
    thresholds = np.full(len(OTHER_FINDINGS), np.inf)
    thresholds[laser] = _laser_threshold(chances[known[:, laser], laser], present[known[:, laser], laser])
    kept = [k for k, count in enumerate(present.sum(0)) if count >= LEAST and k != laser and normal.any()]
    while kept:
        thresholds[kept] = _shared_threshold(chances[normal], thresholds, kept)
        found = (chances >= thresholds) & present
        weakest = min(kept, key=lambda k: exact_interval(found[:, k].sum(), present[:, k].sum())[0])
        if exact_interval(found[:, weakest].sum(), present[:, weakest].sum())[0] >= _LEAST_FOUND:
            break
        kept.remove(weakest)
        thresholds[weakest] = np.inf
    return {
        name: Sign(slope=slope, intercept=intercept, threshold=threshold)
        for name, (slope, intercept), threshold in zip(OTHER_FINDINGS, platts, thresholds, strict=True)
        if threshold <= 1
    }


def _laser_threshold(chances: Array, scarred: Array) -> float:
    """Scarred eyes are rare, so the others set it. The scarred ones that there are must mostly reach it."""
    if (~scarred).sum() < _LEAST_WITHOUT_LASER or not scarred.any():
        return np.inf
    threshold = float(np.quantile(chances[~scarred], 1 - _FALSE_LASER))
    return threshold if np.median(chances[scarred]) > threshold else np.inf


def _shared_threshold(normal: Array, thresholds: Array, kept: list[int]) -> float:
    """The lowest chance, the same for the `kept` signs, at which few enough normal eyes get any sign."""
    by_the_rest = np.delete(normal >= thresholds, kept, axis=1).any(1)
    for threshold in np.arange(5, 100) / 100:
        flagged = by_the_rest | (normal[:, kept].max(1) >= threshold)
        if exact_interval(flagged.sum(), len(flagged))[1] <= MOST_FLAGGED:
            return float(threshold)
    return np.inf
