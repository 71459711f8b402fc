"""Parsing DICOM, and telling photos from the other objects that an eye clinic's devices store."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pydicom
from pydicom import uid

_PARSING = threading.RLock()
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_OCT = (uid.OphthalmicTomographyImageStorage, uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage)


@contextmanager
def unquoted() -> Iterator[None]:
    """Outside this block, pydicom warns of a malformed value by quoting it, and that may be a name.

    The host program's own setting is put back afterwards.
    """
    with _PARSING, pydicom.config.disable_value_validation():
        yield


@contextmanager
def parsed(file: BinaryIO, **options: Any) -> Iterator[pydicom.Dataset]:
    """A file's data set, whose tags may be read inside this block only."""
    file.seek(0)
    if file.read(4) == b"DICM":  # which some writers keep when they leave the preamble out
        file = io.BytesIO(file.read())
    file.seek(0)
    with unquoted():
        yield pydicom.dcmread(file, force=True, **options)


def class_of(dataset: pydicom.Dataset) -> str:
    return str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID") or "")


def is_other_object(file: BinaryIO) -> bool:
    """For a file that is of no photographic class. A colour picture may be a photo under any class."""
    try:
        with parsed(file, stop_before_pixels=True, defer_size=1024) as header:
            kind, modality = class_of(header), header.get("Modality")
            in_colour = header.get("SamplesPerPixel") == 3
    except Exception:  # a damaged file may be a photo, and gets a row that says so
        return False
    if kind in _OCT:
        return True
    if f"{kind}.".startswith(f"{_SECONDARY_CAPTURE}."):  # how older devices store anything
        return modality == "DOC" or (modality == "OPT" and not in_colour)
    return bool(kind) and not in_colour
