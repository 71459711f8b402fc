"""Cached photos as items for a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from funduscope.training.augment.batch import augment_batch
from funduscope.training.augment.pictures import draw_affine, shrink
from funduscope.training.data.cache import Cached
from funduscope.training.data.labels import labels
from funduscope.training.recipe import Augment


def lesion_boxes(lesions: NDArray[Any]) -> NDArray[Any]:
    """Left, top, width and height of each connected patch of marked pixels, the smallest first."""
    patches = cv2.connectedComponentsWithStats((lesions > 0).astype(np.uint8))[2][1:]
    return patches[patches[:, 4].argsort(), :4]


@dataclass
class Photos(Dataset[dict[str, Any]]):
    """With `settings`, each item holds an `affine` for `augment_batch`.

    It comes from `seed` and the item's place, so a resumed run sees the same items.
    """

    photos: Sequence[Cached]
    size: int
    settings: Augment | None = None
    seed: tuple[int, ...] = ()
    lesions: bool = False
    """Whether items hold `lesions`, a mask that is moved already, and whether the photo is `marked`."""

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        photo = self.photos[index]
        item: dict[str, Any] = photo.inputs() | labels(photo.example)
        item["image"] = shrink(item["image"], self.size)
        if self.settings:
            item["affine"] = draw_affine(self.settings, self.size, np.random.default_rng([*self.seed, index]))
        if self.lesions:
            shape = self.size, self.size
            marks = photo.inputs(["lesions"]).get("lesions", np.zeros(shape, np.uint8))
            mask = shrink(255 * marks.clip(max=1), self.size)
            item["lesions"] = cv2.warpAffine(mask, item.get("affine", np.eye(2, 3)), shape) > 32
            item["marked"] = bool(photo.example.masks)
        return item


def augmented_view(photo: Cached, size: int, settings: Augment, seed: tuple[int, ...]) -> Tensor:
    """One augmented picture, which depends on nothing but the arguments."""
    item = Photos([photo], size, settings, seed)[0]
    image, affine = (torch.from_numpy(item[key])[None] for key in ("image", "affine"))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(np.random.SeedSequence(seed).generate_state(1)[0]))
        return augment_batch(image, affine, settings)[0]
