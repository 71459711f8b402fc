"""Resampling to `side` pixels, as in `{ side = 28 }`. Shrinking averages; enlarging interpolates."""

import cv2

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, side: int, cubic: bool = False) -> Pixels:
    enlarging = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA if side < len(image) else enlarging)
