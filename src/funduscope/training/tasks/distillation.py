"""Learning from larger graders, which see each picture just as the student does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.datasets.dataset import Example
from funduscope.errors import RecipeError
from funduscope.inference.model_file import ModelFile
from funduscope.progress import Progress
from funduscope.training.data.cache import Cached
from funduscope.training.loop import History
from funduscope.training.networks.base import Network, Tensors
from funduscope.training.networks.screening import Screening, ScreeningRecipe
from funduscope.training.tasks.grading import GradingTask

_TEMPERATURE = 2
_LABELS_SHARE = 0.3
_CELLS_WEIGHT = 30
"""A mean over so many cells has a far smaller gradient than a loss on the grade."""


def disagreement(student: Tensor, teachers: Sequence[Tensor]) -> Tensor:
    """T^2 KL(teachers || student), with all logits softened by the temperature T."""
    taught = torch.stack([(logits / _TEMPERATURE).softmax(1) for logits in teachers]).mean(0)
    guess = (student / _TEMPERATURE).log_softmax(1)
    return _TEMPERATURE**2 * functional.kl_div(guess, taught, reduction="batchmean")


def binary_disagreement(student: Tensor, teachers: Sequence[Tensor]) -> Tensor:
    """The same for outputs that each say yes or no, as a mean over them."""

    def as_two_classes(logits: Tensor) -> Tensor:
        return functional.pad(logits.reshape(-1, 1), (0, 1))

    return disagreement(as_two_classes(student), list(map(as_two_classes, teachers)))


def blended(batch: Tensors, count: int) -> Tensors:
    """Lay the last `count` pictures faintly over the first. A blend of two eyes has no label."""
    batch = {key: value.clone() for key, value in batch.items()}
    under, over = batch["image"][:count].float(), batch["image"][len(batch["image"]) - count :].float()
    strength = 0.5 * torch.rand(count, 1, 1, 1, device=under.device)
    both = under.any(3, keepdim=True) & over.any(3, keepdim=True)
    batch["image"][:count] = under.lerp(over, strength).round().byte() * both
    batch["grades"][:count] = batch["edema"][:count] = True
    batch["other"][:count] = -1
    return batch


class DistillingTask(GradingTask):
    """The student copies the teachers' answers, and predicts every cell of their last feature maps.

    Neither needs a label, so photos without one teach too, and so do blends of two photos.
    """

    def __init__(
        self,
        network: Network,
        recipe: ScreeningRecipe,
        photos: Sequence[Cached],
        teachers: Sequence[tuple[Network, ModelFile]],
    ) -> None:
        super().__init__(network, recipe, photos)
        self.blend = recipe.blend
        self.teachers = [
            teacher.requires_grad_(False)
            for teacher, model in teachers
            if isinstance(teacher, Screening)
            and model.card.scale == self.scale
            and not model.card.preprocessing.steps
        ]
        if len(self.teachers) < len(teachers) or not isinstance(network, Screening):
            raise RecipeError(
                "Student and teachers must be `screening` networks on one scale, with no preprocessing.steps."
            )
        wanted = {"edema_logits": recipe.edema_weight, "other_logits": recipe.other_weight}
        self.copied = {
            name
            for name, weight in wanted.items()
            if weight and all(name in model.card.outputs for _, model in teachers)
        }
        channels = sum(teacher.backbone.channels[-1] for teacher in self.teachers)
        self.predictor = nn.Conv2d(network.backbone.channels[-1], channels, 1)

    @property
    def outputs(self) -> set[str]:
        return super().outputs | self.copied

    def teaches(self, example: Example) -> bool:
        return True

    def begin_epoch(self, epoch: int) -> None:
        super().begin_epoch(epoch)
        for teacher in self.teachers:
            teacher.to(self.predictor.weight.device).to(memory_format=torch.channels_last)

    def finish_batch(self, batch: dict[str, Any]) -> Tensors:
        batch = super().finish_batch(batch)
        count = int(self.blend * len(batch["image"]))
        return blended(batch, count) if count and self.network.training else batch

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        if not self.network.training:
            return super().step(batch)
        maps = self.network.trunk(batch["image"])
        outputs = self.network.head(maps)
        loss, seen = self.judge(outputs, batch)
        with torch.no_grad():
            views = [teacher.trunk(batch["image"]) for teacher in self.teachers]
            answers = [teacher.head(view) for teacher, view in zip(self.teachers, views, strict=True)]
            sides = maps["map"].shape[-1]
            cells = torch.cat(
                [functional.adaptive_avg_pool2d(view["map"].float(), sides) for view in views], 1
            )
            cells = functional.batch_norm(cells, None, None, training=True, eps=1e-3)
        told = {name: [answer[name] for answer in answers] for name in outputs}
        copying = disagreement(outputs["grade_logits"], told["grade_logits"])
        if "edema_logits" in self.copied:
            weight = self.recipe.weight_of("edema")
            copying = copying + weight * disagreement(outputs["edema_logits"], told["edema_logits"])
        if "other_logits" in self.copied:
            copying = copying + binary_disagreement(outputs["other_logits"], told["other_logits"])
        predicting = functional.smooth_l1_loss(self.predictor(maps["map"]).float(), cells, beta=3)
        return _LABELS_SHARE * loss + (1 - _LABELS_SHARE) * copying + _CELLS_WEIGHT * predicting, seen

    def fit_phases(self, folder: Path, progress: Progress) -> History:
        self.network.predictor = self.predictor  # so that it is trained and checkpointed, and no longer
        try:
            return super().fit_phases(folder, progress)
        finally:
            del self.network.predictor
