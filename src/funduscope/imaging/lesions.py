"""Lesion candidates by morphology, for hand-made features. The maps network is far more exact."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.imaging.photo import Pixels
from funduscope.imaging.vessels import inner_field, without_small


def _disk(diameter: float) -> NDArray[Any]:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter) | 1,) * 2)


def find_lesions(square: Pixels, vessels: NDArray[np.bool_]) -> dict[str, NDArray[np.bool_]]:
    """Dark spots off the vessels are microaneurysms if small, else haemorrhages; bright ones off
    the disc, exudates.
    """
    side, inside = len(square), inner_field(square)
    green = cv2.GaussianBlur(square[..., 1], (3, 3), 0.7)
    green[~inside] = np.median(green[inside]) if inside.any() else 0  # or the rim would look bright
    detail = green.astype(np.float32) - cv2.medianBlur(green, side // 16 | 1)
    noise = 1.5 * float(np.median(np.abs(detail[inside]))) + 0.5 if inside.any() else 1

    # A dark part that mostly lies on a long vessel is that vessel.
    long_vessels = cv2.dilate(without_small(vessels, side / 2).astype(np.uint8), _disk(side / 130))
    count, parts = cv2.connectedComponents((inside & (detail < -3 * noise)).astype(np.uint8))
    labels = np.asarray(parts, int)
    areas = np.bincount(labels.ravel(), minlength=count)
    spot = (np.bincount(labels.ravel(), long_vessels.ravel(), count) < 0.5 * areas) & (areas >= 3)
    spot[0] = False
    small = areas < (side / 100) ** 2  # about 125 micrometres across

    brightness = cv2.blur(green, (side // 10, side // 10)) * inside
    disc = cv2.circle(np.zeros_like(green), cv2.minMaxLoc(brightness)[3], side // 9, 1, -1)
    return {
        "microaneurysms": (spot & small)[labels],
        "haemorrhages": (spot & ~small)[labels],
        "hard_exudates": without_small(inside & (disc == 0) & (detail > 4.5 * noise), 3),
    }
