"""`capsule-ensemble`: frozen backbones, each under capsules with dynamic routing, and a fusion of the two."""

import copy
from typing import Literal, Self

import pydantic
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network, Tensors, class_activation
from funduscope.training.networks.inputs import Standardise
from funduscope.training.recipe import Keys, TransferRecipe

_CONCENTRATION = 10
"""With a mean weight of 0.6, the stochastic fusion draws from Beta(6, 4)."""


class Capsules(Keys):
    enabled: bool = True
    kinds: int = Field(32, ge=1)
    primary_size: int = Field(8, ge=2)
    class_size: int = Field(16, ge=2)
    routing: int = Field(3, ge=1)
    fusion: Literal["stochastic", "dense", "fixed"] = "stochastic"
    fusion_weight: float = Field(0.6, gt=0, lt=1)


class CapsuleRecipe(TransferRecipe):
    backbones: tuple[str, ...] = Field((), max_length=2)
    pretrained: bool | tuple[str, ...] = True
    capsules: Capsules = Capsules()

    @pydantic.model_validator(mode="after")
    def _has_a_file_for_each(self) -> Self:
        if isinstance(self.pretrained, tuple) and len(self.pretrained) != len(self.backbones):
            raise ValueError("pretrained must name one file for each of the backbones")
        return self

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if not self.backbones:
            idle |= dict.fromkeys(("frozen_stages", "frozen_views", "layer_decay"), "backbones")
        if len(self.backbones) < 2:
            idle |= dict.fromkeys(("capsules.fusion", "capsules.fusion_weight"), "two backbones")
        elif self.capsules.fusion == "dense":
            idle["capsules.fusion_weight"] = "another capsules.fusion"
        if not self.capsules.enabled:
            shapes = ("kinds", "primary_size", "class_size", "routing")
            idle |= {f"capsules.{key}": "capsules.enabled=true" for key in shapes}
        return idle


def squash(vectors: Tensor) -> Tensor:
    """Keep each vector's direction, and take its length from s to s^2 / (1 + s^2)."""
    squared = (vectors * vectors).sum(-1, keepdim=True)
    return vectors * (squared + 1e-12).sqrt() / (1 + squared)


def route(primary: Tensor, voting: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
    """Routing by agreement. Gives the class capsules, and the couplings as N x kinds x classes x places.

    `primary` is N x kinds x places x size, and `voting` classes x kinds x size x class size. A vote is
    their product. Votes are linear, so sums over places come first, and no vote is ever written out.
    """
    agreement = torch.zeros_like(primary[:, :, None, :, 0]).repeat(1, 1, len(voting), 1)
    for iteration in range(iterations):
        coupling = agreement.softmax(2)
        capsules = squash(torch.einsum("nkcs,ckst->nct", coupling @ primary, voting))
        if iteration < iterations - 1:
            agreement = agreement + torch.einsum("nct,ckst->nkcs", capsules, voting) @ primary.transpose(2, 3)
    return capsules, coupling


class _Stream(nn.Module):
    """From one feature map to grade logits. Capsules of one kind vote alike wherever they lie."""

    def __init__(self, channels: int, recipe: CapsuleRecipe, grades: int) -> None:
        super().__init__()
        self.settings = settings = recipe.capsules
        if settings.enabled:
            self.primary = nn.Sequential(
                nn.Conv2d(channels, settings.kinds * settings.primary_size, 1),
                nn.BatchNorm2d(settings.kinds * settings.primary_size),
            )
            self.voting = nn.Parameter(
                0.3 * torch.randn(grades, settings.kinds, settings.primary_size, settings.class_size)
            )
        self.classify = nn.Sequential(
            nn.Dropout(recipe.dropout),
            nn.Linear(grades * settings.class_size if settings.enabled else channels, grades),
        )

    def forward(self, cells: Tensor) -> Tensors:
        if not self.settings.enabled:
            pooled = {"logits": self.classify(cells.mean((2, 3)))}
            return pooled if self.training else pooled | {"evidence": class_activation(self.classify, cells)}
        count, _, height, width = cells.shape
        primary = squash(
            self.primary(cells)
            .reshape(count, self.settings.kinds, self.settings.primary_size, -1)
            .transpose(2, 3)
        )
        voting = self.voting / int(height * width) ** 0.5
        capsules, coupling = route(primary, voting, self.settings.routing)
        # A capsule is at most 1 long; the factor gives the dense layer inputs of about unit size.
        outputs = {"logits": self.classify(capsules.flatten(1) * self.settings.class_size**0.5)}
        if not self.training:
            coupled = coupling[..., None] * primary[:, :, None]
            shares = torch.einsum("nkcps,ckst->nctp", coupled, voting).reshape(count, -1, height, width)
            outputs["evidence"] = class_activation(self.classify, shares * int(height * width))
            outputs["primary_capsules"] = primary.norm(dim=3).view(count, -1, height, width)
            outputs["class_capsules"] = capsules.norm(dim=2)
        return outputs


class CapsuleEnsemble(Network):
    """With one backbone there is no fusion. With none, the capsules stand on three plain convolutions."""

    Settings = CapsuleRecipe

    def __init__(self, recipe: CapsuleRecipe, grades: int) -> None:
        super().__init__()
        self.settings = recipe.capsules
        weights, size = recipe.pretrained, recipe.preprocessing.size
        backbones = [
            Backbone(name, weights if isinstance(weights, bool) else weights[index], size=size)
            for index, name in enumerate(recipe.backbones)
        ]
        self.backbones = nn.ModuleList(backbones)
        layers = [
            (nn.Conv2d(*shape), nn.BatchNorm2d(shape[1]), nn.ReLU())
            for shape in ((3, 32, 9, 4), (32, 64, 5, 4), (64, 128, 3, 2))
        ]
        self.stem = (
            None
            if backbones
            else nn.Sequential(
                Standardise([0.5] * 3, [0.25] * 3), *(part for layer in layers for part in layer)
            )
        )
        channels = [backbone.channels[-1] for backbone in backbones] or [128]
        self.streams = nn.ModuleList(_Stream(count, recipe, grades) for count in channels)
        self.fusion = None
        if len(backbones) == 2 and self.settings.fusion != "fixed":
            self.phases = (0.8, 0.2)
            self.fusion = nn.Linear(2 * grades, grades)
            with torch.no_grad():  # it starts as a mean of the streams
                self.fusion.weight.copy_(
                    torch.eye(grades).repeat(1, 2) / (2 if self.settings.fusion == "dense" else 1)
                )
                self.fusion.bias.zero_()

    def frozen_stages(self, asked: int) -> int:
        return 0 if self.stem else asked

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.streams.train(mode and not self.phase)
        return self

    def trunk(self, image: Tensor) -> Tensors:
        if self.stem:
            return {"map_0": self.stem(image)}
        backbones = [backbone for backbone in self.backbones if isinstance(backbone, Backbone)]
        return {f"map_{index}": backbone.last_map(image) for index, backbone in enumerate(backbones)}

    def head(self, maps: Tensors) -> Tensors:
        with torch.autocast(maps["map_0"].device.type, enabled=False):
            with torch.set_grad_enabled(torch.is_grad_enabled() and not (self.training and self.phase)):
                streams = [stream(maps[f"map_{index}"].float()) for index, stream in enumerate(self.streams)]
            outputs = {
                f"{name}_{index}": value
                for index, stream in enumerate(streams)
                for name, value in stream.items()
            }
            outputs["grade_logits"] = self._fuse([stream["logits"] for stream in streams])
        if not self.training:
            size = streams[0]["evidence"].shape[1:]
            outputs["evidence"] = torch.cat(
                [functional.interpolate(stream["evidence"][:, None], size) for stream in streams], 1
            ).mean(1)
        return outputs

    def _fuse(self, logits: list[Tensor]) -> Tensor:
        if len(logits) == 1:
            return logits[0]
        first, second = (stream.log_softmax(1) for stream in logits)
        mean = self.settings.fusion_weight
        if self.fusion is None:
            return (mean * first.exp() + (1 - mean) * second.exp() + 1e-12).log()
        if self.settings.fusion == "stochastic":
            weight: Tensor | float = mean
            if self.training:
                weight = (
                    torch.distributions.Beta(_CONCENTRATION * mean, _CONCENTRATION * (1 - mean))
                    .sample((len(first), 1))
                    .to(first)
                )
            first, second = weight * first, (1 - weight) * second
        fused: Tensor = self.fusion(torch.cat([first, second], 1))
        return fused

    def trained_logits(self, outputs: Tensors) -> list[Tensor]:
        return (
            [outputs["grade_logits"]]
            if self.phase
            else [outputs[f"logits_{index}"] for index in range(len(self.streams))]
        )

    def members(self) -> list[Network]:
        return [self._alone(index) for index in range(2)] if len(self.streams) == 2 else []

    def member_logits(self, outputs: Tensors) -> list[Tensor]:
        return [outputs["logits_0"], outputs["logits_1"]] if len(self.streams) == 2 else []

    def _alone(self, index: int) -> Network:
        alone = copy.deepcopy(self)
        del alone.backbones[1 - index], alone.streams[1 - index]
        alone.fusion = None
        return alone
