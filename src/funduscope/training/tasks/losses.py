"""Losses on grade, edema and lesion boxes. A missing label is -1 and adds nothing."""

import torch
from torch import Tensor
from torch.nn import functional


def focal_loss(logits: Tensor, labels: Tensor, gamma: float = 0, weights: Tensor | None = None) -> Tensor:
    """-w (1 - p)^gamma log p, where p is the true class's probability. Gamma 0 is cross-entropy."""
    surprise = functional.cross_entropy(logits.float(), labels, reduction="none", ignore_index=-1)
    loss = surprise * (1 - torch.exp(-surprise)).clamp(min=1e-8) ** gamma
    return (loss if weights is None else loss * weights[labels]).mean()


def ordinal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Squared distance from the expected grade to the true one, which is what QWK punishes."""
    expected = (logits.float().softmax(1) * torch.arange(logits.shape[1], device=logits.device)).sum(1)
    return ((expected - labels) ** 2 * (labels >= 0)).mean()


def box_loss(boxes: Tensor, targets: Tensor) -> Tensor:
    """Smooth L1 over the cells that hold a lesion's centre. The others' targets are NaN."""
    known = ~targets.isnan()
    return functional.smooth_l1_loss(
        boxes.float()[known], targets[known], reduction="sum"
    ) / known.sum().clamp(min=1)


def known_binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy of each element, and 0 where its target is negative, which means unknown."""
    loss = functional.binary_cross_entropy_with_logits(logits.float(), targets.clamp(min=0), reduction="none")
    return loss * (targets >= 0)
