"""Non-local means: each pixel becomes a mean of the pixels whose surroundings look like its own."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, strength: float = 4.0) -> Pixels:
    return cv2.fastNlMeansDenoising(image, None, strength, 5, 11)
