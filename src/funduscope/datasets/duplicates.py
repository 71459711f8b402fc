"""Finding one photo that was saved twice, perhaps scaled, recompressed, recoloured or mirrored."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.imaging.photo import Pixels

SIMILARITY = 0.78
"""Among 18,000 public photos, different eyes stayed under this, and saved copies lie near 1."""
_SIDE = 64
_BLOCK = 1024


def fingerprint(square: Pixels) -> NDArray[np.float32]:
    """The pattern of vessels in the middle of a cut-out field, as a unit vector.

    Strong contrast is capped, or the disc alone would make different eyes alike.
    """
    green = cv2.resize(square[..., 1].astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = (cv2.GaussianBlur(green, (0, 0), 0.6) - cv2.GaussianBlur(green, (0, 0), 1.5))[14:-14, 14:-14]
    pattern = np.tanh(detail / (np.median(np.abs(detail)) + 0.05))
    pattern -= pattern.mean()
    return np.asarray(pattern / (np.linalg.norm(pattern) + 1e-3), np.float32)


def find_duplicates(digests: Sequence[str], fingerprints: Sequence[NDArray[Any]]) -> list[tuple[int, int]]:
    """Pairs of places, the earlier first, whose files are equal or whose fingerprints match."""
    first: dict[str, int] = {}
    pairs = {(first.setdefault(digest, index), index) for index, digest in enumerate(digests)}
    prints = np.array(fingerprints, np.float32)
    flat = prints.reshape(len(prints), -1)
    for start in range(0, len(flat), _BLOCK):
        block = prints[start : start + _BLOCK]
        for view in (block, block[:, :, ::-1]):
            rows, columns = np.nonzero(view.reshape(len(block), -1) @ flat[start:].T > SIMILARITY)
            pairs.update(zip((rows + start).tolist(), (columns + start).tolist(), strict=True))
    return sorted(pair for pair in pairs if pair[0] < pair[1])
