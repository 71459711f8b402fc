"""Recalibrating a model on a clinic's photos, and measuring what that changes."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset
from funduscope.errors import DatasetError
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.predictions import predict
from funduscope.evaluation.units import Rules, gather_by
from funduscope.inference.grader import interpret
from funduscope.inference.model_file import CALIBRATED_ON, GRADER, ModelFile, photo_key
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import fill_cache
from funduscope.training.export.calibration import raw_outputs, rows_of
from funduscope.training.export.held_out import held_out_cards
from funduscope.training.export.refit import refit


@dataclass(frozen=True)
class Recalibration:
    """The new model, and the patients' figures, as in `metrics.json`, before and after."""

    model: ModelFile
    before: dict[str, Any]
    after: dict[str, Any] | None
    """Each patient is decided by a calibration fitted without their fold. None with too few patients."""


def recalibrate(
    model: ModelFile, dataset: Dataset, sensitivity: float = 0.95, progress: Progress = SILENT
) -> Recalibration:
    """Fit calibration and thresholds anew, leaving the networks as they are.

    Args:
        model: The model as it is.
        dataset: Graded photos. Those of `test`, and those that the model was trained on, are not used.
        sensitivity: The share of referable patients that must not be `routine`.
        progress: Follows the work.
    """
    card, seen = model.card, model.trained_on()
    given = dataset.for_choosing(card.scale)
    cached = progress.track(fill_cache(given, card.preprocessing), len(given), "Preparing photos")
    photos = [photo for photo in cached if photo_key(photo.digest) not in seen]
    if not photos:
        raise DatasetError("The model was trained on all these photos; calibration needs others.")
    examples = [photo.example for photo in photos]
    logits = raw_outputs(model.members[GRADER], (photo.inputs() for photo in photos))
    used = model.calibrated_on() | {photo_key(photo.digest) for photo in photos}
    members = {**model.members, CALIBRATED_ON: b"".join(sorted(used))}
    changed = ModelFile(refit(card, logits, examples, sensitivity), members).stamped()

    table = predict(examples, Screener(model), progress=progress)
    try:
        cards = held_out_cards(card, logits, examples, sensitivity)
    except DatasetError:
        return Recalibration(changed, _figures(table), None)
    again = [
        photo.replace(findings=interpret(rows_of(logits, row), photo.findings.quality, cards[row]))
        for row, photo in enumerate(table["photo"])
    ]
    return Recalibration(changed, _figures(table), _figures(table.assign(photo=again)))


def _figures(photos: pd.DataFrame) -> dict[str, Any]:
    """A photo's size is set aside, since it would hide what the thresholds do on a set of small copies."""
    return summarise(gather_by(photos, "patient", Rules(thumbnails_clear=True)), ())
