"""Tiny recipes and networks, for the tests of training."""

import torch

from funduscope.training.networks.base import build_network
from funduscope.training.recipe import load_recipe

TINY = ["pretrained=false", "preprocessing.size=64", "batch_size=8"]
PLAIN = [*TINY, "backbone=test_resnet", "learning_rate=3e-3", "dropout=0.1"]


def options(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def network(recipe, *settings):
    torch.manual_seed(0)
    return build_network(load_recipe(recipe, ["pretrained=false", *settings]), 5)


def pictures(count=2, side=64):
    return torch.randint(
        0, 256, (count, side, side, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )


def allowing(*ranges, grades=5):
    """Labels as a loss takes them."""
    return torch.tensor([[low <= grade <= high for grade in range(grades)] for low, high in ranges])
