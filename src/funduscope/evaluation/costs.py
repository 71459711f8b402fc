"""What a run's model costs to train and to use."""

import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from funduscope.errors import ModelError
from funduscope.evaluation.origin import record_of
from funduscope.inference.model_file import BUNDLED, GRADER, HALF_PRECISION, MAX_BYTES, ModelFile
from funduscope.inference.networks import Networks

_ALL_STAGES = 5
_TIMINGS = 5


@dataclass(frozen=True)
class Costs:
    figures: dict[str, float] = field(default_factory=dict)
    note: str | None = None
    """Why a model was not timed."""
    is_halved: bool | None = None
    """Whether the grader is stored in half precision."""


def costs_of(folder: Path | None) -> Costs:
    """A model that cannot run here has a size all the same, and its answers still compare."""
    if folder is None:
        return Costs()
    figures, file = {"training_minutes": _training_seconds(folder) / 60}, folder / "model.zip"
    if not file.is_file():
        return Costs(figures)
    grader = _grader(file)
    figures["size_mb"] = len(grader) / 1e6 or np.nan
    is_halved = HALF_PRECISION.encode() in grader if grader else None
    try:
        figures["ms_per_photo"] = 1000 * _seconds_a_photo(Networks(ModelFile.open(file)))
    except ModelError as error:
        return Costs(figures, f"Its time for a photo was not measured. {error}", is_halved)
    return Costs(figures, None, is_halved)


def notes_on_costs(costs: Mapping[str, Costs]) -> Iterator[str]:
    yield from (f"{name}: {cost.note}" for name, cost in costs.items() if cost.note)
    whole = [name for name, cost in costs.items() if cost.is_halved is False]
    if whole and any(cost.is_halved for cost in costs.values()):
        yield f"{', '.join(whole)}: Stored in full precision, which takes twice the MB of the others' half."


def _grader(file: Path) -> bytes:
    """The grader alone, since every model carries the same gate and maps."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open(GRADER) as grader:
            return grader.read(MAX_BYTES)
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError):
        return b""


def _training_seconds(folder: Path) -> float:
    """With the time that a frozen backbone took over the photos. Unknown, if a run did not record that."""
    if not (folder / "history.csv").is_file():
        return np.nan
    history = pd.read_csv(folder / "history.csv")
    if "trunk_seconds" in history:
        return float(history["seconds"].sum() + history["trunk_seconds"].sum())
    is_frozen = record_of(folder).get("recipe", {}).get("frozen_stages") == _ALL_STAGES
    return np.nan if is_frozen else float(history["seconds"].sum())


def _seconds_a_photo(networks: Networks) -> float:
    """The median for the 12-megapixel demo photo, on one core, once the networks are loaded."""
    times = []
    for _ in range(1 + _TIMINGS):
        began = time.perf_counter()
        networks.examine(BUNDLED / "demo.jpg")
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:]))
