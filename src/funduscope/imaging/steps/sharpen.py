"""Unsharp masking: image + amount * (image - blurred). An amount of 0 changes nothing."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, amount: float = 1.0, sigma: float = 1.5) -> Pixels:
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), sigma), -amount, 0)
