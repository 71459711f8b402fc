"""Vessels by the Coye filter."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_isodata

from funduscope.imaging.photo import Pixels

_LAB_WEIGHTS = np.array([0.8, 0.1, 0.1], np.float32)
_SUITED_DIAMETER = 540
"""The filter's constants suit a field this wide, as in a photo of 565 pixels."""


def inner_field(square: Pixels) -> NDArray[np.bool_]:
    """The lit part of a cut-out field, less its rim."""
    lit = np.asarray(square.any(axis=2), np.uint8)
    margin = np.ones((len(square) // 60 | 1,) * 2, np.uint8)
    return cv2.erode(
        cv2.morphologyEx(lit, cv2.MORPH_CLOSE, margin, borderValue=0), margin, borderValue=0
    ).astype(bool)


def without_small(mask: NDArray[np.bool_], least: float) -> NDArray[np.bool_]:
    """Drop the connected parts of fewer than `least` pixels."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return np.asarray(mask & (stats[:, cv2.CC_STAT_AREA] >= least).take(np.asarray(labels, int)))


def coye_vessels(square: Pixels) -> NDArray[np.bool_]:
    """First principal component of weighted Lab, CLAHE, difference from a local mean, ISODATA threshold."""
    inside, scale = inner_field(square), len(square) / _SUITED_DIAMETER
    lab = cv2.cvtColor(square, cv2.COLOR_RGB2Lab) * _LAB_WEIGHTS
    if inside.sum() < 100:
        return np.zeros_like(inside)
    axis: NDArray[Any] = np.linalg.eigh(np.cov(lab[inside][::4].T))[1][:, -1]
    component = lab @ (axis if axis[0] > 0 else -axis).astype(np.float32)
    low, high = component[inside].min(), component[inside].max()
    grey = np.clip((component - low) * (255 / max(high - low, 1)), 0, 255).astype(np.uint8)
    equalised = cv2.createCLAHE(2.0, (8, 8)).apply(grey)
    window = round(9 * scale) | 1
    darker = cv2.subtract(cv2.blur(equalised, (window, window)), equalised)
    # As in the original, the threshold lies a little under ISODATA's, to keep thin vessels whole.
    return (
        without_small(inside & (darker > threshold_isodata(darker[inside]) - 2), 100 * scale**2)
        if darker[inside].any()
        else np.zeros_like(inside)
    )
