"""Probability maps, landmarks and lesion counts, in the photo's own pixels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.datasets.masks import LESIONS
from funduscope.imaging.field import Field
from funduscope.imaging.photo import Source
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import as_jpeg, as_png, fit_within
from funduscope.inference.card import Maps
from funduscope.inference.overlay import draw_overlay

if TYPE_CHECKING:
    from funduscope.inference.runtime import Session

DETAILS = (*LESIONS, "vessels")
"""In the order of the network's outputs."""
_SMALLEST_LESION = {"microaneurysms": 3, "haemorrhages": 12, "hard_exudates": 3, "soft_exudates": 40}
"""In pixels of the network's square."""


def make_maps(
    source: Source,
    frame: int,
    field: Field,
    evidence: NDArray[Any],
    session: "Session",
    settings: Maps,
    longest: int | None,
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A result's further fields, and the encoded pictures by name. `longest` limits the pictures' size."""
    side = settings.size
    photo = read_photo(source, longest and max(longest, side), frame)
    square = field.cut_out(photo.pixels, side)
    outputs = session({"image": square})
    inside = square.any(axis=2)
    chances = dict(zip(DETAILS, outputs["details"], strict=True))
    chances["disc"] = cv2.resize(outputs["disc"], (side, side))
    chances["evidence"] = cv2.resize(evidence, (side, side), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    maps = {kind: (chance * inside * 255).round().astype(np.uint8) for kind, chance in chances.items()}
    landmarks = landmarks_of(outputs) * side
    outlines = {
        kind: _outlines(maps[kind], settings.thresholds[kind], least)
        for kind, least in _SMALLEST_LESION.items()
    }

    pixels = fit_within(photo.pixels, longest) if longest else photo.pixels
    size = pixels.shape[1], pixels.shape[0]
    back = cv2.invertAffineTransform(field.to_square(size, side))
    centred = (
        back + np.array([[0, 0, 1], [0, 0, 1]]) * (back[0, 0] - 1) / 2
    )  # OpenCV counts from pixel centres
    pictures = {f"{kind}.png": as_png(cv2.warpAffine(values, centred, size)) for kind, values in maps.items()}
    pictures["overlay.jpg"] = as_jpeg(draw_overlay(pixels, centred, outlines, maps["disc"], landmarks[1]))
    disc, fovea = _moved(landmarks, cv2.invertAffineTransform(field.to_square(photo.size, side)))
    counts = {kind: len(found) for kind, found in outlines.items()}
    return {"disc": tuple(disc), "fovea": tuple(fovea), "lesions": counts}, pictures


def landmarks_of(outputs: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    """The disc and the fovea, as x and y in fractions of the network's square."""
    return np.array([_peak(logits) for logits in outputs["landmark_logits"]])


def _moved(points: NDArray[Any], affine: NDArray[Any]) -> list[list[int]]:
    return list((points @ affine[:, :2].T + affine[:, 2]).round().astype(int).tolist())


def _peak(logits: NDArray[Any]) -> NDArray[Any]:
    """The centre of mass around the highest cell, as x and y in fractions of the map."""
    rows, columns = np.indices(logits.shape)
    row, column = np.unravel_index(logits.argmax(), logits.shape)
    weights = np.exp(logits - logits.max()) * (np.hypot(rows - row, columns - column) < 6)
    return np.array([np.average(axis + 0.5, weights=weights) for axis in (columns, rows)]) / len(logits)


def _outlines(values: NDArray[Any], threshold: float, least: int) -> list[NDArray[Any]]:
    contours, _ = cv2.findContours(
        (values >= 255 * threshold).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    # By Pick's theorem, this is the number of pixels that a contour encloses.
    return [contour for contour in contours if cv2.contourArea(contour) + len(contour) / 2 + 1 >= least]
