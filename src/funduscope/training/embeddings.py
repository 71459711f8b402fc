"""What a network's trunk makes of each photo, as one vector."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch

from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.preprocessing import prepare
from funduscope.progress import SILENT, Progress
from funduscope.training.weights import trained_network


def embed(
    run: str | os.PathLike[str] | None, photos: Sequence[str | os.PathLike[str]], progress: Progress = SILENT
) -> pd.DataFrame:
    """Each channel's mean over the trunk's feature maps, which for ResNet-50 is its 2,048 pooled features.

    Args:
        run: A run folder, or None for the bundled model.
        photos: The photos' files.
        progress: Where to show how far it is.

    Returns:
        A row for each photo: `image`, `error`, and `e0`, `e1` and so on. A photo that cannot be read
        has the cause in `error`, and no numbers.
    """
    if not photos:
        raise UsageError("No photo was found.")
    network, model = trained_network(None if run is None else Path(run))
    vectors, errors = {}, {}
    for row, photo in enumerate(progress.track(photos, len(photos), "Embedding")):
        try:
            image = torch.from_numpy(prepare(Path(photo), model.card.preprocessing).inputs["image"])[None]
        except PhotoError as error:
            errors[row] = str(error)
            continue
        with torch.no_grad():
            maps = network.trunk(image.flip(2) if network.turned(image) else image)
        vectors[row] = torch.cat([cells.reshape(cells.shape[1], -1).mean(1) for cells in maps.values()])
    about = [{"image": os.fspath(photo), "error": errors.get(row, "")} for row, photo in enumerate(photos)]
    numbers = pd.DataFrame([vector.tolist() for vector in vectors.values()], list(vectors))
    return pd.DataFrame(about).join(numbers.add_prefix("e"))
