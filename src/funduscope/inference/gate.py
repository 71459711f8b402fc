"""From the gate's raw outputs and the picture's geometry to a photo's quality."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.domain.findings import Fault, Limit, Modality, Quality
from funduscope.imaging.photo import Pixels
from funduscope.inference.card import Gate
from funduscope.inference.grader import sigmoid, softmax

# In the order of the network's outputs. The first kind is a colour fundus photo.
OTHER_KINDS: tuple[Modality, ...] = ("grey", "wide_field", "outer_eye", "other")
KINDS = ("fundus", *OTHER_KINDS)
FAULTS: tuple[Fault, ...] = ("blur", "dark", "glare", "lashes", "haze")

MIN_DIAMETER = 128
"""A field of fewer pixels is not graded."""
CLEARING_DIAMETER = 350
"""A field of fewer pixels cannot show a microaneurysm, so it clears no eye."""
_DARK = 45
"""Of 255, in red, over half the field. The network can take the faint detail of a dark photo for blur."""
_LEAST_BLUE = 2
_LEAST_DETAIL = 0.75
_SURE_OF_SIDE = 0.98


@dataclass(frozen=True)
class View:
    """A field as the gate sees it, and what is known of it without a network."""

    image: Pixels
    diameter: int
    """In the photo's own pixels."""
    several_fields: bool = False
    tagged_as: Modality | None = None
    soft: bool = False


def gate_input(square: Pixels, size: int) -> Pixels:
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)


def is_soft(square: Pixels) -> bool:
    """Whether the finest detail in the middle of a field is faint beside the next coarser.

    Blur this slight can hide a small lesion from the grader, and is lost at the gate's smaller size.
    """
    side = len(square)
    middle = square[side // 4 : -side // 4, 3 * side // 16 : -3 * side // 16, 1]
    green = cv2.resize(middle, (320, 256), interpolation=cv2.INTER_AREA).astype(np.float32)
    smooth, smoother = (cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (1, 2))
    return cv2.norm(green, smooth) < _LEAST_DETAIL * cv2.norm(smooth, smoother)


def _is_dark(image: Pixels) -> bool:
    red = image[::4, ::4, 0]
    return bool(np.count_nonzero(red >= _DARK) <= np.count_nonzero(red) / 2)


def _lacks_blue(image: Pixels) -> bool:
    """A scanner with a red and a green laser leaves none. A flash leaves some, at least on the disc."""
    brightest = cv2.minMaxLoc(cv2.boxFilter(image[..., 2], cv2.CV_32F, (15, 15)))[1]
    return brightest < _LEAST_BLUE and not _is_dark(image)


def _fault(view: View, outputs: Mapping[str, NDArray[Any]], refused: bool) -> Fault | None:
    if view.diameter < MIN_DIAMETER:
        return "too_small"
    if not refused:
        return None
    return "dark" if _is_dark(view.image) else FAULTS[outputs["fault_logits"].argmax()]


def judge(view: View, outputs: Mapping[str, NDArray[Any]], gate: Gate) -> Quality:
    """Each test is written so that an output that is no number refuses."""
    kinds = softmax(outputs["kind_logits"])
    ungradable, off_centre, left = sigmoid(outputs["quality_logits"].astype(float)).tolist()
    chance = round(ungradable, 5) if np.isfinite(ungradable) else None
    if view.tagged_as:
        return Quality(status="not_fundus", cause=view.tagged_as, tagged=True, p_ungradable=chance)
    if view.several_fields:
        return Quality(status="ungradable", cause="several_fields", p_ungradable=chance)
    if not 1 - kinds[0] < gate.not_fundus:
        return Quality(status="not_fundus", cause=OTHER_KINDS[kinds[1:].argmax()], p_ungradable=chance)
    if _lacks_blue(view.image):
        return Quality(status="not_fundus", cause="wide_field", p_ungradable=chance)
    if fault := _fault(view, outputs, refused=not ungradable < gate.ungradable):
        return Quality(status="ungradable", cause=fault, p_ungradable=chance)
    limits: list[Limit] = []
    if not off_centre < gate.off_centre:
        limits.append("off_centre")
    if view.diameter < CLEARING_DIAMETER:
        limits.append("thumbnail")
    soft = view.soft and "thumbnail" not in limits  # every thumbnail is, and none clears an eye
    sure_of_side = "off_centre" not in limits and max(left, 1 - left) > _SURE_OF_SIDE
    return Quality(
        status="graded",
        limits=tuple(limits),
        p_ungradable=chance,
        near_limit=gate.near_limit is not None and (soft or ungradable >= gate.near_limit),
        apparent_eye=("left" if left > 0.5 else "right") if sure_of_side else None,
    )
