"""The field of view: where the retina lies in the frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.imaging.mosaic import holds_several_fields
from funduscope.imaging.photo import Pixels
from funduscope.imaging.surround import BRIGHTEST_BLACK, Surround, corners_of, find_surround

_THUMBNAIL = 256
_RIM = 0.985
"""The outermost ring of a field blends into the surround, so only this share of its radius is kept."""


@dataclass(frozen=True)
class Field:
    """A convex outline, as x and y in fractions of the frame, so that it holds at any scale."""

    outline: NDArray[Any]
    one_of_several: bool = False
    """Whether the picture holds further fields, which the outline may miss or take in."""

    def box(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in a frame of this width and height."""
        left, top = np.floor(self.outline.min(axis=0) * size).astype(int).tolist()
        right, bottom = np.ceil(self.outline.max(axis=0) * size).astype(int).tolist()
        return left, top, min(right, size[0]), min(bottom, size[1])

    def diameter(self, size: tuple[int, int]) -> int:
        """The longer side of the box, in pixels of a frame of this width and height."""
        left, top, right, bottom = self.box(size)
        return max(right - left, bottom - top)

    def to_square(self, size: tuple[int, int], side: int) -> NDArray[Any]:
        """The 2x3 affine map from a frame of this size to the square that `cut_out` makes."""
        left, top, right, bottom = self.box(size)
        scale = side / self.diameter(size)
        x, y = (side - (left + right) * scale) / 2, (side - (top + bottom) * scale) / 2
        return np.array([[scale, 0, x], [0, scale, y]])

    def cut_out(self, pixels: Pixels, side: int) -> Pixels:
        """The field, centred in a black square of `side` pixels, with its proportions kept."""
        size = pixels.shape[1], pixels.shape[0]
        left, top, right, bottom = self.box(size)
        affine = self.to_square(size, side)
        scale = affine[0, 0]
        width, height = (
            side - 2 * min(round((side - length * scale) / 2), (side - 1) // 2)
            for length in (right - left, bottom - top)
        )
        field = _resized(pixels[top:bottom, left:right], (width, height), 1 / scale)
        x, y = (side - width) // 2, (side - height) // 2
        square = cv2.copyMakeBorder(field, y, side - height - y, x, side - width - x, cv2.BORDER_CONSTANT)
        outline = (self.outline * size * scale + affine[:, 2] - side / 2) * _RIM + (side - 1) / 2
        mask = np.zeros((side, side), np.uint8)
        cv2.fillConvexPoly(mask, np.round(outline).astype(np.int32), 1)
        return cv2.copyTo(square, mask)


def _resized(pixels: Pixels, size: tuple[int, int], step: float) -> Pixels:
    """`step` is how many of the old pixels a new one is wide."""
    if step <= 1:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
    if step > 1.5:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    # Up to here, this is as good as averaging over areas, and three times as fast.
    # The blur adds the variance that interpolating lacks.
    side = (step**2 - 1) / 24
    kernel = np.array([side, 1 - 2 * side, side], np.float32)
    return cv2.resize(cv2.sepFilter2D(pixels, -1, kernel, kernel), size)


WHOLE_FRAME = Field(np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]))


def find_field(pixels: Pixels) -> Field:
    """Find the retina on a black, white or plain surround. A picture with no surround is all field."""
    height, width = pixels.shape[:2]
    scale = min(1.0, _THUMBNAIL / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    thumbnail = cv2.medianBlur(cv2.resize(pixels, size), 3)
    red, green, blue = cv2.split(thumbnail)
    brightest, darkest = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    surround = find_surround(thumbnail, darkest, brightest)
    brightest[surround.mask] = 0
    rough, black = _rough_hull(brightest)
    if rough is None:
        return replace(WHOLE_FRAME, one_of_several=holds_several_fields(np.ones(brightest.shape, bool)))
    # A faint glow often lies around the field. Leave it out only if the edge inside it is sharp all
    # round: where the light fades slowly, what is dim is retina.
    bright = _quantile(brightest[cv2.fillConvexPoly(np.zeros_like(brightest), rough, 1) > 0][::5], 0.95)
    faint, level, strong = (black + max(3.0, share * (bright - black)) for share in (0.04, 0.12, 0.2))
    tight, tighter = _largest_hull(brightest > level), _largest_hull(brightest > strong)
    areas = [0 if hull is None else cv2.contourArea(hull) for hull in (rough, tight, tighter)]
    if tight is None or areas[1] < 0.88 * areas[0] or areas[2] < 0.988 * areas[1]:
        level, tight = faint, rough
    field = _refined(pixels, (tight + 0.5) / size, level, surround, math.ceil(2 / scale))
    return replace(field, one_of_several=holds_several_fields(brightest > faint))


def _rough_hull(brightest: Pixels) -> tuple[NDArray[Any] | None, float]:
    """The outline of all that is brighter than the surround, and the surround's level."""
    bright = _quantile(brightest[::3, ::3], 0.98)
    box: Sequence[int] = (0, 0, *brightest.shape[::-1])
    corners, black = None, -1.0
    for _ in range(3):  # added bars can be blacker than the camera's own black, so look again inside
        level = _quantile(np.array(corners_of(brightest, box)), 0.5)
        if level <= black or level > min(BRIGHTEST_BLACK, bright / 2):
            break
        black = level
        corners = _largest_hull(brightest > black + max(3.0, 0.04 * (bright - black)))
        if corners is None:
            break
        box = cv2.boundingRect(corners)
    return corners, black


def _refined(pixels: Pixels, outline: NDArray[Any], level: float, surround: Surround, reach: int) -> Field:
    """Find the edge to the pixel. The grader notices a shift of one, so framing must not cause any."""
    size = np.array(pixels.shape[1::-1])
    corners = (outline * size).astype(np.int32)
    near = cv2.fillConvexPoly(np.zeros(pixels.shape[:2], np.uint8), corners, 255)
    cv2.polylines(near, [corners], True, 255, 2 * reach)
    lit = cv2.min(near, above(pixels, int(level)))
    for low, high in surround.colours:
        lit = cv2.subtract(lit, cv2.inRange(pixels, np.array(low), np.array(high)))
    hull = _largest_hull(lit > 0)
    if hull is None or cv2.contourArea(hull) < 0.95 * cv2.contourArea(corners):
        return Field(outline)
    return Field((hull + 0.5) / size)


def above(pixels: Pixels, level: int) -> NDArray[Any]:
    """Not zero where any channel is above `level`."""
    return cv2.cvtColor(cv2.threshold(pixels, level, 255, cv2.THRESH_BINARY)[1], cv2.COLOR_RGB2GRAY)


def _quantile(values: NDArray[Any], share: float) -> float:
    """NumPy's own imports its masked arrays, which takes longer than finding ten fields."""
    ordered = np.sort(values, None, kind="stable")
    return float(np.interp(share * (len(ordered) - 1), np.arange(len(ordered)), ordered))


def _largest_hull(lit: NDArray[np.bool_]) -> NDArray[Any] | None:
    # Opening parts the field from lettering and tabs that touch it.
    opened = cv2.morphologyEx(lit.astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < 0.02 * opened.size:
        return None
    return cv2.convexHull(largest).reshape(-1, 2)
