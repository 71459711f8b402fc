"""Outputs of a frozen trunk on disk, so that it runs once for each view of a photo."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch.utils.data import Dataset

from funduscope.files import replacing
from funduscope.training.data.batches import Photos, labels
from funduscope.training.data.cache import Cached
from funduscope.training.loop import has_fast_bfloat16, weights_as_bytes
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network
from funduscope.training.recipe import Recipe


class TrunkCache:
    """View 0 of a photo is the photo as it is; the others are augmented."""

    def __init__(self, network: Network, recipe: Recipe, parent: Path) -> None:
        self.recipe = recipe
        key = hashlib.sha256(
            recipe.model_dump_json(include={"network", "preprocessing", "augment", "seed"}).encode()
        )
        for part in network.modules():
            if isinstance(part, Backbone):
                key.update(weights_as_bytes(part))
        self.folder = parent / f"{'means' if network.pools else 'trunk'}-{key.hexdigest()[:16]}"

    def file(self, photo: Cached, view: int) -> Path:
        return self.folder / photo.digest[:2] / f"{photo.digest}-{view}.safetensors"

    def fill(self, network: Network, photos: Sequence[Cached], views: int) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        missing = [
            (photo, view) for photo in photos for view in range(views) if not self.file(photo, view).exists()
        ]
        device = "cuda" if torch.cuda.is_available() else "cpu"
        network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        for start in range(0, len(missing), 8):
            chunk = missing[start : start + 8]
            images = torch.stack([torch.from_numpy(self._image(*entry)) for entry in chunk]).to(device)
            with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=has_fast_bfloat16()):
                maps = network.trunk(images)
            if network.pools:
                maps = {key: cells.float().mean((2, 3), keepdim=True) for key, cells in maps.items()}
            for index, entry in enumerate(chunk):
                with replacing(self.file(*entry), durable=False) as scratch:
                    scratch.write_bytes(
                        save({key: maps[key][index].half().contiguous().cpu() for key in maps})
                    )
        network.cpu()

    def _image(self, photo: Cached, view: int) -> Any:
        seed = self.recipe.seed, int(photo.digest[:8], 16), view
        return Photos([photo], self.recipe.preprocessing.size, self.recipe.augment if view else None, seed)[
            0
        ]["image"]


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
