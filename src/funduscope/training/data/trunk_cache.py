"""Outputs of a frozen trunk on disk, so that it runs once for each view of a photo."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.utils.data import Dataset

from funduscope.files import replacing, write_file
from funduscope.training.data.batches import augmented_view
from funduscope.training.data.cache import Cached
from funduscope.training.data.labels import labels
from funduscope.training.loop import has_fast_bfloat16, weights_as_bytes
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network
from funduscope.training.recipe import Recipe

_CHUNK = 8


class TrunkCache:
    """View 0 of a photo is the photo as it is; the others are augmented.

    Args:
        network: One whose trunk has no weight left to learn.
        recipe: Its recipe.
        parent: The folder in which the cache gets a folder of its own.
        pools: Whether to keep no more than each channel's mean.
    """

    def __init__(self, network: Network, recipe: Recipe, parent: Path, pools: bool) -> None:
        self.network, self.recipe, self.pools = network, recipe, pools
        key = hashlib.sha256(recipe.model_dump_json(include={"network", "augment", "seed"}).encode())
        for part in network.modules():
            if isinstance(part, Backbone):
                key.update(weights_as_bytes(part))
        self.folder = parent / f"{'means' if pools else 'trunk'}-{key.hexdigest()[:16]}"

    def file(self, photo: Cached, view: int) -> Path:
        """The photo's own place in the cache stands for its content and its preprocessing."""
        preprocessing = photo.file.parents[1].name
        return self.folder / preprocessing / photo.digest[:2] / f"{photo.digest}-{view}.safetensors"

    def fill(self, views: Sequence[tuple[Cached, int]]) -> float:
        """Compute what is missing. Returns the seconds that all these views cost, whichever run paid."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        pace = self.folder / f"seconds-a-view-at-{self.recipe.preprocessing.size}"
        missing = [entry for entry in views if not self.file(*entry).exists()]
        if not pace.exists():
            missing = missing or list(views[:_CHUNK])
        device, began = "cuda" if torch.cuda.is_available() else "cpu", time.monotonic()
        self.network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        for start in range(0, len(missing), _CHUNK):
            self._compute(missing[start : start + _CHUNK], device)
        self.network.cpu()
        if not pace.exists():
            write_file(pace, str((time.monotonic() - began) / len(missing)))
        return float(pace.read_text()) * len(views)

    def _compute(self, chunk: Sequence[tuple[Cached, int]], device: str) -> None:
        images = torch.stack([self._image(*entry) for entry in chunk]).to(device)
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=has_fast_bfloat16()):
            maps = self.network.trunk(images)
        if self.pools:
            maps = {key: cells.float().mean((2, 3), keepdim=True) for key, cells in maps.items()}
        for index, entry in enumerate(chunk):
            with replacing(self.file(*entry), durable=False) as scratch:
                scratch.write_bytes(save({key: maps[key][index].half().contiguous().cpu() for key in maps}))

    def _image(self, photo: Cached, view: int) -> Tensor:
        if not view:
            return torch.from_numpy(photo.inputs(["image"])["image"])
        seed = self.recipe.seed, int(photo.digest[:8], 16), view
        return augmented_view(photo, self.recipe.preprocessing.size, self.recipe.augment, seed)


@dataclass
class TrunkOutputs(Dataset[dict[str, Any]]):
    cache: TrunkCache
    views: Sequence[tuple[Cached, int]]

    def __len__(self) -> int:
        return len(self.views)

    def __getitem__(self, index: int) -> dict[str, Any]:
        photo, view = self.views[index]
        maps = load_file(self.cache.file(photo, view))
        features = photo.inputs(["features"]) if self.cache.recipe.preprocessing.features else {}
        return maps | features | labels(photo.example)
