"""Fitting a model's calibration and thresholds to a clinic's photos."""

from funduscope.datasets.dataset import Dataset
from funduscope.errors import DatasetError
from funduscope.inference.model_file import GRADER, ModelFile, photo_key
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import fill_cache
from funduscope.training.export.calibration import LEAST, raw_outputs
from funduscope.training.export.thresholds import calibrate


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
        outputs,
        [photo.example for photo in photos],
        sensitivity,
        cuts=card.thresholds.grade_cuts is not None,
        borderline=card.thresholds.borderline is not None,
    )
    # The old figures belong to the old thresholds.
    changed = ModelFile(
        card.model_copy(update={"calibration": calibration, "thresholds": thresholds, "figures": ()}),
        model.members,
    )
    return changed.stamped()
