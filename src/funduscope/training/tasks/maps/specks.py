"""What a camera adds to a photo that could pass for a lesion."""

import cv2
import numpy as np
from numpy.random import Generator

from funduscope.imaging.photo import Pixels


def _spots(side: int, count: int, smallest: float, largest: float, random: Generator) -> Pixels:
    """Soft spots and rings of up to 255, with radii in thousandths of the side."""
    spots = np.zeros((side, side), np.uint8)
    for x, y in random.integers(0, side, (count, 2)).tolist():
        radius = round(side / 1000 * smallest * (largest / smallest) ** random.random())
        thickness = 2 if radius > 5 and random.random() < 0.25 else cv2.FILLED
        cv2.circle(spots, (x, y), radius, int(random.integers(60, 256)), thickness)
    return cv2.cvtColor(cv2.GaussianBlur(spots, (0, 0), random.uniform(0.8, 2.5)), cv2.COLOR_GRAY2RGB)


def add_specks(image: Pixels, random: Generator) -> Pixels:
    """Dust dims all colours alike, a reflection adds pale light, and a sensor adds grain."""
    side = len(image)
    dust = cv2.multiply(image, _spots(side, 50, 2, 12, random), scale=random.uniform(0.08, 0.3) / 255)
    light = random.uniform(10, 55) * random.uniform(0.75, 1, 3) / 255
    reflections = cv2.transform(_spots(side, 25, 2, 25, random), np.diag(light))
    grain = random.uniform(0, 2.5) * random.standard_normal((side, side, 1), np.float32)
    return np.clip(cv2.add(cv2.subtract(image, dust), reflections) + grain, 1, 255).round().astype(np.uint8)
