"""Each pixel becomes the mean of the disk around it."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, radius: int = 1) -> Pixels:
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
    return cv2.filter2D(image, -1, disk / disk.sum())
