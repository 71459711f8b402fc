"""A sensor's noise, which a grader must not take for microaneurysms."""

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.training.augment.draws import scaled_side, uniform


def grain(planes: Tensor, low: float = 0.3, high: float = 2.5) -> Tensor:
    """y = x + s (n + c m). The noises n (grey) and m (coloured) have grains of one to two pixels; c < 1.

    Args:
        planes: The pictures, which are square.
        low: The least s, in grey levels.
        high: The largest s.

    Example:
        >>> noisy = grain(planes, high=5)
    """
    side = scaled_side(planes, 0.5, 1)
    grey, coloured = torch.randn(len(planes), 4, side, side, device=planes.device).split([1, 3], 1)
    noise = functional.interpolate(grey + uniform(planes, 0, 1) * coloured, planes.shape[2:], mode="bilinear")
    return planes + uniform(planes, low, high) * noise
