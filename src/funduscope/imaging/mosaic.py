"""Telling a picture of several fields from a picture of one."""

import cv2
import numpy as np
from numpy.typing import NDArray

_WIDEST = 1.9
"""No camera's frame is this much wider than high, but two side by side are, if they have no surround."""
_ROUND_SHARE = 0.55


def holds_several_fields(lit: NDArray[np.bool_]) -> bool:
    """Whether the lit part of a thumbnail is mostly two or more discs, apart or touching.

    The depth of a point is its distance from the dark. Each field has a deep core of its own, and the
    largest circle in each core covers most of its field. The patches of one unevenly lit field do not.
    """
    mask = cv2.morphologyEx(np.pad(lit, 1).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    deepest, area = float(depth.max()), cv2.countNonZero(mask)
    if not deepest:
        return False
    for share in (0.35, 0.8):
        count, cores = cv2.connectedComponents((depth > share * deepest).astype(np.uint8))
        radii = np.array([depth[cores == core].max() for core in range(1, count)] if count > 2 else [])
        if np.pi * (radii**2).sum() > _ROUND_SHARE * area:
            return True
    short, long = sorted(cv2.boundingRect(mask)[2:])
    return long > _WIDEST * short and area > 0.97 * long * short
