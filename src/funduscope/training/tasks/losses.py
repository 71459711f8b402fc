"""Losses on outputs whose label may be missing. Those on the grade are in `training.losses`."""

import torch
from torch import Tensor
from torch.nn import functional


def focal_loss(logits: Tensor, labels: Tensor, gamma: float = 0) -> Tensor:
    """-(1 - p)^gamma log p, where p is the true class's probability. A label of -1 adds nothing."""
    return focused(
        functional.cross_entropy(logits.float(), labels, reduction="none", ignore_index=-1), gamma
    ).mean()


def focused(surprise: Tensor, gamma: float) -> Tensor:
    """From -log p to the focal loss, which counts easy cases less. Gamma 0 changes nothing."""
    return surprise * (1 - torch.exp(-surprise)).clamp(min=1e-8) ** gamma


def known_binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy of each element, and 0 where its target is negative, which means unknown."""
    loss = functional.binary_cross_entropy_with_logits(logits.float(), targets.clamp(min=0), reduction="none")
    return loss * (targets >= 0)
