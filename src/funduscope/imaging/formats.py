"""Telling photos from clutter and from Funduscope's own output, by name and first bytes."""

import re
from pathlib import Path

EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".jp2", ".j2k", ".jpx"}
    | {".gif", ".ppm", ".avif", ".heic", ".heif", ".dcm", ".dicom"}
)
OWN_MARK = b"Made by Funduscope"
"""Stands near the start of each picture that Funduscope writes, so that none is taken for a photo."""

_SIGNATURE = re.compile(
    rb"(?P<dcm>.{128}DICM|\x08\0[\x05\x08\x16]\0)"  # with the usual preamble, or bare as older cameras write
    rb"|(?P<jpg>\xff\xd8\xff)|(?P<png>\x89PNG\r\n)|(?P<tif>II[*+]\0|MM\0[*+])|(?P<bmp>BM.{4}\0{4})"
    rb"|(?P<webp>RIFF.{4}WEBP)|(?P<jp2>\0\0\0\x0cjP  )|(?P<j2k>\xff\x4f\xff\x51)|(?P<gif>GIF8[79]a)"
    rb"|(?P<avif>.{4}ftypavif)|(?P<heic>.{4}ftypheic)",
    re.DOTALL,
)


def extension_of(content: bytes) -> str:
    """The extension that a picture's first bytes call for, or "" if they are no picture's."""
    match = _SIGNATURE.match(content)
    return f".{match.lastgroup}" if match else ""


def _head(path: Path) -> bytes:
    if not path.is_file():  # opening a pipe would wait for ever
        return b""
    with path.open("rb") as file:
        return file.read(256)


def is_own_output(path: Path) -> bool:
    return OWN_MARK in _head(path)


def is_photo(path: Path) -> bool:
    """Whether a file found in a folder is meant as a photo. One that cannot be opened may be."""
    try:
        head = _head(path)
    except OSError:
        return True
    if OWN_MARK in head or path.name == "DICOMDIR":
        return False
    return path.suffix.lower() in EXTENSIONS or bool(extension_of(head))
