"""A user's module, with a network, a loss and a step of its own."""

import numpy as np
from pydantic import Field
from torch import nn
from torch.nn import functional

from funduscope.training.losses import Loss
from funduscope.training.networks.base import Network, class_activation
from funduscope.training.recipe import Recipe


class Small(Network):
    class Settings(Recipe):
        width: int = Field(8, ge=1)

    def __init__(self, recipe, grades):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, recipe.width, 4, 4), nn.BatchNorm2d(recipe.width), nn.ReLU())
        self.classify = nn.Linear(recipe.width, grades)

    def trunk(self, image):
        return {"map": self.body(image.permute(0, 3, 1, 2) / 255)}

    def head(self, maps):
        logits = self.classify(maps["map"].mean((2, 3)))
        return {"grade_logits": logits, "evidence": class_activation(self.classify, maps["map"])}


class Silent(Small):
    def head(self, maps):
        return {"grade_logits": super().head(maps)["grade_logits"]}


class Smoothed(Loss):
    smoothing: float = Field(0.1, ge=0, lt=1)

    def __call__(self, logits, possible):
        shares = possible / possible.sum(1, keepdim=True)
        return functional.cross_entropy(logits, shares, reduction="none", label_smoothing=self.smoothing)


def gamma(image, power: float = 0.8):
    return (255 * (image / 255) ** power).astype(np.uint8)


def as_floats(image):
    return image / 255


def trim(image, margins: tuple[int, int] = (40, 40)):
    rows, columns = np.nonzero(image.any(2))
    return image[rows.min() + margins[0] : rows.max() - margins[0], columns.min() + margins[1] :]


class Averaged(Loss):
    def __call__(self, logits, possible):
        return functional.cross_entropy(logits, possible.float())


class Bare(Small):
    def trunk(self, image):
        return super().trunk(image)["map"]


class Untraceable(Small):
    def trunk(self, image):
        return {"map": super().trunk(image)["map"].erfinv()}
