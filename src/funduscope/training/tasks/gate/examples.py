"""The gate's training items: real photos with their graders' quality labels, and made ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
from funduscope.inference.gate import FAULTS, KINDS, gate_input
from funduscope.training.augment.pictures import augment, draw_affine, field_mask, imitate_camera, recompress
from funduscope.training.data.cache import Cached
from funduscope.training.recipe import Augment
from funduscope.training.tasks.gate.degradations import DEGRADATIONS
from funduscope.training.tasks.gate.non_fundus import NON_FUNDUS, SIDE
from funduscope.training.tasks.gate.views import Landmarks, partial_view

UNKNOWN = -1
EQUALISED = "eyepacs-256"
"""This set's colours are not a camera's, so it teaches quality alone."""
_CAMERAS = Augment(flips=False, rotation=20, shift=0.02, zoom=0.05, stretch=0.15, camera=0.6)


def ungradable(example: Example) -> int:
    """EyeQ's label where there is one. Elsewhere, a photo that its graders gave a grade is gradable."""
    if "quality" in example.columns:
        return {"good": 0, "usable": 0, "reject": 1}.get(example.columns["quality"], UNKNOWN)
    if example.dataset == "mexico":  # its diagnoses rest on more than the photo, which may show nothing
        return 0 if example.grade == 0 else UNKNOWN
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
    return find_field(picture).cut_out(picture, 2 * SIDE)


@dataclass(frozen=True)
class _Item:
    """A picture and what is known of it."""

    image: Pixels
    kind: int = UNKNOWN
    fault: int = UNKNOWN
    ungradable: float = UNKNOWN
    off_centre: int = UNKNOWN
    left: int = UNKNOWN


def _as_it_is(photo: Cached) -> _Item:
    example = photo.example
    # Some of EyePACS is stored upside down, which swaps the side of the disc.
    side_known = example.eye is not None and not example.dataset.startswith("eyepacs")
    return _Item(
        photo.inputs()["image"],
        kind=UNKNOWN if example.dataset == EQUALISED else 0,
        ungradable=ungradable(example),
        off_centre=0 if ungradable(example) == 0 else UNKNOWN,
        left=int(example.eye == "left") if side_known else UNKNOWN,
    )


def _cropped(item: _Item, landmarks: Landmarks, random: Generator) -> _Item:
    """A view that shows too little is still a gradable photo."""
    view, lost = partial_view(item.image, landmarks, random)
    return replace(item, image=_cut_out(view), off_centre=UNKNOWN if lost is None else lost, left=UNKNOWN)


def _by_another_camera(item: _Item, random: Generator) -> _Item:
    image, left = gate_input(item.image, SIDE), item.left
    if random.random() < 0.5:
        image, left = cv2.flip(image, 1), left if left == UNKNOWN else 1 - left
    return replace(
        item, image=augment(image, draw_affine(_CAMERAS, SIDE, random), _CAMERAS, random), left=left
    )


def _no_fundus(item: _Item, random: Generator) -> _Item:
    kind = int(random.choice([1, 2, 3, 4], p=[0.15, 0.3, 0.2, 0.35]))
    image = NON_FUNDUS[list(KINDS)[kind]](item.image, random)
    if kind > 1 and random.random() < 0.4:
        image = imitate_camera(image, random)
    if random.random() < 0.35:  # so that being blurred does not make a picture a retina
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 2.5))
    return _Item(image[int(random.integers(40) * (random.random() < 0.5)) :], kind=kind)


def _degraded(item: _Item, random: Generator) -> _Item:
    """Between gradable and ungradable the target rises evenly, so that the gate can say "nearly"."""
    fault = int(random.choice(len(FAULTS), p=[0.32, 0.2, 0.16, 0.16, 0.16]))
    strength = random.random() ** 1.2
    degraded = DEGRADATIONS[list(FAULTS)[fault]](item.image.astype(np.float32), strength, random)
    whole = fault == 0 or random.random() < 0.2  # a filter changes the surround too
    image = cv2.copyTo(np.clip(degraded, 0, 255).astype(np.uint8), field_mask(item.image) | (255 * whole))
    image = recompress(image, int(random.integers(70, 98))) if random.random() < 0.3 else image
    target = float(np.interp(strength, (0.2, 0.5), (0, 1)))
    if target < 0.5:
        return replace(item, image=image, ungradable=target)
    nothing_left = whole and fault and strength > 0.75
    return _Item(image, kind=UNKNOWN if nothing_left else 0, fault=fault, ungradable=target)


def _thumbnail(item: _Item, random: Generator) -> _Item:
    """A small photo is gradable. Its size alone keeps it from clearing an eye."""
    small = cv2.resize(item.image, (int(random.integers(170, 256)),) * 2, interpolation=cv2.INTER_AREA)
    return replace(item, image=recompress(small, int(random.integers(50, 95))))


@dataclass
class GateItems(Dataset[dict[str, Any]]):
    """Without a seed, the photos as they are. `quality` is ungradable, off centre, left eye."""

    photos: Sequence[Cached]
    seed: tuple[int, ...] | None = None
    landmarks: Mapping[str, Landmarks] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        item = _as_it_is(self.photos[index])
        if self.seed:
            landmarks = self.landmarks.get(self.photos[index].digest)
            item = _varied(item, landmarks, np.random.default_rng([*self.seed, index]))
            # Every item ends as a photo does in grading, or the look of its rim would give its label away.
            item = replace(item, image=_cut_out(item.image))
        return {
            "image": gate_input(item.image, SIDE),
            "kind": item.kind,
            "fault": item.fault,
            "quality": np.array([item.ungradable, item.off_centre, item.left], np.float32),
        }


def _varied(item: _Item, landmarks: Landmarks | None, random: Generator) -> _Item:
    if item.ungradable != 0 or item.kind != 0:
        return _by_another_camera(item, random)
    if landmarks is not None and random.random() < 0.4:
        return _by_another_camera(_cropped(item, landmarks, random), random)
    item, lot = _by_another_camera(item, random), random.random()
    if lot < 0.25:
        return _no_fundus(item, random)
    if lot < 0.68:
        return _degraded(item, random)
    return _thumbnail(item, random) if lot < 0.73 else item
