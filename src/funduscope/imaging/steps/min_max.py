"""Stretch the values so that the darkest is 0 and the brightest 255."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels) -> Pixels:
    return cv2.normalize(image, image.copy(), 0, 255, cv2.NORM_MINMAX)
