"""From the grader's raw outputs to grades and probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funduscope.domain.findings import Findings
from funduscope.domain.scales import REFERABLE_EDEMA, REFERABLE_GRADE
from funduscope.errors import ModelError
from funduscope.inference.card import Calibration, Thresholds

UNCALIBRATED = Calibration(temperature=1, bias=(0,), slope=1, intercept=0)


def softmax(logits: NDArray[Any]) -> NDArray[Any]:
    powers = np.exp(logits.astype(float) - logits.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def sigmoid(logit: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logit / 2)


def grade_probabilities(outputs: Mapping[str, NDArray[Any]], calibration: Calibration) -> NDArray[Any]:
    return softmax(
        outputs["grade_logits"].astype(float) / calibration.temperature + np.array(calibration.bias)
    )


def referable_logit(outputs: Mapping[str, NDArray[Any]], calibration: Calibration) -> Any:
    """Edema nearly always comes with grade 2 or more, so the larger chance stands for either."""
    chance = grade_probabilities(outputs, calibration)[..., REFERABLE_GRADE:].sum(-1)
    if "edema_logits" in outputs:
        chance = np.maximum(chance, softmax(outputs["edema_logits"])[..., REFERABLE_EDEMA])
    chance = np.clip(chance, 1e-9, 1 - 1e-9)
    return np.log(chance / (1 - chance))


def interpret(
    outputs: Mapping[str, NDArray[Any]], calibration: Calibration | None, thresholds: Thresholds
) -> Findings:
    if not all(np.isfinite(values).all() for values in outputs.values()):
        raise ModelError("The model gives values that are no numbers.")
    calibration = calibration or UNCALIBRATED
    probabilities = grade_probabilities(outputs, calibration)
    severity = float(probabilities @ np.arange(len(probabilities)))
    cuts = thresholds.grade_cuts
    logit = calibration.slope * referable_logit(outputs, calibration) + calibration.intercept
    return Findings(
        probabilities=tuple(probabilities.round(5).tolist()),
        severity=round(severity, 4),
        grade=int(probabilities.argmax() if cuts is None else np.searchsorted(cuts, severity, "right")),
        edema=int(outputs["edema_logits"].argmax()) if "edema_logits" in outputs else None,
        p_referable=round(float(sigmoid(logit)), 5),
    )
