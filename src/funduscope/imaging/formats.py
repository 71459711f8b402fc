"""Telling photos from clutter and from Funduscope's own output, by name and first bytes."""

import io
import re
from pathlib import Path
from typing import BinaryIO

EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp", ".jp2", ".j2k"}
    | {".jpx", ".gif", ".ppm", ".avif", ".heic", ".heif", ".hif", ".dcm", ".dicom"}
)
OWN_MARK = b"Made by Funduscope"
"""Stands near the start of each picture that Funduscope writes, so that none is taken for a photo."""

_HEAD = 512
# Without its preamble, DICOM starts with an element of group 2 or 8: the tag, then a type or a length.
_BARE_DICOM = rb"(?:DICM)?[\x02\x08]\0.\0(?:[A-Z]{2}|..\0\0).{0,400}?1\.2\.840\.10008|\x08\0[\x05\x08\x16]\0"
_SIGNATURE = re.compile(
    rb"(?P<dcm>.{128}DICM|" + _BARE_DICOM + rb"|\0\x08\0.[A-Z]{2})"
    rb"|(?P<jpg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n)|(?P<tif>II[*+]\0|MM\0[*+])|(?P<bmp>BM.{4}\0{4})"
    rb"|(?P<webp>RIFF.{4}WEBP)|(?P<jp2>\0\0\0\x0cjP  )|(?P<j2k>\xff\x4f\xff\x51)|(?P<gif>GIF8[79]a)"
    rb"|(?P<avif>.{4}ftyp(?:m[is]f1.{4,20}?)?avi[fs])|(?P<heic>.{4}ftyp(?:he[iv][cxms]|m[is]f1))",
    re.DOTALL,
)
_DOCUMENT = re.compile(rb"%PDF-|\0\x05\x16\x07")
"""A PDF, or the file `._name` that macOS leaves beside each one that it copies to another kind of disk."""
_PHOTOGRAPHY = re.compile(rb"1\.2\.840\.10008\.5\.1\.4\.1\.1\.77\.1\.(?:4|5\.[1256])(?![.\d])")
"""The DICOM classes of VL, ophthalmic and wide-field photographs."""


def extension_of(content: bytes) -> str:
    """The extension that a picture's first bytes call for, or "" if they are no picture's."""
    match = _SIGNATURE.match(content)
    return f".{match.lastgroup}" if match else ""


def _head(path: Path) -> bytes:
    if not path.is_file():  # opening a pipe would wait for ever
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD)


def _holds_no_photo(file: BinaryIO) -> bool:
    head = file.read(_HEAD)
    if extension_of(head) != ".dcm":
        return bool(_DOCUMENT.match(head))
    if _PHOTOGRAPHY.search(head):
        return False
    from funduscope.imaging.dicom_header import is_other_object  # pydicom is slow to import

    return is_other_object(file)


def holds_no_photo(content: bytes) -> bool:
    """Whether a file's content is certainly something else: a PDF, an OCT volume, a report and the like."""
    return _holds_no_photo(io.BytesIO(content))


def is_clutter(path: Path) -> bool:
    """Whether a file is certainly no photo, whatever its extension. A damaged or unreadable one may be."""
    try:
        if not path.is_file():
            return False
        if path.name == "DICOMDIR" or (path.name.startswith("._") and not extension_of(_head(path))):
            return True
        with path.open("rb") as file:
            return _holds_no_photo(file)
    except OSError:
        return False


def is_own_output(path: Path) -> bool:
    return OWN_MARK in _head(path)


def is_photo(path: Path) -> bool:
    """Whether a file found in a folder is meant as a photo. One that cannot be opened may be."""
    try:
        head = _head(path)
    except OSError:
        return not path.name.startswith("._")
    looks_like_one = path.suffix.lower() in EXTENSIONS or bool(extension_of(head))
    return looks_like_one and OWN_MARK not in head and not is_clutter(path)
