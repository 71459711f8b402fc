"""A border of zeros on every side. A negative width takes it off again."""

import numpy as np

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, width: int) -> Pixels:
    if width < 0:
        return image[-width:width, -width:width]
    return np.pad(image, ((width, width), (width, width), (0, 0)))
