"""What the training loop and the export need of a grading network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TypeAlias

from torch import Tensor, nn

from funduscope.training.recipe import Recipe

Tensors: TypeAlias = dict[str, Tensor]


class Network(nn.Module, ABC):
    """From 8-bit RGB pictures (N x H x W x 3) to `grade_logits`, and perhaps `edema_logits`.

    Outside training there is also `evidence`.

    A method that trains in steps lists each step's share of the epochs in `phases`.
    """

    phases: tuple[float, ...] = (1.0,)
    phase = 0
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


def class_activation(classify: Callable[[Tensor], Tensor], cells: Tensor) -> Tensor:
    """How much more each cell of a feature map speaks for disease than for none, were it the whole picture.

    For a linear classifier on pooled features, this is the class activation map.
    """
    count, channels, height, width = cells.shape
    logits = classify(cells.permute(0, 2, 3, 1).reshape(-1, channels)).view(count, height, width, -1)
    return (logits[..., 1:].mean(3) - logits[..., 0]).relu()


def build_network(recipe: Recipe, grades: int) -> Network:
    """The network in the file that the recipe names: `cnn_lstm.py` holds `CnnLstm`."""
    module = import_module(f"{__package__}.{recipe.network}")
    network: Network = getattr(module, recipe.network.title().replace("_", ""))(recipe, grades)
    return network
