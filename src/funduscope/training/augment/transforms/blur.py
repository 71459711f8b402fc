"""A slight loss of focus."""

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.training.augment.draws import uniform

_REACH = 4


def blur(planes: Tensor, low: float = 0.4, high: float = 1.5) -> Tensor:
    """y = x * G(sigma), a convolution with a Gaussian.

    Args:
        planes: The pictures.
        low: The least sigma, in pixels.
        high: The largest sigma.

    Example:
        >>> soft = blur(planes, 1, 1)
    """
    offsets = torch.arange(-_REACH, _REACH + 1, device=planes.device)
    kernels = (-0.5 * (offsets / uniform(planes, low, high)) ** 2).softmax(3).repeat_interleave(3, 0)
    channels = functional.pad(planes, (_REACH,) * 4, "replicate").flatten(0, 1)[None]
    for kernel in (kernels, kernels.transpose(2, 3)):
        channels = functional.conv2d(channels, kernel, groups=len(kernels))
    return channels.reshape(planes.shape)
