"""What a network's trunk makes of each photo, as one vector."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from funduscope.datasets.labels import written_labels
from funduscope.datasets.load import DatasetSource, listed, load_dataset, load_datasets, names_a_set
from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.preprocessing import prepare
from funduscope.progress import SILENT, Progress
from funduscope.screening.inputs import find_photos
from funduscope.training.networks.base import as_batch
from funduscope.training.weights import trained_network


def embed(
    photos: DatasetSource | Iterable[DatasetSource],
    run: str | os.PathLike[str] | None = None,
    *,
    scale: str | None = None,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Each channel's mean over the trunk's feature maps, which for ResNet-50 is its 2,048 pooled features.

    Args:
        photos: A photo, a folder of them, a label table as a file or a DataFrame, or several of these.
        run: A run or its folder. By default the bundled model.
        scale: What a table's labels mean, where it does not say.
        progress: Where to show how far it is.

    Returns:
        A row for each photo: `image`, `error`, and `e0`, `e1` and so on. A photo that cannot be found
        or read has the cause in `error`, and no numbers. With a label table, the numbers follow the labels
        that a run's `split.csv` has.

    Raises:
        FunduscopeError: There is no photo, or the table or the run cannot be used.

    Example:
        >>> table = embed("runs/first/split.csv", "runs/first")
        >>> vectors = table[table["split"] == "train"].filter(regex=r"^e\\d")
    """
    rows = list(_rows(listed(photos), scale))
    if not rows:
        raise UsageError("No photo was found.")
    network, model = trained_network(None if run is None else Path(run))
    vectors = {}
    for place, row in enumerate(progress.track(rows, len(rows), "Embedding")):
        if row["error"]:
            continue
        try:
            prepared = prepare(Path(row["image"]), model.card.preprocessing)
        except PhotoError as error:
            row["error"] = str(error)
            continue
        image = as_batch(prepared.inputs)["image"]
        with torch.no_grad():
            maps = network.trunk(image.flip(2) if network.turned(image) else image)
        vectors[place] = torch.cat([cells.reshape(cells.shape[1], -1).mean(1) for cells in maps.values()])
    numbers = pd.DataFrame([vector.tolist() for vector in vectors.values()], list(vectors))
    return pd.DataFrame(rows).convert_dtypes().join(numbers.add_prefix("e"))


def _rows(sources: Iterable[DatasetSource], scale: str | None) -> Iterator[dict[str, Any]]:
    sets, paths = [], []
    for source in sources:
        if isinstance(source, str | os.PathLike) and not names_a_set(Path(source)):
            paths.append(Path(source))
        else:
            sets.append(load_dataset(source, scale))
    for dataset in load_datasets(sets):
        yield from ({"image": str(one.path), "error": "", **written_labels(one)} for one in dataset.examples)
        yield from ({"image": None, "error": f"No file for {row}"} for row in dataset.rows_without_file)
    yield from ({"image": str(photo), "error": ""} for photo in find_photos(paths).photos)
