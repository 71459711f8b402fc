"""The gate's training items: real photos with their graders' quality labels, and made ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from funduscope.datasets.dataset import Example
from funduscope.datasets.table import read_table
from funduscope.imaging.field import find_field
from funduscope.imaging.photo import Pixels
from funduscope.screening.gate import FAULTS, KINDS, gate_input
from funduscope.training.augment import augment, draw_affine, field_mask, imitate_camera, recompress
from funduscope.training.cache import Cached
from funduscope.training.gate.impostors import IMPOSTORS, SIDE
from funduscope.training.gate.spoil import SPOILERS
from funduscope.training.recipe import Augment

UNKNOWN = -1
EQUALISED = "eyepacs-256"
"""This set's colours are not a camera's, so it teaches quality alone."""
_CENTRED = "odir"
"""This set is centred on the macula and names the eye, which tells where fovea and disc lie."""
_CAMERAS = Augment(flips=False, rotation=20, shift=0.02, zoom=0.05, stretch=0.15, camera=0.6)


def ungradable(example: Example) -> int:
    """EyeQ's label where there is one. Elsewhere, a photo that its graders gave a grade is gradable."""
    if "quality" in example.columns:
        return {"good": 0, "usable": 0, "reject": 1}.get(example.columns["quality"], UNKNOWN)
    return UNKNOWN if example.grade is None else 0


def with_deepdrid_quality(examples: Sequence[Example], folder: Path) -> list[Example]:
    """DeepDRiD grades even very poor photos, so those with low quality scores count as unknown."""
    poor = {
        row.get("image_id")
        for name in ("train.csv", "val.csv")
        for row in read_table(folder / name)
        if row.get("overall_quality") == "0" and (int(row.get("clarity")) < 8 or int(row.get("artifact")) > 4)
    }
    return [
        replace(example, columns={"quality": ""})
        if example.dataset == folder.name and example.path.stem in poor
        else example
        for example in examples
    ]


def _cut_out(picture: Pixels) -> Pixels:
    return find_field(picture).cut_out(picture, SIDE)


def _crop(image: Pixels, left_eye: bool, random: Generator) -> tuple[Pixels, int]:
    """Keep a part of the field, and say whether that loses the fovea or the disc."""
    landmarks = np.array([[0.06, 0], [-0.62, 0]]) * (1 if left_eye else -1)
    angle = random.normal(random.choice([0, np.pi]), 0.7)
    direction = np.array([np.cos(angle), np.sin(angle)])
    x, y = np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2, sparse=True)
    if random.random() < 0.5:
        radius = random.uniform(0.5, 0.9)
        centre = direction * random.uniform(0, 1.2 - radius)
        kept, margins = (
            np.hypot(x - centre[0], y - centre[1]) < radius,
            radius - np.hypot(*(landmarks - centre).T),
        )
    else:
        direction = np.round(direction) if random.random() < 0.6 else direction
        edge = random.uniform(-0.4, 0.9)
        kept, margins = x * direction[0] + y * direction[1] < edge, edge - landmarks @ direction
    lost = margins[0] < 0 or margins[1] < -0.15
    return _cut_out(image * kept[..., None]), 1 if lost else 0 if margins[0] > 0.3 and margins[
        1
    ] > 0.1 else UNKNOWN


@dataclass
class GateItems(Dataset[dict[str, Any]]):
    """Without a seed, the photos as they are. `quality` is ungradable, off centre, left eye."""

    photos: Sequence[Cached]
    seed: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        example = self.photos[index].example
        image, bad = gate_input(self.photos[index].inputs()["image"], SIDE), ungradable(example)
        # Some of EyePACS is stored upside down, which swaps the side of the disc.
        left = (
            UNKNOWN
            if example.eye is None or example.dataset.startswith("eyepacs")
            else int(example.eye == "left")
        )
        kind, fault, off_centre = (
            UNKNOWN if example.dataset == EQUALISED else 0,
            UNKNOWN,
            0 if bad == 0 else UNKNOWN,
        )
        if self.seed:
            random = np.random.default_rng([*self.seed, index])
            if random.random() < 0.5:
                image, left = cv2.flip(image, 1), left if left == UNKNOWN else 1 - left
            lot = random.random() if bad == kind == 0 else 1
            if example.dataset == _CENTRED and bad == 0 and random.random() < 0.35:
                (image, off_centre), lot, left = _crop(image, left == 1, random), 1, UNKNOWN
                bad = 0 if off_centre == 0 else UNKNOWN
            image = augment(image, draw_affine(_CAMERAS, SIDE, random), _CAMERAS, random)
            if lot < 0.28:
                kind = int(random.choice([1, 2, 3, 4], p=[0.15, 0.22, 0.23, 0.4]))
                image = IMPOSTORS[list(KINDS)[kind]](image, random)
                image = imitate_camera(image, random) if kind > 1 and random.random() < 0.4 else image
                if random.random() < 0.35:  # so that being blurred does not make a picture a retina
                    image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 2.5))
                image = _cut_out(image[int(random.integers(40) * (random.random() < 0.5)) :])
                bad = off_centre = left = UNKNOWN
            elif lot < 0.72:
                bad, which = int(lot < 0.56), int(random.integers(len(FAULTS)))
                strength = 0.5 + 0.5 * random.random() ** 1.5 if bad else random.uniform(0, 0.25)
                spoilt = SPOILERS[list(FAULTS)[which]](image.astype(np.float32), strength, random)
                whole = which == 0 or random.random() < 0.2  # a filter spoils the surround too
                image = cv2.copyTo(
                    np.clip(spoilt, 0, 255).astype(np.uint8), field_mask(image) | (255 * whole)
                )
                image = _cut_out(
                    recompress(image, int(random.integers(70, 98))) if random.random() < 0.3 else image
                )
                if bad:
                    fault, off_centre, left = which, UNKNOWN, UNKNOWN
                    kind = UNKNOWN if whole and which and strength > 0.75 else kind  # nothing is left to see
            elif lot < 0.8:  # a small photo is gradable
                small = cv2.resize(image, (int(random.integers(170, 256)),) * 2, interpolation=cv2.INTER_AREA)
                image = _cut_out(recompress(small, int(random.integers(50, 95))))
        return {
            "image": image,
            "kind": kind,
            "fault": fault,
            "quality": np.array([bad, off_centre, left], np.float32),
        }
