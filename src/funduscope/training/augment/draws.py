"""Random numbers for a batch: one for each picture, or for each of its channels."""

import torch
from torch import Tensor


def uniform(planes: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return low + (high - low) * torch.rand(len(planes), channels, 1, 1, device=planes.device)


def normal(planes: Tensor, spread: float, channels: int = 1) -> Tensor:
    return spread * torch.randn(len(planes), channels, 1, 1, device=planes.device)


def scaled_side(planes: Tensor, low: float, high: float) -> int:
    """The pictures' side times a factor. The batch shares it, since a tensor has one size."""
    return round(planes.shape[-1] * (low + (high - low) * float(torch.rand(()))))
