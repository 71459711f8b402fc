"""Spoiling a good photo in one known way.

Strength 0 to 0.25 leaves a photo gradable; 0.5 to 1 does not. Pictures are floats from 0 to 255.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Picture: TypeAlias = NDArray[Any]


def _between(strength: float, *values: float) -> float:
    """The value at strengths 0, 0.25, 0.5 and 1, and straight lines between them."""
    return float(np.interp(strength, (0, 0.25, 0.5, 1), values))


def _patch(side: int, centre: NDArray[Any], radius: float, softness: float) -> Picture:
    """1 inside a soft-edged circle and 0 outside. The picture spans -1 to 1."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2, sparse=True)
    distance = np.hypot(x - float(centre[0]), y - float(centre[1]))
    return np.asarray(np.clip(0.5 + (radius - distance) / softness, 0, 1))[..., None]


def _local(side: int, strength: float, random: Generator) -> Picture:
    """A patch at the rim when weak, and over the macula when strong."""
    angle = random.uniform(0, 2 * np.pi)
    radius = random.uniform(0.55, 1.3)
    distance = max(0, radius + _between(strength, 0.95, 0.7, -0.25, -0.7))
    return _patch(
        side, distance * np.array([np.cos(angle), np.sin(angle)]), radius, random.uniform(0.15, 0.5)
    )


def blur(image: Picture, strength: float, random: Generator) -> Picture:
    sigma = _between(strength, 0.2, 0.55, 1.15, 5) * len(image) / 256
    if random.random() < 0.7:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    reach = max(1, round(3.2 * sigma**1.1))
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    angle = random.uniform(0, np.pi)
    step = np.round(reach * np.array([np.cos(angle), np.sin(angle)]) * (strength > 0.2)).astype(int)
    cv2.line(kernel, (reach - step).tolist(), (reach + step).tolist(), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def dark(image: Picture, strength: float, random: Generator) -> Picture:
    if random.random() < 0.35:
        return image * (1 - random.uniform(0.92, 1) * _local(len(image), strength, random))
    green = max(
        1.0, float(image[len(image) // 4 : -len(image) // 4, len(image) // 4 : -len(image) // 4, 1].mean())
    )
    gain = min(_between(strength, 1, 0.6, 0.28, 0.1), _between(strength, 255, 60, 15, 3) / green)
    return image * gain + random.standard_normal(image.shape, np.float32) * random.uniform(0, 1)


def glare(image: Picture, strength: float, random: Generator) -> Picture:
    if random.random() < 0.4:
        light = (255 * random.uniform(0.85, 1.2, 3)).astype(np.float32)
        return image + (light - image) * random.uniform(0.85, 1) * _local(len(image), strength, random)
    if strength <= 0.25:
        return image * (1 + strength)
    green = max(
        1.0, float(image[len(image) // 4 : -len(image) // 4, len(image) // 4 : -len(image) // 4, 1].mean())
    )
    lift = random.uniform(0, 130) * (random.random() < 0.5)
    return image * max(1.5, (_between(strength, 0, 0, 225, 400) - lift) / green) + lift


def lashes(image: Picture, strength: float, random: Generator) -> Picture:
    side = len(image)
    cover = np.zeros((side, side), np.float32)
    depth = _between(strength, 0.03, 0.14, 0.5, 0.8) * side
    cover[: round(depth * random.uniform(0.3, 1))] = 1
    for x in random.uniform(0, side, random.integers(12, 30)):
        tip = round(x + random.normal(0, side / 12)), round(depth * random.uniform(0.8, 1.3))
        cv2.line(cover, (round(x), 0), tip, 1, int(random.integers(3, 12)))
    soft = cv2.GaussianBlur(cover, (0, 0), random.uniform(1.5, 7))[:: random.choice([-1, 1]), :, None]
    colour = (random.uniform(0, 0.2 if random.random() < 0.5 else 1) * np.array([240, 200, 170])).astype(
        np.float32
    )
    return image + (colour - image) * soft


def haze(image: Picture, strength: float, random: Generator) -> Picture:
    own = image[len(image) // 4 : -len(image) // 4, len(image) // 4 : -len(image) // 4].mean((0, 1))
    veil = (own + (random.uniform(120, 230) - own) * random.uniform(0, 1)).astype(np.float32)
    softened = cv2.GaussianBlur(image, (0, 0), 0.2 + 1.4 * strength * random.random())
    return softened + (veil - softened) * _between(strength, 0, 0.25, 0.7, 0.93)


DEGRADATIONS: dict[str, Callable[[Picture, float, Generator], Picture]] = {
    degrade.__name__: degrade for degrade in (blur, dark, glare, lashes, haze)
}
