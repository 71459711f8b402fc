"""A new calibration for a card, with thresholds that get laxer only on evidence.

A calibration moves every chance, so a threshold can get laxer while its number stays. Each is therefore
held to the stricter of its old number and the new number that catches as many photos as it did. It passes
that only as far as the lower confidence bound of its sensitivity stays on target.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import binom

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import SEVERE_GRADE
from funduscope.errors import DatasetError
from funduscope.evaluation.metrics import Array
from funduscope.inference.card import Card
from funduscope.inference.grader import scaled
from funduscope.training.export.calibration import LEAST, Logits
from funduscope.training.export.thresholds import (
    LEAST_FOR_CUTS,
    URGENT_SENSITIVITY,
    calibrate,
    referable_chance,
    routine_below,
    with_routine_below,
)

_REFERRED = 0.9
"""The share of referable patients, and of those with grade 3 or 4, that `refer` should reach."""
_DOUBT = 0.025


def supported_threshold(scores: Array, sensitivity: float) -> float:
    """The highest at which the 95% interval of the share of `scores` caught stays at `sensitivity` or above.

    With too few scores for that, it is 0: 95% takes 72 of them, and 90% takes 36.
    """
    enough = binom.cdf(np.arange(len(scores)), len(scores), 1 - sensitivity) <= _DOUBT
    return float(np.sort(scores)[enough].max(initial=0))


def matching_threshold(threshold: float, before: Array, after: Array) -> float:
    """The value that stands among the new scores where `threshold` stood among the old."""
    old, new, place = (logit(np.clip(values, 1e-9, 1 - 1e-9)) for values in (before, after, threshold))
    old, new = np.sort(old), np.sort(new)
    return float(expit(place + np.interp(place, old, new - old)))


def refit(card: Card, logits: Logits, examples: Sequence[Example], sensitivity: float = 0.95) -> Card:
    """The card, calibrated on graded photos that its grader was not trained on.

    Args:
        card: The card as it is.
        logits: The grader's outputs for `examples`.
        examples: The photos' labels and patients.
        sensitivity: The share of referable patients that must not be `routine`.
    """
    old, grade = card.thresholds, np.array([example.grade for example in examples])
    sick = np.array([bool(example.referable) for example in examples])
    calibration, wanted = calibrate(
        logits, examples, sensitivity, cuts=old.grade_cuts is not None, borderline=old.borderline is not None
    )
    if calibration is None:
        raise DatasetError(
            f"Calibration needs {LEAST} referable photos and {LEAST} others that the model was not "
            f"trained on; there are {sick.sum()} and {(~sick).sum()}."
        )
    if card.calibration and not calibration.edema:
        calibration = calibration.model_copy(update={"edema": card.calibration.edema})
    both = card.calibration, calibration
    referable = [referable_chance(logits, one, card.scale) for one in both]
    top = [scaled(logits["grade_logits"], one)[:, -1] for one in both]
    severe = [scaled(logits["grade_logits"], one)[:, SEVERE_GRADE:].sum(1) for one in both]
    patients = pd.Series(["/".join(example.group) for example in examples])

    def held(was: float, asked: float, scores: list[Array], cases: Array, target: float = 1) -> float:
        before, after = scores
        worst = pd.Series(after[cases]).groupby(patients[cases].to_numpy()).max().to_numpy()
        laxest = max(min(was, matching_threshold(was, before, after)), supported_threshold(worst, target))
        return float(max(np.floor(min(asked, laxest) * 1e6 + 1e-6), 1) / 1e6)

    changes: dict[str, object] = {
        "urgent": held(old.urgent, wanted.urgent, top, grade == card.grades - 1, URGENT_SENSITIVITY),
        "clear": held(old.clear, wanted.clear, referable, sick),
    }
    if len(examples) < LEAST_FOR_CUTS:
        changes["grade_cuts"] = old.grade_cuts
    elif old.grade_cuts and wanted.grade_cuts and not old.borderline:  # with two zones, a cut refers
        changes["grade_cuts"] = tuple(map(min, old.grade_cuts, wanted.grade_cuts))
    if old.borderline and wanted.borderline:
        was, asked = old.borderline, wanted.borderline
        zone = {
            "severe": held(was.severe, asked.severe, severe, grade >= SEVERE_GRADE, _REFERRED),
            "with_edema": held(was.with_edema, asked.with_edema, referable, sick, _REFERRED),
        }
        changes["refer"] = held(old.refer, wanted.refer, referable, sick, _REFERRED)
        changes["borderline"] = asked.model_copy(update=zone)
    not_routine = held(routine_below(old), routine_below(wanted), referable, sick, sensitivity)
    thresholds = with_routine_below(wanted.model_copy(update=changes), not_routine)
    # The old figures belong to the old thresholds.
    return card.model_copy(update={"calibration": calibration, "thresholds": thresholds, "figures": ()})
