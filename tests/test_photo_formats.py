"""One photo, saved any ordinary way, keeps its status, and its severity within 0.3."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from helpers import DEMO, dicom, encoded, saved
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.field import WHOLE_FRAME, find_field
from funduscope.imaging.read import read_photo


def deep(photo, extension, top=65535):
    return cv2.imencode(extension, (photo[..., ::-1] * (top / 255)).round().astype(np.uint16))[1].tobytes()


def turned(photo, format, orientation=6):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(np.rot90(photo, {6: 1, 3: 2, 8: 3}[orientation]).copy(), format, exif=exif)


def transparent(photo):
    inside = photo.max(2, keepdims=True) > 20
    return np.dstack([np.where(inside, photo, (0, 255, 0)), inside * 255]).astype(np.uint8)


def compressed(photo, syntax, format, colours="RGB", **options):
    file = dicom(photo, PhotometricInterpretation=colours)
    file.file_meta.TransferSyntaxUID, file.PixelData = (
        syntax,
        encapsulate([encoded(photo, format, **options)]),
    )
    return saved(file)


def rle(photo):
    file = dicom(photo)
    file.compress(uid.RLELossless)
    return saved(file)


def lossless_jpeg(photo, folder):
    import gdcm

    (folder / "plain.dcm").write_bytes(saved(dicom(photo)))
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(folder / "plain.dcm"))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(folder / "lossless.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    return (folder / "lossless.dcm").read_bytes()


SAME_PIXELS = {
    "progressive": lambda p: encoded(p, quality=95, progressive=True),
    "cmyk": lambda p: encoded(Image.fromarray(p).convert("CMYK"), quality=95),
    "alpha": lambda p: encoded(transparent(p), "PNG", compress_level=1),
    "palette": lambda p: encoded(Image.fromarray(p).quantize(), "PNG"),
    "tiff": lambda p: encoded(p, "TIFF", compression="tiff_lzw"),
    "plain tiff": lambda p: encoded(p, "TIFF"),
    "png": lambda p: encoded(p, "PNG", compress_level=1),
    "bmp": lambda p: encoded(p, "BMP"),
    "webp": lambda p: encoded(p, "WEBP", quality=95),
    "jpeg 2000": lambda p: encoded(p, "JPEG2000"),
    "png 16": lambda p: deep(p, ".png"),
    "tiff 16": lambda p: deep(p, ".tif"),
    "png 12 in 16": lambda p: deep(p, ".png", 4095),
    "tiff 12 in 16": lambda p: deep(p, ".tif", 4095),
    "exif 6": lambda p: turned(p, "JPEG"),
    "exif 3": lambda p: turned(p, "JPEG", 3),
    "exif in png": lambda p: turned(p, "PNG", 8),
    "exif in tiff": lambda p: turned(p, "TIFF"),
    "trailer": lambda p: encoded(p, quality=95) + b"a camera's own data",
    "dicom": lambda p: saved(dicom(p)),
    "dicom planar": lambda p: saved(
        dicom(p, PlanarConfiguration=1, PixelData=p.transpose(2, 0, 1).tobytes())
    ),
    "dicom ybr": lambda p: saved(dicom(convert_color_space(p, "RGB", "YBR_FULL"), colours="YBR_FULL")),
    "dicom jpeg": lambda p: compressed(p, uid.JPEGBaseline8Bit, "JPEG", "YBR_FULL_422", quality=95),
    "dicom jpeg 2000": lambda p: compressed(p, uid.JPEG2000Lossless, "JPEG2000", no_jp2=True),
    "dicom rle": rle,
    "dicom 12": lambda p: saved(dicom(p.astype(np.uint16) * 16, 12)),
    "dicom 16": lambda p: saved(dicom(p.astype(np.uint16) * 257, 16)),
    "dicom frames": lambda p: saved(dicom(np.stack([p, p]))),
    "array": lambda p: p,
    "array uint16": lambda p: p.astype(np.uint16) * 257,
    "array float": lambda p: p / 255,
    "array rgba": transparent,
    "opened with exif": lambda p: Image.open(io.BytesIO(turned(p, "JPEG"))),
    **{
        f"pillow {mode}": lambda p, mode=mode: Image.fromarray(p).convert(mode)
        for mode in ("RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "HSV", "LAB")
    },
}
FRAMED = {
    "bars": lambda p: np.pad(p, ((300, 0), (0, 700), (0, 0))),
    "wide bars": lambda p: encoded(np.pad(p, ((1200, 1200), (1500, 1500), (0, 0))), quality=95),
    "white surround": lambda p: np.where(p.max(2, keepdims=True) < 20, 255, p).astype(np.uint8),
    "white border": lambda p: np.pad(p, ((80, 80), (80, 80), (0, 0)), constant_values=255),
    "caption": lambda p: cv2.putText(p.copy(), "2026-03-04 OD", (5, 30), 0, 0.8, (255, 255, 255), 2),
    "cut off": lambda p: p[30:-30],
    "half": lambda p: np.asarray(Image.fromarray(p).reduce(2)),
    "mirrored": lambda p: p[:, ::-1],
}


@pytest.fixture(scope="module")
def reference(screener):
    return screener.grade(DEMO)


@pytest.mark.parametrize("way", [*SAME_PIXELS, *FRAMED])
def test_a_photo_keeps_its_result(screener, photo, reference, way):
    source = (SAME_PIXELS | FRAMED)[way](photo)
    found = screener.grade(source)
    assert found.status == reference.status == "graded"
    if way in SAME_PIXELS:
        read = read_photo(source)
        assert read.size == photo.shape[1::-1]
        assert np.abs(read.pixels.astype(int) - photo).mean() < 3
    # 256 colours are no faithful copy: their steps look like lesions.
    assert found.severity == pytest.approx(reference.severity, abs=0.5 if way == "palette" else 0.3)


def test_a_dark_photo_stays_dark_in_16_bits(photo):
    assert (read_photo(deep(photo // 8, ".png")).pixels == photo // 8).all()


def test_lossless_jpeg_in_dicom(photo, tmp_path):
    assert (read_photo(lossless_jpeg(photo, tmp_path)).pixels == photo).all()


def test_a_missing_decoder_is_named_with_its_command(photo, tmp_path, monkeypatch):
    data = lossless_jpeg(photo[:64, :64].copy(), tmp_path)
    monkeypatch.setattr("pydicom.pixels.decoders.base.Decoder.is_available", False)
    with pytest.raises(PhotoError, match="pip install python-gdcm"):
        read_photo(data)


def test_a_dicom_file_s_tags_come_with_its_pixels(screener, photo):
    found = screener.grade(saved(dicom(photo, PatientID="007", ImageLaterality="R")))
    assert (found.patient, found.eye) == ("007", "right")


def test_an_angiogram_is_known_by_its_tag_however_many_frames_it_has(screener, photo):
    series = dicom(np.stack([photo[::8, ::8]] * 120), ImageType=["ORIGINAL", "PRIMARY", "", "FA"])
    assert screener.grade(saved(series)).status == "not_fundus"


def test_disease_in_a_later_frame_is_not_missed(screener, photo, reference):
    pages = encoded(photo * 0, "TIFF", save_all=True, append_images=[Image.fromarray(photo[4:])])
    for data in (saved(dicom(np.stack([photo * 0, photo]))), pages):
        assert screener.grade(data).decision == reference.decision == "urgent"


@pytest.mark.parametrize("mode", ["1", "L", "LA", "I", "I;16"])
def test_grey_images_are_no_colour_fundus(screener, photo, mode):
    assert screener.grade(Image.fromarray(photo).convert("L").convert(mode)).grade is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p[..., ::-1], "BGR"),
        (lambda p: p.astype(float), "range"),
        (lambda p: p / 128 - 1, "range"),
        (lambda p: p.transpose(2, 0, 1), "shape"),
        (lambda p: 17, "int"),
    ],
)
def test_unclear_arrays_are_refused(screener, photo, change, cause):
    with pytest.raises(UsageError, match=cause):
        screener.grade(change(photo))


@pytest.mark.parametrize("gain", [0.08, 0.25, 6])
def test_the_field_is_found_when_dark_or_burnt_out(photo, gain):
    changed = np.clip(photo * (photo.max(2, keepdims=True) > 20) * float(gain), 0, 255).astype(np.uint8)
    size = photo.shape[1::-1]
    assert find_field(changed).box(size) == pytest.approx(find_field(photo).box(size), abs=20)


@pytest.mark.parametrize(
    "way",
    [
        "progressive",
        "trailer",
        "alpha",
        "palette",
        "tiff",
        "plain tiff",
        "png",
        "bmp",
        "webp",
        "jpeg 2000",
        "png 16",
        "tiff 16",
        "dicom",
        "dicom jpeg",
        "dicom rle",
    ],
)
@pytest.mark.parametrize("host_allows_it", [False, True])
@pytest.mark.filterwarnings("ignore")
def test_a_file_cut_short_is_never_graded(screener, photo, way, host_allows_it, monkeypatch):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", host_allows_it)
    photo = photo[::4, ::4].copy()
    data = SAME_PIXELS[way](photo)
    assert screener.grade(data[: len(data) * 9 // 10]).status == "unreadable"


def test_a_jpeg_that_ends_in_zeros_is_never_graded(screener):
    data = DEMO.read_bytes()
    assert "cut short" in screener.grade(data[:-20000] + bytes(20000)).reason


@pytest.mark.parametrize("side", [15000, 60000])
@pytest.mark.filterwarnings("ignore:Image size")
def test_too_many_pixels_are_refused_from_the_header(screener, side):
    small = encoded(np.zeros((1, 1, 3), np.uint8), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    assert (
        "200 megapixels"
        in screener.grade(small[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:]).reason
    )


def test_too_many_bytes_are_refused_unread(screener, tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(500_000_001)
    assert "500 MB" in screener.grade(tmp_path / "huge.jpg").reason


@given(
    st.sampled_from(["JPEG", "PNG", "TIFF", "BMP", "DICOM"]),
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), max_size=6),
)
@pytest.mark.filterwarnings("ignore")
def test_damaged_files_give_pixels_or_a_sentence(photo, format, damage):
    small = photo[::30, ::30].copy()
    data = bytearray(saved(dicom(small)) if format == "DICOM" else encoded(small, format))
    for place, value in damage:
        data[place] = value
    try:
        pixels = read_photo(bytes(data)).pixels
    except PhotoError as error:
        assert str(error).endswith(".")
    else:
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


@pytest.mark.parametrize("side", [700, 600, 512, 475, 200])
def test_a_field_is_shrunk_as_by_averaging_over_areas(photo, side):
    square, middle = photo[:, 180:892], slice(side // 10, -side // 10)
    found = WHOLE_FRAME.cut_out(square, side).astype(int)
    expected = cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)
    assert np.abs(found - expected)[middle, middle].mean() < 0.35
