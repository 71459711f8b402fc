"""Learning lesions and vessels from patches. Each set marks only some kinds; the rest are unknown there."""

from collections.abc import Sequence
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.utils.data import Dataset

from funduscope.datasets.masks import LESIONS, Marked, read_mask
from funduscope.imaging.preprocessing import read_field
from funduscope.inference.maps import DETAILS
from funduscope.training.augment.pictures import draw_affine, field_mask, imitate_camera
from funduscope.training.data.cache import cache_folder
from funduscope.training.loop import Task
from funduscope.training.networks.base import Tensors
from funduscope.training.networks.inputs import FlattenIllumination
from funduscope.training.recipe import Augment
from funduscope.training.tasks.losses import known_binary_loss
from funduscope.training.tasks.maps.network import SIZE, UNet
from funduscope.training.tasks.maps.specks import add_specks

_STEPS = 24
"""Flattened pictures are kept as bytes, with this many steps to a unit."""
_MOVES = Augment(rotation=180, zoom=0.2, stretch=0.1)
_RARITY = torch.tensor([4.0, 2.0, 2.0, 2.0, 1.0]).view(1, -1, 1, 1)


@dataclass(frozen=True)
class Plan:
    """The side of the patches, and how many make an epoch."""

    patch: int
    patches_per_epoch: int


@dataclass(frozen=True)
class Sheet:
    """A photo ready to be cut into patches."""

    looks: NDArray[Any]
    """The flattened field, as it is and as other cameras might show it."""
    masks: dict[str, NDArray[Any] | None]
    places: list[NDArray[Any]]
    """For each lesion kind that is present, the centres of its lesions."""


def centres(mask: NDArray[np.bool_]) -> NDArray[Any]:
    """Of each connected part, as x and y."""
    return cv2.connectedComponentsWithStats(mask.astype(np.uint8))[3][1:]


def make_sheet(photo: Marked, looks: int, seed: int) -> Sheet:
    read, field = read_field(photo.path, SIZE)
    square = field.cut_out(read.pixels, SIZE)
    random = np.random.default_rng(seed)
    pictures = [square]
    for look in range(1, looks):
        picture = imitate_camera(add_specks(square, random) if look % 2 else square, random)
        pictures.append(cv2.copyTo(picture, field_mask(square)))
    flat = [
        FlattenIllumination()(torch.from_numpy(picture)[None])[0].permute(1, 2, 0) * _STEPS + 128
        for picture in pictures
    ]
    masks = {
        kind: field.cut_out(read_mask(path), SIZE) if path else None
        for kind, path in photo.masks.items()
        if kind in DETAILS
    }
    marked = [mask > 100 for kind, mask in masks.items() if kind in LESIONS and mask is not None]
    places = [centres(mask) for mask in marked if mask.any()]
    return Sheet(_on_disk(torch.stack(flat).round().byte().contiguous().numpy()), masks, places)


def _on_disk(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that the system may page out, since all sheets together take 10 GB."""
    cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryFile(dir=cache_folder()) as file:
        array.tofile(file)
        return np.memmap(file, array.dtype, "r", shape=array.shape)


def _targets(masks: dict[str, NDArray[Any]], side: int) -> NDArray[np.float32]:
    targets = np.full((len(DETAILS), side, side), -1, np.float32)
    for kind, mask in masks.items():
        targets[DETAILS.index(kind)] = mask / 255
    lesions, vessels = targets[:-1], targets[-1]
    if "vessels" not in masks:  # what is marked as a lesion is at least no vessel
        vessels[lesions.max(0) > 0.5] = 0
    else:  # and the other way round
        lesions[:, vessels > 0.5] = 0
    return targets


@dataclass
class Patches(Dataset[dict[str, Any]]):
    """Without a seed, whole sheets."""

    sheets: Sequence[Sheet]
    seed: tuple[int, ...] | None = None
    side: int = SIZE

    def __len__(self) -> int:
        return len(self.sheets)

    def __getitem__(self, index: int) -> dict[str, Any]:
        sheet, side, affine = self.sheets[index], self.side, np.eye(2, 3)
        look, gain = sheet.looks[0], np.full(3, 1 / _STEPS, np.float32)
        if self.seed:
            random = np.random.default_rng([*self.seed, index])
            centre = random.uniform(0.12, 0.88, 2) * SIZE
            if sheet.places and random.random() < 0.65:
                places = sheet.places[random.integers(len(sheet.places))]
                centre = places[random.integers(len(places))] + random.uniform(-0.35, 0.35, 2) * side
            affine = draw_affine(_MOVES, side, random)
            affine[:, 2] = side / 2 - affine[:, :2] @ centre
            look = sheet.looks[random.integers(len(sheet.looks))]
            gain *= np.exp(random.normal(0, 0.15, 3) + random.normal(0, 0.15))
        patch = cv2.warpAffine(look, affine, (side, side), flags=cv2.INTER_CUBIC, borderValue=(128, 128, 128))
        blank = np.zeros((side, side), np.uint8)
        masks = {
            kind: blank if mask is None else cv2.warpAffine(mask, affine, (side, side))
            for kind, mask in sheet.masks.items()
        }
        return {"planes": (patch.astype(np.float32) - 128) * gain, "targets": _targets(masks, side)}


Sources = Sequence[tuple[float, Sequence[Sheet]]]
"""Each is a share of the patches, and the sheets that they are cut from."""


class DetailsTask(Task):
    network: UNet

    def __init__(self, network: UNet, plan: Plan, sources: Sources, val: Sequence[Sheet], seed: int) -> None:
        self.network = network
        self.plan, self.val, self.seed = plan, val, seed
        self.sheets = [sheet for _, sheets in sources for sheet in sheets]
        self.chance = np.array([share / len(sheets) for share, sheets in sources for _ in sheets])

    def training_data(self, epoch: int) -> Dataset[Any]:
        random = np.random.default_rng([self.seed, epoch])
        drawn = random.choice(
            len(self.sheets), self.plan.patches_per_epoch, p=self.chance / self.chance.sum()
        )
        return Patches([self.sheets[index] for index in drawn], (self.seed, epoch), self.plan.patch)

    def validation_data(self, epoch: int) -> Dataset[Any]:
        return Patches(self.val)

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        """Cross-entropy, plus a Dice loss over the whole batch, since most patches lack most kinds."""
        logits, targets = (
            self.network(batch["planes"].permute(0, 3, 1, 2)).float().contiguous(),
            batch["targets"],
        )
        chance, truth = logits.sigmoid() * (targets >= 0), targets.clamp(min=0)
        sums = (0, 2, 3)
        dice = (2 * (chance * truth).sum(sums) + 20) / ((chance * chance + truth * truth).sum(sums) + 20)
        loss = (
            10 * (known_binary_loss(logits, targets) * _RARITY.to(logits.device)).mean() + (1 - dice).mean()
        )
        return loss, {} if self.network.training else {
            "chance": chance[..., ::2, ::2],
            "truth": targets[..., ::2, ::2],
        }

    def score(self, seen: Tensors) -> dict[str, float]:
        areas = {}
        for index, kind in enumerate(DETAILS if "truth" in seen else ()):
            truth, chance = seen["truth"][:, index].numpy(), seen["chance"][:, index].numpy()
            marked = truth.min((1, 2)) >= 0
            areas[kind] = float(average_precision_score(truth[marked].ravel() > 0.5, chance[marked].ravel()))
        return {"aupr": float(np.mean(list(areas.values()))), **areas} if areas else {}


class RefiningTask(DetailsTask):
    """Goes on from an exported network, whose batch norms are folded away and must stay fixed."""

    def begin_epoch(self, epoch: int) -> None:
        self.network.backbone.freeze(2)
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eval()
