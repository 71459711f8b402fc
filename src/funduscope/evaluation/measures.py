"""What is measured on a table of predictions. docs/evaluation.md defines each figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from funduscope.domain.scales import OTHER_FINDINGS, REFERABLE_EDEMA
from funduscope.evaluation import metrics
from funduscope.evaluation.metrics import Array

EDEMA_RISKS = tuple(map(str, range(REFERABLE_EDEMA + 1)))
ZONES = ("routine", "borderline", "referred")
"""Everyone is in exactly one. A retake or a refusal counts as referred."""


@dataclass(frozen=True)
class Measure:
    values: Array
    """One for each row of weights."""
    n: int
    is_proportion: bool = False
    hits: Array | None = None
    """Which rows a proportion counts, where the labels alone fix the rows that it is taken of."""


Key: TypeAlias = tuple[str, ...]
Measures: TypeAlias = dict[Key, Measure]


def _under(name: str, found: Mapping[Key, Measure]) -> Measures:
    return {(name, *key): measure for key, measure in found.items()}


class Sample:
    """A table of predictions, with how often each row counts in each of several resamples."""

    def __init__(self, table: pd.DataFrame, weights: Array) -> None:
        self.table, self.weights = table, weights
        self.everyone = np.ones(len(table), bool)
        self.decision = table["decision"].to_numpy(str)
        self.graded = table["status"].to_numpy(str) == "graded"
        self.referred = table["referred"].to_numpy(bool)
        """For what the photos show."""
        self.unanswered = ~self.referred & ~np.isin(self.decision, ("routine", "borderline"))
        """A retake, or a referral because no photo could clear an eye."""
        self.borderline = self.decision == "borderline"
        self.sick, self.well = self["true_referable"] == 1, self["true_referable"] == 0

    def __getitem__(self, column: str) -> Array:
        """A column as numbers. What is unknown, or not in the table, is NaN."""
        if column not in self.table:
            return np.full(len(self.table), np.nan)
        return self.table[column].to_numpy(float, na_value=np.nan)

    def known(self, *columns: str) -> Array:
        return ~np.isnan(sum(self[column] for column in columns))

    def share(self, hits: Array, among: Array) -> Measure:
        values = metrics.ratio(self.weights @ (hits & among), self.weights @ among)
        return Measure(values, int(among.sum()), is_proportion=True, hits=hits & among)

    def scored(self, truth: Array, column: str, among: Array) -> tuple[Array, Array, Array]:
        """The truth, scores and weights of the rows that have a score."""
        rows = among & self.known(column)
        return truth[rows], self[column][rows], self.weights[:, rows]


def measure(sample: Sample, grade_names: Sequence[str], prevalence: float | None = None) -> Measures:
    """Every figure. Without `grade_names` the grades are not compared, and only referral is measured."""
    found = _grading(sample, grade_names) if grade_names else {}
    found |= _under("referable", _referable(sample)) | _under("zones", _zones(sample))
    found |= _under("sensitivity", _sensitivity(sample))
    found |= _under("decisions", _decisions(sample, sample.referred, prevalence))
    widened = sample.referred | sample.borderline
    found |= _under("decisions_with_borderline", _decisions(sample, widened, prevalence))
    if sample.known("true_edema", "model_edema").any():
        found |= _under("edema", _edema(sample))
    return found | _under("other_findings", _other_findings(sample))


def confusion(sample: Sample, label: str, classes: int, among: Array) -> Array:
    """A matrix for each resample, of `grade` or `edema`."""
    rows = among & sample.known(f"true_{label}", f"model_{label}")
    truth, guess = sample[f"true_{label}"][rows], sample[f"model_{label}"][rows]
    return metrics.confusion(truth, guess, classes, sample.weights[:, rows])


def _agreement(sample: Sample, label: str, names: Sequence[str]) -> Measures:
    rows = sample.known(f"true_{label}", f"model_{label}")
    truth, guess, n = sample[f"true_{label}"], sample[f"model_{label}"], int(rows.sum())
    matrices = confusion(sample, label, len(names), rows)
    found: Measures = {
        ("qwk",): Measure(metrics.qwk(matrices), n),
        ("kappa",): Measure(metrics.kappa(matrices), n),
        ("accuracy",): sample.share(truth == guess, rows),
        ("error_rate",): sample.share(truth != guess, rows),
    }
    for index, name in enumerate(names):
        actual, called = int((truth[rows] == index).sum()), int((guess[rows] == index).sum())
        bases = {"precision": called, "specificity": n - actual, "f1": n, "accuracy": n}
        for figure, values in metrics.class_figures(matrices, index).items():
            found["classes", name, figure] = Measure(values, bases.get(figure, actual), figure != "f1")
    for average in ("macro", "weighted"):
        for figure, values in metrics.averages(matrices, weighted=average == "weighted").items():
            found[average, figure] = Measure(values, n)
    return found


def _grading(sample: Sample, names: Sequence[str]) -> Measures:
    found, rows = _agreement(sample, "grade", names), sample.known("true_grade", "model_grade")
    gradable = confusion(sample, "grade", len(names), sample.graded)
    found["qwk_gradable_only",] = Measure(metrics.qwk(gradable), int((rows & sample.graded).sum()))
    for index, name in enumerate(names):
        scored = sample.scored(sample["true_grade"] == index, f"p{index}", rows)
        found["classes", name, "auc"] = Measure(metrics.auc(*scored), len(scored[0]))
    return found


def _edema(sample: Sample) -> Measures:
    right = (sample["true_edema"] == sample["model_edema"]) & (sample["true_grade"] == sample["model_grade"])
    both = sample.share(right, sample.known("true_edema", "model_edema", "true_grade", "model_grade"))
    return _agreement(sample, "edema", EDEMA_RISKS) | {("grade_and_edema_right",): both}


def _referable(sample: Sample) -> Measures:
    labelled = sample.sick | sample.well
    scored = sample.scored(sample.sick, "model_p_referable", labelled)
    n = len(scored[0])
    return {
        ("auc",): Measure(metrics.auc(*scored), n),
        ("auprc",): Measure(metrics.auprc(*scored), n),
        ("calibration_error",): Measure(metrics.calibration_error(*scored), n),
        ("prevalence",): sample.share(sample.sick, labelled),
        ("not_graded",): sample.share(~sample.graded, sample.everyone),
        ("severe_called_routine",): sample.share(sample.decision == "routine", sample["true_severe"] == 1),
    }


def _zones(sample: Sample) -> Measures:
    """Where each kind of patient ends up. The last three shares are the parts of `referred`."""
    kinds = {
        "referable": sample.sick,
        "others": sample.well,
        "sight_threatening": sample["true_sight_threatening"] == 1,
        "urgent": sample["true_urgent"] == 1,
    }
    outcomes = {
        "routine": sample.decision == "routine",
        "borderline": sample.borderline,
        "referred": sample.referred | sample.unanswered,
        "for_findings": sample.referred,
        "retake": sample.unanswered & sample.graded,
        "refused": sample.unanswered & ~sample.graded,
    }
    return {
        (kind, outcome): sample.share(hits, among)
        for kind, among in kinds.items()
        for outcome, hits in outcomes.items()
    }


def _sensitivity(sample: Sample) -> Measures:
    """Only a referral for what the photos show counts here; neither `borderline` nor a refusal does."""
    return {
        ("urgent",): sample.share(sample.decision == "urgent", sample["true_urgent"] == 1),
        ("sight_threatening",): sample.share(sample.referred, sample["true_sight_threatening"] == 1),
    }


def _decisions(sample: Sample, positive: Array, prevalence: float | None) -> Measures:
    """One meaning of `positive` serves both sensitivity and specificity, so neither can borrow."""
    # A limited view can refer but never clear, so counting it as gradable would flatter sensitivity.
    gradable = sample.graded & (sample["limited"] != 1)
    found: Measures = {}
    for view, counted, called in (
        ("gradable_only", gradable, positive),
        ("refusals_as_referrals", sample.everyone, positive | sample.unanswered),
        ("worst_case", sample.everyone, np.where(sample.unanswered, sample.well, positive)),
    ):
        sick, well = counted & sample.sick, counted & sample.well
        sensitivity, specificity = sample.share(called, sick), sample.share(~called, well)
        labelled = sick | well
        ppv, npv = sample.share(sick, labelled & called), sample.share(well, labelled & ~called)
        if prevalence is not None:
            values = metrics.predictive_values(sensitivity.values, specificity.values, prevalence)
            ppv, npv = (Measure(one, int(labelled.sum())) for one in values)
        matrices = metrics.confusion(sick[labelled], called[labelled], 2, sample.weights[:, labelled])
        f1 = Measure(metrics.class_figures(matrices, 1)["f1"], int(labelled.sum()))
        figures = {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv, "npv": npv, "f1": f1}
        found |= {(view, name): figure for name, figure in figures.items()}
    return found


def _other_findings(sample: Sample) -> Measures:
    """Of those findings that the set labels and the model names. A refused photo is not assessed."""
    found: Measures = {}
    for finding in OTHER_FINDINGS:
        rows = sample.known(f"true_{finding}", f"model_{finding}")
        present, named = sample[f"true_{finding}"] == 1, sample[f"model_{finding}"] == 1
        if rows.any():
            found[finding, "sensitivity"] = sample.share(named, rows & present)
            found[finding, "specificity"] = sample.share(~named, rows & ~present)
    return found
