"""Each pixel becomes the median of the square around it, which removes specks."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, side: int = 3) -> Pixels:
    return cv2.medianBlur(image, side)
