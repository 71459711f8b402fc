"""Recalibrating a model on a clinic's photos, and measuring what that changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset
from funduscope.datasets.duplicates import find_duplicates
from funduscope.errors import DatasetError
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.predictions import predict
from funduscope.evaluation.units import Rules, gather_by
from funduscope.inference.grader import interpret
from funduscope.inference.model_file import CALIBRATED_ON, GRADER, ModelFile, photo_key
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import Cached, fill_cache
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
    notes: Sequence[str]
    """Which photos were used, and which were not."""


def recalibrate(
    model: ModelFile, dataset: Dataset, sensitivity: float = 0.95, progress: Progress = SILENT
) -> Recalibration:
    """Fit calibration and thresholds anew, leaving the networks as they are.

    Args:
        model: The model as it is.
        dataset: Graded photos: those of `val`, or else all outside `test`. Copies, and those that the model
            was trained on, are not used.
        sensitivity: The share of referable patients that must not be `routine`.
        progress: Follows the work.
    """
    card, seen = model.card, model.trained_on()
    given = dataset.for_choosing(card.scale)
    cached = progress.track(fill_cache(given, card.preprocessing), len(given), "Preparing photos")
    unseen = [photo for photo in cached if photo_key(photo.digest) not in seen]
    if not unseen:
        raise DatasetError("The model was trained on all these photos; calibration needs others.")
    photos = _without_copies(unseen)
    examples = [photo.example for photo in photos]
    logits = raw_outputs(model.members[GRADER], (photo.inputs() for photo in photos))
    used = model.calibrated_on() | {photo_key(photo.digest) for photo in unseen}
    members = {**model.members, CALIBRATED_ON: b"".join(sorted(used))}
    changed = ModelFile(refit(card, logits, examples, sensitivity), members).stamped()

    table = predict(examples, Screener(model), progress=progress)
    unused = {
        "were trained on": len(given) - len(unseen),
        "are copies of others": len(unseen) - len(photos),
        "are of another split, or have no exact grade": len(dataset.examples) - len(given),
    }
    notes = [*dataset.mismatches(), *_notes(table, unused)]
    try:
        cards = held_out_cards(card, logits, examples, sensitivity)
    except DatasetError:
        return Recalibration(changed, _figures(table), None, notes)
    again = [
        photo.replace(findings=interpret(rows_of(logits, row), photo.findings.quality, cards[row]))
        for row, photo in enumerate(table["photo"])
    ]
    return Recalibration(changed, _figures(table), _figures(table.assign(photo=again)), notes)


def _without_copies(photos: Sequence[Cached]) -> list[Cached]:
    """A copy is no further evidence, and would narrow the interval that lets a threshold relax."""
    prints = [photo.inputs(["fingerprint"])["fingerprint"] for photo in photos]
    copies = {later for _, later in find_duplicates([photo.digest for photo in photos], prints)}
    return [photo for place, photo in enumerate(photos) if place not in copies]


def _notes(table: pd.DataFrame, unused: dict[str, int]) -> Iterator[str]:
    yield f"Calibrated on {len(table)} photos of {table['group'].nunique()} patients."
    yield from (f"{count} photos {cause}, and were not used." for cause, count in unused.items() if count)
    if nobodies := table["patient"].isna().sum():
        yield f"{nobodies} photos name no patient, and each counts as one."
    if known := table["calibrated_on"].sum():
        yield f"{known} of them also set the model's former thresholds, so both columns flatter."
    if table["thumbnail"].any():
        yield "In these shares a thumbnail may clear an eye, which it never does in a clinic."


def _figures(photos: pd.DataFrame) -> dict[str, Any]:
    """A photo's size is set aside, since it would hide what the thresholds do on a set of small copies."""
    return summarise(gather_by(photos, "patient", Rules(thumbnails_clear=True)), ())
