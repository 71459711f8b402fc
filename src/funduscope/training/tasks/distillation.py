"""Learning from larger graders, which see each picture just as the student does."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.errors import RecipeError
from funduscope.inference.model_file import ModelFile
from funduscope.progress import Progress
from funduscope.training.data.cache import Cached
from funduscope.training.loop import History
from funduscope.training.networks.base import Network, Tensors
from funduscope.training.networks.screening import Screening
from funduscope.training.recipe import Recipe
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


class DistillingTask(GradingTask):
    """The student copies the teachers' answers, and predicts every cell of their last feature maps.

    Neither needs a label, so photos without a grade teach too.
    """

    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        grades: int,
        photos: Sequence[Cached],
        teachers: Sequence[tuple[Network, ModelFile]],
    ) -> None:
        super().__init__(network, recipe, grades, photos)
        self.teachers = [
            teacher.requires_grad_(False)
            for teacher, model in teachers
            if isinstance(teacher, Screening)
            and model.card.grades == grades
            and not model.card.preprocessing.steps
        ]
        if len(self.teachers) < len(teachers) or not isinstance(network, Screening):
            raise RecipeError(
                "Student and teachers must be `screening` networks on one scale, with no preprocessing.steps."
            )
        taught = all("edema_logits" in model.card.outputs for _, model in teachers)
        self.copies_edema = taught and recipe.edema_weight > 0
        self.gives_edema |= self.copies_edema
        channels = sum(teacher.backbone.channels[-1] for teacher in self.teachers)
        self.predictor = nn.Conv2d(network.backbone.channels[-1], channels, 1)

    def begin_epoch(self, epoch: int) -> None:
        super().begin_epoch(epoch)
        for teacher in self.teachers:
            teacher.to(self.predictor.weight.device).to(memory_format=torch.channels_last)

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        if not self.network.training:
            return super().step(batch)
        with torch.no_grad():
            views = [teacher.trunk(batch["image"]) for teacher in self.teachers]
            answers = [teacher.head(view) for teacher, view in zip(self.teachers, views, strict=True)]
            cells = torch.cat([view["map"].float() for view in views], 1)
            cells = functional.batch_norm(cells, None, None, training=True, eps=1e-3)
        maps = self.network.trunk(batch["image"])
        outputs = self.network.head(maps)
        loss, seen = self.judge(outputs, batch)
        grade, edema = (
            disagreement(outputs[name], [answer[name] for answer in answers])
            for name in ("grade_logits", "edema_logits")
        )
        copied = grade + self.copies_edema * self.recipe.edema_weight * edema
        predicted = functional.smooth_l1_loss(self.predictor(maps["map"]).float(), cells, beta=3)
        return _LABELS_SHARE * loss + (1 - _LABELS_SHARE) * copied + _CELLS_WEIGHT * predicted, seen

    def fit_phases(self, folder: Path, progress: Progress) -> History:
        self.network.predictor = self.predictor  # so that it is trained and checkpointed, and no longer
        try:
            return super().fit_phases(folder, progress)
        finally:
            del self.network.predictor
