"""Learning where the disc and the fovea lie, from the whole field at a small size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import Dataset

from funduscope.datasets.masks import Marked, read_mask
from funduscope.imaging.photo import Pixels
from funduscope.imaging.preprocessing import read_field
from funduscope.training.augment.pictures import augment, draw_affine
from funduscope.training.loop import Task
from funduscope.training.networks.base import Tensors
from funduscope.training.networks.inputs import FlattenIllumination
from funduscope.training.recipe import Augment
from funduscope.training.tasks.losses import known_binary_loss
from funduscope.training.tasks.maps.network import WHOLE_SIZE, UNet

_CELLS = WHOLE_SIZE // 2
_PHOTOS_PER_EPOCH = 3000
_CAMERAS = Augment(rotation=30, shift=0.2, zoom=0.3, stretch=0.25, camera=0.9)


@dataclass(frozen=True)
class View:
    square: Pixels
    disc: NDArray[Any] | None
    points: NDArray[Any]
    """Disc and fovea in the square's pixels; NaN if not marked."""


def make_view(photo: Marked) -> View:
    read, field = read_field(photo.path, WHOLE_SIZE)
    points = np.array([photo.points.get(kind, (np.nan, np.nan)) for kind in ("disc", "fovea")])
    affine, disc = field.to_square(read.size, WHOLE_SIZE), photo.masks.get("disc")
    return View(
        field.cut_out(read.pixels, WHOLE_SIZE),
        field.cut_out(read_mask(disc), WHOLE_SIZE) if disc else None,
        points @ affine[:, :2].T + affine[:, 2] - 0.5,
    )


@dataclass
class Views(Dataset[dict[str, Any]]):
    views: Sequence[View]
    seed: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, index: int) -> dict[str, Any]:
        view, affine = self.views[index], np.eye(2, 3)
        image = view.square
        if self.seed:
            random = np.random.default_rng([*self.seed, index])
            affine = draw_affine(_CAMERAS, WHOLE_SIZE, random)
            image = augment(image, affine, _CAMERAS, random)
            if random.random() < 0.5:  # a round field again, now centred elsewhere on the retina
                aperture = np.zeros(image.shape[:2], np.uint8)
                image = cv2.copyTo(image, cv2.circle(aperture, (_CELLS, _CELLS), _CELLS, 1, -1))
        disc: NDArray[Any] = np.full((_CELLS, _CELLS), -1, np.float32)
        if view.disc is not None:
            moved = cv2.warpAffine(view.disc, affine, (WHOLE_SIZE, WHOLE_SIZE))
            disc = cv2.resize(moved, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        points = (view.points @ affine[:, :2].T + affine[:, 2] + 0.5) / 2 - 0.5
        return {"image": image, "disc": disc, "points": points.astype(np.float32)}


class LandmarksTask(Task):
    def __init__(
        self, whole: UNet, located: Sequence[View], outlined: Sequence[View], val: Sequence[View], seed: int
    ) -> None:
        self.network, self.val, self.seed = nn.Sequential(FlattenIllumination(), whole), val, seed
        self.views = [*located, *outlined, *outlined]

    def training_data(self, epoch: int) -> Dataset[Any]:
        drawn = np.random.default_rng([self.seed, epoch]).integers(len(self.views), size=_PHOTOS_PER_EPOCH)
        return Views([self.views[index] for index in drawn], (self.seed, epoch))

    def validation_data(self, epoch: int) -> Dataset[Any]:
        return Views(self.val)

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        """A landmark's map is a distribution over cells, trained towards a small bell around the mark."""
        logits, points = self.network(batch["image"]).float(), batch["points"]
        known = ((points >= 0) & (points < _CELLS)).all(2)
        cells = torch.arange(_CELLS, device=points.device)
        across, down = (
            torch.exp(-0.5 * ((cells - points.nan_to_num()[..., axis, None]) / 1.5) ** 2) for axis in (0, 1)
        )
        bells = (down[..., None] * across[..., None, :]).flatten(2) * known[..., None]
        surprise = -(logits[:, 1:].flatten(2).log_softmax(2) * bells).sum(2) / (bells.sum(2) + 1e-6)
        peak = logits[:, 2].flatten(1).argmax(1)
        error = (torch.stack([peak % _CELLS, peak // _CELLS], 1) - points[:, 1]).norm(dim=1)
        return surprise.mean() + 100 * known_binary_loss(logits[:, 0], batch["disc"]).mean(), {
            "error": error[known[:, 1]]
        }

    def score(self, seen: Tensors) -> dict[str, float]:
        """One less the fovea's error as a share of the field's width."""
        return {"nearness": 1 - float(seen["error"].mean()) / _CELLS}
