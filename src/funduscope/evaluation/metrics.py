"""Figures from labels and predictions. One that is undefined on its data is NaN, never 0.

They are plain NumPy because a bootstrap calls each a thousand times; the tests hold them to
scikit-learn's values.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")


def confusion(truth: Array, guess: Array, classes: int) -> Array:
    """Rows are the truth and columns the prediction. Absent classes keep their place."""
    cells = truth.astype(int) * classes + guess.astype(int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def accuracy(matrix: Array) -> float:
    return ratio(matrix.trace(), matrix.sum())


def _kappa(matrix: Array, cost: Array) -> float:
    by_chance = np.outer(matrix.sum(1), matrix.sum(0))
    return 1 - ratio((cost * matrix).sum() * matrix.sum(), (cost * by_chance).sum())


def kappa(matrix: Array) -> float:
    """Cohen's kappa, unweighted."""
    return _kappa(matrix, 1 - np.eye(len(matrix)))


def qwk(matrix: Array) -> float:
    """Cohen's kappa where a mistake costs the square of its distance."""
    grades = np.arange(len(matrix), dtype=float)
    return _kappa(matrix, (grades[:, None] - grades) ** 2)


def class_figures(matrix: Array, index: int) -> dict[str, float]:
    """One class against all the others."""
    hits, actual, called = matrix[index, index], matrix[index].sum(), matrix[:, index].sum()
    others = matrix.sum() - actual
    return {
        "precision": ratio(hits, called),
        "recall": ratio(hits, actual),
        "specificity": ratio(others - (called - hits), others),
        "f1": ratio(2 * hits, actual + called),
        "false_negative_rate": ratio(actual - hits, actual),
    }


def auc(truth: Array, score: Array) -> float:
    """The chance that a positive scores above a negative, a tie counting half."""
    positive, negative = score[truth], np.sort(score[~truth])
    below = np.searchsorted(negative, positive, "left") + np.searchsorted(negative, positive, "right")
    return ratio(below.sum() / 2, len(positive) * len(negative))


def reliability(truth: Array, probability: Array, bins: int = 10) -> tuple[Array, Array, Array]:
    """For each equal-width bin that is not empty: its mean probability, its share of positives, its n."""
    place = np.minimum((probability * bins).astype(int), bins - 1)
    counts = np.bincount(place, minlength=bins)
    used = counts > 0
    said, seen = (np.bincount(place, values, bins)[used] / counts[used] for values in (probability, truth))
    return said, seen, counts[used]


def calibration_error(truth: Array, probability: Array) -> float:
    """Expected calibration error over ten bins."""
    said, seen, counts = reliability(truth, probability)
    return ratio((np.abs(said - seen) * counts).sum(), counts.sum())


def predictive_values(sensitivity: float, specificity: float, prevalence: float) -> tuple[float, float]:
    """PPV and NPV by Bayes' rule."""
    hits, clears = sensitivity * prevalence, specificity * (1 - prevalence)
    return ratio(hits, hits + 1 - prevalence - clears), ratio(clears, clears + prevalence - hits)
