"""Figures from labels and predictions. One that is undefined on its data is NaN, never 0.

`weights` say how often each row counts. Given a row of weights for each resample, or a stack of
confusion matrices, a function returns a value for each, so a whole bootstrap is one call. scikit-learn
cannot do that; the tests hold these to its values.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Value: TypeAlias = Any
"""A float, or an array with one for each resample."""


def ratio(part: Value, whole: Value) -> Value:
    return np.divide(part, np.where(whole == 0, np.nan, whole))


def _or_ones(weights: Array | None, rows: Array) -> Array:
    return np.ones(len(rows)) if weights is None else weights


def confusion(truth: Array, guess: Array, classes: int, weights: Array | None = None) -> Array:
    """Rows are the truth and columns the prediction. Absent classes keep their place."""
    cells = np.eye(classes**2)[truth.astype(int) * classes + guess.astype(int)]
    counts = (_or_ones(weights, truth) @ cells).astype(int)
    return counts.reshape(*counts.shape[:-1], classes, classes)


def _total(matrix: Array) -> Value:
    return matrix.sum((-2, -1))


def accuracy(matrix: Array) -> Value:
    return ratio(matrix.trace(axis1=-2, axis2=-1), _total(matrix))


def _kappa(matrix: Array, cost: Array) -> Value:
    by_chance = matrix.sum(-1, keepdims=True) * matrix.sum(-2, keepdims=True)
    return 1 - ratio(_total(cost * matrix) * _total(matrix), _total(cost * by_chance))


def kappa(matrix: Array) -> Value:
    """Cohen's kappa, unweighted."""
    return _kappa(matrix, 1 - np.eye(matrix.shape[-1]))


def qwk(matrix: Array) -> Value:
    """Cohen's kappa where a mistake costs the square of its distance."""
    grades = np.arange(matrix.shape[-1], dtype=float)
    return _kappa(matrix, (grades[:, None] - grades) ** 2)


def class_figures(matrix: Array, index: int) -> dict[str, Value]:
    """One class against all the others."""
    hits, actual, called = matrix[..., index, index], matrix.sum(-1)[..., index], matrix.sum(-2)[..., index]
    others = _total(matrix) - actual
    rejections = others - (called - hits)
    return {
        "precision": ratio(hits, called),
        "recall": ratio(hits, actual),
        "specificity": ratio(rejections, others),
        "f1": ratio(2 * hits, actual + called),
        "accuracy": ratio(hits + rejections, actual + others),
        "false_negative_rate": ratio(actual - hits, actual),
    }


def averages(matrix: Array, *, weighted: bool) -> dict[str, Value]:
    """Means over the classes that a label or a prediction names: alike (macro), or by their labels.

    A class that is never predicted has precision 0, so that ignoring a class cannot raise the mean.
    """
    actual, called = matrix.sum(-1), matrix.sum(-2)
    shares = actual if weighted else actual + called > 0
    classes = [class_figures(matrix, index) for index in range(matrix.shape[-1])]
    found = {}
    for name in ("precision", "recall", "specificity", "f1"):
        values = np.stack([figures[name] for figures in classes], -1)
        counted = np.where(shares > 0, values, 0) if name == "specificity" else np.nan_to_num(values)
        found[name] = ratio((counted * shares).sum(-1), shares.sum(-1))
    return found


def _by_falling_score(truth: Array, score: Array, weights: Array | None) -> tuple[Array, Array]:
    """How many positives, and how many negatives, have each distinct score."""
    order = np.argsort(-score.astype(float))
    starts = np.unique(-score[order].astype(float), return_index=True)[1]
    counts, positive = _or_ones(weights, truth)[..., order], truth[order].astype(bool)
    return np.add.reduceat(counts * positive, starts, -1), np.add.reduceat(counts * ~positive, starts, -1)


def auc(truth: Array, score: Array, weights: Array | None = None) -> Value:
    """The chance that a positive scores above a negative, a tie counting half."""
    positives, negatives = _by_falling_score(truth, score, weights)
    above = positives.cumsum(-1) - positives / 2
    return ratio((negatives * above).sum(-1), positives.sum(-1) * negatives.sum(-1))


def auprc(truth: Array, score: Array, weights: Array | None = None) -> Value:
    """Average precision: the area under the precision-recall curve, without interpolation."""
    positives, negatives = _by_falling_score(truth, score, weights)
    precision = positives.cumsum(-1) / np.maximum((positives + negatives).cumsum(-1), 1)
    return ratio((positives * precision).sum(-1), positives.sum(-1))


def _bins(probability: Array, count: int = 10) -> Array:
    """For each row, a 1 in the column of its equal-width bin."""
    return np.eye(count)[np.minimum((probability * count).astype(int), count - 1)]


def reliability(truth: Array, probability: Array) -> tuple[Array, Array, Array]:
    """For each bin that is not empty: its mean probability, its share of positives, and its n."""
    bins = _bins(probability)
    bins = bins[:, bins.any(0)]
    counts = bins.sum(0).astype(int)
    return probability @ bins / counts, truth @ bins / counts, counts


def calibration_error(truth: Array, probability: Array, weights: Array | None = None) -> Value:
    """Expected calibration error over ten bins."""
    counts = _or_ones(weights, truth)
    gaps = counts @ (_bins(probability) * (probability - truth)[:, None])
    return ratio(np.abs(gaps).sum(-1), counts.sum(-1))


def predictive_values(sensitivity: Value, specificity: Value, prevalence: float) -> tuple[Value, Value]:
    """PPV and NPV by Bayes' rule."""
    hits, clears = sensitivity * prevalence, specificity * (1 - prevalence)
    false_alarms, misses = (1 - specificity) * (1 - prevalence), (1 - sensitivity) * prevalence
    return ratio(hits, hits + false_alarms), ratio(clears, clears + misses)
