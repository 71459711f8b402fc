"""A brighter or darker exposure."""

from torch import Tensor

from funduscope.training.augment.draws import uniform


def brightness(planes: Tensor, most: float) -> Tensor:
    """y = k x, with k uniform from 1 - `most` to 1 + `most`.

    Args:
        planes: The pictures.
        most: The largest change, as a share.

    Example:
        >>> exposed = brightness(planes, 0.2)
    """
    return planes * uniform(planes, 1 - most, 1 + most)
