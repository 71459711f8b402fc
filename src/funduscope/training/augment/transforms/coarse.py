"""A sensor with fewer pixels."""

from torch import Tensor
from torch.nn import functional

from funduscope.training.augment.draws import scaled_side


def coarse(planes: Tensor, low: float = 0.45, high: float = 0.9) -> Tensor:
    """y = enlarge(shrink(x, k)), back to the same size.

    Args:
        planes: The pictures, which are square.
        low: The least k, as a share of the side.
        high: The largest k.

    Example:
        >>> halved = coarse(planes, 0.5, 0.5)
    """
    small = functional.interpolate(planes, scaled_side(planes, low, high), mode="bilinear", antialias=True)
    return functional.interpolate(small, planes.shape[2:], mode="bicubic")
