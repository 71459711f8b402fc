"""Recalibrating a model on a clinic's photos, and measuring what that changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from funduscope.datasets.dataset import Dataset
from funduscope.datasets.survey import copies_among, survey
from funduscope.errors import DatasetError
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.predictions import tabulate
from funduscope.evaluation.units import Rules, gather_by
from funduscope.inference.model_file import CALIBRATED_ON, ModelFile, photo_key
from funduscope.inference.networks import Networks
from funduscope.progress import SILENT, Progress
from funduscope.screening.batch import examine_all
from funduscope.training.export.calibration import stacked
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
    readable, unreadable = survey(given, progress)
    if unreadable:
        raise DatasetError(unreadable[0])
    unseen = [photo for photo in readable if photo_key(photo.digest) not in seen]
    if not unseen:
        raise DatasetError("The model was trained on all these photos; calibration needs others.")
    # A copy is no further evidence, and would narrow the interval that lets a threshold relax.
    copies = {later for _, later in copies_among(unseen)}
    examples = [photo.example for place, photo in enumerate(unseen) if place not in copies]
    stream = examine_all(Networks(model), [example.path for example in examples])
    examined = list(progress.track(stream, len(examples), "Grading"))
    for example, photo in zip(examples, examined, strict=True):
        if not photo.frames:
            raise DatasetError(f"{example.path}: {photo.findings.quality.error}")
    logits = stacked([photo.logits for photo in examined])
    used = model.calibrated_on() | {photo_key(photo.digest) for photo in unseen}
    members = {**model.members, CALIBRATED_ON: b"".join(sorted(used))}
    changed = ModelFile(refit(card, logits, examples, sensitivity), members).stamped()

    table = tabulate(examples, examined, model)
    unused = {
        "were trained on": len(given) - len(unseen),
        "are copies of others": len(copies),
        "are of another split, or have no exact grade": len(dataset.examples) - len(given),
    }
    notes = [*dataset.mismatches(), *_notes(table, unused)]
    try:
        cards = held_out_cards(card, logits, examples, sensitivity)
    except DatasetError:
        return Recalibration(changed, _figures(table), None, notes)
    again = [
        filed.replace(findings=photo.findings_by(held_out))
        for filed, photo, held_out in zip(table["photo"], examined, cards, strict=True)
    ]
    return Recalibration(changed, _figures(table), _figures(table.assign(photo=again)), notes)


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
