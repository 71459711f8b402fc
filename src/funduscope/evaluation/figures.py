"""All figures of a table of predictions, with their intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from funduscope.evaluation.intervals import exact_interval, percentile_interval, resample_weights
from funduscope.evaluation.measures import EDEMA_RISKS, Key, Measure, Measures, Sample, confusion, measure
from funduscope.evaluation.metrics import Array

_COUNTED = "decisions", "refusals_as_referrals"
HEADLINE: dict[str, Key] = {
    "qwk": ("qwk",),
    "kappa": ("kappa",),
    "accuracy": ("accuracy",),
    "error_rate": ("error_rate",),
    **{f"macro_{name}": ("macro", name) for name in ("precision", "recall", "specificity", "f1")},
    **{f"weighted_{name}": ("weighted", name) for name in ("precision", "recall", "f1")},
    "referable_auc": ("referable", "auc"),
    "referable_auprc": ("referable", "auprc"),
    **{name: (*_COUNTED, name) for name in ("sensitivity", "specificity", "f1")},
    **{
        f"{kind}_{zone}": ("zones", kind, zone)
        for kind in ("referable", "others")
        for zone in ("routine", "borderline", "referred")
    },
}
"""The figures that models are compared by, and where each stands in `metrics.json`."""


@dataclass(frozen=True)
class Estimate:
    """A figure on the whole table, and on each resample."""

    whole: Measure
    resampled: Array

    @property
    def value(self) -> float:
        return float(self.whole.values[0])

    @property
    def interval(self) -> tuple[float, float]:
        low, high = percentile_interval(self.resampled)
        if self.whole.is_proportion and self.whole.n:  # resampling alone gives 20 of 20 no width
            exact = exact_interval(round(self.value * self.whole.n), self.whole.n)
            return float(np.fmin(low, exact[0])), float(np.fmax(high, exact[1]))
        return low, high


def _unweighted(table: pd.DataFrame) -> Sample:
    return Sample(table, np.ones((1, len(table))))


def estimate(
    table: pd.DataFrame,
    grade_names: Sequence[str],
    prevalence: float | None = None,
    groups: Array | None = None,
) -> dict[Key, Estimate]:
    """Tables whose rows have the same `groups`, by default their patients, get the same resamples."""
    blocks: list[Measures] = [
        measure(Sample(table, weights), grade_names, prevalence)
        for weights in resample_weights(table["group"] if groups is None else groups)
    ]
    return {
        key: Estimate(whole, np.concatenate([block[key].values for block in blocks]))
        for key, whole in measure(_unweighted(table), grade_names, prevalence).items()
    }


def _number(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 6)


def summarise(
    table: pd.DataFrame, grade_names: Sequence[str], prevalence: float | None = None
) -> dict[str, Any]:
    """Nested figures, each with `value`, `low`, `high` and `n`. Without `grade_names`, referral alone."""
    sample = _unweighted(table)
    summary: dict[str, Any] = {
        "n": len(table),
        "patients": table["group"].nunique(),
        "outcomes": table["decision"].mask(sample.unanswered, "retake").value_counts().to_dict(),
    }
    for key, found in estimate(table, grade_names, prevalence).items():
        branch = summary
        for name in key[:-1]:
            branch = branch.setdefault(name, {})
        value, low, high = map(_number, (found.value, *found.interval))
        branch[key[-1]] = {"value": value, "low": low, "high": high, "n": found.whole.n}
    for branch, label, names in (
        (summary, "grade", grade_names),
        (summary.get("edema", {}), "edema", EDEMA_RISKS),
    ):
        if "qwk" in branch:
            branch["confusion_matrix"] = confusion(sample, label, len(names), sample.everyone)[0].tolist()
    return summary


def headline(table: pd.DataFrame, grade_names: Sequence[str]) -> dict[str, float]:
    """The headline figures without intervals. Those that cannot be had are NaN."""
    found = measure(_unweighted(table), grade_names)
    return {name: float(found[key].values[0]) if key in found else np.nan for name, key in HEADLINE.items()}


def spread(repeats: Sequence[Mapping[str, float]]) -> dict[str, dict[str, Any]]:
    """Each headline figure's mean and sample deviation over the seeds or folds on which it is defined."""
    columns = pd.DataFrame(repeats, columns=list(HEADLINE)).items()
    return {
        name: {"mean": _number(values.mean()), "deviation": _number(values.std()), "n": int(values.count())}
        for name, values in columns
    }


def over_folds(table: pd.DataFrame, grade_names: Sequence[str]) -> dict[str, dict[str, Any]] | None:
    """The `spread` over a table's column `fold`, if it has several."""
    if "fold" not in table or table["fold"].nunique() < 2:
        return None
    return spread([headline(fold, grade_names) for _, fold in table.groupby("fold")])
