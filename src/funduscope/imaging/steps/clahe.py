"""Contrast-limited adaptive histogram equalisation of the lightness in Lab."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, clip: float = 2.0, tiles: int = 8) -> Pixels:
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
    lab[..., 0] = cv2.createCLAHE(clip, (tiles, tiles)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)
