"""The green channel, where blood has most contrast, in all three channels."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels) -> Pixels:
    return cv2.cvtColor(image[..., 1], cv2.COLOR_GRAY2RGB)
