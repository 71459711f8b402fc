"""What lies around a field of view and is not black: a white page, or a viewer's grey bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.imaging.photo import Pixels

BRIGHTEST_BLACK = 40
"""No camera's own black is brighter than this."""
_WHITE = 235
_NOISE = 4
"""How far the pixels of a plain colour differ, in a thumbnail."""


@dataclass(frozen=True)
class Surround:
    """Where it lies in a thumbnail, and the lowest and highest colour of each of its kinds."""

    mask: NDArray[np.bool_]
    colours: list[tuple[Sequence[int], Sequence[int]]]


def find_surround(thumbnail: Pixels, darkest: Pixels, brightest: Pixels) -> Surround:
    """`darkest` and `brightest` hold each pixel's lowest and highest channel."""
    mask, colours = _white(darkest), list[tuple[Sequence[int], Sequence[int]]]()
    if mask.any():
        colours.append(((_WHITE,) * 3, (255,) * 3))
    for row, column in _corner_places((0, 0, *mask.shape[::-1])):
        colour = thumbnail[row, column].astype(int)
        if mask[row, column] or not _may_be_added(colour, brightest):
            continue
        region = _flood(thumbnail, row, column)
        if _reaches_a_second_corner(region):
            mask |= region
            colours.append(((colour - 3 * _NOISE).tolist(), (colour + 3 * _NOISE).tolist()))
    if colours:
        mask = cv2.dilate(mask, np.ones((3, 3), np.uint8))
    return Surround(mask.astype(bool), colours)


def _corner_places(box: Sequence[int]) -> list[tuple[int, int]]:
    x, y, width, height = box
    dx, dy = min(2, width // 3), min(2, height // 3)
    return [(row, column) for row in (y + dy, y + height - 1 - dy) for column in (x + dx, x + width - 1 - dx)]


def corners_of(plane: NDArray[Any], box: Sequence[int]) -> list[int]:
    """The four values just inside the corners of a box given as x, y, width and height."""
    return [int(plane[place]) for place in _corner_places(box)]


def _white(darkest: Pixels) -> NDArray[Any]:
    """White that fills the corners of the picture. A burnt-out retina is white too, but is round."""
    white = (darkest > _WHITE).astype(np.uint8)
    if not white.any():
        return white
    _, regions = cv2.connectedComponents(white)
    corners = corners_of(regions, cv2.boundingRect((darkest > 20).astype(np.uint8)))
    found = [region for region in corners if region]
    return np.isin(regions, found if len(found) >= 3 else []).astype(np.uint8)


def _may_be_added(colour: NDArray[Any], brightest: Pixels) -> bool:
    """Whether a colour is neither a retina's nor the camera's own black."""
    red, _, blue = colour
    level = colour.max()
    if red > blue + 3 * _NOISE or level <= 3 * _NOISE:
        return False
    return bool(level > BRIGHTEST_BLACK or np.mean(brightest < level - 3 * _NOISE) > 0.02)


def _flood(thumbnail: Pixels, row: int, column: int) -> NDArray[Any]:
    """All that is joined to one pixel and has its colour."""
    region = np.zeros((thumbnail.shape[0] + 2, thumbnail.shape[1] + 2), np.uint8)
    flags, margin = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 1 << 8, (_NOISE,) * 3
    cv2.floodFill(thumbnail, region, (column, row), 0, margin, margin, flags)
    return region[1:-1, 1:-1]


def _reaches_a_second_corner(region: NDArray[Any]) -> bool:
    """A bar does, and a camera's label does not."""
    return sum(corners_of(region, (0, 0, *region.shape[::-1]))) >= 2
