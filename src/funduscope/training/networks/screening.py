"""The bundled grader: flattened illumination, a small backbone, and pooling that notices one lesion."""

from typing import Self

import pydantic
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from funduscope.domain.scales import OTHER_FINDINGS
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network, Tensors
from funduscope.training.networks.inputs import FlattenIllumination
from funduscope.training.recipe import ALL_STAGES, BackboneRecipe, Weight


class ScreeningRecipe(BackboneRecipe):
    drop_path: float = Field(0, ge=0, lt=1)
    mirror: bool = False
    canonical: bool = False
    edema_weight: Weight = 0
    other_weight: Weight = 0
    teachers: tuple[str, ...] = ()
    blend: float = Field(0, ge=0, le=0.5)

    @pydantic.model_validator(mode="after")
    def _fits_the_network(self) -> Self:
        sizes = [self.preprocessing.size, *(stage.size for stage in self.ramp)]
        if any(size % FlattenIllumination.CELLS for size in sizes):
            raise ValueError("this network takes picture sizes that are multiples of 32")
        if self.teachers and (self.preprocessing.steps or self.frozen_stages == ALL_STAGES):
            raise ValueError("teachers go with no preprocessing.steps, and with frozen_stages below 5")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if not self.teachers:
            idle["blend"] = "teachers"
        if self.mirror and self.canonical:
            idle["canonical"] = "mirror=false"
        return idle


def _mirrored(pictures: Tensor, which: Tensor) -> Tensor:
    return torch.where(which.view(-1, *[1] * (pictures.ndim - 1)), pictures.flip(-1), pictures)


def _columns(image: Tensor) -> Tensor:
    """Every picture's columns in turn, as (N x W) x 3 x H. ONNX Runtime is quick at moving whole ones."""
    return image.permute(0, 2, 3, 1).flatten(0, 1)


def _mirrored_images(image: Tensor, which: Tensor) -> Tensor:
    count, _, width, _ = map(int, image.shape)
    order = _mirrored(torch.arange(count * width, device=image.device).view(count, width), which)
    return _columns(image)[order].permute(0, 3, 1, 2)


class Screening(Network):
    """The mean of a feature map counts lesions, and its maximum sees a single one."""

    Settings = ScreeningRecipe
    added_heads = ("other",)

    def __init__(self, recipe: ScreeningRecipe, grades: int) -> None:
        super().__init__()
        self.flatten, self.mirror, self.canonical = FlattenIllumination(), recipe.mirror, recipe.canonical
        self.backbone = Backbone.of(recipe, drop_path=recipe.drop_path)
        width = 2 * self.backbone.channels[-1]
        self.norm = nn.BatchNorm1d(width, affine=False, eps=1e-2)
        self.dropout = nn.Dropout(recipe.dropout)
        self.grade, self.edema = nn.Linear(width, grades), nn.Linear(width, 3)
        self.other = nn.Linear(width, len(OTHER_FINDINGS))
        for head in (self.grade, self.edema, self.other):
            nn.init.zeros_(head.weight)
        nn.init.constant_(self.other.bias, -3)  # most eyes show none of them

    def forward(self, image: Tensor, features: Tensor | None = None) -> Tensors:
        """Outside training, a picture and its mirror image can be made to get one result.

        `mirror` takes the mean over both. `canonical` takes the one that is brighter on the right, in
        half the time.
        """
        if self.training or not (self.mirror or self.canonical):
            return super().forward(image)
        if self.mirror:
            planes = self.flatten(image)
            plain, mirrored = (
                self.head({"map": self.backbone(view)[-1]}) for view in (planes, planes.flip(3))
            )
            mirrored["evidence"] = mirrored["evidence"].flip(2)
            return {name: (plain[name] + mirrored[name]) / 2 for name in plain}
        turn = self.turned(image)
        outputs = self.head(self.trunk(_mirrored_images(image, turn)))
        return outputs | {"evidence": _mirrored(outputs["evidence"], turn)}

    def turned(self, image: Tensor) -> Tensor:
        if self.mirror or not self.canonical:
            return super().turned(image)
        columns = _columns(image)[:, 1].float().sum(1).view(int(image.shape[0]), -1)
        return (columns * torch.linspace(-1, 1, int(image.shape[2]), device=image.device)).sum(1) < 0

    def trunk(self, image: Tensor) -> Tensors:
        return {"map": self.backbone(self.flatten(image))[-1]}

    def head(self, maps: Tensors) -> Tensors:
        with torch.autocast(maps["map"].device.type, enabled=False):
            last = maps["map"].float()
            # Compiled, the gradient of amax can be NaN; max cannot be exported.
            highest = last.flatten(2).max(2).values if self.training else last.amax((2, 3))
            pooled = self.dropout(self.norm(torch.cat([last.mean((2, 3)), highest], 1))) / 4
            assert self.norm.running_var is not None
            disease = self.grade.weight[1:].mean(0) - self.grade.weight[0]
            weights = (disease / (self.norm.running_var + self.norm.eps).sqrt() / 4).view(2, -1).sum(0)
            return {
                "grade_logits": self.grade(pooled),
                "edema_logits": self.edema(pooled),
                "other_logits": self.other(pooled),
                "evidence": functional.conv2d(last, weights.view(1, -1, 1, 1))[:, 0].relu(),
            }
