"""Parsing DICOM, and telling photos from the other objects that an eye clinic's devices store."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

import pydicom
from pydicom import uid

from funduscope.domain.findings import Modality
from funduscope.imaging.tags import Tags, dicom_tags

_PARSING = threading.RLock()
_SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7"
_OCT = (uid.OphthalmicTomographyImageStorage, uid.OphthalmicOpticalCoherenceTomographyEnFaceImageStorage)
_CLASSES: dict[str, Modality] = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage: "wide_field",
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage: "wide_field",
    **dict.fromkeys(_OCT, "oct"),
}
_IMAGE_TYPES: dict[str, Modality] = {
    "REDFREE": "red_free",
    "RED": "single_colour",
    "BLUE": "single_colour",
    "FA": "angiogram",
    "ICG": "angiogram",
}


@contextmanager
def parsed(file: BinaryIO, **options: Any) -> Iterator[pydicom.Dataset]:
    """Read tags inside this block only. Elsewhere pydicom warns of a malformed value by quoting it.

    That value may be a patient's name. The host program's own setting is put back afterwards.
    """
    file.seek(0)
    if file.read(4) != b"DICM":  # which some writers keep when they leave the preamble out
        file.seek(0)
    with _PARSING, pydicom.config.disable_value_validation():
        yield pydicom.dcmread(file, force=True, **options)


def class_of(dataset: pydicom.Dataset) -> str:
    return str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID") or "")


def tags_of(dataset: pydicom.Dataset) -> Tags:
    kinds = [_IMAGE_TYPES.get(value) for value in list(dataset.get("ImageType") or ())[3:4]]
    other_modality = _CLASSES.get(class_of(dataset)) or next(iter(kinds), None)
    return replace(dicom_tags(dataset), other_modality=other_modality)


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
