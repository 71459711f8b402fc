"""`cnn-lstm`: pooled deep features and hand-made ones, cut into a sequence for an LSTM."""

from collections.abc import Iterable

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from funduscope.imaging.features import COUNT
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network, Tensors, class_activation
from funduscope.training.recipe import BackboneRecipe, Weight

STEPS = 4


class CnnLstmRecipe(BackboneRecipe):
    reads_features = True

    head_width: int = Field(128, ge=0)
    edema_weight: Weight = 0


def _squeezed(features: Tensor) -> Tensor:
    """Lesion counts and areas have long tails."""
    return features.sign() * (1 + features.abs()).log()


class CnnLstm(Network):
    """With ResNet-50, 2,048 + 36 features make 4 steps of 521."""

    Settings = CnnLstmRecipe
    pools = True
    centre: Tensor
    spread: Tensor

    def __init__(self, recipe: CnnLstmRecipe, grades: int) -> None:
        super().__init__()
        self.backbone = Backbone.of(recipe)
        self.step_size = -(-(self.backbone.channels[-1] + COUNT) // STEPS)
        width = recipe.head_width or 128
        self.register_buffer("centre", torch.zeros(COUNT))
        self.register_buffer("spread", torch.ones(COUNT))
        self.dropout = nn.Dropout(recipe.dropout)
        self.lstm = nn.LSTM(self.step_size, width, batch_first=True)
        self.grade, self.edema = nn.Linear(width, grades), nn.Linear(width, 3)

    def begin_phase(self, training_items: Iterable[Tensors]) -> None:
        features = _squeezed(torch.cat([batch["features"] for batch in training_items]))
        self.centre, self.spread = features.mean(0), features.std(0) + 1e-3

    def trunk(self, image: Tensor) -> Tensors:
        return {"map": self.backbone.last_map(image)}

    def _remember(self, features: Tensor) -> Tensor:
        sequence = functional.pad(features, (0, STEPS * self.step_size - int(features.shape[1]))).view(
            -1, STEPS, self.step_size
        )
        last: Tensor = self.dropout(self.lstm(self.dropout(sequence))[0][:, -1])
        return last

    def head(self, maps: Tensors) -> Tensors:
        with torch.autocast(maps["map"].device.type, enabled=False):
            cells = maps["map"].float()
            made = ((_squeezed(maps["features"]) - self.centre) / self.spread).clamp(-5, 5)
            memory = self._remember(torch.cat([cells.mean((2, 3)), made], 1))
            outputs = {"grade_logits": self.grade(memory), "edema_logits": self.edema(memory)}
            if not self.training:  # padding stands in for the hand-made features, at their mean
                outputs["evidence"] = class_activation(lambda cell: self.grade(self._remember(cell)), cells)
            return outputs
