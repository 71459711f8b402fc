"""Arrays of any depth and size as 8-bit RGB."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.errors import UsageError
from funduscope.imaging.photo import Pixels


def as_rgb8(array: NDArray[Any], bits: int | None = None) -> Pixels:
    """Grey, RGB or RGBA; integers of 8 to 16 bits, or floats from 0 to 1. What is transparent turns black.

    `bits` is the depth, if the file states it.
    """
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size:
        raise UsageError(f"A picture must be height x width x 3 (RGB), not of shape {array.shape}.")
    colour = _to_8_bits(np.ascontiguousarray(array[..., :3]), bits)
    if array.shape[2] == 4 and array[..., 3].any():
        return cv2.copyTo(colour, (array[..., 3] > 0).view(np.uint8))
    return colour if array.shape[2] > 1 else np.repeat(colour, 3, axis=2)


def _to_8_bits(array: NDArray[Any], bits: int | None) -> NDArray[Any]:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "uif":
        raise UsageError(f"A picture must hold numbers, not {array.dtype}.")
    low, high = float(array.min()), float(array.max())
    floats = array.dtype.kind == "f"
    if not 0 <= low <= high <= (1 if floats else 65535):
        raise UsageError(
            f"The range of the picture's values ({low:g} to {high:g}, {array.dtype}) is unclear. "
            "Give uint8 from 0 to 255, uint16, or floats from 0 to 1."
        )
    native: NDArray[Any] = array.astype(np.float32 if floats else np.uint16, copy=False)
    top = 1 if floats else 2 ** (bits or _depth(native, high)) - 1
    return cv2.convertScaleAbs(native, alpha=255 / top).reshape(array.shape)


def _depth(array: NDArray[Any], highest: float) -> int:
    """Cameras store 10, 12 or 14 bits in 16 without saying so: take the least depth that fits.

    A picture that was widened from 8 bits to 16 shows it by its steps, however dark it is.
    """
    some = array[::8, ::8]
    if some.any() and any(not (some % step).any() for step in (256, 257)):
        return 16
    return next(bits for bits in (8, 10, 12, 14, 16) if highest < 2**bits)


def reduced(pixels: Pixels, min_side: int | None) -> Pixels:
    """Halved for as long as both sides stay `min_side` long, much as a JPEG's decoder does it."""
    while min_side and min(pixels.shape[:2]) >= 2 * min_side:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels


def refuse_bgr(pixels: Pixels) -> None:
    """A retina is red, so a picture that is plainly blue came from OpenCV with its channels reversed."""
    red, green, blue = pixels[::8, ::8].mean((0, 1))
    if blue > 1.2 * red + 2 and blue > green > 0.8 * red:
        raise UsageError("The array looks like BGR, as OpenCV reads it. Give RGB: array[..., ::-1].")
