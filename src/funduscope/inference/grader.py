"""From the grader's raw outputs to calibrated chances, and from those to a zone and a grade."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from funduscope.domain.findings import Findings, Prediction, Quality, Risk
from funduscope.domain.scales import (
    OTHER_FINDINGS,
    REFERABLE_EDEMA,
    SEVERE_GRADE,
    OtherFinding,
    Scale,
    first_referable,
    tells_urgency,
)
from funduscope.errors import ModelError
from funduscope.inference.card import Calibration, Card, Scaling, Thresholds

Outputs: TypeAlias = Mapping[str, NDArray[Any]]
UNCALIBRATED = Calibration(temperature=1, bias=(0,), slope=1, intercept=0)


@dataclass(frozen=True)
class Chances:
    """One photo's calibrated probabilities."""

    grades: NDArray[Any]
    edema: NDArray[Any] | None
    referable: float
    scale: Scale = "icdr"

    @property
    def severe(self) -> float:
        """The chance of grade 3 or more, on a scale that has such a grade."""
        return float(self.grades[SEVERE_GRADE:].sum()) if tells_urgency(self.scale) else 0

    @property
    def proliferative(self) -> float:
        return float(self.grades[-1]) if tells_urgency(self.scale) else 0

    @property
    def severity(self) -> float:
        return float(self.grades @ np.arange(len(self.grades)))

    @property
    def likeliest_edema(self) -> int | None:
        return None if self.edema is None else int(self.edema.argmax())


def softmax(logits: NDArray[Any]) -> NDArray[Any]:
    powers = np.exp(logits.astype(float) - logits.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def sigmoid(logit: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(logit / 2)


def scaled(logits: NDArray[Any], scaling: Scaling | None) -> NDArray[Any]:
    """Probabilities from logits. Without a scaling, they are taken as they are."""
    return softmax(logits.astype(float) / scaling.temperature + np.array(scaling.bias) if scaling else logits)


def referable_logit(outputs: Outputs, calibration: Calibration, scale: Scale = "icdr") -> Any:
    """Edema nearly always comes with grade 2 or more, so the larger chance stands for either."""
    chance = scaled(outputs["grade_logits"], calibration)[..., first_referable(scale) :].sum(-1)
    if "edema_logits" in outputs:
        chance = np.maximum(chance, scaled(outputs["edema_logits"], calibration.edema)[..., REFERABLE_EDEMA])
    chance = np.clip(chance, 1e-9, 1 - 1e-9)
    return np.log(chance / (1 - chance))


def chances_of(outputs: Outputs, calibration: Calibration | None, scale: Scale = "icdr") -> Chances:
    if not all(np.isfinite(values).all() for values in outputs.values()):
        raise ModelError("The model gives values that are no numbers.")
    calibration = calibration or UNCALIBRATED
    logit = calibration.slope * referable_logit(outputs, calibration, scale) + calibration.intercept
    return Chances(
        grades=scaled(outputs["grade_logits"], calibration),
        edema=scaled(outputs["edema_logits"], calibration.edema) if "edema_logits" in outputs else None,
        referable=round(float(sigmoid(logit)), 5),
        scale=scale,
    )


def _estimated_grade(chances: Chances, thresholds: Thresholds) -> int:
    cuts = thresholds.grade_cuts
    return int(chances.grades.argmax() if cuts is None else np.searchsorted(cuts, chances.severity, "right"))


def _may_be_proliferative(chances: Chances, thresholds: Thresholds) -> bool:
    if not tells_urgency(chances.scale):
        return False
    top = len(chances.grades) - 1
    return _estimated_grade(chances, thresholds) == top or chances.proliferative >= thresholds.urgent


def _risk_in_two_zones(chances: Chances, thresholds: Thresholds) -> Risk:
    if _may_be_proliferative(chances, thresholds):
        return "urgent"
    seen = _estimated_grade(chances, thresholds) >= first_referable(chances.scale) or chances.likeliest_edema
    return "referable" if seen or chances.referable >= thresholds.refer else "low"


def risk_of(chances: Chances, thresholds: Thresholds, near_limit: bool = False) -> Risk:
    """The zone of a gradable photo. With three zones, the cuts between grades never cause a referral."""
    zone = thresholds.borderline
    if zone is None:
        return _risk_in_two_zones(chances, thresholds)
    severe = chances.severe >= zone.severe
    edema = chances.likeliest_edema == REFERABLE_EDEMA and chances.referable >= zone.with_edema
    if chances.referable >= thresholds.refer or severe or edema:
        return "urgent" if _may_be_proliferative(chances, thresholds) else "referable"
    start = zone.start_near_limit if near_limit else zone.start
    doubtful = (
        chances.referable >= start or chances.likeliest_edema or chances.proliferative >= thresholds.urgent
    )
    return "borderline" if doubtful else "low"


def predict(chances: Chances, thresholds: Thresholds) -> Prediction:
    """With three zones, a referred eye has a referable grade, and no other eye has one or has edema."""
    grade, edema = _estimated_grade(chances, thresholds), chances.likeliest_edema
    if thresholds.borderline and risk_of(chances, thresholds) in ("referable", "urgent"):
        grade = max(grade, first_referable(chances.scale))
    elif thresholds.borderline:
        grade, edema = min(grade, first_referable(chances.scale) - 1), None if edema else edema
    return Prediction(
        probabilities=tuple(chances.grades.round(5).tolist()),
        severity=round(chances.severity, 4),
        grade=grade,
        edema=edema,
        p_referable=chances.referable,
    )


def other_findings(outputs: Outputs, card: Card, referred: bool) -> tuple[OtherFinding, ...] | None:
    """Those whose calibrated chance reaches its threshold. None if the card supports none.

    Retinopathy's lesions can pass for other signs, laser scars above all. So in an eye that is `referred`
    anyway, a sign must also be likelier than not.
    """
    if not card.other_findings:
        return None
    logits = dict(zip(OTHER_FINDINGS, outputs["other_logits"].tolist(), strict=True))
    return tuple(
        name
        for name, sign in card.other_findings.items()
        if sigmoid(sign.slope * logits[name] + sign.intercept) >= max(sign.threshold, 0.5 if referred else 0)
    )


def interpret(outputs: Outputs, quality: Quality, card: Card, frame: int = 0) -> Findings:
    """The findings of one picture. An ungradable one has a risk only where disease is clear."""
    chances, thresholds = chances_of(outputs, card.calibration, card.scale), card.thresholds
    risk: Risk = "unknown"
    if quality.status == "graded":
        risk = risk_of(chances, thresholds, quality.near_limit)
    elif quality.status == "ungradable" and chances.referable >= thresholds.clear:
        risk = "urgent" if _may_be_proliferative(chances, thresholds) else "referable"
    referred = risk in ("referable", "urgent")
    other = other_findings(outputs, card, referred) if quality.status == "graded" else None
    return Findings(
        model=card.label,
        quality=quality,
        prediction=predict(chances, thresholds),
        risk=risk,
        other=other,
        scale=card.scale,
        frame=frame,
    )
