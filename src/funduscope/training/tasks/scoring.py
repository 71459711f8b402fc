"""The figures of an epoch, which are quick and have no intervals."""

import numpy as np

from funduscope.evaluation.metrics import Array, accuracy, auc, averages, confusion, kappa, qwk


def epoch_figures(truth: Array, chances: Array, referable: int, by_severity: bool) -> dict[str, float]:
    """Precision, recall, specificity, F1 and false-negative rate are macro averages.

    Args:
        truth: Each photo's grade.
        chances: N x grades.
        referable: The lowest grade that is referable, for `auc`.
        by_severity: Whether the grade is the rounded expected one, or else the likeliest.
    """
    grades = chances.shape[1]
    guess = (chances @ np.arange(grades)).round() if by_severity else chances.argmax(1)
    matrix = confusion(truth, guess, grades)
    macro = averages(matrix, weighted=False)
    figures = {
        "qwk": qwk(matrix),
        "accuracy": accuracy(matrix),
        "auc": auc(truth >= referable, chances[:, referable:].sum(1)),
        "kappa": kappa(matrix),
        **macro,
        "false_negative_rate": 1 - macro["recall"],
    }
    return {name: float(value) for name, value in figures.items()}
