"""What a network's trunk makes of each photo, as one vector."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from funduscope.datasets.dataset import Example
from funduscope.datasets.labels import written_grade
from funduscope.datasets.load import DatasetSource, listed, load_datasets, names_a_set
from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.preprocessing import prepare
from funduscope.progress import SILENT, Progress
from funduscope.screening.inputs import find_photos
from funduscope.training.weights import trained_network


def embed(
    photos: DatasetSource | Sequence[DatasetSource],
    run: str | os.PathLike[str] | None = None,
    *,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Each channel's mean over the trunk's feature maps, which for ResNet-50 is its 2,048 pooled features.

    Args:
        photos: A photo, a folder of them, a label table as a file or a DataFrame, or a list of these.
        run: A run or its folder. By default the bundled model.
        progress: Where to show how far it is.

    Returns:
        A row for each photo: `image`, `error`, and `e0`, `e1` and so on. A photo that cannot be read
        has the cause in `error`, and no numbers. With a label table, the numbers follow its `dataset`,
        `patient`, `eye`, `grade`, `edema` and `split`.

    Raises:
        FunduscopeError: There is no photo, or the table or the run cannot be used.

    Example:
        >>> table = embed("runs/first/split.csv", "runs/first")
        >>> vectors = table[table["split"] == "train"].filter(regex=r"^e\\d")
    """
    rows = _rows(listed(photos), progress)
    if not rows:
        raise UsageError("No photo was found.")
    network, model = trained_network(None if run is None else Path(run))
    vectors = {}
    for place, row in enumerate(progress.track(rows, len(rows), "Embedding")):
        try:
            prepared = prepare(Path(row["image"]), model.card.preprocessing)
        except PhotoError as error:
            row["error"] = str(error)
            continue
        image = torch.from_numpy(prepared.inputs["image"])[None]
        with torch.no_grad():
            maps = network.trunk(image.flip(2) if network.turned(image) else image)
        vectors[place] = torch.cat([cells.reshape(cells.shape[1], -1).mean(1) for cells in maps.values()])
    numbers = pd.DataFrame([vector.tolist() for vector in vectors.values()], list(vectors))
    return pd.DataFrame(rows).convert_dtypes().join(numbers.add_prefix("e"))


def _rows(sources: Sequence[DatasetSource], progress: Progress) -> list[dict[str, Any]]:
    sets: list[DatasetSource] = []
    paths: list[Path] = []
    for source in sources:
        if isinstance(source, str | os.PathLike) and not names_a_set(Path(source)):
            paths.append(Path(source))
        else:
            sets.append(source)
    rows: list[dict[str, Any]] = []
    for dataset in load_datasets(sets):
        for sentence in dataset.mismatches():
            progress.say(sentence)
        rows += map(_labelled_row, dataset.examples)
    return rows + [{"image": str(photo), "error": ""} for photo in find_photos(paths).photos]


def _labelled_row(example: Example) -> dict[str, Any]:
    grade = None if example.grade is None else written_grade(example.grade, example.scale)
    return {
        "image": str(example.path),
        "error": "",
        "dataset": example.dataset,
        "patient": example.patient,
        "eye": example.eye,
        "grade": int(grade) if grade and grade.isdigit() else grade,
        "edema": example.edema,
        "split": example.split,
    }
