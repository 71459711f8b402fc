"""A figure of what a recipe's augmentation does to a few photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from funduscope.errors import PhotoError, UsageError
from funduscope.evaluation import plots
from funduscope.imaging.preprocessing import prepare
from funduscope.training.augment.batch import augment_batch
from funduscope.training.augment.pictures import draw_affine
from funduscope.training.recipe import Recipe

MOST_PHOTOS = 6


def draw_panel(photos: Sequence[Path], recipe: Recipe, samples: int, folder: Path) -> None:
    """Write `augmented.png` and `.pdf`. A row is a photo as the network is fed it, and then its samples."""
    if not photos:
        raise UsageError("No photo was found.")
    photos, size = photos[:MOST_PHOTOS], recipe.preprocessing.size
    random = np.random.default_rng(recipe.seed)
    torch.manual_seed(recipe.seed)
    figure, axes = plots.canvas(1 + samples, 1.5, 1.6, len(photos))
    for photo, row in zip(photos, axes.reshape(len(photos), -1), strict=True):
        try:
            image = torch.from_numpy(prepare(photo, recipe.preprocessing).inputs["image"])
        except PhotoError as error:
            raise UsageError(f"{photo}: {error}") from error
        affines = torch.tensor(np.array([draw_affine(recipe.augment, size, random) for _ in range(samples)]))
        changed = augment_batch(image.expand(samples, -1, -1, -1), affines, recipe.augment)
        for one, picture in zip(row, (image, *changed), strict=True):
            one.imshow(picture.numpy())
            one.set_axis_off()
    for number, one in enumerate(axes[: 1 + samples]):
        one.set_title(f"Sample {number}" if number else "Preprocessed", fontsize=9)
    plots.save(figure, folder / "augmented")
