"""The pictures of a report."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from funduscope.domain.assessment import EyeAssessment
from funduscope.domain.photo import FiledPhoto
from funduscope.errors import PhotoError
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import as_jpeg, fit_within
from funduscope.reports.eyes import may_be_outlined

Original: TypeAlias = Callable[[FiledPhoto], bytes | None]
"""Gives a photo's file as it came, or None if it is gone."""
Overlay: TypeAlias = Callable[[bytes, int, int], bytes]
"""From a file, a frame and the longest side to a JPEG with lesions outlined: a pool's `overlay`."""

LONGEST_SIDE = 1280


@dataclass(frozen=True)
class Picture:
    photo: FiledPhoto
    jpeg: bytes | None
    outlined: bool = False


def pictures_of(eye: EyeAssessment, original: Original, overlay: Overlay | None) -> list[Picture]:
    """Of each fundus photo, the frame that was graded. The photo that the decision rests on comes first."""
    fundus = [photo for photo in eye.photos if photo.findings.status in ("graded", "ungradable")]
    distinct = {photo.sha256 or index: photo for index, photo in enumerate(fundus)}.values()
    return [
        _draw(photo, original(photo), overlay if may_be_outlined(eye, photo) else None)
        for photo in sorted(distinct, key=lambda photo: photo.findings.concern, reverse=True)
    ]


def _draw(photo: FiledPhoto, file: bytes | None, overlay: Overlay | None) -> Picture:
    """A picture that cannot be drawn must not cost the patient their letter."""
    if file is None:
        return Picture(photo, None)
    try:
        if overlay:
            return Picture(photo, overlay(file, photo.findings.frame, LONGEST_SIDE), outlined=True)
        pixels = read_photo(file, LONGEST_SIDE // 2, photo.findings.frame).pixels
        return Picture(photo, as_jpeg(fit_within(pixels, LONGEST_SIDE)))
    except PhotoError:
        return Picture(photo, None)
