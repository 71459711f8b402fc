"""Probability maps, landmarks and lesion counts, in the photo's own pixels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.datasets.masks import LESIONS
from funduscope.domain.findings import Marks
from funduscope.imaging.arrays import reduced
from funduscope.imaging.field import Field, above
from funduscope.imaging.photo import Photo, Pixels, Source
from funduscope.imaging.preprocessing import read_field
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


@dataclass(frozen=True)
class _Found:
    """In the network's square."""

    maps: dict[str, NDArray[Any]]
    outlines: dict[str, list[NDArray[Any]]]
    landmarks: NDArray[Any]
    inside: NDArray[np.bool_]


@dataclass(frozen=True)
class Mapper:
    """The maps network with its thresholds."""

    session: "Session"
    settings: Maps

    def maps(
        self, source: Source, frame: int, field: Field, evidence: NDArray[Any], longest: int | None
    ) -> tuple[Marks, dict[str, bytes]]:
        """The marks, and every map and the overlay as encoded pictures by name, at most `longest` wide."""
        side = self.settings.size
        photo = read_photo(source, longest and max(longest, side), frame)
        found = self._find(photo, field)
        pixels = fit_within(photo.pixels, longest) if longest else photo.pixels
        back, size = _to_picture(field, pixels, side), (pixels.shape[1], pixels.shape[0])
        heat = cv2.resize(evidence, (side, side), interpolation=cv2.INTER_CUBIC).clip(0, 1)
        maps = found.maps | {"evidence": _as_bytes(heat, found.inside)}
        pictures = {
            f"{kind}.png": as_png(cv2.warpAffine(values, back, size)) for kind, values in maps.items()
        }
        pictures["overlay.jpg"] = _overlay(found, pixels, back)
        disc, fovea = _moved(found.landmarks, cv2.invertAffineTransform(field.to_square(photo.size, side)))
        counts = {kind: len(outlines) for kind, outlines in found.outlines.items()}
        return Marks(disc=disc, fovea=fovea, lesions=counts), pictures

    def overlay(self, source: Source, frame: int, longest: int) -> bytes:
        """The overlay alone."""
        side = self.settings.size
        photo, field = read_field(source, side, frame)
        pixels = fit_within(photo.pixels, longest)
        return _overlay(self._find(photo, field), pixels, _to_picture(field, pixels, side))

    def _find(self, photo: Photo, field: Field) -> _Found:
        side = self.settings.size
        enough = math.ceil(side * min(photo.size) / field.diameter(photo.size))
        square = field.cut_out(reduced(photo.pixels, max(side, enough)), side)
        outputs, inside = self.session({"image": square}), above(square, 0) > 0
        chances = dict(zip(DETAILS, outputs["details"], strict=True))
        chances["disc"] = cv2.resize(outputs["disc"], (side, side))
        maps = {kind: _as_bytes(chance, inside) for kind, chance in chances.items()}
        return _Found(maps, outline_lesions(maps, self.settings), landmarks_of(outputs) * side, inside)


def outline_lesions(maps: Mapping[str, NDArray[Any]], settings: Maps) -> dict[str, list[NDArray[Any]]]:
    """Each kind's contours. Faint spots are lesions only in an eye that has one sure lesion."""
    outlines = {kind: lesion_outlines(kind, maps[kind], settings.thresholds[kind]) for kind in LESIONS}
    sure = (highest_peak(maps[kind], outlines[kind]) >= least for kind, least in settings.sure.items())
    return outlines if not settings.sure or any(sure) else {kind: [] for kind in LESIONS}


def highest_peak(values: NDArray[Any], outlines: Sequence[NDArray[Any]]) -> float:
    """The highest chance within the outlines, or 0 if there are none."""
    within = cv2.drawContours(np.zeros_like(values), outlines, -1, 1, cv2.FILLED)
    return cv2.minMaxLoc(values, within)[1] / 255 if outlines else 0


def _as_bytes(chance: NDArray[Any], inside: NDArray[np.bool_]) -> NDArray[Any]:
    return cv2.convertScaleAbs(chance, alpha=255) * inside


def _to_picture(field: Field, pixels: Pixels, side: int) -> NDArray[Any]:
    """The affine map from the network's square to a picture. OpenCV counts from pixel centres."""
    back = cv2.invertAffineTransform(field.to_square((pixels.shape[1], pixels.shape[0]), side))
    return back + np.array([[0, 0, 1], [0, 0, 1]]) * (back[0, 0] - 1) / 2


def _overlay(found: _Found, pixels: Pixels, back: NDArray[Any]) -> bytes:
    return as_jpeg(draw_overlay(pixels, back, found.outlines, found.maps["disc"], found.landmarks[1]))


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


def lesion_outlines(kind: str, values: NDArray[Any], threshold: float) -> list[NDArray[Any]]:
    least = _SMALLEST_LESION[kind]
    contours, _ = cv2.findContours(
        (values >= 255 * threshold).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    # By Pick's theorem, this is the number of pixels that a contour encloses.
    return [contour for contour in contours if cv2.contourArea(contour) + len(contour) / 2 + 1 >= least]
