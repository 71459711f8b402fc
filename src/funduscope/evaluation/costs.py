"""What a run's model costs to train and to use."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funduscope.errors import ModelError
from funduscope.inference.model_file import BUNDLED, GRADER, ModelFile
from funduscope.inference.networks import Networks

_ALL_STAGES = 5
_TIMINGS = 5


def record_of(folder: Path) -> dict[str, Any]:
    """A run's `run.json`. Any other folder has nothing."""
    file = folder / "run.json"
    return json.loads(file.read_text("utf-8")) if file.is_file() else {}


def costs_of(folder: Path) -> dict[str, float]:
    """The size is the grader's alone, since every model carries the same gate and maps."""
    costs = {"training_minutes": _training_seconds(folder) / 60}
    try:
        model = ModelFile.open(folder)
        costs["size_mb"] = len(model.members[GRADER]) / 1e6
        costs["ms_per_photo"] = 1000 * _seconds_a_photo(Networks(model))
    except ModelError:
        pass  # the folder has no model, or one that cannot run here; its answers still compare
    return costs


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
