"""Real lesions, lifted from marked photos and pasted into healthy eyes.

A pasted eye differs from a healthy one in a few lesions and nothing else, so the camera cannot give
its grade away.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from funduscope.datasets.masks import LESIONS
from funduscope.errors import RecipeError
from funduscope.imaging.photo import Pixels
from funduscope.training.data.cache import Cached

_FAINTEST = 0.12
"""A lesion that changes green by a smaller share than this cannot be seen at the network's size."""
_WIDEST = 0.08
_REACH = 0.36
"""Lesions land this near the centre, as a share of the side, so that no zoom or cut loses them."""


def _contrast(image: Pixels) -> float:
    """How much darker than their surroundings the vessels are. Lesions stand out in step with them."""
    green = np.log1p(
        image[len(image) // 5 : -len(image) // 5 : 2, len(image) // 5 : -len(image) // 5 : 2, 1],
        dtype=np.float32,
    )
    return max(0.02, float(np.percentile(cv2.blur(green, (9, 9)) - green, 98)))


def lift(image: Pixels, lesions: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each lesion's kind, and the log of its ratio to the retina around it. That is 0 at the edges."""
    values, grow = image.astype(np.float32) + 1, np.ones((3, 3), np.uint8)
    clear = ((cv2.dilate(lesions, grow) == 0) & image.any(2)).astype(np.float32)
    sigma = len(image) / 100
    around = cv2.GaussianBlur(values * clear[..., None], (0, 0), sigma) + 1e-6
    ratios = np.log(values * (cv2.GaussianBlur(clear, (0, 0), sigma)[..., None] + 1e-6) / around)
    ratios[..., 2] = 0.6 * ratios[..., 1]  # some cameras' blue is nothing but noise
    for number, kind in enumerate(LESIONS, 1):
        own = cv2.dilate((lesions == number).astype(np.uint8), grow)
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(own, grow, iterations=2))
        for region, (left, top, width, height, _) in enumerate(boxes[1:], 1):
            box = np.s_[top : top + height, left : left + width]
            if max(width, height) <= _WIDEST * len(image) and image[box].any(2).all():
                cover = (own[box] * (regions[box] == region)).astype(np.float32)
                stamp = ratios[box] * cv2.GaussianBlur(cover, (3, 3), 0.7)[..., None]
                if np.abs(stamp[..., 1]).max() >= _FAINTEST:
                    yield kind, stamp


class Stamps:
    def __init__(self, photos: Sequence[Cached]) -> None:
        self.kinds: dict[str, list[NDArray[Any]]] = {kind: [] for kind in LESIONS}
        marked = [photo.inputs(["image", "lesions"]) for photo in photos if photo.example.masks]
        for kind, stamp in (found for arrays in marked for found in lift(**arrays)):
            self.kinds[kind].append(stamp)
        if not all(self.kinds.values()):
            raise RecipeError(
                "Pasting needs marked lesions of all four kinds; add IDRiD's 'A. Segmentation' as a set."
            )
        self.contrast = float(np.median([_contrast(arrays["image"]) for arrays in marked]))
        for stamps in self.kinds.values():
            stamps.sort(key=lambda stamp: float(np.abs(stamp[..., 1]).sum()))

    def paste(self, healthy: Pixels, random: Generator) -> dict[str, Any]:
        """The picture and its labels. Microaneurysms alone are grade 1, and any other lesion makes it 2."""
        others = [] if random.random() < 0.45 else random.choice(LESIONS[1:], 2, p=[0.65, 0.25, 0.1]).tolist()
        chosen = [LESIONS[0]] * int(random.integers(1, 6)) + others * int(random.integers(1, 3))
        image, strength = healthy.copy(), np.clip(_contrast(healthy) / self.contrast, 0.8, 1.8)
        for kind in chosen:
            # The plainer ones come more often: a grader would overlook the faintest, were they alone.
            place = int(len(self.kinds[kind]) * random.random() ** 0.5)
            stamp = np.rot90(self.kinds[kind][place], int(random.integers(4)))
            angle, distance = random.uniform(0, 2 * np.pi), _REACH * random.random() ** 0.5
            centre = len(image) * (0.5 + distance * np.array([np.sin(angle), np.cos(angle)]))
            top, left = (centre - np.array(stamp.shape[:2]) / 2).astype(int)
            box = np.s_[top : top + stamp.shape[0], left : left + stamp.shape[1]]
            image[box] = (
                (image[box] * np.exp(stamp * strength * random.uniform(0.75, 1.3))).round().clip(max=255)
            )
        return {"image": image, "grade": 2 if others else 1, "edema": -1 if "hard_exudates" in others else 0}
