"""Headline figures of several models on the same photos, resampled together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from funduscope.domain.scales import GRADE_NAMES
from funduscope.evaluation import metrics
from funduscope.evaluation.intervals import percentile_interval, resamples
from funduscope.evaluation.metrics import Array

MEASURES = {"qwk": "QWK", "accuracy": "Accuracy", "referable_auc": "Referable AUC"}
COLUMNS = ["true_grade", "model_grade", "true_referable", "model_p_referable"]


def _measure(values: Array) -> list[float]:
    truth, guess, sick, chance = values.T
    matrix = metrics.confusion(truth, guess, len(GRADE_NAMES["icdr"]))
    return [metrics.qwk(matrix), metrics.accuracy(matrix), metrics.auc(sick == 1, chance)]


def paired_figures(tables: Sequence[pd.DataFrame]) -> list[dict[str, float]]:
    """For each table of predictions, each measure and its `_difference` from the first, with `_low`
    and `_high`.
    """
    values = [table[COLUMNS].to_numpy(float) for table in tables]
    points = np.array([_measure(one) for one in values])
    samples = np.array([[_measure(one[rows]) for one in values] for rows in resamples(tables[0]["group"])])
    figures: list[dict[str, float]] = [{} for _ in tables]
    for run, row in enumerate(figures):
        for index, measure in enumerate(MEASURES):
            for key, base, bases in (
                (measure, 0, 0),
                (f"{measure}_difference", points[0, index], samples[:, 0, index]),
            ):
                row[key] = float(points[run, index] - base)
                row[f"{key}_low"], row[f"{key}_high"] = percentile_interval(samples[:, run, index] - bases)
    return figures
