"""Pictures that Funduscope makes. Each carries a mark, so that it is never read back as a photo."""

import io
import struct
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from funduscope.errors import UsageError
from funduscope.files import write_file
from funduscope.imaging.formats import OWN_MARK, is_own_output
from funduscope.imaging.photo import Pixels

_GREY, _RGB, _FROM_THE_ROW_ABOVE = 0, 2, 2
"""PNG's codes for two colour types and a filter."""


def as_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=quality, comment=OWN_MARK)
    return stream.getvalue()


def as_png(pixels: Pixels) -> bytes:
    """Grey or RGB. ISA-L packs a large map four times as fast as OpenCV does."""
    from isal import isal_zlib

    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = _FROM_THE_ROW_ABOVE, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 8, _GREY if pixels.ndim == 2 else _RGB),
        b"tEXt": b"Software\0" + OWN_MARK,
        b"IDAT": isal_zlib.compress(lines.data, 1),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(content).to_bytes(4) + name + content + isal_zlib.crc32(name + content).to_bytes(4)
        for name, content in chunks.items()
    )


def fit_within(pixels: Pixels, side: int) -> Pixels:
    """Shrink a picture until neither side is longer than `side`."""
    height, width = pixels.shape[:2]
    scale = side / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return pixels if scale >= 1 else cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def write_pictures(folder: Path, pictures: Mapping[str, bytes]) -> None:
    """Write encoded pictures by name, over none but Funduscope's own."""
    for name, data in pictures.items():
        if (folder / name).exists() and not is_own_output(folder / name):
            raise UsageError(
                f"{folder / name} is in the way and was not made by Funduscope; choose another folder."
            )
        write_file(folder / name, data, durable=False)
