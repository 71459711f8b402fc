"""Uneven light, and the haze of a cloudy lens."""

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.training.augment.draws import uniform


def light(planes: Tensor, shading: float = 0.22, haze: float = 14) -> Tensor:
    """y = x exp(shading f) + h max(0, 1 + g), where f and g are smooth random fields and h a pale colour.

    Args:
        planes: The pictures.
        shading: The deviation of the light's log.
        haze: The most that h can be, in grey levels.

    Example:
        >>> shaded = light(planes, haze=0)
    """
    knots = torch.randn(len(planes), 2, 4, 4, device=planes.device)
    shade, veil = functional.interpolate(knots, planes.shape[2:], mode="bicubic").split(1, 1)
    colour = uniform(planes, 0, haze) * uniform(planes, 0.5, 1, 3)
    return planes * (shading * shade).exp() + colour * (1 + veil).relu()
