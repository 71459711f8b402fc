"""The losses of JPEG compression, without leaving the device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.training.augment.draws import uniform
from funduscope.training.augment.transforms.saturation import LUMA

_BLOCK = 8
_TO_YCC = torch.tensor([LUMA, (-0.1687, -0.3313, 0.5), (0.5, -0.4187, -0.0813)])
_TO_RGB = _TO_YCC.inverse()
_PLACES = torch.arange(float(_BLOCK))
_COSINES = functional.normalize(torch.cos(math.pi * _PLACES[:, None] * (_PLACES + 0.5) / _BLOCK))
_FREQUENCY = _PLACES[:, None] + _PLACES
# Smooth curves through the standard's two tables of steps, which hold at quality 50.
_LUMA_STEPS = (12 + 1.1 * _FREQUENCY**1.9).clamp(max=110)
_CHROMA_STEPS = (17 + 5 * _FREQUENCY**2).clamp(max=99)


def jpeg(planes: Tensor, low: float = 55, high: float = 96) -> Tensor:
    """Halve the colour's resolution, and round each block's cosine transform to steps of (100 - q) / 50.

    Args:
        planes: The pictures.
        low: The least quality q, from 50.
        high: The highest q, up to 100.

    Example:
        >>> compressed = jpeg(planes, 75, 75)
    """
    height, width = planes.shape[2:]
    padded = functional.pad(planes, (0, -width % (2 * _BLOCK), 0, -height % (2 * _BLOCK)), "replicate")
    luma, chroma = _mixed(_TO_YCC, padded).split([1, 2], 1)
    scale = (100 - uniform(planes, low, high)) / 50
    luma = _rounded(luma, scale * _LUMA_STEPS.to(planes))
    chroma = _rounded(functional.avg_pool2d(chroma, 2), scale * _CHROMA_STEPS.to(planes))
    chroma = functional.interpolate(chroma, luma.shape[2:], mode="bilinear")
    return _mixed(_TO_RGB, torch.cat([luma, chroma], 1))[:, :, :height, :width]


def _mixed(matrix: Tensor, planes: Tensor) -> Tensor:
    return torch.einsum("dc,nchw->ndhw", matrix.to(planes), planes)


def _rounded(planes: Tensor, steps: Tensor) -> Tensor:
    cosines, steps = _COSINES.to(planes), steps.clamp(min=1)[:, :, None, None]
    blocks = planes.unfold(2, _BLOCK, _BLOCK).unfold(3, _BLOCK, _BLOCK)
    spectra = (cosines @ blocks @ cosines.T / steps).round() * steps
    return (cosines.T @ spectra @ cosines).transpose(3, 4).reshape(planes.shape)
