"""A new calibration for a card, under which no eye gets a laxer answer unless the photos support that.

A calibrated model keeps its scalings of grade and edema. New ones would reorder the eyes, and no threshold
could then promise to catch those that it caught before. A new slope and intercept for `p_referable` keep
the order, so each threshold on it has an exact counterpart.
"""

from collections.abc import Sequence

from scipy.special import expit, logit

from funduscope.datasets.dataset import Example
from funduscope.errors import DatasetError
from funduscope.inference.card import Calibration, Card
from funduscope.training.export.calibration import LEAST, Logits, fit_calibration, with_platt
from funduscope.training.export.relaxing import ON_P_REFERABLE, Levels, held_thresholds, scores_of
from funduscope.training.export.thresholds import LEAST_FOR_CUTS, thresholds_for

_ROUNDING = 5e-6
"""`p_referable` has five places."""


def refit(card: Card, logits: Logits, examples: Sequence[Example], sensitivity: float = 0.95) -> Card:
    """The card, calibrated on graded photos that its grader was not trained on.

    Args:
        card: The card as it is.
        logits: The grader's outputs for `examples`.
        examples: The photos' labels and patients.
        sensitivity: The share of referable patients that must not be `routine`.
    """
    old = card.thresholds
    has_cuts, has_three_zones = old.grade_cuts is not None, old.borderline is not None
    calibration = fit_calibration(logits, examples, with_bias=has_cuts)
    if calibration is None:
        sick = sum(bool(example.referable) for example in examples)
        raise DatasetError(
            f"Calibration needs {LEAST} referable photos and {LEAST} others that the model was not "
            f"trained on; there are {sick} and {len(examples) - sick}."
        )
    former = Levels.of(old)
    if card.calibration:
        calibration = with_platt(card.calibration, card.calibration.edema, logits, examples)
        for name in former.keys() & ON_P_REFERABLE:
            former[name] = min(former[name], _counterpart(former[name], card.calibration, calibration))
    wanted = thresholds_for(
        calibration, logits, examples, sensitivity, cuts=has_cuts, borderline=has_three_zones
    )
    if len(examples) < LEAST_FOR_CUTS:
        wanted = wanted.replace(grade_cuts=old.grade_cuts)
    scores = scores_of(logits, calibration, card.scale)
    thresholds = held_thresholds(former, wanted, scores, examples, sensitivity)
    # The old figures belong to the old thresholds.
    return card.replace(calibration=calibration, thresholds=thresholds, figures=())


def _counterpart(chance: float, old: Calibration, new: Calibration) -> float:
    """The lowest new `p_referable` of a photo that had this one, since both are rounded."""
    raw = (logit(max(chance - _ROUNDING, 0)) - old.intercept) / old.slope
    return float(expit(new.slope * raw + new.intercept)) - _ROUNDING
