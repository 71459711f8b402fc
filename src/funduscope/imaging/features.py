"""The 36 hand-made features of `cnn-lstm`. docs/methods.md defines each."""

from typing import Any

import cv2
import numpy as np
import pywt
from numpy.typing import NDArray
from skimage.feature import graycomatrix, graycoprops
from skimage.morphology import skeletonize

from funduscope.imaging.lesions import find_lesions
from funduscope.imaging.photo import Pixels
from funduscope.imaging.vessels import coye_vessels, inner_field

SIDE = 640
COUNT = 36
_LEVELS = 32


def lesion_features(kind: str, mask: NDArray[np.bool_], field_area: int) -> dict[str, float]:
    areas = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return {
        f"{kind}_count": len(areas),
        f"{kind}_area": 1000 * areas.sum() / field_area,
        f"{kind}_mean_size": areas.sum() / max(1, len(areas)),
        f"{kind}_largest": areas.max(initial=0),
    }


def vessel_features(vessels: NDArray[np.bool_], field_area: int) -> dict[str, float]:
    length = int(skeletonize(vessels).sum())
    return {
        "vessel_area": 1000 * vessels.sum() / field_area,
        "vessel_length": 1000 * length / field_area,
        "vessel_width": vessels.sum() / max(1, length),
    }


def intensity_features(pixels: NDArray[Any]) -> dict[str, float]:
    """`pixels` is the field's, N x 3."""
    green = pixels[:, 1].astype(float)
    scores = (green - green.mean()) / (green.std() or 1)
    shares = np.unique(pixels[:, 1], return_counts=True)[1] / len(green)
    return {
        "red_mean": pixels[:, 0].mean(),
        "green_mean": green.mean(),
        "blue_mean": pixels[:, 2].mean(),
        "green_deviation": green.std(),
        "green_skewness": (scores * scores * scores).mean(),
        "green_kurtosis": np.square(scores * scores).mean(),
        "green_entropy": -(shares * np.log2(shares)).sum(),
    }


def texture_features(green: NDArray[Any], inside: NDArray[np.bool_]) -> dict[str, float]:
    """From the co-occurrence of 32 grey levels in neighbours, across and down. Level 0 is the surround."""
    levels = np.where(inside, green // (256 // _LEVELS) + 1, 0).astype(np.uint8)
    matrix = graycomatrix(levels, [1], [0, np.pi / 2], _LEVELS + 1, symmetric=True)[1:, 1:]
    names = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation")
    return {f"glcm_{name}": graycoprops(matrix, name).mean() for name in names}


def wavelet_features(green: NDArray[Any], inside: NDArray[np.bool_]) -> dict[str, float]:
    """The mean size of Haar details within the field, at three scales."""
    features, plane, cover = {}, green.astype(np.float32), inside.astype(np.float32)
    for level in (1, 2, 3):
        plane, details = pywt.dwt2(plane, "haar")
        cover = pywt.dwt2(cover, "haar")[0] / 2
        whole = cover > 0.999
        for direction, detail in zip(("horizontal", "vertical", "diagonal"), details, strict=True):
            features[f"wavelet_{level}_{direction}"] = np.abs(detail[whole]).sum() / max(1, whole.sum())
    return features


def named_features(square: Pixels) -> dict[str, float]:
    inside = inner_field(square)
    if not inside.any():
        inside = ~inside
    area, vessels = int(inside.sum()), coye_vessels(square)
    features: dict[str, float] = {}
    for kind, mask in find_lesions(square, vessels).items():
        features |= lesion_features(kind, mask, area)
    features |= vessel_features(vessels, area) | intensity_features(square[inside])
    return features | texture_features(square[..., 1], inside) | wavelet_features(square[..., 1], inside)


def measure(square: Pixels) -> NDArray[np.float32]:
    """The features of a field that was cut out at `SIDE` pixels, as the grader's second input."""
    return np.array(list(named_features(square).values()), np.float32)
