"""Decoding DICOM files."""

import datetime
import io
from contextlib import suppress
from dataclasses import replace

import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from funduscope.domain.findings import Modality
from funduscope.domain.scales import Eye
from funduscope.errors import PhotoError
from funduscope.imaging.arrays import as_rgb8
from funduscope.imaging.photo import Photo, Tags, check_size, is_nobody
from funduscope.imaging.raster import decode_raster

# pydicom warns of a malformed value by quoting it, and that may be a patient's name.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE

_EYES: dict[str, Eye] = {"L": "left", "R": "right"}
_IMAGE_TYPES: dict[str, Modality] = {
    "REDFREE": "red_free",
    "RED": "single_colour",
    "BLUE": "single_colour",
    "FA": "angiogram",
    "ICG": "angiogram",
}
_CLASSES: dict[str, Modality] = {
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage: "wide_field",
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage: "wide_field",
    uid.OphthalmicTomographyImageStorage: "oct",
}


def decode_dicom(data: bytes, min_side: int | None, frame: int) -> Photo:
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    if "PixelData" not in dataset:
        raise PhotoError("The DICOM file holds no picture, or is cut short.")
    size, frames = (int(dataset.Columns), int(dataset.Rows)), int(dataset.get("NumberOfFrames") or 1)
    check_size(*size, frames)
    syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    colours = dataset.PhotometricInterpretation
    if syntax == uid.JPEGBaseline8Bit and colours.startswith("YBR"):  # a plain JPEG: decode it reduced
        photo = decode_raster(get_frame(dataset.PixelData, frame, number_of_frames=frames), min_side, 0)
        return replace(photo, frames=frames, tags=_tags(dataset))
    if not get_decoder(syntax).is_available:
        raise PhotoError(
            f"This DICOM file ({syntax.name}) needs a decoder: pip install {_decoder_for(syntax)}"
        )
    array = pixel_array(dataset, index=frame)
    if colours == "PALETTE COLOR":
        array = apply_color_lut(array, dataset)
    elif 8 < dataset.BitsStored < 16:
        array = array << (16 - dataset.BitsStored)
    return Photo(as_rgb8(array), size, frames, _tags(dataset))


def _decoder_for(syntax: uid.UID) -> str:
    return "pylibjpeg pylibjpeg-openjpeg" if syntax in uid.JPEG2000TransferSyntaxes else "python-gdcm"


def _tags(dataset: pydicom.Dataset) -> Tags:
    def known(keyword: str) -> str | None:
        text = str(dataset.get(keyword) or "").replace("^", " ").strip()
        return None if text == "0" or is_nobody(text) else text

    taken = None
    with suppress(ValueError):
        taken = datetime.date.fromisoformat(known("AcquisitionDate") or known("StudyDate") or "")
    kinds = [_IMAGE_TYPES.get(value) for value in list(dataset.get("ImageType") or ())[3:4]]
    return Tags(
        patient=known("PatientID"),
        name=known("PatientName"),
        eye=_EYES.get(known("ImageLaterality") or known("Laterality") or ""),
        taken=taken,
        study=known("StudyInstanceUID"),
        other_modality=_CLASSES.get(dataset.get("SOPClassUID", "")) or next(iter(kinds), None),
        both_eyes=known("ImageLaterality") == "B",
    )
