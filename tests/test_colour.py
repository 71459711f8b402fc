"""A photo in any colour space, depth or colour model comes out as the same sRGB pixels."""

import io
import struct

import cv2
import numpy as np
import pytest
from helpers import dicom, encoded, saved
from picture_files import as_heic, dicom_of_stream, gap, tiff
from PIL import ExifTags, Image, ImageCms
from pydicom import uid
from pydicom.pixels import convert_color_space

from funduscope.errors import PhotoError
from funduscope.imaging.colour import ADOBE_RGB, DISPLAY_P3, to_srgb
from funduscope.imaging.read import read_photo

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(scope="module")
def small(photo):
    return cv2.resize(photo, (268, 178), interpolation=cv2.INTER_AREA)


def linear(pixels):
    return np.where(pixels > 10, ((pixels / 255 + 0.055) / 1.055) ** 2.4, pixels / 255 / 12.92)


def in_adobe_rgb(pixels):
    """By the published matrix, with no profile."""
    matrix = np.array([[0.71513, 0.28487, 0], [0, 1, 0], [0, 0.04116, 0.95884]])
    return (255 * (linear(pixels) @ matrix.T) ** (256 / 563)).round().astype(np.uint8)


def in_display_p3(pixels):
    matrix = np.array([[0.82246, 0.17754, 0], [0.03319, 0.96681, 0], [0.01708, 0.07240, 0.91052]])
    light = linear(pixels) @ matrix.T
    curved = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    return (255 * curved).round().astype(np.uint8)


def named_in_exif(pixels):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    return encoded(pixels, quality=98, subsampling=0, exif=exif)


def jpeg_2000(pixels):
    data = encoded(pixels, "JPEG2000")
    header, colour = data.index(b"jp2h") - 4, data.index(b"colr") - 4
    box = (11 + len(ADOBE_RGB)).to_bytes(4) + b"colr\2\0\0" + ADOBE_RGB
    length = int.from_bytes(data[header : header + 4]) + len(box) - 15
    return data[:header] + length.to_bytes(4) + data[header + 4 : colour] + box + data[colour + 15 :]


def bmp(pixels):
    data = encoded(pixels, "BMP")
    rows = data[54:]
    rest = bytes(16) + b"DEBM" + bytes(52) + struct.pack("<3I", 124 + len(rows), len(ADOBE_RGB), 0)
    start = struct.pack("<2sI4xII", b"BM", 138 + len(rows) + len(ADOBE_RGB), 138, 124)
    return start + data[18:54] + rest + rows + ADOBE_RGB


FINE = {"quality": 98, "subsampling": 0}
IN_ADOBE_RGB = {
    "jpeg": lambda p: encoded(p, icc_profile=ADOBE_RGB, **FINE),
    "jpeg, by exif": named_in_exif,
    "png": lambda p: encoded(p, "PNG", icc_profile=ADOBE_RGB),
    "png with alpha": lambda p: encoded(Image.fromarray(p).convert("RGBA"), "PNG", icc_profile=ADOBE_RGB),
    "tiff": lambda p: encoded(p, "TIFF", icc_profile=ADOBE_RGB),
    "tiff lzw": lambda p: encoded(p, "TIFF", icc_profile=ADOBE_RGB, compression="tiff_lzw"),
    "tiff 16": lambda p: tiff(p.astype(np.uint16) * 257, iccprofile=ADOBE_RGB, compression="zlib"),
    "webp": lambda p: encoded(p, "WEBP", icc_profile=ADOBE_RGB, lossless=True, method=0),
    "avif": lambda p: encoded(p, "AVIF", icc_profile=ADOBE_RGB, quality=100, subsampling="4:4:4", speed=10),
    "heic": lambda p: as_heic(p, icc_profile=ADOBE_RGB),
    "jpeg 2000": jpeg_2000,
    "bmp": bmp,
    "pillow": lambda p: Image.open(io.BytesIO(encoded(p, "PNG", icc_profile=ADOBE_RGB))),
    "dicom": lambda p: saved(dicom(p, ICCProfile=ADOBE_RGB)),
    "dicom, by name": lambda p: saved(dicom(p, ColorSpace="ADOBERGB")),
    "dicom jpeg": lambda p: dicom_of_stream(p, encoded(p, **FINE), "YBR_FULL", ICCProfile=ADOBE_RGB),
    "dicom jpeg, twice": lambda p: dicom_of_stream(
        p, encoded(p, icc_profile=ADOBE_RGB, **FINE), "YBR_FULL", ICCProfile=ADOBE_RGB
    ),
}


@pytest.mark.parametrize("way", IN_ADOBE_RGB)
def test_adobe_rgb_is_read_as_srgb(small, way):
    wide = in_adobe_rgb(small)
    assert gap(wide, small) > 4
    assert gap(read_photo(IN_ADOBE_RGB[way](wide)).pixels, small) < 1.5


@pytest.mark.parametrize("named", [{"icc_profile": DISPLAY_P3}, {"color_primaries": 12}])
def test_a_phone_s_display_p3_is_read_as_srgb(small, named):
    wide = in_display_p3(small)
    assert gap(wide, small) > 4
    assert gap(read_photo(as_heic(wide, **named)).pixels, small) < 1.5


def test_a_profile_does_not_move_the_grade(screener, photo):
    found = screener.grade(encoded(in_adobe_rgb(photo), "TIFF", icc_profile=ADOBE_RGB))
    assert found.severity == pytest.approx(screener.grade(photo).severity, abs=0.1)


@pytest.mark.parametrize("profile", [SRGB, b"no profile", ADOBE_RGB[:150]], ids=["srgb", "junk", "cut"])
def test_an_srgb_or_unusable_profile_leaves_the_pixels_untouched(small, profile):
    assert to_srgb(small, profile) is small


def ppm(samples):
    return b"P6 %d %d 65535\n" % samples.shape[1::-1] + samples.astype(">u2").tobytes()


IN_16_BITS = {
    "png": lambda s: cv2.imencode(".png", s[..., ::-1])[1].tobytes(),
    "tiff": tiff,
    "tiff, big-endian": lambda s: tiff(s, byteorder=">"),
    "tiff, compressed": lambda s: tiff(s, compression="zlib"),
    "tiff, planar": lambda s: tiff(s, planar=True, rowsperstrip=50),
    "ppm": ppm,
    "dicom": lambda s: saved(dicom(s, 16)),
    "array": lambda s: s,
}


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("way", IN_16_BITS)
def test_any_depth_stored_in_16_bits(small, way, bits):
    samples = (small * ((2**bits - 1) / 255)).round().astype(np.uint16)
    assert (read_photo(IN_16_BITS[way](samples)).pixels == small).all()


def test_a_depth_that_dicom_states_is_believed(small):
    dark = small // 8
    assert gap(read_photo(saved(dicom(dark.astype(np.uint16) * 16, 12))).pixels, dark) == 0


def test_a_compressed_planar_tiff_is_read_or_its_cause_named(small):
    samples = small.astype(np.uint16)
    assert (read_photo(tiff(samples * 257, planar=True, compression="zlib")).pixels == small).all()
    with pytest.raises(PhotoError, match="each colour apart"):
        read_photo(tiff(samples * 16, planar=True, compression="zlib"))


def without_markers(jpeg):
    """No JFIF or Adobe segment, and numbered components: nothing says which model they are in."""
    jpeg = jpeg[:2] + jpeg[jpeg.index(b"\xff\xdb") :]
    return jpeg.replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3").replace(b"\3R\0G\0B", b"\3\1\0\2\0\3")


STREAMS = {
    "ybr": lambda p: encoded(p, **FINE),
    "rgb": lambda p: encoded(p, keep_rgb=True, **FINE),
    "unmarked ybr": lambda p: without_markers(encoded(p, **FINE)),
    "unmarked rgb": lambda p: without_markers(encoded(p, keep_rgb=True, **FINE)),
    "ybr marked as rgb": lambda p: encoded(convert_color_space(p, "RGB", "YBR_FULL"), keep_rgb=True, **FINE),
}


@pytest.mark.parametrize("tagged", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("stream", STREAMS)
def test_a_jpeg_in_dicom_is_read_whatever_model_it_is_tagged_with(small, stream, tagged):
    assert gap(read_photo(dicom_of_stream(small, STREAMS[stream](small), tagged)).pixels, small) < 1.5


def test_a_mislabelled_jpeg_in_dicom_is_decoded_reduced_too(small):
    photo = read_photo(dicom_of_stream(small, STREAMS["unmarked rgb"](small), "RGB"), 80)
    assert photo.size == (268, 178)
    assert gap(photo.pixels, cv2.resize(small, None, fx=0.5, fy=0.5)) < 1.5


@pytest.mark.parametrize("tagged", ["RGB", "YBR_FULL"])
@pytest.mark.parametrize("stored", ["RGB", "YBR_FULL"])
def test_plain_dicom_is_read_whatever_model_it_is_tagged_with(small, stored, tagged):
    file = dicom(convert_color_space(small, "RGB", stored), colours=tagged)
    assert gap(read_photo(saved(file)).pixels, small) < 1


def test_a_green_picture_is_not_turned_into_a_red_one(small):
    green = small[..., :1] * np.array([0, 1, 0], np.uint8)
    file = dicom_of_stream(green, encoded(green, **FINE), "YBR_FULL", uid.JPEGBaseline8Bit)
    assert gap(read_photo(file).pixels, green) < 1.5
