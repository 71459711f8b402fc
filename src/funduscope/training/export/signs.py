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
"""Of normal eyes, by all signs together: in each set, and at the upper end of the interval over all sets."""
_LEAST_NORMAL = 20
"""A set with fewer normal eyes counts only among all."""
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
    # Few sets label these findings, and another camera can give a sign to half its eyes. So every eye of
    # grade 0 counts as normal unless its labels say otherwise.
    normal = ~present.any(1) & np.array([one.grade == 0 for one in examples])
    sets = np.array([one.dataset for one in examples])[normal]

    laser = OTHER_FINDINGS.index("laser")
    thresholds = np.full(len(OTHER_FINDINGS), np.inf)
    thresholds[laser] = _laser_threshold(chances[known[:, laser], laser], present[known[:, laser], laser])
    kept = [k for k, count in enumerate(present.sum(0)) if count >= LEAST and k != laser and normal.any()]
    while kept:
        thresholds[kept] = _sparing_thresholds(chances[normal], sets, thresholds, kept)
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


def _sparing_thresholds(normal: Array, sets: Array, thresholds: Array, kept: list[int]) -> Array:
    """The lowest for the `kept` signs at which few enough normal eyes get any sign.

    Each sign may flag the same share of the normal eyes of the set in which it is most eager.
    """
    large = [sets == name for name in np.unique(sets) if (sets == name).sum() >= _LEAST_NORMAL]
    groups, trial = [np.ones(len(sets), bool), *large], thresholds.copy()
    for share in np.linspace(1 - MOST_FLAGGED, 1, 101):
        trial[kept] = np.max([np.quantile(normal[rows][:, kept], share, axis=0) for rows in groups], axis=0)
        flagged = np.asarray((normal >= trial).any(1))
        upper_bound = exact_interval(flagged.sum(), len(flagged))[1]
        if max(upper_bound, *(flagged[rows].mean() for rows in groups)) <= MOST_FLAGGED:
            return trial[kept]
    return np.full(len(kept), np.inf)
