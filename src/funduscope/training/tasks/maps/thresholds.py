"""The maps' thresholds: where a lesion ends, and how sure one must be before an eye gets any mark."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve

from funduscope.datasets.masks import LESIONS
from funduscope.inference.maps import DETAILS, highest_peak, lesion_outlines
from funduscope.training.tasks.maps.details import Sheet

_CLEAN_SHARE = 0.9
"""Of every set's healthy photos."""


def outline_thresholds(sheets: Sequence[Sheet], chances: Sequence[NDArray[Any]]) -> dict[str, float]:
    """For each kind, the chance with the best Dice against the sheets' marks."""
    thresholds = {}
    for index, kind in enumerate(DETAILS):
        truth, scores = [], []
        for sheet, chance in zip(sheets, chances, strict=True):
            if kind in sheet.masks:
                mask = sheet.masks[kind]
                truth.append(np.zeros(chance[index].shape, bool) if mask is None else mask > 127)
                scores.append(chance[index].round(2))
        precision, recall, cuts = precision_recall_curve(np.ravel(truth), np.ravel(scores))
        best = np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])
        thresholds[kind] = round(float(np.clip(cuts[best], 0.2, 0.7)), 2)
    return thresholds


def peaks_of(photos: Iterable[NDArray[Any]], thresholds: Mapping[str, float]) -> NDArray[Any]:
    """From each photo's lesion maps in bytes, a row with each kind's highest peak."""
    return np.array(
        [
            [
                highest_peak(values, lesion_outlines(kind, values, thresholds[kind]))
                for kind, values in zip(LESIONS, maps, strict=True)
            ]
            for maps in photos
        ]
    )


def sure_thresholds(healthy: Sequence[NDArray[Any]], thresholds: Mapping[str, float]) -> dict[str, float]:
    """The lowest that leave enough healthy photos clean. `healthy` holds each set's `peaks_of`.

    Every kind may mark the same share of healthy photos, so that a noisy kind does not silence the others.
    """
    pooled, least = np.concatenate(healthy), np.array([thresholds[kind] for kind in LESIONS])
    for share in np.linspace(0.5, 1, 251):
        sure = np.maximum(least, np.quantile(pooled, share, axis=0, method="lower") + 0.002).clip(max=1)
        if min((peaks < sure).all(1).mean() for peaks in healthy) >= _CLEAN_SHARE:
            break
    return dict(zip(LESIONS, sure.round(3).tolist(), strict=True))
