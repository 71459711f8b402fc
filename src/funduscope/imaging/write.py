"""Pictures that Funduscope makes. Each carries a mark, so that it is never read back as a photo."""

import io
import zlib
from collections.abc import Mapping
from pathlib import Path

import cv2
from PIL import Image

from funduscope.errors import UsageError
from funduscope.files import write_file
from funduscope.imaging.formats import OWN_MARK, is_own_output
from funduscope.imaging.photo import Pixels

_PNG_HEADER = 33


def as_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=quality, comment=OWN_MARK)
    return stream.getvalue()


def as_png(pixels: Pixels) -> bytes:
    """Grey or RGB. OpenCV encodes a large, sparse map several times faster than Pillow."""
    data = cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()
    text = b"tEXtSoftware\0" + OWN_MARK
    chunk = (len(text) - 4).to_bytes(4) + text + zlib.crc32(text).to_bytes(4)
    return data[:_PNG_HEADER] + chunk + data[_PNG_HEADER:]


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
