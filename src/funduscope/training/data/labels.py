"""A photo's labels as arrays, and what each set's labels say before any photo is seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funduscope.datasets.dataset import Example, Range
from funduscope.domain.scales import OTHER_FINDINGS, first_referable, grade_names, tells_urgency

EDEMA_RISKS = 3
_PRIOR_FLOOR = 0.02


def _possible(allowed: Range | None, count: int) -> NDArray[np.bool_]:
    low, high = allowed or (0, count - 1)
    return (low <= np.arange(count)) & (np.arange(count) <= high)


def possible_edema(example: Example) -> Range | None:
    """An eye below the referable grades has no exudates by definition, and so no edema risk."""
    grades = example.possible_grades
    has_no_exudates = grades and grades[1] < first_referable(example.scale) and tells_urgency(example.scale)
    return example.possible_edema or ((0, 0) if has_no_exudates else None)


def labels(example: Example) -> dict[str, Any]:
    """`grades` and `edema` are true for all that the label allows. `other` is -1 where it is unknown."""
    return {
        "grades": _possible(example.possible_grades, len(grade_names(example.scale))),
        "edema": _possible(possible_edema(example), EDEMA_RISKS),
        "other": np.array([example.other.get(name, -1) for name in OTHER_FINDINGS], np.float32),
        "set": example.dataset,
    }


def set_priors(examples: Sequence[Example], chances: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """For each set with grades, the log of each grade's share as training draws them.

    Added to the logits in training, it explains the set's mix of grades, so that the network gains
    nothing by recognising the set's camera. A range counts evenly for its grades.
    """
    possible = np.array([labels(example)["grades"] for example in examples])
    drawn = possible / possible.sum(1, keepdims=True) * (chances * ~possible.all(1))[:, None]
    sets = np.array([example.dataset for example in examples])
    totals = {str(name): drawn[sets == name].sum(0) for name in np.unique(sets)}
    return {name: np.log(total / total.sum() + _PRIOR_FLOOR) for name, total in totals.items() if total.any()}


def class_weights(examples: Sequence[Example]) -> NDArray[Any]:
    """The inverse of each grade's frequency, scaled so that the mean photo weighs 1."""
    exact = np.array([example.grade for example in examples if example.grade is not None], int)
    counts = np.bincount(exact, minlength=len(grade_names(examples[0].scale)))
    return counts.sum() / (np.count_nonzero(counts) * counts.clip(min=1))
