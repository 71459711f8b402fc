"""The sharpening that cameras apply by themselves."""

from torch import Tensor

from funduscope.training.augment.draws import uniform
from funduscope.training.augment.transforms.blur import blur


def sharpen(planes: Tensor, low: float = 0.3, high: float = 2) -> Tensor:
    """y = x + a (x - x * G(sigma)), with sigma from 0.7 to 1.6 px.

    Args:
        planes: The pictures.
        low: The least a.
        high: The largest a.

    Example:
        >>> crisp = sharpen(planes, high=1)
    """
    return planes + uniform(planes, low, high) * (planes - blur(planes, 0.7, 1.6))
