"""Calibrating an exported grader's outputs, on photos that it was not fitted to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import minimize

from funduscope.datasets.dataset import Example
from funduscope.evaluation.metrics import Array
from funduscope.inference.card import Calibration, Scaling
from funduscope.inference.grader import referable_logit, scaled
from funduscope.inference.model_file import GRADER
from funduscope.inference.runtime import Session

Logits: TypeAlias = Mapping[str, Array]
"""Each of the grader's outputs by name, with a row for each photo."""
LEAST = 10
"""Photos needed of a kind, before anything is fitted to that kind."""


def raw_outputs(graph: bytes, inputs: Iterable[Mapping[str, Any]]) -> dict[str, Array]:
    session = Session(graph, GRADER)
    return stacked([session(one) for one in inputs])


def stacked(outputs: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: np.array([one[name] for one in outputs]) for name in outputs[0] if name.endswith("logits")}


def rows_of(logits: Logits, rows: Any) -> dict[str, Array]:
    return {name: values[rows] for name, values in logits.items()}


def fit_scaling(logits: Array, labels: Array, with_bias: bool) -> Scaling:
    """Each fit here is pulled gently towards changing nothing, which keeps it sane on few photos."""

    def scaling(values: Array) -> Scaling:
        return Scaling(temperature=np.exp(values[0]), bias=values[1:].tolist())

    def cost(values: Array) -> float:
        chosen = scaled(logits, scaling(values))[np.arange(len(labels)), labels]
        return float(-np.log(chosen + 1e-12).sum() + (values**2).sum())

    bounds = [(-4, 4)] + [(-4, 4) if with_bias else (0, 0)] * logits.shape[1]
    return scaling(minimize(cost, np.zeros(len(bounds)), bounds=bounds).x)


def fit_platt(logit: Array, present: Array) -> tuple[float, float]:
    """The slope and intercept that turn a logit into that of a calibrated chance."""

    def cost(values: Array) -> float:
        fitted = np.exp(values[0]) * logit + values[1]
        return float(np.logaddexp(0, np.where(present, -fitted, fitted)).sum() + (values**2).sum())

    log_slope, intercept = minimize(cost, np.zeros(2), bounds=[(-4, 4), (-8, 8)]).x
    return float(np.exp(log_slope)), float(intercept)


def _edema_scaling(logits: Logits, examples: Sequence[Example], with_bias: bool) -> Scaling | None:
    """Only from the sets that say of their diseased eyes whether they have edema."""
    telling = {one.dataset for one in examples if one.edema is not None and one.has_referable_grade}
    rows = [row for row, one in enumerate(examples) if one.edema is not None and one.dataset in telling]
    edema = np.array([examples[row].edema for row in rows], int)
    if "edema_logits" not in logits or min((edema > 0).sum(), (edema == 0).sum()) < LEAST:
        return None
    return fit_scaling(logits["edema_logits"][rows], edema, with_bias)


def fit_calibration(logits: Logits, examples: Sequence[Example], with_bias: bool) -> Calibration | None:
    """From graded photos. None if too few are referable, or too few are not.

    A bias moves the chances towards these photos' mix of grades, which undoes any balancing in training.
    Without one, the likeliest grade and edema risk stay the network's own.
    """
    sick = np.array([bool(example.referable) for example in examples])
    if min(sick.sum(), (~sick).sum()) < LEAST:
        return None
    grades = fit_scaling(logits["grade_logits"], np.array([example.grade for example in examples]), with_bias)
    return with_platt(grades, _edema_scaling(logits, examples, with_bias), logits, examples)


def with_platt(
    grades: Scaling, edema: Scaling | None, logits: Logits, examples: Sequence[Example]
) -> Calibration:
    """Two scalings, and the slope and intercept of `p_referable` that go with them."""
    first = Calibration(temperature=grades.temperature, bias=grades.bias, slope=1, intercept=0, edema=edema)
    sick = np.array([bool(example.referable) for example in examples])
    slope, intercept = fit_platt(referable_logit(logits, first, examples[0].scale), sick)
    return first.replace(slope=slope, intercept=intercept)
