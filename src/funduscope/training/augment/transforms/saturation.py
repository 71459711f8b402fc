"""Paler or stronger colours."""

from torch import Tensor

from funduscope.training.augment.draws import uniform

LUMA = 0.299, 0.587, 0.114


def saturation(planes: Tensor, low: float = 0.5, high: float = 1.4) -> Tensor:
    """y = grey + s (x - grey).

    Args:
        planes: The pictures.
        low: The least s. At 0 a picture is grey.
        high: The largest s.

    Example:
        >>> paler = saturation(planes, high=1)
    """
    grey = (planes * planes.new_tensor(LUMA).view(3, 1, 1)).sum(1, keepdim=True)
    return grey + uniform(planes, low, high) * (planes - grey)
