"""Random changes to a training picture, drawn from the generator that is passed in."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from funduscope.imaging.photo import Pixels
from funduscope.training.recipe import Augment


def shrink(image: Pixels, size: int) -> Pixels:
    return image if len(image) == size else cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)


def draw_affine(settings: Augment, size: int, random: Generator) -> NDArray[Any]:
    """A 2x3 map that flips, stretches, shears, turns, zooms and shifts about the centre."""

    def within(limit: float) -> float:
        return random.uniform(-limit, limit)

    flips = random.choice([-1.0, 1.0], 2) if settings.flips else np.ones(2)
    stretch = np.exp(within(settings.stretch) * np.array([0.5, -0.5]))
    turn = cv2.getRotationMatrix2D((0, 0), within(settings.rotation), 1 + within(settings.zoom))[:, :2]
    linear = turn @ np.array([[1, within(settings.shear)], [0, 1]]) @ np.diag(flips * stretch)
    centre = np.full(2, (size - 1) / 2)
    shift = size * np.array([within(settings.shift), within(settings.shift)])
    return np.column_stack([linear, centre + shift - linear @ centre])


def augment(image: Pixels, affine: NDArray[Any], settings: Augment, random: Generator) -> Pixels:
    """Change the picture's look and move it by `affine`. The surround stays exactly black."""
    restyled, cut = restyle(image, settings, random)
    return move(restyled, affine, cut)


def restyle(image: Pixels, settings: Augment, random: Generator) -> tuple[Pixels, int]:
    """The picture with another look, and how many rows a sensor cuts off above and below."""
    inside, cut = field_mask(image), 0
    if settings.brightness:
        image = cv2.convertScaleAbs(image, alpha=1 + random.uniform(-1, 1) * settings.brightness)
    if random.random() < settings.camera:
        image = imitate_camera(image, random)
        if random.random() < 0.2:
            cut = round(len(image) * random.uniform(0.04, 0.12))
    return cv2.copyTo(image, inside), cut


def move(image: Pixels, affine: NDArray[Any], cut: int) -> Pixels:
    size = image.shape[1], image.shape[0]
    inside = cv2.warpAffine(field_mask(image), affine, size)
    inside[:cut] = inside[len(inside) - cut :] = 0
    moved = cv2.warpAffine(image, affine, size, flags=cv2.INTER_CUBIC)
    return cv2.copyTo(moved, (inside == 255).astype(np.uint8))


def field_mask(image: Pixels) -> NDArray[Any]:
    """255 where a cut-out field has any light, else 0."""
    return cv2.bitwise_not(cv2.inRange(image, (0, 0, 0), (0, 0, 0)))


def imitate_camera(image: Pixels, random: Generator) -> Pixels:
    """Another white balance, tone curve, sharpness and compression, mild enough to keep the grade."""
    gain = np.exp(random.normal(0, 0.12, 3) + random.uniform(-0.35, 0.15))
    gamma = np.exp(random.normal(0, 0.08, 3) + random.uniform(-0.3, 0.3))
    curve = 255 * gain * np.linspace(0, 1, 256)[:, None] ** gamma
    image = cv2.LUT(image, np.clip(curve, 1, 255).round().astype(np.uint8)[None])
    sharpness = random.random()
    if sharpness < 0.2:
        image = cv2.GaussianBlur(image, (5, 5), random.uniform(0.4, 0.9))
    elif sharpness < 0.45:
        amount = random.uniform(0.3, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 1.0), -amount, 0)
    if random.random() < 0.25:
        image = recompress(image, int(random.integers(55, 95)))
    return image


def recompress(image: Pixels, quality: int) -> Pixels:
    _, encoded = cv2.imencode(
        ".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
    )
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
