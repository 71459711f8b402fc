"""Parts of a field that do or do not show the macula and the disc."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import onnx
from numpy.random import Generator
from numpy.typing import NDArray

from funduscope.imaging.photo import Pixels
from funduscope.inference.maps import landmarks_of
from funduscope.inference.runtime import Session
from funduscope.training.data.cache import Cached
from funduscope.training.tasks.maps.network import SIZE

Landmarks = NDArray[Any]
"""The disc and the fovea, as x and y in a square that spans -1 to 1."""

_USUAL_DISTANCE = (0.5, 0.85)
"""From disc to fovea. Outside this range, one of the two was probably not found."""
_SURELY_LOST = np.array([-0.12, 0.03])
_SURELY_SEEN = np.array([0.08, 0.24])
"""How far inside the edge the disc and the fovea lie. A disc is about 0.24 wide."""


def find_landmarks(photos: Sequence[Cached], maps_graph: bytes) -> dict[str, Landmarks]:
    """Model-labelled landmarks by the photo's digest, for the photos on which they are plausible."""
    whole = onnx.shape_inference.infer_shapes(onnx.load_from_string(maps_graph))
    part = onnx.utils.Extractor(whole).extract_model(["image"], ["landmark_logits"])
    session, found = Session(part.SerializeToString(), "landmarks"), {}
    for photo in photos:
        square = cv2.resize(photo.inputs()["image"], (SIZE, SIZE), interpolation=cv2.INTER_NEAREST)
        disc, fovea = landmarks = 2 * landmarks_of(session({"image": square})) - 1
        if _USUAL_DISTANCE[0] < np.hypot(*(disc - fovea)) < _USUAL_DISTANCE[1]:
            found[photo.digest] = landmarks
    return found


def partial_view(image: Pixels, landmarks: Landmarks, random: Generator) -> tuple[Pixels, bool | None]:
    """Black out a part of the field, and say whether that loses a landmark. None is too close to say."""
    disc, fovea = landmarks
    x, y = np.meshgrid(*[np.linspace(-1, 1, len(image), dtype=np.float32)] * 2, sparse=True)
    if random.random() < 0.65:
        centre = (disc, disc, fovea, (disc + fovea) / 2)[random.integers(4)] + random.normal(0, 0.13, 2)
        radius = random.uniform(0.35, 0.95)
        inside = radius - np.hypot(*(landmarks - centre).T)
        kept = np.hypot(x - centre[0], y - centre[1]) < radius
        if random.random() < 0.25:  # as a picture editor crops
            inside = radius - np.abs(landmarks - centre).max(axis=1)
            kept = np.maximum(np.abs(x - centre[0]), np.abs(y - centre[1])) < radius
    else:
        angle = random.normal(random.choice([0, np.pi]), 0.7)
        direction = np.array([np.cos(angle), np.sin(angle)])
        direction = np.round(direction) if random.random() < 0.6 else direction
        direction /= np.hypot(*direction)
        edge = random.uniform(-0.45, 0.9)
        inside, kept = edge - landmarks @ direction, x * direction[0] + y * direction[1] < edge
    lost = True if (inside < _SURELY_LOST).any() else False if (inside > _SURELY_SEEN).all() else None
    return cv2.copyTo(image, kept.astype(np.uint8)), lost
