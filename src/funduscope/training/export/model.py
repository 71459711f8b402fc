"""From a trained network to a model file. The gate and the maps are the bundled model's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from funduscope.domain.scales import OtherFinding
from funduscope.inference.card import FORMAT, Calibration, Card, Sign, Thresholds, TrainingSet
from funduscope.inference.model_file import (
    CALIBRATED_ON,
    GATE,
    GRADER,
    MAPS,
    TRAINED_ON,
    WEIGHTS,
    ModelFile,
    photo_key,
)
from funduscope.training.data.cache import Cached
from funduscope.training.data.gather import Data
from funduscope.training.export.calibration import Logits, raw_outputs, rows_of
from funduscope.training.export.graph import export
from funduscope.training.export.inheritance import inherited_signs
from funduscope.training.export.relaxing import Levels, held_thresholds, scores_of
from funduscope.training.export.signs import fit_signs
from funduscope.training.export.thresholds import calibrate, routine_below, with_routine_below
from funduscope.training.networks.base import Network
from funduscope.training.own_code import code_hashes
from funduscope.training.recipe import Recipe
from funduscope.training.weights import half_precision_weights

_CHECKED_PHOTOS = 6


@dataclass(frozen=True)
class Grader:
    """A network, and all that its model file must know of how it is trained."""

    network: Network
    recipe: Recipe
    data: Data
    trained_on: Sequence[Cached]
    outputs: Sequence[str]
    """Those to export: `evidence`, and the others that are trained, here or in a source."""
    sources: Sequence[ModelFile] = ()
    """The model that it starts from, and its teachers."""

    @property
    def parent(self) -> ModelFile | None:
        """The model that it fine-tunes. A student answers to its teachers, wherever it starts."""
        return self.sources[0] if self.sources and not self.recipe.teacher_runs else None


def as_model(grader: Grader) -> ModelFile:
    """Export a trained grader, and calibrate it on its data's `val`."""
    network, recipe, data = grader.network, grader.recipe, grader.data
    val = [
        photo
        for photo in data.photos
        if photo.example.split == "val"
        and (photo.example.grade is not None or (photo.example.other and "other_logits" in grader.outputs))
    ]
    samples = [photo.inputs() for photo in val[:: max(1, len(val) // _CHECKED_PHOTOS)]]
    graph = export(network, samples, grader.outputs)
    logits = raw_outputs(graph, (photo.inputs() for photo in val))
    calibration, thresholds = _calibrated(logits, val, recipe, grader.parent)
    bundled = ModelFile.open()
    card = Card(
        format=FORMAT,
        name=recipe.name,
        version=recipe.version,
        scale=data.scale,
        preprocessing=recipe.preprocessing,
        inputs=tuple(samples[0]),
        outputs=tuple(grader.outputs),
        extras=("train",) if recipe.preprocessing.features else (),
        calibration=calibration,
        thresholds=thresholds,
        other_findings=_signs(logits, val, grader.parent),
        gate=bundled.card.gate,
        maps=bundled.card.maps,
        training_sets=_training_sets(grader),
        recipe=recipe_for_card(recipe),
    )
    trained_on = _keys(grader.trained_on).union(*(model.trained_on() for model in grader.sources))
    calibrated_on = _keys(val) | (grader.parent.calibrated_on() if grader.parent else set())
    members = {member: content for member, content in bundled.members.items() if member in (GATE, MAPS)}
    members |= {
        GRADER: graph,
        TRAINED_ON: b"".join(sorted(trained_on)),
        CALIBRATED_ON: b"".join(sorted(calibrated_on)),
    }
    if recipe.network == "screening":
        members[WEIGHTS] = half_precision_weights(network)
    return ModelFile(card, members).stamped()


def recipe_for_card(recipe: Recipe) -> dict[str, Any]:
    """Without this machine's paths, and with a user's classes by their bare names and hashes."""
    settings = recipe.model_dump(mode="json", exclude={"start_from", "teachers"})
    settings |= {key: settings[key].rpartition(":")[2] for key in ("network", "loss")}
    if hashes := code_hashes(recipe):
        settings["code"] = hashes
    return settings | ({"pretrained": True} if settings.get("pretrained") else {})


def _calibrated(
    logits: Logits, val: Sequence[Cached], recipe: Recipe, parent: ModelFile | None
) -> tuple[Calibration | None, Thresholds]:
    """Three zones are for screening. A published method keeps its likeliest grade, as in its paper."""
    graded = np.array([photo.example.grade is not None for photo in val])
    logits = rows_of(logits, graded)
    examples = [photo.example for photo in val if photo.example.grade is not None]
    calibration, thresholds = calibrate(
        logits,
        examples,
        recipe.sensitivity,
        cuts=recipe.grade_rule == "cuts",
        borderline=recipe.network == "screening" and val[0].example.scale == "icdr",
    )
    thresholds = with_routine_below(thresholds, min(routine_below(thresholds), recipe.highest_refer))
    if parent and parent.card.calibration:
        former, scores = Levels.of(parent.card.thresholds), scores_of(logits, calibration, parent.card.scale)
        thresholds = held_thresholds(former, thresholds, scores, examples, recipe.sensitivity)
    return calibration, thresholds


def _signs(logits: Logits, val: Sequence[Cached], parent: ModelFile | None) -> dict[OtherFinding, Sign]:
    if "other_logits" not in logits:
        return {}
    examples = [photo.example for photo in val]
    signs = fit_signs(logits["other_logits"], examples)
    if parent and parent.card.other_findings:
        return inherited_signs(parent, logits["other_logits"], examples) | signs
    return signs


def _training_sets(grader: Grader) -> tuple[TrainingSet, ...]:
    counts = Counter(photo.example.dataset for photo in grader.trained_on)
    sets = [
        TrainingSet(name=one.name, terms=one.terms, photos=counts[one.name]) for one in grader.data.datasets
    ]
    inherited = (one for model in grader.sources for one in model.card.training_sets if one not in sets)
    return (*dict.fromkeys(inherited), *sets)


def _keys(photos: Sequence[Cached]) -> set[bytes]:
    return {photo_key(photo.digest) for photo in photos}
