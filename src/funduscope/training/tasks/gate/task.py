"""The gate's network, its loss, and its thresholds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from funduscope.datasets.load import load_dataset
from funduscope.evaluation.metrics import auc
from funduscope.imaging.preprocessing import Preprocessing
from funduscope.inference.card import Gate
from funduscope.inference.gate import FAULTS, KINDS
from funduscope.inference.grader import sigmoid
from funduscope.inference.runtime import Session
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import Cached, fill_cache
from funduscope.training.data.sampling import draw, is_coarse
from funduscope.training.export.graph import export
from funduscope.training.loop import Task, fit
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Tensors
from funduscope.training.recipe import Schedule
from funduscope.training.tasks.gate.examples import (
    EQUALISED,
    UNKNOWN,
    GateItems,
    ungradable,
    with_deepdrid_quality,
)
from funduscope.training.tasks.gate.non_fundus import SIDE
from funduscope.training.tasks.gate.views import find_landmarks
from funduscope.training.tasks.losses import focal_loss, known_binary_loss

SHARES = {
    "deepdrid": 0.15,
    "eyepacs": 0.24,
    "idrid": 0.1,
    "aptos": 0.07,
    "odir": 0.24,
    "mexico": 0.08,
    EQUALISED: 0.12,
}
SCHEDULE = Schedule(
    epochs=20,
    batch_size=32,
    optimizer="adamw",
    learning_rate=7e-4,
    weight_decay=0.03,
    schedule="cosine",
    validate_every=5,
    keep="last",
)
_PHOTOS_PER_EPOCH = 4000
_OUTPUTS = {"kind_logits": len(KINDS), "quality_logits": 3, "fault_logits": len(FAULTS)}


class GateNetwork(nn.Module):
    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = Backbone("mobilenetv3_small_100", pretrained)
        self.head = nn.Sequential(
            nn.Linear(self.backbone.channels[-1], 256), nn.ReLU(), nn.Linear(256, sum(_OUTPUTS.values()))
        )

    def forward(self, image: Tensor) -> Tensors:
        planes = self.backbone.standardise(image)
        coarse = functional.interpolate(functional.avg_pool2d(planes, 4), scale_factor=4, mode="bilinear")
        sharpened = planes + 4 * (
            planes - coarse
        )  # a retina has little contrast, and blur shows in its detail
        logits = self.head(self.backbone(sharpened)[-1].mean((2, 3)))
        return dict(zip(_OUTPUTS, logits.split(list(_OUTPUTS.values()), 1), strict=True))


class GateTask(Task):
    def __init__(self, photos: Sequence[Cached], maps_graph: bytes, seed: int) -> None:
        self.network, self.seed = GateNetwork(), seed
        self.train = [photo for photo in photos if photo.example.split == "train"]
        self.val = [photo for photo in photos if photo.example.split == "val"]
        sets = np.array([photo.example.dataset for photo in self.train])
        label = np.array([ungradable(photo.example) for photo in self.train])
        self.chance = np.where(label == UNKNOWN, 0.15 * (sets != EQUALISED), 1 + 1.5 * label)
        for name, share in SHARES.items():
            self.chance[sets == name] *= share / self.chance[sets == name].sum()
        sharp = [
            photo for photo in self.train if ungradable(photo.example) == 0 and not is_coarse(photo, 2 * SIDE)
        ]
        self.landmarks = find_landmarks(sharp, maps_graph)

    def training_data(self, epoch: int) -> Dataset[Any]:
        drawn = draw(self.chance, _PHOTOS_PER_EPOCH, np.random.default_rng([self.seed, epoch]))
        return GateItems([self.train[index] for index in drawn], (self.seed, epoch), self.landmarks)

    def validation_data(self, epoch: int) -> Dataset[Any]:
        return GateItems(self.val)

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        outputs = self.network(batch["image"])
        quality = known_binary_loss(outputs["quality_logits"], batch["quality"]).mean(0)
        loss = 2 * focal_loss(outputs["kind_logits"], batch["kind"]) + focal_loss(
            outputs["fault_logits"], batch["fault"]
        )
        seen = {"truth": batch["quality"][:, 0], "logit": outputs["quality_logits"][:, 0].float()}
        return loss + 2 * quality[0] + 1.5 * quality[1] + 0.5 * quality[2], seen

    def score(self, seen: Tensors) -> dict[str, float]:
        known = seen["truth"] != UNKNOWN
        return {"auc": auc(seen["truth"][known].numpy() == 1, seen["logit"][known].numpy())}


def train_gate(
    data: Path, folder: Path, maps_graph: bytes, schedule: Schedule = SCHEDULE, progress: Progress = SILENT
) -> tuple[bytes, Gate]:
    """Train on the sets in `data` that `SHARES` names, and set the thresholds on their `val` photos."""
    examples = [example for name in SHARES for example in load_dataset(data / name).examples]
    used = [example for example in examples if example.split != "test"]
    used = with_deepdrid_quality(used, data / "deepdrid")
    torch.manual_seed(schedule.seed)
    task = GateTask(list(fill_cache(used, Preprocessing(size=2 * SIDE))), maps_graph, schedule.seed)
    fit(task, schedule, folder, progress)
    good = [photo for photo in task.val if ungradable(photo.example) == 0]
    items = GateItems(good)
    graph = export(task.network, [{"image": items[index]["image"]} for index in range(8)], _OUTPUTS)
    session = Session(graph, "gate")
    chances = sigmoid(
        np.array([session({"image": items[index]["image"]})["quality_logits"] for index in range(len(good))])
    )
    sets = np.array([photo.example.dataset for photo in good])

    def passing(share: float) -> float:
        """The least threshold that passes this share of the gradable photos of every set."""
        least = max(np.quantile(chances[sets == name, 0], share) for name in set(sets))
        return round(float(np.clip(least, 0.3, 0.8)), 3)

    return graph, Gate(
        size=SIDE, not_fundus=0.5, ungradable=passing(0.995), near_limit=passing(0.96), off_centre=0.5
    )
