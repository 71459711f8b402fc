"""Every photo in a folder is found and read whole, and nothing else is taken for one."""

import datetime
import io
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from helpers import dicom, drawn_eye, encoded, invoke, rows_of, saved
from picture_files import as_heic, gap
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from funduscope.datasets.walk import walk
from funduscope.domain.tags import Tags
from funduscope.errors import PhotoError
from funduscope.imaging.field import find_field
from funduscope.imaging.formats import holds_no_photo, is_clutter, is_photo
from funduscope.imaging.read import read_photo

FIRST, SECOND = drawn_eye(1), drawn_eye(2, grade=4)
GREY = FIRST[..., 0].copy()


def several(format, *frames, **options):
    rest = [Image.fromarray(frame) for frame in frames[1:]]
    return encoded(frames[0], format, save_all=True, append_images=rest, **options)


@pytest.mark.parametrize("format", ["MPO", "WEBP", "PNG", "GIF", "TIFF", "AVIF", "HEIC"])
def test_every_frame_is_read(format):
    data = as_heic(FIRST, SECOND) if format == "HEIC" else several(format, FIRST, SECOND, quality=95)
    photos = [read_photo(data, frame=number) for number in (0, 1)]
    assert [photo.frames for photo in photos] == [2, 2]
    assert max(gap(photos[0].pixels, FIRST), gap(photos[1].pixels, SECOND)) < 3 < gap(FIRST, SECOND)


@pytest.mark.parametrize("format", ["MPO", "WEBP"])
def test_disease_in_the_second_frame_decides(screener, photo, format):
    findings = screener.networks.examine(several(format, photo * 0, photo, quality=95, method=0)).findings
    assert (findings.frame, findings.risk) == (1, "urgent")


def test_a_later_frame_keeps_the_file_s_date(screener, photo):
    exif, second = Image.Exif(), Image.fromarray(photo)
    exif[0x0132], second.encoderinfo = "2026:03:04 10:15:00", {"exif": Image.Exif()}
    data = encoded(photo * 0, "TIFF", save_all=True, append_images=[second], exif=exif)
    examined = screener.networks.examine(data)
    assert read_photo(data, frame=1).tags.dates == ()
    assert (examined.findings.frame, examined.tags.dates) == (1, (datetime.date(2026, 3, 4),))


@pytest.mark.parametrize("format", ["MPO", "TIFF"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_preview_is_no_further_photo(format, order):
    photo = read_photo(several(format, *[FIRST, FIRST[::4, ::4].copy()][::order]))
    assert (photo.frames, photo.size) == (1, (160, 160))


def test_a_smaller_photo_in_the_same_file_is_no_preview():
    assert read_photo(several("TIFF", drawn_eye(1, side=1600), drawn_eye(2, side=700))).frames == 2


def test_an_mpo_whose_further_frames_an_editor_removed_is_one_photo():
    data = several("MPO", FIRST, SECOND)
    assert read_photo(data[: data.index(b"\xff\xd9") + 2]).frames == 1


@pytest.mark.parametrize("kept", [1, 30, 1500])
def test_an_mpo_cut_in_its_second_frame_is_never_graded(screener, kept):
    data = several("MPO", FIRST, SECOND)
    assert screener.grade(data[: data.index(b"\xff\xd9") + 2 + kept]).status == "unreadable"


@pytest.mark.parametrize("format", ["TIFF", "PNG"])
def test_too_many_frames_are_refused(format):
    with pytest.raises(PhotoError, match="100 frames"):
        read_photo(several(format, *(np.full((4, 4, 3), level, np.uint8) for level in range(101))))


def test_heic_without_its_decoder_names_it(monkeypatch):
    data = as_heic(FIRST)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(PhotoError, match="pip install pillow-heif"):
        read_photo(data)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP", "DICOM"])
def test_a_large_photo_is_read_reduced_and_knows_its_size(format):
    large = drawn_eye(1, side=403)[:301]
    photo = read_photo(saved(dicom(large)) if format == "DICOM" else encoded(large, format), 70)
    assert photo.size == (403, 301)
    assert photo.pixels.shape[:2] == pytest.approx((75, 101), abs=1)


def test_a_png_s_orientation_counts_after_its_pixels_too():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(np.rot90(FIRST[:100]).copy(), "PNG", exif=exif)
    start, pixels = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    photo = read_photo(data[:start] + data[pixels:-12] + data[start:pixels] + data[-12:])
    assert photo.size == (160, 100)
    assert (photo.pixels == FIRST[:100]).all()


def framed(photo, colour, margins):
    return np.dstack([np.pad(photo[..., n], margins, constant_values=colour[n]) for n in range(3)])


@pytest.mark.parametrize("margins", [((0, 0), (200, 200)), ((0, 0), (0, 300)), ((90, 90), (0, 0)), 60])
@pytest.mark.parametrize("colour", [(30,) * 3, (64,) * 3, (128,) * 3, (200,) * 3, (255,) * 3, (20, 40, 90)])
def test_plain_bars_are_no_part_of_the_field(photo, colour, margins):
    picture = read_photo(encoded(framed(photo, colour, margins), quality=92)).pixels
    (top, _), (left, _) = np.broadcast_to(margins, (2, 2))
    field = find_field(picture)
    box = np.subtract(field.box(picture.shape[1::-1]), (left, top, left, top))
    assert box == pytest.approx(find_field(photo).box(photo.shape[1::-1]), abs=4)
    assert not field.one_of_several


def test_a_grey_surround_is_no_part_of_the_field(photo):
    on_grey = np.where(photo.max(2, keepdims=True) < 20, 128, photo).astype(np.uint8)
    size = photo.shape[1::-1]
    assert find_field(on_grey).box(size) == pytest.approx(find_field(photo).box(size), abs=4)


def test_a_photo_between_grey_bars_keeps_its_grade(screener, photo):
    found = screener.grade(framed(photo, (128,) * 3, ((0, 0), (200, 200))))
    assert found.status == "graded"
    assert found.severity == pytest.approx(screener.grade(photo).severity, abs=0.1)


def test_two_fields_between_grey_bars_are_still_two():
    assert find_field(framed(np.hstack([FIRST, SECOND]), (128,) * 3, 20)).one_of_several


def without_header(file, **encoding):
    del file.file_meta
    file.save_as(stream := io.BytesIO(), **encoding)
    return stream.getvalue()


WITHOUT_PREAMBLE = {
    "with its header": lambda file: saved(file)[132:],
    "with its prefix": lambda file: saved(file)[128:],
    "implicit": lambda file: without_header(file, implicit_vr=True, little_endian=True),
    "explicit": lambda file: without_header(file, implicit_vr=False, little_endian=True),
    "big-endian": lambda file: without_header(file, implicit_vr=False, little_endian=False),
    "with a group length": lambda file: (
        b"\x08\0\0\0\4\0\0\0\0\0\0\0" + without_header(file, implicit_vr=True, little_endian=True)
    ),
}


@pytest.mark.parametrize("way", WITHOUT_PREAMBLE)
def test_dicom_without_preamble_or_extension_is_a_photo(tmp_path, way):
    file = dicom(FIRST, InstanceCreationDate="20260304")
    del file.SpecificCharacterSet
    (tmp_path / "IM0001").write_bytes(WITHOUT_PREAMBLE[way](file))
    assert is_photo(tmp_path / "IM0001")
    assert (read_photo(tmp_path / "IM0001").pixels == FIRST).all()


def document(kind, **tags):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.update({"SOPClassUID": kind, "SOPInstanceUID": uid.generate_uid(), "PatientID": "17", **tags})
    return saved(file)


def grey(kind, frames=1, **tags):
    pixels = np.stack([GREY] * frames) if frames > 1 else GREY
    return saved(dicom(pixels, colours="MONOCHROME2", SOPClassUID=kind, PatientID="17", **tags))


APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(100)
CLUTTER = {
    "._17_left.jpg": APPLE_DOUBLE,
    "._17_right.dcm": b"",
    "copied.jpg": APPLE_DOUBLE,
    "letter.dcm": b"%PDF-1.7\n",
    "volume.dcm": grey(uid.OphthalmicTomographyImageStorage, 128),
    "scan": grey(uid.OphthalmicTomographyImageStorage),
    "older_volume.dcm": grey(uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage, 5, Modality="OPT"),
    "thickness.dcm": grey(uid.OphthalmicThicknessMapStorage),
    "report.dcm": document(uid.EncapsulatedPDFStorage, EncapsulatedDocument=b"%PDF-1.7"),
    "bare_report": document(uid.EncapsulatedPDFStorage)[132:],
    "raw.dcm": document(uid.RawDataStorage),
    "text.dcm": document(uid.BasicTextSRStorage),
    "private.dcm": document("1.2.276.0.75.2.2.40.6"),
}
PHOTOS = {
    "._whole.jpg": encoded(FIRST),
    "empty.jpg": b"",
    "capture.dcm": saved(dicom(FIRST, SOPClassUID=uid.SecondaryCaptureImageStorage, Modality="OPT")),
    "red_free.dcm": grey(uid.SecondaryCaptureImageStorage, Modality="OP"),
    "private.dcm": saved(dicom(FIRST, SOPClassUID="1.2.276.0.75.2.2.40.7")),
    "cut_early.dcm": saved(dicom(FIRST))[:140],
    "cut_before_pixels.dcm": document(uid.OphthalmicPhotography8BitImageStorage),
    "cut_capture.dcm": document(uid.SecondaryCaptureImageStorage),
}


@pytest.mark.parametrize("name", CLUTTER)
def test_what_is_no_photo_is_clutter(tmp_path, name):
    (tmp_path / name).write_bytes(CLUTTER[name])
    assert is_clutter(tmp_path / name)
    assert not is_photo(tmp_path / name)
    assert holds_no_photo(CLUTTER[name]) or not CLUTTER[name]


@pytest.mark.parametrize("name", PHOTOS)
def test_what_may_be_a_photo_is_never_clutter(tmp_path, name):
    (tmp_path / name).write_bytes(PHOTOS[name])
    assert is_photo(tmp_path / name)
    assert not holds_no_photo(PHOTOS[name])


def test_another_dicom_object_is_named_and_belongs_to_nobody(screener):
    examined = screener.networks.examine(CLUTTER["report.dcm"])
    assert "Encapsulated PDF" in examined.findings.quality.error
    assert examined.tags == Tags()


def test_a_dicom_photo_cut_short_keeps_its_tags(screener):
    examined = screener.networks.examine(saved(dicom(FIRST, ImageLaterality="L"))[:-5000])
    assert (examined.findings.status, examined.tags.eye) == ("unreadable", "left")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no path this long")
def test_a_photo_under_1100_folders_is_found(tmp_path):
    folders = [tmp_path.joinpath(*"a" * depth) for depth in range(1, 1101)]
    for folder in folders:
        folder.mkdir()
    (photo := folders[-1] / "17_left.jpg").touch()
    try:
        assert list(walk(tmp_path)) == [photo]
    finally:  # pytest's own clean-up recurses
        photo.unlink()
        for folder in reversed(folders):
            folder.rmdir()


def test_a_malformed_name_is_quoted_in_no_warning(caplog):
    data = saved(dicom(FIRST, PatientName="A" * 40 + "=" + "B" * 41)).replace(b"A=B", b"AAB")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read_photo(data)
    assert not caught
    assert not caplog.records


HOST = """
import sys
import pydicom
from PIL import Image, ImageFile

def settings():
    modes = pydicom.config.settings.reading_validation_mode, pydicom.config.settings.writing_validation_mode
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN, modes

Image.MAX_IMAGE_PIXELS = 1000
pydicom.config.settings.reading_validation_mode = pydicom.config.RAISE
before = settings()
import funduscope
assert "unreadable" not in [funduscope.grade(path).status for path in sys.argv[1:]]
assert settings() == before, settings()
"""


def test_a_host_program_s_settings_stay_as_they_are(tmp_path):
    files = {"a.jpg": encoded(FIRST), "b.dcm": saved(dicom(FIRST)), "c.heic": as_heic(FIRST)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    paths = [os.fspath(tmp_path / name) for name in files]
    subprocess.run([sys.executable, "-c", HOST, *paths], check=True)


def test_clutter_makes_no_patient_and_no_failure(tmp_path, photo):
    (folder := tmp_path / "photos").mkdir()
    for name, data in CLUTTER.items():
        (folder / name).write_bytes(data)
    (folder / "IM0001").write_bytes(saved(dicom(photo, PatientID="23", ImageLaterality="L"))[132:])
    for paths in ([folder], folder.iterdir()):
        invoke("grade", *paths, "--per", "patient", "-o", tmp_path / "patients.csv")
        rows = rows_of(tmp_path / "patients.csv")
        assert [(row["patient"], row["decision"]) for row in rows] == [("23", "urgent")]
