"""Calibration and thresholds, from the exported grader's outputs on photos that it was not fitted to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from funduscope.datasets.dataset import Dataset, Example
from funduscope.errors import DatasetError
from funduscope.evaluation.metrics import Array, confusion, qwk
from funduscope.inference.card import Calibration, Thresholds
from funduscope.inference.grader import UNCALIBRATED, grade_probabilities, referable_logit, sigmoid
from funduscope.inference.model_file import GRADER, ModelFile, photo_key
from funduscope.inference.runtime import Session
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import fill_cache

LEAST = 10
"""Photos needed of a kind, before anything is fitted to that kind."""
_LEAST_FOR_CUTS = 100
_URGENT_SENSITIVITY = 0.9


def raw_outputs(graph: bytes, inputs: Iterable[Mapping[str, Any]]) -> dict[str, Array]:
    session = Session(graph, GRADER)
    outputs = [session(one) for one in inputs]
    return {
        name: np.array([output[name] for output in outputs]) for name in outputs[0] if name.endswith("logits")
    }


def calibrate(
    outputs: Mapping[str, Array],
    examples: Sequence[Example],
    sensitivity: float,
    cuts: bool,
    highest_refer: float = 0.5,
) -> tuple[Calibration | None, Thresholds]:
    """With too few photos the model stays uncalibrated, and gets cautious fixed thresholds."""
    grade = np.array([example.grade for example in examples])
    sick = np.array([bool(example.referable) for example in examples])
    grades = outputs["grade_logits"].shape[1]
    calibration = _fit(outputs, grade, sick) if min(sick.sum(), (~sick).sum()) >= LEAST else None
    used = calibration or UNCALIBRATED
    probabilities = grade_probabilities(outputs, used)
    sets = np.array([example.dataset for example in examples])
    refer = urgent = 0.25
    if calibration:
        chance = sigmoid(used.slope * referable_logit(outputs, used) + used.intercept)
        refer = referral_threshold(chance, sick, examples, sensitivity)
    if (grade == grades - 1).sum() >= LEAST:
        urgent = np.quantile(probabilities[grade == grades - 1, -1], 1 - _URGENT_SENSITIVITY, method="lower")
    return calibration, Thresholds(
        grade_cuts=_cuts(probabilities @ np.arange(grades), grade, sets, grades) if cuts else None,
        refer=round(float(np.clip(refer, 0.02, highest_refer)), 4),
        urgent=round(float(np.clip(urgent, 0.05, 0.5)), 4),
        clear=0.8,
    )


def _fit(outputs: Mapping[str, Array], grade: Array, sick: Array) -> Calibration:
    """Both fits are pulled gently towards changing nothing, which keeps them sane on few photos."""

    def scaled(values: Array) -> Calibration:
        return Calibration(temperature=np.exp(values[0]), bias=values[1:].tolist(), slope=1, intercept=0)

    def grade_cost(values: Array) -> float:
        chosen = grade_probabilities(outputs, scaled(values))[np.arange(len(grade)), grade]
        return float(-np.log(chosen + 1e-12).sum() + (values**2).sum())

    count = 1 + outputs["grade_logits"].shape[1]
    first = scaled(minimize(grade_cost, np.zeros(count), bounds=[(-4, 4)] * count).x)
    logit = referable_logit(outputs, first)

    def platt_cost(values: Array) -> float:
        fitted = np.exp(values[0]) * logit + values[1]
        return float(np.logaddexp(0, np.where(sick, -fitted, fitted)).sum() + (values**2).sum())

    log_slope, intercept = minimize(platt_cost, np.zeros(2), bounds=[(-4, 4)] * 2).x
    return first.model_copy(update={"slope": float(np.exp(log_slope)), "intercept": float(intercept)})


def referral_threshold(chance: Array, sick: Array, examples: Sequence[Example], sensitivity: float) -> float:
    """The highest that refers this share of referable patients. Each set weighs the same, easy or hard."""
    photos = pd.DataFrame([example.group for example in examples], columns=["set", "patient"]).assign(
        chance=chance, sick=sick
    )
    patients = photos.groupby(["set", "patient"], as_index=False).max().query("sick")
    weights = 1 / patients.groupby("set")["sick"].transform("size").clip(lower=LEAST)
    return float(np.quantile(patients["chance"], 1 - sensitivity, weights=weights, method="inverted_cdf"))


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

    for index in [*range(len(cuts))] * 2 if len(grade) >= _LEAST_FOR_CUTS else ():
        places = index + 0.5 + np.array(sorted(np.linspace(-0.4, 0.4, 17), key=abs))
        # Averaging over neighbours keeps a cut out of a lucky gap between two photos.
        cuts[index] = places[
            np.argmax([sum(quality(index, place + step) for step in (-0.08, 0, 0.08)) for place in places])
        ]
    return tuple(cuts.round(2).tolist())


def recalibrate(
    model: ModelFile, dataset: Dataset, sensitivity: float = 0.95, progress: Progress = SILENT
) -> ModelFile:
    """Fit calibration and thresholds anew to a clinic's photos, leaving the networks as they are."""
    card, seen = model.card, model.trained_on()
    examples = dataset.for_choosing(card.scale)
    cached = progress.track(fill_cache(examples, card.preprocessing), len(examples), "Preparing photos")
    photos = [photo for photo in cached if photo_key(photo.digest) not in seen]
    sick = sum(bool(photo.example.referable) for photo in photos)
    if min(sick, len(photos) - sick) < LEAST:
        raise DatasetError(
            f"Calibration needs {LEAST} referable photos and {LEAST} others that the model was not "
            f"trained on; there are {sick} and {len(photos) - sick}."
        )
    outputs = raw_outputs(model.members[GRADER], (photo.inputs() for photo in photos))
    calibration, thresholds = calibrate(
        outputs, [photo.example for photo in photos], sensitivity, card.thresholds.grade_cuts is not None
    )
    # The old figures belong to the old thresholds.
    changed = ModelFile(
        card.model_copy(update={"calibration": calibration, "thresholds": thresholds, "figures": ()}),
        model.members,
    )
    return changed.stamped()
