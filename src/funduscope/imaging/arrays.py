"""Arrays of any depth as 8-bit RGB."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.errors import UsageError
from funduscope.imaging.photo import Pixels


def as_rgb8(array: NDArray[Any]) -> Pixels:
    """Grey, RGB or RGBA; integers of 8 to 16 bits, or floats from 0 to 1. What is transparent turns black."""
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or not array.size:
        raise UsageError(f"A picture must be height x width x 3 (RGB), not of shape {array.shape}.")
    colour = _to_8_bits(np.ascontiguousarray(array[..., :3]))
    if array.shape[2] == 4 and array[..., 3].any():
        return cv2.copyTo(colour, (array[..., 3] > 0).view(np.uint8))
    return colour if array.shape[2] > 1 else np.repeat(colour, 3, axis=2)


def _to_8_bits(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind not in "uif":
        raise UsageError(f"A picture must hold numbers, not {array.dtype}.")
    low, high = float(array.min()), float(array.max())
    # Cameras store 12 bits in 16 without saying so: take the least depth that fits.
    tops = (1,) if array.dtype.kind == "f" else (255, 4095, 65535)
    if not 0 <= low <= high <= tops[-1]:
        raise UsageError(
            f"The range of the picture's values ({low:g} to {high:g}, {array.dtype}) is unclear. "
            "Give uint8 from 0 to 255, uint16, or floats from 0 to 1."
        )
    top = next(top for top in tops if high <= top)
    native: NDArray[Any] = array.astype(np.float32 if array.dtype.kind == "f" else np.uint16, copy=False)
    return cv2.convertScaleAbs(native, alpha=255 / top).reshape(array.shape)


def refuse_bgr(pixels: Pixels) -> None:
    """A retina is red, so a picture that is plainly blue came from OpenCV with its channels reversed."""
    red, green, blue = pixels[::8, ::8].mean((0, 1))
    if blue > 1.2 * red + 2 and blue > green > 0.8 * red:
        raise UsageError("The array looks like BGR, as OpenCV reads it. Give RGB: array[..., ::-1].")
