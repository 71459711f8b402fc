"""All figures of a table of predictions, with their intervals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from funduscope.domain.scales import REFERABLE_EDEMA
from funduscope.evaluation import metrics
from funduscope.evaluation.intervals import exact_interval, percentile_interval, resamples
from funduscope.evaluation.metrics import Array
from funduscope.evaluation.predictions import NUMBERS

Columns: TypeAlias = Mapping[str, Array]


class Measure(NamedTuple):
    value: float
    n: int
    is_proportion: bool = False


Measures: TypeAlias = dict[tuple[str, ...], Measure]


def _share(hits: Array) -> Measure:
    return Measure(metrics.ratio(hits.sum(), len(hits)), len(hits), True)


def _known(columns: Columns, *names: str) -> Columns:
    """The rows in which none of these columns is missing."""
    known = ~np.isnan(sum(columns[name] for name in names))
    return columns if known.all() else {name: values[known] for name, values in columns.items()}


def _classes(matrix: Array, names: Sequence[str]) -> Measures:
    found: Measures = {}
    for index, name in enumerate(names):
        actual, total = int(matrix[index].sum()), int(matrix.sum())
        bases = {"precision": int(matrix[:, index].sum()), "specificity": total - actual, "f1": total}
        for figure, value in metrics.class_figures(matrix, index).items():
            found["classes", name, figure] = Measure(value, bases.get(figure, actual), figure != "f1")
    return found


def _grading(columns: Columns, names: Sequence[str]) -> Measures:
    columns = _known(columns, "true_grade", "model_grade")
    truth, guess = columns["true_grade"], columns["model_grade"]
    matrix = metrics.confusion(truth, guess, len(names))
    graded = columns["graded"]
    found = _classes(matrix, names)
    for index, name in enumerate(names):
        found["classes", name, "auc"] = Measure(metrics.auc(truth == index, columns[f"p{index}"]), len(truth))
    return {
        ("qwk",): Measure(metrics.qwk(matrix), len(truth)),
        ("kappa",): Measure(metrics.kappa(matrix), len(truth)),
        ("accuracy",): _share(truth == guess),
        ("error_rate",): _share(truth != guess),
        ("qwk_gradable_only",): Measure(
            metrics.qwk(metrics.confusion(truth[graded], guess[graded], len(names))), int(graded.sum())
        ),
    } | found


def _edema(columns: Columns) -> Measures:
    columns = _known(columns, "true_edema", "model_edema")
    truth, guess = columns["true_edema"], columns["model_edema"]
    matrix = metrics.confusion(truth, guess, REFERABLE_EDEMA + 1)
    found = {
        ("qwk",): Measure(metrics.qwk(matrix), len(truth)),
        ("accuracy",): _share(truth == guess),
        ("error_rate",): _share(truth != guess),
        ("grade_and_edema_right",): _share(
            (truth == guess) & (columns["true_grade"] == columns["model_grade"])
        ),
    } | _classes(matrix, ("0", "1", "2"))
    return {("edema", *path): measure for path, measure in found.items()}


def _referral(columns: Columns, prevalence: float | None) -> Measures:
    scored = _known(columns, "true_referable", "model_p_referable")
    truth, chance = scored["true_referable"] == 1, scored["model_p_referable"]
    labelled = _known(columns, "true_referable")
    sick, referred = labelled["true_referable"] == 1, labelled["referred"]
    refused = ~labelled["graded"] & ~referred
    found: Measures = {
        ("referable", "auc"): Measure(metrics.auc(truth, chance), len(truth)),
        ("referable", "calibration_error"): Measure(metrics.calibration_error(truth, chance), len(truth)),
        ("referable", "prevalence"): _share(sick),
        ("referable", "not_graded"): _share(~columns["graded"]),
        ("referable", "severe_called_routine"): _share(~(referred | refused)[labelled["true_grade"] >= 3]),
    }
    everyone = np.ones(len(sick), bool)
    for view, counted, called in (
        ("gradable_only", labelled["graded"], referred),
        ("refusals_as_referrals", everyone, referred | refused),
        ("worst_case", everyone, np.where(refused, ~sick, referred)),
    ):
        sensitivity, specificity = _share(called[counted & sick]), _share(~called[counted & ~sick])
        ppv, npv = _share(sick[counted & called]), _share(~sick[counted & ~called])
        if prevalence is not None:
            values = metrics.predictive_values(sensitivity.value, specificity.value, prevalence)
            ppv, npv = (Measure(value, int(counted.sum())) for value in values)
        for name, measure in (
            ("sensitivity", sensitivity),
            ("specificity", specificity),
            ("ppv", ppv),
            ("npv", npv),
        ):
            found["decisions", view, name] = measure
    return found


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 6)


def summarise(
    table: pd.DataFrame, grade_names: Sequence[str], prevalence: float | None = None
) -> dict[str, Any]:
    """Nested figures, each with `value`, `low`, `high` and `n`. Without `grade_names`, referral alone."""
    names = [*NUMBERS, *(f"p{index}" for index in range(len(grade_names)))]
    columns = {name: table[name].to_numpy(float) for name in names}
    columns |= {
        "referred": table["referred"].to_numpy(bool),
        "graded": (table["status"] == "graded").to_numpy(bool),
    }
    with_edema = bool((table["true_edema"].notna() & table["model_edema"].notna()).any())

    def measure(columns: Columns) -> Measures:
        return (
            (_grading(columns, grade_names) if grade_names else {})
            | _referral(columns, prevalence)
            | (_edema(columns) if with_edema else {})
        )

    samples = [
        measure({name: values[rows] for name, values in columns.items()})
        for rows in resamples(table["group"])
    ]
    summary: dict[str, Any] = {
        "n": len(table),
        "patients": table["group"].nunique(),
        "outcomes": table["decision"].value_counts().to_dict(),
    }
    for path, (value, n, is_proportion) in measure(columns).items():
        low, high = percentile_interval([sample[path].value for sample in samples])
        if is_proportion and n:  # resampling alone gives 20 of 20 an interval of no width
            exact = exact_interval(round(value * n), n)
            low, high = np.fmin(low, exact[0]), np.fmax(high, exact[1])
        branch = summary
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch[path[-1]] = {"value": _number(value), "low": _number(low), "high": _number(high), "n": n}
    if grade_names:
        both = _known(columns, "true_grade", "model_grade")
        summary["confusion_matrix"] = metrics.confusion(
            both["true_grade"], both["model_grade"], len(grade_names)
        ).tolist()
    return summary
