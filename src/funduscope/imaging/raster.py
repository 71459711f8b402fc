"""Decoding ordinary picture files."""

import io

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from funduscope.errors import PhotoError
from funduscope.imaging.arrays import as_rgb8
from funduscope.imaging.photo import CUT_SHORT, MAX_PIXELS, TOO_MANY_PIXELS, Photo, Pixels, check_size
from funduscope.imaging.tags import exif_tags

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")

if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit lies below ours
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def decode_raster(data: bytes, min_side: int | None, frame: int) -> Photo:
    stream = io.BytesIO(data)
    try:
        image: Image.Image = Image.open(stream, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise PhotoError(TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise PhotoError("The file is damaged or is no picture of a supported kind, such as JPEG.") from error
    size = image.size
    # Further pages are further photos, but those under half the size are previews.
    pages = [0]
    if image.format == "TIFF":
        pages = [page.tell() for page in ImageSequence.Iterator(image) if 2 * page.width > size[0]]
        image.seek(pages[frame])
        size = image.size
    check_size(*size, len(pages))
    # libjpeg fills in what is missing from a file padded with zeros, so look for the end marker.
    if image.format in ("JPEG", "MPO") and data.rfind(b"\xff\xd9") < stream.tell():
        raise PhotoError(CUT_SHORT)
    if _is_deep(image):
        image = _decode_deep(image, data, pages[frame])
    elif min_side:
        image.draft(None, (min_side, min_side))
    image.load()
    if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        size = size[1], size[0]
    return Photo(from_pillow(image), size, len(pages), exif_tags(image.getexif()))


def from_pillow(image: Image.Image) -> Pixels:
    """An image of any mode as it is displayed. The caller's image is left as it is."""
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms

        profile = io.BytesIO(image.info["icc_profile"])
        image = (
            ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    if image.mode == "La":
        image = image.convert("LA")
    if image.mode not in ("RGB", "RGBA") and not image.mode.startswith(("I", "F")):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return as_rgb8(np.asarray(image))


def _is_deep(image: Image.Image) -> bool:
    """Pillow keeps only the upper byte of 16-bit colour, which turns a 12-bit photo black."""
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)) > 8)
    if image.format == "PNG":
        return ";16" in str(getattr(image, "tile", ""))
    return image.format == "JPEG2000"


def _decode_deep(header: Image.Image, data: bytes, page: int) -> Image.Image:
    found, pages = cv2.imdecodemulti(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, range=(page, page + 1)
    )
    if not found:
        raise PhotoError(CUT_SHORT)
    image = Image.fromarray(cv2.cvtColor(as_rgb8(pages[0]), cv2.COLOR_BGR2RGB))
    if header.format == "PNG" and "exif" in header.info:  # OpenCV turns a TIFF upright itself
        image.info["exif"] = header.info["exif"]
    return image
