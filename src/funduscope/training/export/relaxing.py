"""Holding a model's thresholds where they were, unless a clinic's photos show that laxer ones are safe.

A threshold passes its former place only as far as the lower confidence bound of its sensitivity stays on
target. It may always get stricter.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import binom

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import SEVERE_GRADE, Scale
from funduscope.evaluation.metrics import Array
from funduscope.inference.card import Borderline, Calibration, Thresholds
from funduscope.inference.grader import scaled
from funduscope.training.export.calibration import Logits
from funduscope.training.export.thresholds import (
    NEAR_LIMIT_SHARE,
    referable_chance,
    rounded_down,
    routine_below,
)

ON_P_REFERABLE = ("start", "start_near_limit", "refer", "with_edema", "clear")
_CAUGHT = 0.9
"""The share of its patients that a threshold must be shown to catch, but for the end of `routine`."""
_DOUBT = 0.025


class Levels(dict[str, float]):
    """A model's thresholds by name. `start` ends `routine`, with two zones or three."""

    @classmethod
    def of(cls, thresholds: Thresholds) -> Self:
        levels = cls(start=routine_below(thresholds), urgent=thresholds.urgent, clear=thresholds.clear)
        if thresholds.borderline:
            levels.update(thresholds.borderline.model_dump(), refer=thresholds.refer)
        levels.update({f"grade_{grade}": cut for grade, cut in enumerate(thresholds.grade_cuts or (), 1)})
        return levels

    def as_thresholds(self) -> Thresholds:
        cuts = [level for name, level in self.items() if name.startswith("grade_")]
        has_three_zones = "refer" in self
        return Thresholds(
            grade_cuts=tuple(min(cuts[place:]) for place in range(len(cuts))) or None,
            refer=self["refer" if has_three_zones else "start"],
            urgent=self["urgent"],
            clear=self["clear"],
            borderline=Borderline(**{name: self[name] for name in Borderline.model_fields})
            if has_three_zones
            else None,
        )


def scores_of(logits: Logits, calibration: Calibration | None, scale: Scale) -> dict[str, Array]:
    """For each of the `Levels`, every photo's number that it is applied to."""
    chances = scaled(logits["grade_logits"], calibration)
    grades = np.arange(chances.shape[1])
    return {
        **dict.fromkeys(ON_P_REFERABLE, referable_chance(logits, calibration, scale)),
        "urgent": chances[:, -1],
        "severe": chances[:, SEVERE_GRADE:].sum(1),
        **{f"grade_{grade}": chances @ grades for grade in grades[1:]},
    }


def _worst_of_each_patient(scores: Array, examples: Sequence[Example], cases: Array) -> Array:
    patients = np.array(["/".join(example.group) for example in examples])
    return np.asarray(pd.Series(scores[cases]).groupby(patients[cases]).max())


def supported_threshold(scores: Array, sensitivity: float) -> float:
    """The highest at which the 95% interval of the share of `scores` caught stays at `sensitivity` or above.

    With too few scores for that, it is 0: 95% takes 72 of them, and 90% takes 36.
    """
    enough = binom.cdf(np.arange(len(scores)), len(scores), 1 - sensitivity) <= _DOUBT
    return float(np.sort(scores)[enough].max(initial=0))


def held_thresholds(
    former: Mapping[str, float],
    wanted: Thresholds,
    scores: Mapping[str, Array],
    examples: Sequence[Example],
    sensitivity: float,
) -> Thresholds:
    """The wanted thresholds, each no laxer than its former level or than these photos support.

    Args:
        former: The `Levels` that need no evidence.
        wanted: Those that fit these photos best.
        scores: From `scores_of`, under the calibration that goes with `wanted`.
        examples: The photos' grades and patients.
        sensitivity: The share of referable patients that must not be `routine`.
    """
    grade = np.array([example.grade for example in examples])
    sick = np.array([bool(example.referable) for example in examples])
    top = sum(name.startswith("grade_") for name in scores)
    must_catch = {
        "start": (sick, sensitivity),
        "start_near_limit": (sick, sensitivity),
        "refer": (sick, _CAUGHT),
        "with_edema": (sick, _CAUGHT),
        "clear": (sick, 1),
        "urgent": (grade == top, _CAUGHT),
        "severe": (grade >= SEVERE_GRADE, _CAUGHT),
        **{f"grade_{least}": (grade >= least, _CAUGHT) for least in range(1, top + 1)},
    }
    levels = Levels.of(wanted)
    for name in levels.keys() & former.keys():
        cases, share = must_catch[name]
        supported = supported_threshold(_worst_of_each_patient(scores[name], examples, cases), share)
        levels[name] = rounded_down(min(levels[name], max(former[name], supported)))
    if wanted.borderline:
        sooner = round(NEAR_LIMIT_SHARE * levels["start"], 6)
        levels["start_near_limit"] = min(levels["start_near_limit"], sooner)
    return levels.as_thresholds()
