"""`retinonet`: a three-level feature pyramid, pooled for the grade, with lesion boxes on its finest level."""

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network, Tensors, class_activation
from funduscope.training.recipe import BackboneRecipe, Weight

_LEVELS = ("low", "mid", "high")


class RetinonetRecipe(BackboneRecipe):
    head_width: int = Field(128, ge=0)
    box_weight: Weight = 0


class Pyramid(nn.Module):
    """P5 = conv(high); P4 = conv(mid) + up(P5); P3 = conv(low) + up(P4). Finest first."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(nn.Conv2d(count, width, 1) for count in channels)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        levels = [lateral(cells) for lateral, cells in zip(self.lateral, maps, strict=True)]
        for index in reversed(range(len(levels) - 1)):
            levels[index] = levels[index] + functional.interpolate(levels[index + 1], levels[index].shape[2:])
        return levels


class Retinonet(Network):
    """With `box_weight`, each cell of the finest level also says whether a lesion's centre lies in it."""

    Settings = RetinonetRecipe
    added_heads = ("box_scores",)

    def __init__(self, recipe: RetinonetRecipe, grades: int) -> None:
        super().__init__()
        width = recipe.head_width or 128
        self.backbone = Backbone.of(recipe, levels=len(_LEVELS))
        self.pyramid = Pyramid(self.backbone.channels, width)
        self.norms = nn.ModuleList(nn.Sequential(nn.BatchNorm2d(width), nn.ReLU()) for _ in _LEVELS)
        self.classify = nn.Sequential(nn.Dropout(recipe.dropout), nn.Linear(len(_LEVELS) * width, grades))
        self.boxes = nn.Conv2d(width, 4, 3, padding=1) if recipe.box_weight else None
        self.box_scores = nn.Conv2d(width, 1, 3, padding=1) if recipe.box_weight else None
        if self.box_scores:
            self.box_scores.get_parameter("bias").data.fill_(-4)  # few cells hold a lesion

    def trunk(self, image: Tensor) -> Tensors:
        return dict(zip(_LEVELS, self.backbone(self.backbone.standardise(image)), strict=True))

    def head(self, maps: Tensors) -> Tensors:
        pyramid = self.pyramid([maps[name] for name in _LEVELS])
        levels = [norm(level) for norm, level in zip(self.norms, pyramid, strict=True)]
        outputs = {"grade_logits": self.classify(torch.cat([level.mean((2, 3)) for level in levels], 1))}
        if self.boxes and self.box_scores:
            outputs |= {"boxes": self.boxes(levels[0]), "box_scores": self.box_scores(levels[0])[:, 0]}
        if not self.training:
            stacked = torch.cat([functional.interpolate(level, levels[0].shape[2:]) for level in levels], 1)
            outputs["evidence"] = class_activation(self.classify, stacked)
        return outputs
