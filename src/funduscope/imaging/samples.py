"""Reading a picture's samples where Pillow would lose some or be slow.

Pillow keeps only the upper byte of 16-bit colour, which turns a 12-bit photo black.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from funduscope.errors import PhotoError
from funduscope.imaging.photo import CUT_SHORT

_TAG = ExifTags.Base
_UNCOMPRESSED, _RGB, _PLANAR, _UNSIGNED = 1, 2, 2, 1
_PLANAR_AND_DEEP = (
    "This TIFF stores each colour apart in 16 bits, in a way that cannot be read; "
    "save it uncompressed, or with interleaved colours."
)


def read_samples(image: Image.Image, data: bytes) -> tuple[NDArray[Any], bool] | None:
    """The current frame at full depth, and whether it is already upright. None where Pillow will do."""
    if image.format == "TIFF":
        return _tiff_samples(image, data)
    if image.format == "JPEG2000" or _is_deep(image) or _is_plain_png(image, data):
        return _by_opencv(data, image.tell()), False
    return None


def _is_deep(image: Any) -> bool:
    if image.format == "PPM":
        return bool(image.tile[0][0] == "ppm" and image.tile[0][3][-1] > 255)
    return image.format == "PNG" and ";16" in str(image.tile)


def _is_plain_png(image: Any, data: bytes) -> bool:
    """One that ends properly, and has no EXIF after its pixels, where only Pillow's decoder finds it."""
    if image.format != "PNG" or image.mode != "RGB" or image.is_animated or image.has_transparency_data:
        return False
    end = data[data.rfind(b"IDAT") :]
    return b"IEND" in end and b"eXIf" not in end and b"type exif" not in end


def _by_opencv(data: bytes, page: int) -> NDArray[Any]:
    buffer = np.frombuffer(data, np.uint8)
    found, pages = cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
    if not found:
        raise PhotoError(CUT_SHORT)
    samples = pages[0]
    if samples.ndim == 2:
        return samples
    return cv2.cvtColor(samples, cv2.COLOR_BGR2RGB if samples.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)


def _tiff_samples(image: Any, data: bytes) -> tuple[NDArray[Any], bool] | None:
    tags = image.tag_v2
    if (samples := _uncompressed(tags, data)) is not None:
        return samples, False
    if np.max(tags.get(_TAG.BitsPerSample, 1)) <= 8:
        return None
    if tags.get(_TAG.PlanarConfiguration) != _PLANAR or tags.get(_TAG.SamplesPerPixel, 1) == 1:
        return _by_opencv(data, image.tell()), True
    # OpenCV cannot read these. Pillow's upper bytes do where the picture fills its 16 bits.
    if tags.get(_TAG.Compression, _UNCOMPRESSED) == _UNCOMPRESSED or np.max(image) < 64:
        raise PhotoError(_PLANAR_AND_DEEP)
    return np.asarray(image), True


def _uncompressed(tags: Any, data: bytes) -> NDArray[Any] | None:
    """RGB in plain strips, as most cameras write it, needs no decoder."""
    bits = set(tags.get(_TAG.BitsPerSample, ()))
    plain = (
        tags.get(_TAG.Compression, _UNCOMPRESSED) == _UNCOMPRESSED
        and tags.get(_TAG.PhotometricInterpretation) == _RGB
        and set(tags.get(_TAG.SampleFormat, ())) <= {_UNSIGNED}
        and bits in ({8}, {16})
    )
    if not plain:
        return None
    kind = np.dtype(f"{'<' if tags.prefix == b'II' else '>'}u{max(bits) // 8}")
    height, width, colours = tags[_TAG.ImageLength], tags[_TAG.ImageWidth], tags.get(_TAG.SamplesPerPixel)
    lengths = tags.get(_TAG.StripByteCounts, ())
    if colours not in (3, 4) or sum(lengths) != height * width * colours * kind.itemsize:
        return None
    strips = zip(tags[_TAG.StripOffsets], lengths, strict=True)
    samples = np.frombuffer(b"".join(memoryview(data)[start : start + size] for start, size in strips), kind)
    if tags.get(_TAG.PlanarConfiguration) == _PLANAR:
        return np.dstack(list(samples.reshape(colours, height, width)))
    return samples.reshape(height, width, colours)
