"""Grey = 0.299 R + 0.587 G + 0.114 B, in all three channels."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
