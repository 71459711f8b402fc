"""Decoding DICOM files."""

import io
from dataclasses import replace

import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from funduscope.errors import PhotoError
from funduscope.imaging.arrays import as_rgb8
from funduscope.imaging.photo import Photo, check_size
from funduscope.imaging.raster import decode_raster
from funduscope.imaging.tags import dicom_tags

# pydicom warns of a malformed value by quoting it, and that may be a patient's name.
pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE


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
        return replace(photo, frames=frames, tags=dicom_tags(dataset))
    if not get_decoder(syntax).is_available:
        raise PhotoError(
            f"This DICOM file ({syntax.name}) needs a decoder: pip install {_decoder_for(syntax)}"
        )
    array = pixel_array(dataset, index=frame)
    if colours == "PALETTE COLOR":
        array = apply_color_lut(array, dataset)
    elif 8 < dataset.BitsStored < 16:
        array = array << (16 - dataset.BitsStored)
    return Photo(as_rgb8(array), size, frames, dicom_tags(dataset))


def _decoder_for(syntax: uid.UID) -> str:
    return "pylibjpeg pylibjpeg-openjpeg" if syntax in uid.JPEG2000TransferSyntaxes else "python-gdcm"
