"""Colour profiles. The networks know sRGB, and in a wider colour space the same eye has paler numbers."""

import io
import struct
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import ExifTags, Image

from funduscope.imaging.photo import Pixels

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_D50 = (0.9642, 1.0, 0.8249)
_DISPLAY_P3_CODE = 12
"""Among the colour primaries of ITU-T H.273."""


def _numbers(*values: float) -> bytes:
    return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))


def _matrix_profile(primaries: list[tuple[float, float, float]], kind: int, *curve: float) -> bytes:
    """An ICC profile from the XYZ of red, green and blue under D50, and a parametric tone curve."""
    points = zip((b"rXYZ", b"gXYZ", b"bXYZ", b"wtpt"), (*primaries, _D50), strict=True)
    tags = {name: b"XYZ " + bytes(4) + _numbers(*point) for name, point in points}
    tone = struct.pack(">4s4xH2x", b"para", kind) + _numbers(*curve)
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), tone)
    table, end = len(tags).to_bytes(4), 132 + 12 * len(tags)
    for name, content in tags.items():
        table += struct.pack(">4sII", name, end, len(content))
        end += len(content)
    header = struct.pack(">I4xI12s12x4s28x12s48x", end, 4 << 24, b"mntrRGB XYZ ", b"acsp", _numbers(*_D50))
    return header + table + b"".join(tags.values())


ADOBE_RGB = _matrix_profile(
    [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)], 0, 563 / 256
)
DISPLAY_P3 = _matrix_profile(
    [(0.51512, 0.24120, -0.00105), (0.29198, 0.69225, 0.04189), (0.15710, 0.06657, 0.78407)],
    3,
    *(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045),
)


def profile_of(image: Image.Image, exif: Image.Exif) -> bytes | None:
    """The profile that a picture holds, or else that of the colour space which it names."""
    if profile := image.info.get("icc_profile"):
        return bytes(profile)
    if image.info.get("nclx_profile", {}).get("color_primaries") == _DISPLAY_P3_CODE:
        return DISPLAY_P3
    return ADOBE_RGB if _names_adobe_rgb(exif) else None


def _names_adobe_rgb(exif: Image.Exif) -> bool:
    """A camera that is set to Adobe RGB embeds no profile. It writes "uncalibrated" and "R03"."""
    with suppress(Exception):  # a missing or damaged block names nothing
        uncalibrated = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.ColorSpace) == 0xFFFF
        return uncalibrated and exif.get_ifd(ExifTags.IFD.Interop)[ExifTags.Interop.InteropIndex] == "R03"
    return False


def find_profile(data: bytes) -> bytes | None:
    """The RGB profile in a BMP or JPEG 2000 file. Both hold it as it is, but Pillow does not read it."""
    start = data.find(b"RGB XYZ ") - 16
    return data[start : start + int.from_bytes(data[start : start + 4])] if start > 0 else None


@lru_cache(8)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None for a profile that is sRGB in effect, and for one that viewers would pass over as unusable."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode != "RGB":
        return transform
    probe = np.ascontiguousarray(np.mgrid[0:256:17, 0:256:17, 0:256:17].reshape(3, 16, -1).T, np.uint8)
    change = np.abs(np.asarray(transform.apply(Image.fromarray(probe)), int) - probe)
    return transform if change.mean() > 0.3 else None  # the published sRGB profiles differ by rounding


def to_srgb(pixels: Pixels, profile: bytes | None) -> Pixels:
    transform = _transform(profile, "RGB") if profile else None
    return np.asarray(transform.apply(Image.fromarray(pixels))) if transform else pixels


def cmyk_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _transform(profile, "CMYK") if profile else None
    return transform.apply(image) if transform else image.convert("RGB")
