"""GrabCut, seeded with the centre as retina and the corners as background, which turns black."""

import cv2
import numpy as np

from funduscope.imaging.photo import Pixels

VERSION = 1


def apply(image: Pixels, side: int = 64) -> Pixels:
    """The cut is found on a thumbnail of `side` pixels: it has no finer detail, and is slow."""
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    distance = np.hypot(*(np.indices((side, side)) - (side - 1) / 2)) / (side / 2)
    rings = [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD, cv2.GC_BGD]
    seeds = np.array(rings, np.uint8)[np.digitize(distance, [0.6, 1.0, 1.25])]
    cv2.setRNGSeed(0)  # its mixture models start from k-means
    cv2.grabCut(
        small, seeds, (0, 0, side, side), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK
    )
    retina = np.isin(seeds, rings[:2]).astype(np.float32)
    return cv2.copyTo(image, (cv2.resize(retina, (image.shape[1], image.shape[0])) > 0.25).astype(np.uint8))
