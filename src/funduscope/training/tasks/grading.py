"""Learning to grade: the task that every recipe hands to the loop."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from funduscope.domain.scales import REFERABLE_GRADE
from funduscope.evaluation.metrics import accuracy, auc, confusion, qwk
from funduscope.progress import Progress
from funduscope.training.augment.gpu_moves import move_batch
from funduscope.training.augment.pasting import Stamps
from funduscope.training.data.batches import Photos
from funduscope.training.data.cache import Cached, cache_folder
from funduscope.training.data.sampling import chances, draw
from funduscope.training.data.trunk_cache import TrunkCache, TrunkOutputs
from funduscope.training.loop import History, Task, fit
from funduscope.training.networks.backbone import ALL_STAGES, Backbone
from funduscope.training.networks.base import Network, Tensors
from funduscope.training.recipe import Recipe
from funduscope.training.tasks.losses import box_loss, focal_loss, ordinal_loss


class GradingTask(Task):
    network: Network

    def __init__(self, network: Network, recipe: Recipe, grades: int, photos: Sequence[Cached]) -> None:
        self.network, self.recipe, self.grades = network, recipe, grades
        self.train = [photo for photo in photos if photo.example.split == "train"]
        self.val = [
            photo for photo in photos if photo.example.split == "val" and photo.example.grade is not None
        ]
        self.trunk_cache: TrunkCache | None = None
        self.moves_batches = torch.cuda.is_available()
        self.stamps = Stamps(self.train) if recipe.pasting else None
        # With no eye that has edema to learn from, a network would learn that there is none.
        self.knows_edema = recipe.edema_weight > 0 and any(photo.example.edema for photo in self.train)
        self.gives_edema = self.knows_edema
        known = [photo.example.grade for photo in self.train if photo.example.grade is not None]
        counts = torch.bincount(torch.tensor(known), minlength=grades)
        self.weights = (
            len(known) / (counts.count_nonzero() * counts.clamp(min=1)) if recipe.class_weights else None
        )

    def _plain(self, photos: Sequence[Cached], size: int) -> Dataset[Any]:
        if self.trunk_cache:
            return TrunkOutputs(self.trunk_cache, [(photo, 0) for photo in photos])
        return Photos(photos, size)

    def validation_data(self, epoch: int) -> Dataset[Any]:
        return self._plain(self.val, self.recipe.stage(epoch)[0])

    def training_data(self, epoch: int) -> Dataset[Any]:
        recipe, seed = self.recipe, (self.recipe.seed, self.network.phase, epoch)
        size, random = recipe.stage(epoch)[0], np.random.default_rng(seed)
        drawn = draw(chances(self.train, recipe, size), recipe.epoch_length(len(self.train)), random)
        photos = [self.train[index] for index in drawn]
        if self.trunk_cache:
            views = random.integers(recipe.frozen_views, size=len(photos)).tolist()
            return TrunkOutputs(self.trunk_cache, list(zip(photos, views, strict=True)))
        return Photos(
            photos,
            size,
            recipe.augment,
            seed,
            recipe.box_weight > 0,
            self.stamps,
            recipe.pasting,
            self.moves_batches,
        )

    def begin_epoch(self, epoch: int) -> None:
        for part in self.network.modules():
            if isinstance(part, Backbone):
                part.freeze(self.network.frozen_stages(self.recipe.stage(epoch)[1]))

    def finish_batch(self, batch: Tensors) -> Tensors:
        if "affine" in batch:
            batch["image"] = move_batch(batch["image"], batch.pop("affine"), batch.pop("cut"))
        return {key: value.float() if value.dtype == torch.half else value for key, value in batch.items()}

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        if self.trunk_cache:
            return self.judge(self.network.head(batch), batch)
        return self.judge(self.network(batch["image"], batch.get("features")), batch)

    def judge(self, outputs: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The loss of a network's outputs against the batch's labels, and what `score` needs."""
        recipe, grade = self.recipe, batch["grade"]
        weights = None if self.weights is None else self.weights.to(grade.device)
        terms = [
            focal_loss(logits, grade, recipe.focal_gamma, weights)
            + recipe.ordinal_weight * ordinal_loss(logits, grade)
            for logits in self.network.trained_logits(outputs)
        ]
        if "edema_logits" in outputs and self.knows_edema:
            terms.append(recipe.edema_weight * focal_loss(outputs["edema_logits"], batch["edema"]))
        if "boxes" in outputs and "boxes" in batch:
            terms.append(recipe.box_weight * box_loss(outputs["boxes"], batch["boxes"]))
        probabilities = torch.stack(self.network.trained_logits(outputs)).float().softmax(2).mean(0)
        return torch.stack(terms).sum(), {"grade": grade, "probabilities": probabilities}

    def score(self, seen: Tensors) -> dict[str, float]:
        truth, probabilities = (seen[key][seen["grade"] >= 0].numpy() for key in ("grade", "probabilities"))
        ordinal = self.recipe.grade_rule == "cuts"
        guess = (
            (probabilities @ np.arange(self.grades)).round().astype(int)
            if ordinal
            else probabilities.argmax(1)
        )
        matrix = confusion(truth, guess, self.grades)
        return {
            "qwk": float(np.nan_to_num(qwk(matrix))),
            "accuracy": accuracy(matrix),
            "auc": auc(truth >= REFERABLE_GRADE, probabilities[:, REFERABLE_GRADE:].sum(1)),
        }

    def fit_phases(self, folder: Path, progress: Progress) -> History:
        """Run each of the network's phases through the loop."""
        recipe, network = self.recipe, self.network
        history: History = []
        untouched = True
        for phase, share in enumerate(network.phases):
            network.phase = phase
            untouched &= (
                frozen := network.frozen_stages(recipe.frozen_stages) == ALL_STAGES and not recipe.ramp
            )
            folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder) as scratch:  # for a trunk that no other run shares
                self.trunk_cache = None
                if frozen and not recipe.box_weight:
                    self.trunk_cache = TrunkCache(
                        network, recipe, cache_folder() if untouched else Path(scratch)
                    )
                    self.trunk_cache.fill(network, self.train, recipe.frozen_views)
                    self.trunk_cache.fill(network, self.val, 1)
                items = DataLoader(self._plain(self.train, recipe.preprocessing.size), 64)
                network.begin_phase(map(self.finish_batch, items))
                schedule = recipe.model_copy(update={"epochs": max(1, round(share * recipe.epochs))})
                rows = fit(self, schedule, folder / f"phase-{network.phase + 1}", progress)
            history += [
                row | {"epoch": len(history) + row["epoch"], "phase": network.phase + 1} for row in rows
            ]
        return history
