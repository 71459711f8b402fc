"""A photo without the tags that may name its patient, for a set that leaves the clinic."""

import io

from PIL import ExifTags, Image

from funduscope.imaging.formats import extension_of
from funduscope.imaging.read import read_photo

_START_OF_SCAN, _END_OF_IMAGE = 0xDA, b"\xff\xd9"
_NOTES = {0xFE, *range(0xE0, 0xF0)}
"""A JPEG's comment and its application segments."""
_ABOUT_COLOUR = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")


def bare_photo(content: bytes, frame: int) -> tuple[str, bytes]:
    """An extension and a file with the very pixels that were graded. Text within the picture stays."""
    pixels = read_photo(content, frame=frame).pixels
    if extension_of(content) == ".jpg" and not frame and _is_upright(content):
        stripped = _without_notes(content)
        if stripped and (read_photo(stripped).pixels == pixels).all():
            return ".jpg", stripped
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG", compress_level=1)
    return ".png", stream.getvalue()


def _is_upright(jpeg: bytes) -> bool:
    return Image.open(io.BytesIO(jpeg)).getexif().get(ExifTags.Base.Orientation, 1) == 1


def _without_notes(jpeg: bytes) -> bytes | None:
    """None for a file whose segments are not laid out as usual."""
    kept, start = [jpeg[:2]], 2
    while jpeg[start : start + 1] == b"\xff" and start + 4 < len(jpeg):
        marker, end = jpeg[start + 1], start + 2 + int.from_bytes(jpeg[start + 2 : start + 4])
        if marker == _START_OF_SCAN:
            return b"".join([*kept, jpeg[start:].partition(_END_OF_IMAGE)[0], _END_OF_IMAGE])
        if marker not in _NOTES or jpeg.startswith(_ABOUT_COLOUR, start + 4):
            kept.append(jpeg[start:end])
        start = end
    return None
