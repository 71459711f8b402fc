"""What the training loop and the export need of a grading network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

import torch
from torch import Tensor, nn

from funduscope.training.recipe import Recipe
from funduscope.training.registries import NETWORKS

Tensors: TypeAlias = dict[str, Tensor]


class Network(nn.Module, ABC):
    """From 8-bit RGB pictures (N x H x W x 3) to named outputs. It is built as `cls(recipe, grades)`.

    | Output | Shape | When |
    |---|---|---|
    | `grade_logits` | N x grades | Always |
    | `evidence` | N x h x w, not negative | Outside training |
    | `edema_logits` | N x 3 | If `Settings` has the key `edema_weight` |
    | `other_logits` | N x 8 | If `Settings` has the key `other_weight` |
    """

    Settings: ClassVar[Any] = Recipe
    """The kind of `Recipe` that the network is given. Its fields are the network's own keys."""
    phases: tuple[float, ...] = (1.0,)
    """For a method that trains in steps, each step's share of the epochs."""
    phase = 0
    added_heads: tuple[str, ...] = ()
    """Layers that earlier weights may lack, and that then stay as they start."""
    pools = False
    """Whether the grades depend on nothing but each channel's mean, so that a cache need keep no more."""

    @abstractmethod
    def trunk(self, image: Tensor) -> Tensors:
        """The costly part, which sees only the picture. Its feature maps can be cached and explained."""

    @abstractmethod
    def head(self, maps: Tensors) -> Tensors:
        """The rest, from what the trunk made and any hand-made `features`."""

    def forward(self, image: Tensor, features: Tensor | None = None) -> Tensors:
        maps = self.trunk(image)
        return self.head(maps if features is None else {**maps, "features": features})

    def _load_from_state_dict(self, state_dict: Tensors, prefix: str, *rest: Any) -> None:
        for name, value in self.state_dict().items():
            if name.partition(".")[0] in self.added_heads:
                state_dict.setdefault(prefix + name, value)
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def turned(self, image: Tensor) -> Tensor:
        """Which of the pictures are graded as their mirror images."""
        return image.new_zeros(len(image)).bool()

    def frozen_stages(self, asked: int) -> int:
        """How many stages of the backbones this phase freezes, given what the recipe asks."""
        return asked

    def begin_phase(self, training_items: Iterable[Tensors]) -> None:
        """Fit what is fitted rather than learnt, from the training photos without augmentation."""

    def trained_logits(self, outputs: Tensors) -> list[Tensor]:
        """The grade logits that this phase's loss applies to."""
        return [outputs["grade_logits"]]

    def members(self) -> list["Network"]:
        """The streams of an ensemble, each as a grader of its own."""
        return []

    def member_logits(self, outputs: Tensors) -> list[Tensor]:
        """The grade logits of each of `members`."""
        return []


def class_activation(classify: Callable[[Tensor], Tensor], cells: Tensor) -> Tensor:
    """How much more each cell of a feature map speaks for disease than for none, were it the whole picture.

    For a linear classifier on pooled features, this is the class activation map.
    """
    count, channels, height, width = cells.shape
    logits = classify(cells.permute(0, 2, 3, 1).reshape(-1, channels)).view(count, height, width, -1)
    return (logits[..., 1:].mean(3) - logits[..., 0]).relu()


def as_batch(inputs: Mapping[str, Any]) -> Tensors:
    """One photo's arrays, as a batch of one."""
    return {name: torch.from_numpy(array)[None] for name, array in inputs.items()}


def build_network(recipe: Recipe, grades: int) -> Network:
    """A fresh network of the kind that the recipe names."""
    network: Network = NETWORKS.find(recipe.network)(recipe, grades)
    return network
