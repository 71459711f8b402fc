"""Bytes to pixels, from whatever a caller has."""

import errno
import io
import os
import stat
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from funduscope.domain.tags import Tags
from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.arrays import as_rgb8, reduced, refuse_bgr
from funduscope.imaging.formats import extension_of
from funduscope.imaging.photo import CUT_SHORT, MAX_BYTES, Photo, Source, check_size
from funduscope.imaging.raster import decode_raster, displayed_size, from_pillow
from funduscope.imaging.tags import dicom_tags, exif_tags

_TOO_LARGE = f"The file is larger than {MAX_BYTES // 10**6} MB, which is the limit."


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A photo's bytes, within the limit."""
    try:
        status = Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()
            raise OSError(errno.EISDIR, "It is a folder")
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "It is no ordinary file")
        if status.st_size > MAX_BYTES:
            raise PhotoError(_TOO_LARGE)
        return Path(path).read_bytes()
    except OSError as error:
        raise PhotoError(f"It cannot be opened: {str(error.strerror).lower()}.") from error


def read_photo(source: Source, min_side: int | None = None, frame: int = 0) -> Photo:
    """Decode a photo. With `min_side`, it may come at any scale that keeps both sides that long."""
    if isinstance(source, np.ndarray):
        pixels = as_rgb8(source)
        check_size(*pixels.shape[:2])
        refuse_bgr(pixels)
        return Photo(reduced(pixels, min_side), (pixels.shape[1], pixels.shape[0]))
    if isinstance(source, str | os.PathLike):
        source = read_file(source)
    if not isinstance(source, bytes | Image.Image):
        raise UsageError(
            f"A photo is a path, bytes, a Pillow image or an array, not {type(source).__name__}."
        )
    try:
        return _decode(source, min_side, frame)
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError("The picture has more pixels than Pillow reads in this format.") from error
    except MemoryError as error:
        raise PhotoError("There is not enough memory for this picture.") from error
    except UsageError as error:
        raise PhotoError(str(error)) from error
    except Exception as error:  # decoders raise all sorts, and may quote the file's tags
        raise PhotoError(CUT_SHORT) from error


def tags_of_unreadable(source: Source) -> Tags:
    """What a DICOM file's header says though its pixels are lost, so that its patient hears of it."""
    if isinstance(source, bytes) and extension_of(source) == ".dcm":
        from funduscope.imaging.dicom_header import is_other_object, parsed

        file = io.BytesIO(source)
        with suppress(Exception), parsed(file, stop_before_pixels=True) as header:
            # A header that ends before the picture's size may end within the patient's id.
            if "Rows" in header and not is_other_object(file):
                return dicom_tags(header)
    return Tags()


def _decode(source: bytes | Image.Image, min_side: int | None, frame: int) -> Photo:
    if isinstance(source, Image.Image):
        check_size(*source.size)
        pixels, exif = from_pillow(source, min_side), source.getexif()
        return Photo(pixels, displayed_size(source.size, exif), tags=exif_tags(exif))
    if not source:
        raise PhotoError("The file is empty.")
    if len(source) > MAX_BYTES:
        raise PhotoError(_TOO_LARGE)
    if extension_of(source) == ".dcm":
        from funduscope.imaging.dicom import decode_dicom  # pydicom is slow to import

        return decode_dicom(source, min_side, frame)
    return decode_raster(source, min_side, frame)
