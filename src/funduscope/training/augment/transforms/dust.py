"""Dust on the lens, and reflections. Dust dims all colours alike, and a reflection is nearly white."""

import torch
from torch import Tensor

from funduscope.training.augment.draws import uniform

_SIDE = 512


def dust(planes: Tensor, specks: int = 12, reflections: int = 5) -> Tensor:
    """y = x (1 - d S) + r R, where S and R are sums of Gaussian spots, d is up to 0.3 and r up to 45.

    Args:
        planes: The pictures.
        specks: The number of dark spots, of 1.2 to 7 px in a picture of 512. Most are faint.
        reflections: The number of pale spots, of 2.5 to 25 px.

    Example:
        >>> dusty = dust(planes, reflections=0)
    """
    dimmed = planes * (1 - uniform(planes, 0.05, 0.3) * _spots(planes, specks, 1.2, 7))
    glare = uniform(planes, 0, 45) * uniform(planes, 0.75, 1, 3)
    return dimmed + glare * _spots(planes, reflections, 2.5, 25)


def _spots(planes: Tensor, count: int, smallest: float, largest: float) -> Tensor:
    """A Gaussian is a column times a row, so one matrix product sums them all."""
    size, strength, x, y = torch.rand(4, len(planes), count, 1, device=planes.device)
    radius = smallest * (largest / smallest) ** size / _SIDE
    down, across = (
        torch.exp(-0.5 * ((torch.linspace(0, 1, side, device=planes.device) - centre) / radius) ** 2)
        for side, centre in zip(planes.shape[2:], (y, x), strict=True)
    )
    return ((down * strength**2).transpose(1, 2) @ across)[:, None].clamp(max=1)
