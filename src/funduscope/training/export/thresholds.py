"""Setting a calibrated grader's thresholds, on photos that it was not fitted to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import Scale
from funduscope.evaluation.metrics import Array, confusion, qwk
from funduscope.inference.card import Borderline, Calibration, Thresholds
from funduscope.inference.grader import UNCALIBRATED, referable_logit, scaled, sigmoid
from funduscope.training.export.calibration import LEAST, Logits, fit_calibration

_URGENT_SENSITIVITY = 0.9
_CAUTIOUS = 0.25
"""A threshold for which there are too few photos."""
LEAST_FOR_CUTS = 100
NEAR_LIMIT_SHARE = 0.4
"""Near the gate's limit, `borderline` begins at this share of the usual chance."""


def calibrate(
    logits: Logits, examples: Sequence[Example], sensitivity: float, *, cuts: bool, borderline: bool
) -> tuple[Calibration | None, Thresholds]:
    """With too few photos the model stays uncalibrated, and gets cautious fixed thresholds.

    Args:
        logits: The grader's outputs for `examples`.
        examples: Graded photos.
        sensitivity: The share of referable patients that must not be `routine`.
        cuts: Whether grades come from cuts on the severity, or else are the network's likeliest.
        borderline: Whether the model gets three zones, or else two.
    """
    calibration = fit_calibration(logits, examples, with_bias=cuts)
    return calibration, thresholds_for(
        calibration, logits, examples, sensitivity, cuts=cuts, borderline=borderline
    )


def thresholds_for(
    calibration: Calibration | None,
    logits: Logits,
    examples: Sequence[Example],
    sensitivity: float,
    *,
    cuts: bool,
    borderline: bool,
) -> Thresholds:
    """Those that fit the photos best under a calibration. The other arguments are those of `calibrate`."""
    probabilities = scaled(logits["grade_logits"], calibration)
    grade, grades = np.array([example.grade for example in examples]), probabilities.shape[1]
    not_routine = urgent = _CAUTIOUS
    if calibration:
        patients = referable_patients(referable_chance(logits, calibration, examples[0].scale), examples)
        not_routine = np.quantile(
            patients["chance"], 1 - sensitivity, weights=patients["weight"], method="inverted_cdf"
        )
    if (grade == grades - 1).sum() >= LEAST:
        urgent = np.quantile(probabilities[grade == grades - 1, -1], 1 - _URGENT_SENSITIVITY, method="lower")
    sets = np.array([example.dataset for example in examples])
    thresholds = Thresholds(
        grade_cuts=_cuts(probabilities @ np.arange(grades), grade, sets, grades) if cuts else None,
        refer=0.5,
        urgent=round(float(np.clip(urgent, 0.05, 0.5)), 4),
        clear=0.8,
        borderline=Borderline(start=0.5, start_near_limit=0.5, severe=0.15, with_edema=0.3)
        if borderline
        else None,
    )
    return with_routine_below(thresholds, float(np.clip(not_routine, 0.02, 0.5)))


def routine_below(thresholds: Thresholds) -> float:
    """The `p_referable` from which a photo is no longer `routine`, with two zones or three."""
    return thresholds.borderline.start if thresholds.borderline else thresholds.refer


def rounded_down(threshold: float) -> float:
    """To six places, so that the photo that set it still reaches it. At 0 it would catch every photo."""
    return float(max(np.floor(threshold * 1e6 + 1e-6), 1) / 1e6)


def with_routine_below(thresholds: Thresholds, chance: float) -> Thresholds:
    chance = rounded_down(chance)
    if not thresholds.borderline:
        return thresholds.model_copy(update={"refer": chance})
    starts = {"start": chance, "start_near_limit": round(NEAR_LIMIT_SHARE * chance, 6)}
    return thresholds.model_copy(update={"borderline": thresholds.borderline.model_copy(update=starts)})


def referable_chance(logits: Logits, calibration: Calibration | None, scale: Scale) -> Array:
    used = calibration or UNCALIBRATED
    return sigmoid(used.slope * referable_logit(logits, used, scale) + used.intercept)


def referable_patients(chance: Array, examples: Sequence[Example]) -> pd.DataFrame:
    """Each one's highest `chance`, and a `weight` by which each set counts the same, easy or hard."""
    photos = pd.DataFrame([example.group for example in examples], columns=["set", "patient"])
    photos = photos.assign(chance=chance, sick=[bool(example.referable) for example in examples])
    patients = photos.groupby(["set", "patient"], as_index=False).max().query("sick")
    return patients.assign(weight=1 / patients.groupby("set")["sick"].transform("size").clip(lower=LEAST))


def _cuts(severity: Array, grade: Array, sets: Array, grades: int) -> tuple[float, ...]:
    """Move each cut from its halfway point to where the sets' mean QWK is best."""
    cuts = np.arange(grades - 1) + 0.5
    members = [sets == name for name in np.unique(sets)]

    def quality(index: int, place: float) -> float:
        guess = np.searchsorted(np.where(np.arange(len(cuts)) == index, place, cuts), severity, "right")
        return sum(
            np.sqrt(one.sum()) * np.nan_to_num(qwk(confusion(grade[one], guess[one], grades)))
            for one in members
        )

    for index in [*range(len(cuts))] * 2 if len(grade) >= LEAST_FOR_CUTS else ():
        places = index + 0.5 + np.array(sorted(np.linspace(-0.4, 0.4, 17), key=abs))
        # Averaging over neighbours keeps a cut out of a lucky gap between two photos.
        cuts[index] = places[
            np.argmax([sum(quality(index, place + step) for step in (-0.08, 0, 0.08)) for place in places])
        ]
    return tuple(cuts.round(2).tolist())
