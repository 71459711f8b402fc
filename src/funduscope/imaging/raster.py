"""Decoding ordinary picture files."""

import io
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from funduscope.errors import PhotoError
from funduscope.imaging.arrays import as_rgb8, reduced
from funduscope.imaging.colour import cmyk_to_srgb, find_profile, profile_of, to_srgb
from funduscope.imaging.formats import extension_of
from funduscope.imaging.frames import END_OF_JPEG, photo_frames
from funduscope.imaging.photo import CUT_SHORT, Photo, Pixels, check_size
from funduscope.imaging.samples import read_samples
from funduscope.imaging.tags import exif_tags

_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "TIFF": "Tiff",
    "BMP": "Bmp",
    "GIF": "Gif",
    "PPM": "Ppm",
    "WEBP": "WebP",
    "JPEG2000": "Jpeg2K",
    "AVIF": "Avif",
}
_NO_PICTURE = "The file is damaged or is no picture of a supported kind, such as JPEG."
_TAG = ExifTags.Base


def _opener(data: bytes) -> Callable[..., Any]:
    """`Image.open` has a limit on pixels that lies below ours, and that only the host program may change."""
    if extension_of(data) == ".heic":
        try:
            from pillow_heif import HeifImageFile
        except ImportError as error:
            raise PhotoError("This HEIC file needs a decoder: pip install pillow-heif") from error
        return HeifImageFile
    for name, plugin in _PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        opener, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]) is True:
            return opener
    raise PhotoError(_NO_PICTURE)


def open_raster(data: bytes) -> Any:
    """A Pillow image of which only the header has been read."""
    try:
        return _opener(data)(io.BytesIO(data))
    except SyntaxError as error:
        raise PhotoError(_NO_PICTURE) from error


def decode_raster(data: bytes, min_side: int | None, frame: int, profile: bytes | None = None) -> Photo:
    """`profile` takes the place of the file's own."""
    image = open_raster(data)
    check_size(*image.size)
    frames = photo_frames(open_raster(data), data) if getattr(image, "is_animated", False) else [0]
    image.seek(frames[frame])
    size = image.size
    check_size(image.width, image.height, len(frames))
    if _is_cut_short(image, data):
        raise PhotoError(CUT_SHORT)
    if image.format in ("BMP", "JPEG2000"):
        profile = profile or find_profile(data)
    if found := read_samples(image, data):
        samples, is_upright = found
        exif = Image.Image.getexif(image)  # a PNG's own method would decode it again
        pixels = reduced(as_rgb8(samples), min_side)
        pixels = to_srgb(pixels if is_upright else _upright(pixels, exif), profile or profile_of(image, exif))
    else:
        if min_side:
            image.draft(None, (min_side, min_side))
        pixels, exif = from_pillow(image, min_side, profile), image.getexif()
    if image.format != "TIFF":  # whose size Pillow gives as displayed
        size = displayed_size(size, exif)
    return Photo(pixels, size, len(frames), exif_tags(exif))


def _is_cut_short(image: Any, data: bytes) -> bool:
    """For decoders that would fill in the rest: libjpeg after zeros, and all if the host program says so."""
    if image.format in ("JPEG", "MPO"):
        return bool(data.rfind(END_OF_JPEG) < image.fp.tell())
    if not ImageFile.LOAD_TRUNCATED_IMAGES:
        return False
    if image.format == "TIFF":
        tags = image.tag_v2
        strips = zip(tags.get(_TAG.StripOffsets, ()), tags.get(_TAG.StripByteCounts, ()), strict=False)
        return any(start + length > len(data) for start, length in strips)
    if image.format == "BMP":
        return int.from_bytes(data[2:6], "little") > len(data)
    return image.format == "PNG" and b"IEND" not in data


def displayed_size(size: tuple[int, int], exif: Image.Exif) -> tuple[int, int]:
    return (size[1], size[0]) if exif.get(_TAG.Orientation) in (5, 6, 7, 8) else size


def from_pillow(image: Image.Image, min_side: int | None = None, profile: bytes | None = None) -> Pixels:
    """An image of any mode as it is displayed, in sRGB. The caller's image is left as it is."""
    profile = profile or profile_of(image, image.getexif())
    image.load()  # which turns a TIFF upright, and takes its orientation away
    exif = image.getexif()
    if image.mode == "CMYK":
        image, profile = cmyk_to_srgb(image, profile), None
    if image.mode == "La":
        image = image.convert("LA")
    if image.mode not in ("RGB", "RGBA") and not image.mode.startswith(("I", "F")):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return to_srgb(_upright(reduced(as_rgb8(np.asarray(image)), min_side), exif), profile)


def _upright(pixels: Pixels, exif: Image.Exif) -> Pixels:
    if exif.get(_TAG.Orientation, 1) == 1:
        return pixels
    image = Image.fromarray(pixels)
    image.getexif()[_TAG.Orientation] = exif[_TAG.Orientation]
    return np.asarray(ImageOps.exif_transpose(image))
