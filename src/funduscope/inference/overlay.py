"""The photo with its findings outlined, and a legend."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from funduscope.imaging.photo import Pixels

COLOURS = {
    "microaneurysms": (0, 255, 255),
    "haemorrhages": (70, 120, 255),
    "hard_exudates": (110, 255, 60),
    "soft_exudates": (255, 110, 255),
}
"""None of them occurs in a retina."""
_WHITE = (255, 255, 255)


def draw_overlay(
    pixels: Pixels,
    affine: NDArray[Any],
    outlines: Mapping[str, Sequence[NDArray[Any]]],
    disc: NDArray[Any],
    fovea: NDArray[Any],
) -> Pixels:
    """Outlines stand a little off each lesion, so that it stays visible.

    `affine` maps them onto the photo.
    """
    picture, scale = pixels.copy(), affine[0, 0]
    line = max(1, round(1.7 * scale))

    def trace(mask: NDArray[Any], colour: tuple[int, int, int]) -> None:
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_KCOS)
        moved = [
            cv2.transform(contour.astype(np.float32), affine).round().astype(np.int32) for contour in contours
        ]
        cv2.polylines(picture, moved, True, colour, line, cv2.LINE_AA)

    for kind, contours in outlines.items():
        mask = cv2.drawContours(np.zeros_like(disc), contours, -1, 1, cv2.FILLED)
        gap = 13 if kind == "microaneurysms" else 7
        trace(cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (gap, gap))), COLOURS[kind])
    trace((disc > 127).astype(np.uint8), _WHITE)
    centre = (affine @ [*fovea, 1]).round().astype(int).tolist()
    cv2.drawMarker(picture, centre, _WHITE, cv2.MARKER_CROSS, round(26 * scale), line)

    entries = [
        (f"{kind.replace('_', ' ').capitalize()}: {len(found)}", COLOURS[kind])
        for kind, found in outlines.items()
    ]
    legend = _legend([*entries, ("Disc, + fovea", _WHITE)], max(9, round(max(picture.shape) / 58)))
    corner = picture[-len(legend) :, : legend.shape[1]]
    corner[:] = np.maximum(corner // 2, legend[: len(corner), : corner.shape[1]])
    return picture


def _legend(entries: Sequence[tuple[str, tuple[int, int, int]]], size: int) -> Pixels:
    font, step = ImageFont.load_default(size), round(1.35 * size)
    width = max(font.getlength(text) for text, _ in entries) + 2.3 * size
    legend = Image.new("RGB", (round(width), step * len(entries) + size // 2))
    draw = ImageDraw.Draw(legend)
    for index, (text, colour) in enumerate(entries):
        top = size // 3 + index * step
        draw.ellipse(
            (0.5 * size, top + 0.15 * size, 1.35 * size, top + size), outline=colour, width=max(1, size // 7)
        )
        draw.text((1.8 * size, top), text, _WHITE, font)
    return np.asarray(legend)
