"""The losses on the grade that a recipe can name. Each takes labels that are ranges."""

from abc import ABC, abstractmethod

import torch
from pydantic import Field
from torch import Tensor

from funduscope.training.recipe import Keys
from funduscope.training.tasks.losses import focused


class Loss(Keys, ABC):
    """A loss on the grade. Its fields become keys of the recipe."""

    @abstractmethod
    def __call__(self, logits: Tensor, possible: Tensor) -> Tensor:
        """One loss for each photo.

        Args:
            logits: N x grades.
            possible: N x grades, true for each grade that the photo's label allows.
        """


def range_loss(logits: Tensor, possible: Tensor) -> Tensor:
    """-log of the chance of all that is possible. With an exact label, this is cross-entropy."""
    logits = logits.float()
    return logits.logsumexp(1) - logits.masked_fill(~possible, -1e4).logsumexp(1)


def _ends(possible: Tensor) -> tuple[Tensor, Tensor]:
    """Each photo's lowest and highest possible grade."""
    lowest = possible.int().argmax(1)
    return lowest, lowest + possible.sum(1) - 1


class Focal(Loss):
    """-(1 - p)^gamma log p, where p is the label's chance. A gamma of 0 is cross-entropy.

    The ordinal term is the squared distance from the expected grade to the label, which QWK punishes.
    """

    focal_gamma: float = Field(0, ge=0)
    ordinal_weight: float = Field(0, ge=0)

    def __call__(self, logits: Tensor, possible: Tensor) -> Tensor:
        focal = focused(range_loss(logits, possible), self.focal_gamma)
        expected = (logits.softmax(1) * torch.arange(logits.shape[1], device=logits.device)).sum(1)
        lowest, highest = _ends(possible)
        distance = (lowest - expected).relu() + (expected - highest).relu()
        return focal + self.ordinal_weight * distance**2


class Cumulative(Loss):
    """The focal loss, with another ordinal term.

    It sums the cross-entropy of "the grade is above k" over each k that the label settles.
    """

    focal_gamma: float = Field(0, ge=0)
    ordinal_weight: float = Field(0.5, ge=0)

    def __call__(self, logits: Tensor, possible: Tensor) -> Tensor:
        at_most = logits.softmax(1).cumsum(1)[:, :-1].clamp(1e-5, 1 - 1e-5)
        cuts = torch.arange(at_most.shape[1], device=logits.device)
        lowest, highest = _ends(possible)
        settled = at_most.log() * (cuts >= highest[:, None]) + (1 - at_most).log() * (cuts < lowest[:, None])
        return focused(range_loss(logits, possible), self.focal_gamma) - self.ordinal_weight * settled.sum(1)
