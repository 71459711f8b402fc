"""Cached photos as items for a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import REFERABLE_GRADE
from funduscope.training.augment.pasting import Stamps
from funduscope.training.augment.pictures import draw_affine, move, restyle, shrink
from funduscope.training.data.cache import Cached
from funduscope.training.data.sampling import is_coarse
from funduscope.training.recipe import Augment

BOX_STRIDE = 8


def labels(example: Example) -> dict[str, int]:
    """The targets, -1 where unknown. Grades 0 and 1 have no exudates by definition, so no edema risk."""
    grade = -1 if example.grade is None else example.grade
    implied = 0 if 0 <= grade < REFERABLE_GRADE else -1
    return {"grade": grade, "edema": implied if example.edema is None else example.edema}


def box_targets(lesions: NDArray[Any]) -> NDArray[np.float32]:
    """For each cell that holds a lesion's centre: its offset there, and its log width and height."""
    cells = -(-len(lesions) // BOX_STRIDE)
    targets = np.full((4, cells, cells), np.nan, np.float32)
    boxes = cv2.connectedComponentsWithStats(lesions)[2][1:]
    for left, top, width, height, _ in boxes[boxes[:, 4].argsort()] / BOX_STRIDE:  # the largest wins a cell
        x, y = left + width / 2, top + height / 2
        targets[:, int(y), int(x)] = x % 1, y % 1, np.log(width), np.log(height)
    return targets


@dataclass
class Photos(Dataset[dict[str, Any]]):
    """Each item's randomness comes from `seed` and its place, so a resumed run sees the same items."""

    photos: Sequence[Cached]
    size: int
    settings: Augment | None = None
    seed: tuple[int, ...] = ()
    boxes: bool = False
    stamps: Stamps | None = None
    pasting: float = 0
    unmoved: bool = False
    """Leave the moving to whoever takes the item, which then holds its `affine` and `cut`."""

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        photo = self.photos[index]
        item: dict[str, Any] = photo.inputs(["image", "features", "lesions"]) | labels(photo.example)
        affine, random = np.eye(2, 3), np.random.default_rng([*self.seed, index])
        if (
            self.stamps
            and item["grade"] == 0
            and not is_coarse(photo, self.size)
            and random.random() < self.pasting
        ):
            item |= self.stamps.paste(item["image"], random)
        item["image"] = shrink(item["image"], self.size)
        if self.settings:
            affine = draw_affine(self.settings, self.size, random)
            image, cut = restyle(item["image"], self.settings, random)
            item |= (
                {"image": image, "affine": affine, "cut": cut}
                if self.unmoved
                else {"image": move(image, affine, cut)}
            )
        lesions = item.pop("lesions", np.zeros((self.size, self.size), np.uint8))
        if self.boxes:
            moved = cv2.warpAffine(
                shrink(255 * lesions.clip(max=1), self.size), affine, (self.size, self.size)
            )
            item["boxes"] = box_targets((moved > 32).astype(np.uint8))
        return item
