"""Decoding DICOM files."""

import io
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from funduscope.errors import PhotoError
from funduscope.imaging.arrays import as_rgb8, reduced
from funduscope.imaging.colour import ADOBE_RGB, DISPLAY_P3, to_srgb
from funduscope.imaging.dicom_header import class_of, is_other_object, parsed
from funduscope.imaging.photo import Photo, Pixels, check_size
from funduscope.imaging.raster import decode_raster, open_raster
from funduscope.imaging.tags import dicom_tags

_NAMED_SPACES = {"ADOBERGB": ADOBE_RGB, "DISPLAYP3": DISPLAY_P3}


def decode_dicom(data: bytes, min_side: int | None, frame: int) -> Photo:
    with parsed(io.BytesIO(data)) as dataset:
        if "PixelData" not in dataset:
            raise PhotoError(_why_no_picture(dataset, data))
        tags, stored = dicom_tags(dataset), as_pixel_options(dataset)
        syntax = dataset.file_meta.setdefault("TransferSyntaxUID", _bare_syntax(dataset)).value
        profile = dataset.get("ICCProfile") or _NAMED_SPACES.get(str(dataset.get("ColorSpace")))
    size = stored["columns"], stored["rows"]
    frames = 1 if tags.other_modality else stored["number_of_frames"]  # none of those frames is graded
    check_size(*size, frames)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and stored["bits_stored"] == 8:
        stream = get_frame(dataset.PixelData, frame, number_of_frames=stored["number_of_frames"])
        return replace(_jpeg(stream, min_side, profile), frames=frames, tags=tags)
    return Photo(to_srgb(_pixels(dataset, syntax, min_side, frame), profile), size, frames, tags)


def _why_no_picture(dataset: pydicom.Dataset, data: bytes) -> str:
    if is_other_object(io.BytesIO(data)):
        kind = uid.UID(class_of(dataset))
        return f"The DICOM file is no photo, but {'a private object' if kind.is_private else kind.name}."
    return "The DICOM file holds no picture, or is cut short."


def _bare_syntax(dataset: pydicom.Dataset) -> uid.UID:
    """Of a file without a header, as pydicom found it."""
    implicit, little_endian = dataset.original_encoding
    if implicit:
        return uid.ImplicitVRLittleEndian
    return uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian


def _pixels(dataset: pydicom.Dataset, syntax: uid.UID, min_side: int | None, frame: int) -> Pixels:
    decoder = get_decoder(syntax)
    if not decoder.is_available:
        needed = "pylibjpeg pylibjpeg-openjpeg" if syntax in uid.JPEG2000TransferSyntaxes else "python-gdcm"
        raise PhotoError(f"This DICOM file ({syntax.name}) needs a decoder: pip install {needed}")
    as_it_lies = dataset.BitsAllocated == 8 and dataset.PhotometricInterpretation == "RGB"
    array, found = decoder.as_array(dataset, index=frame, raw=True, view_only=as_it_lies)
    stated, bits = str(found["photometric_interpretation"]), int(found["bits_stored"])
    if stated == "PALETTE COLOR":
        return reduced(as_rgb8(apply_color_lut(array, dataset)), min_side)
    components = reduced(as_rgb8(array, bits if 8 < bits < 16 else None), min_side)
    return _as_rgb(components, _plain_model(components) or ("YBR" if "YBR_FULL" in stated else "RGB"))


def _jpeg(stream: bytes, min_side: int | None, profile: bytes | None) -> Photo:
    """The stream's own markers are right more often than the tag. Where both fail, a retina is not red."""
    photo = decode_raster(stream, min_side, 0, profile)
    red, green, blue = cv2.mean(photo.pixels[::8, ::8])[:3]
    image = open_raster(stream)
    if red >= max(green, blue) or image.mode != "RGB":
        return photo
    if min_side:
        image.draft(None, (min_side, min_side))
    image.tile = [image.tile[0]._replace(args=("RGB", "RGB"))]  # as stored, with no conversion
    components = np.asarray(image)
    if model := _plain_model(components):
        return Photo(to_srgb(_as_rgb(components, model), profile), open_raster(stream).size)
    return photo


def _plain_model(components: Pixels) -> Literal["RGB", "YBR"] | None:
    """The colour model, where the other would show a retina green or lavender. Archives mislabel it."""
    some = components[::8, ::8]
    first, second, third = cv2.mean(some)[:3]
    if first > second > third and third < 100:
        return "RGB"
    # In YBR, black is 0, 128, 128, and red lifts the third value above the second.
    if third > second + 8 and np.mean(some[..., 2] < 112) < 0.01 and np.mean(some[..., 1] > 144) < 0.01:
        return "YBR"
    return None


def _as_rgb(components: Pixels, model: str) -> Pixels:
    if model == "RGB":
        return components
    return cv2.cvtColor(components[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
