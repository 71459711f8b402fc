"""What the bundled gate refuses, and what it lets refer but not clear."""

import cv2
import numpy as np
import pytest
from helpers import dicom, encoded, rows_of, saved
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from funduscope.imaging.mosaic import holds_several_fields
from funduscope.inference.card import Gate
from funduscope.inference.gate import View, judge

GATE = Gate(size=256, not_fundus=0.5, ungradable=0.6, off_centre=0.5, near_limit=0.2)
RETINA = np.full((256, 256, 3), (170, 80, 40), np.uint8)


def judged(ungradable=-9.0, off_centre=-9.0, diameter=1000, image=RETINA):
    outputs = {
        "kind_logits": np.array([9.0, 0, 0, 0, 0]),
        "quality_logits": np.array([ungradable, off_centre, 0]),
        "fault_logits": np.array([9.0, 0, 0, 0, 0]),
    }
    return judge(View(image, diameter), outputs, GATE)


def quality(screener, picture):
    return screener.networks.examine(picture).findings.quality


def test_a_photo_that_is_nearly_refused_is_graded_and_says_so():
    assert [(one.status, one.near_limit) for one in map(judged, (-3, 0, 3))] == [
        ("graded", False),
        ("graded", True),
        ("ungradable", False),
    ]


def test_slight_blur_puts_a_photo_near_the_limit(screener, photo):
    blurred = quality(screener, cv2.GaussianBlur(photo, (0, 0), 0.003 * len(photo)))
    assert (blurred.status, blurred.near_limit, quality(screener, photo).near_limit) == (
        "graded",
        True,
        False,
    )


def test_an_output_that_is_no_number_never_clears():
    assert judged(ungradable=np.nan).status == "ungradable"
    assert judged(off_centre=np.nan).limits == ("off_centre",)


def test_a_fields_size_decides_whether_it_is_graded_and_whether_it_clears():
    assert judged(diameter=127).cause == "too_small"
    assert [judged(diameter=size).limits for size in (128, 349, 350)] == [("thumbnail",), ("thumbnail",), ()]


def test_a_dark_photo_is_called_dark_and_neither_blurred_nor_without_blue():
    assert (judged(3).cause, judged(3, image=RETINA // 30).cause) == ("blur", "dark")


def field(radius, height=None):
    """A round field in its tight frame, perhaps cut at top and bottom."""
    lit = cv2.circle(np.zeros((2 * radius + 1,) * 2, np.uint8), (radius, radius), radius, 1, -1)
    margin = round(radius * (1 - (height or 1)))
    return lit[margin : len(lit) - margin].astype(bool)


@given(st.sampled_from([(1, 2), (2, 1), (2, 2), (1, 3), (2, 3)]), st.floats(0.75, 1), st.integers(0, 9))
def test_fields_in_a_grid_are_several_whether_they_touch_or_not(grid, height, gap):
    assert holds_several_fields(np.tile(np.pad(field(40, height), gap), grid))


@given(st.floats(0.6, 1), st.integers(0, 30), st.floats(0.4, 1))
def test_one_field_is_one_however_it_is_cut(height, gap, width):
    lit = field(100, height)
    assert not holds_several_fields(np.pad(lit[:, : round(width * lit.shape[1])], gap))


def test_a_field_with_a_dark_middle_is_one():
    assert not holds_several_fields(field(100) & ~np.pad(field(55), 45))


def test_two_frames_without_a_surround_are_several():
    assert holds_several_fields(np.ones((100, 200), bool))
    assert not holds_several_fields(np.ones((90, 160), bool))


@pytest.mark.parametrize("grid", [(1, 2, 1), (2, 1, 1), (2, 2, 1)])
def test_a_picture_of_several_fields_is_refused_as_such(screener, photo, grid):
    found = quality(screener, np.tile(photo, grid))
    assert (found.status, found.cause) == ("ungradable", "several_fields")


def test_a_dicom_file_of_both_eyes_is_refused_as_such(screener, photo):
    assert quality(screener, saved(dicom(photo, ImageLaterality="B"))).cause == "several_fields"


@pytest.mark.parametrize("width", [320, 200, 170])
def test_a_thumbnail_is_graded_but_limited(screener, photo, width):
    small = Image.fromarray(photo).resize((width, width * len(photo) // photo.shape[1]), Image.LANCZOS)
    assert "thumbnail" in quality(screener, encoded(small, quality=90)).limits


def test_a_picture_without_blue_is_no_fundus_photo(screener, photo):
    for format in ("PNG", "JPEG"):
        found = quality(screener, encoded(photo * np.uint8([1, 1, 0]), format, quality=95))
        assert (found.status, found.cause) == ("not_fundus", "wide_field")


@pytest.mark.parametrize("share", [8, 15])
def test_a_very_dark_photo_is_called_dark(screener, photo, share):
    assert quality(screener, photo // share).cause == "dark"


def test_a_view_of_the_disc_without_the_fovea_is_graded_but_limited(screener, sample):
    for name in ("IDRiD_139.jpg", "IDRiD_008.jpg"):
        pixels = np.asarray(Image.open(sample / name).reduce(2))
        marks = screener.networks.examine(pixels, maps=256).marks
        radius = round(0.8 * np.hypot(*np.subtract(marks.disc, marks.fovea)))
        aperture = cv2.circle(np.zeros(pixels.shape[:2], np.uint8), marks.disc, radius, 1, -1)
        assert quality(screener, pixels).limits == ()
        assert quality(screener, cv2.copyTo(pixels, aperture)).limits == ("off_centre",)


def test_slight_blur_clears_no_diseased_eye(screener, sample):
    for row in rows_of(sample / "labels.csv"):
        if int(row["grade"]) >= 2:
            pixels = np.asarray(Image.open(sample / row["image"]).reduce(4))
            blurred = cv2.GaussianBlur(pixels, (0, 0), 0.003 * len(pixels))
            assert screener.grade(blurred).decision != "routine"
