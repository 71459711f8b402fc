"""Pictures that are no colour fundus photo: drawn, cut from general photos, or made from a fundus photo."""

import string
from collections.abc import Callable
from functools import cache
from importlib import resources
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from funduscope.imaging.photo import Pixels
from funduscope.training.augment.pictures import field_mask

SIDE = 256
_GENERAL = {
    "skimage.data": "astronaut.png brick.png camera.png cell.png chelsea.png coffee.png coins.png color.png "
    "grass.png gravel.png hubble_deep_field.jpg ihc.png logo.png moon.png motorcycle_left.png page.png "
    "phantom.png rocket.jpg text.png",
    "matplotlib": "mpl-data/sample_data/grace_hopper.jpg",
    "sklearn.datasets.images": "china.jpg flower.jpg",
}


@cache
def _general_photos() -> list[Pixels]:
    files = [resources.files(package) / name for package, names in _GENERAL.items() for name in names.split()]
    photos = [np.asarray(Image.open(str(file)).convert("RGB")) for file in files]
    return photos + [photo for photo in photos if np.ptp(photo, axis=2).mean() > 15] * 2


def _bytes(picture: NDArray[Any]) -> Pixels:
    return np.clip(picture, 0, 255).astype(np.uint8)


def _noise(random: Generator, width: int, height: int | None = None) -> NDArray[Any]:
    """Smooth noise with about this many bumps across and down, as SIDE x SIDE x 1."""
    grid = random.standard_normal((height or width, width), np.float32)
    return cv2.resize(grid, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)[..., None]


def _colour(random: Generator) -> list[int]:
    return list(random.integers(0, 256, 3).tolist())


def _round(picture: Pixels, random: Generator) -> Pixels:
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.ellipse(
        mask, (SIDE // 2, SIDE // 2), (SIDE // 2, int(SIDE * random.uniform(0.4, 0.55))), 0, 0, 360, 1, -1
    )
    return cv2.copyTo(picture, mask)


def _general(random: Generator) -> Pixels:
    photos = _general_photos()
    photo = photos[random.integers(len(photos))]
    side = int(min(photo.shape[:2]) * random.uniform(0.15, 1))
    top, left = (random.integers(length - side + 1) for length in photo.shape[:2])
    return cv2.resize(
        np.rot90(photo[top : top + side, left : left + side], int(random.integers(4))).copy(), (SIDE, SIDE)
    )


def _document(random: Generator) -> Pixels:
    page = np.full(
        (SIDE, SIDE, 3),
        random.choice([255, 245, 215]) if random.random() < 0.7 else _colour(random),
        np.uint8,
    )
    step, ink = int(random.integers(6, 30)), _colour(random) if random.random() < 0.3 else [20, 20, 20]
    filled = random.uniform(0.05, 1.3)
    for y in (line for line in range(step, SIDE, step) if random.random() < filled):
        text = "".join(random.choice(list(string.ascii_letters + " " * 10), random.integers(3, 70)))
        cv2.putText(page, text, (8, y), cv2.FONT_HERSHEY_SIMPLEX, step / 40, ink)
    return page


def _shapes(random: Generator) -> Pixels:
    bumps = int(random.choice([2, 4, 16, 64, SIDE]))
    noise = np.dstack([_noise(random, bumps) for _ in range(3)])
    picture = _bytes(noise * random.uniform(0, 70) + np.array(_colour(random)))
    for _ in range(random.integers(0, 14)):
        start, end = random.integers(0, SIDE, (2, 2)).tolist()
        shape = random.integers(3)
        if shape == 0:
            cv2.circle(picture, start, end[0] // 3, _colour(random), -1)
        elif shape == 1:
            cv2.rectangle(picture, start, end, _colour(random), -1)
        else:
            cv2.line(picture, start, end, _colour(random), int(random.integers(1, 6)))
    return picture


def _scan(random: Generator) -> Pixels:
    """Wavy layers with speckle, like an OCT section, in grey or in a colour map."""
    depth = np.arange(SIDE)[:, None] + _noise(random, 5, 1)[..., 0] * random.uniform(3, 20)
    layers = np.interp(depth, np.sort(random.uniform(60, 200, 12)), [0, *random.uniform(40, 255, 10), 0])
    grey = _bytes((layers + 20) * random.gamma(8, 1 / 8, layers.shape))
    maps = [cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_BONE, cv2.COLORMAP_BONE]
    return cv2.applyColorMap(grey, int(random.choice(maps)))[..., ::-1].copy()


def other(fundus: Pixels, random: Generator) -> Pixels:
    """Some are round, and tinted like a retina, so that neither shape nor colour is enough to pass."""
    picture = (_general, _general, _general, _document, _shapes, _shapes, _scan)[random.integers(7)](random)
    if random.random() < 0.3:
        picture = picture[..., random.permutation(3)].copy()
    if random.random() < 0.2:
        picture = cv2.addWeighted(picture, 0.6, _general(random), 0.4, 0)
    if random.random() < 0.25:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None] / 255
        picture = _bytes(
            (0.4 + grey * random.uniform(0.6, 1.2)) * np.array(cv2.mean(fundus, field_mask(fundus))[:3])
        )
    return _round(picture, random) if random.random() < 0.4 else picture


def grey(fundus: Pixels, random: Generator) -> Pixels:
    """Red-free, infrared or, inverted, an angiogram; shown in grey or in green."""
    weights = np.array([[0, 1, 0], [0.3, 0.6, 0.1], [1, 0, 0], [0, 0.6, 0.4]], np.float32)[random.integers(4)]
    plane = fundus @ weights
    if random.random() < 0.4:
        plane = random.uniform(40, 120) + (cv2.GaussianBlur(plane, (0, 0), 8) - plane) * random.uniform(2, 9)
    tint = (
        np.array([random.uniform(0, 0.3), 1, random.uniform(0, 0.8)])
        if random.random() < 0.2
        else random.normal(1, 0.012, 3)
    )
    return cv2.copyTo(_bytes(plane[..., None] * tint * random.uniform(0.7, 1.8)), field_mask(fundus))


def _two_lasers(fundus: Pixels, random: Generator) -> Pixels:
    """An ordinary field with no blue, and with green about as strong as red."""
    red, green = cv2.mean(fundus, field_mask(fundus))[:2]
    return _bytes(fundus * np.array([1, random.uniform(0.8, 1.3) * red / (green + 1), 0]))


def wide_field(fundus: Pixels, random: Generator) -> Pixels:
    """The posterior pole shrunk amid more retina, mostly in the red and green of two lasers."""
    if random.random() < 0.3:
        return _two_lasers(fundus, random)
    inner = fundus[SIDE // 6 : -SIDE // 6, SIDE // 6 : -SIDE // 6]
    inner = cv2.resize(inner, (int(random.integers(50, 95)),) * 2, interpolation=cv2.INTER_AREA)
    pad = (SIDE - len(inner)) // 2 + 1
    wide = cv2.copyMakeBorder(inner, pad, pad, pad, pad, cv2.BORDER_REFLECT)[:SIDE, :SIDE].astype(np.float32)
    x, y = np.meshgrid(*[np.linspace(-1, 1, SIDE, dtype=np.float32)] * 2)
    away = np.hypot(x, y * random.uniform(1, 1.5))[..., None]
    smooth = cv2.GaussianBlur(wide, (0, 0), 7)
    wide = smooth + (wide - smooth) * np.clip(1.8 - 2 * away, 0.3, 1.5)
    if random.random() < 0.85:
        red = random.uniform(50, 150)
        wide *= np.array([red, red * random.uniform(0.7, 1.35), random.uniform(0, 25)]) / (
            wide.mean((0, 1)) + 1
        )
    wide *= np.clip(1.2 - random.uniform(0.2, 0.9) * away**2 + 0.1 * _noise(random, 5), 0, 2)
    picture = _bytes(wide + np.dstack([_noise(random, 4) * 8, _noise(random, 4) * 8, 0 * x]))
    for start in random.integers(0, SIDE, random.integers(0, 40)).tolist():
        edge, shade = int(random.choice([0, SIDE])), int(random.integers(0, 140))
        tip = start + int(random.normal(0, 15)), abs(edge - int(random.integers(20, 75)))
        cv2.line(picture, (start, edge), tip, (shade, shade, shade // 4), int(random.integers(1, 4)))
    return _round(picture, random) if random.random() < 0.6 else picture


def outer_eye(fundus: Pixels, random: Generator) -> Pixels:
    skin = np.array([230, 170, 140]) * random.uniform(0.3, 1.1) * random.normal(1, 0.08, 3)
    texture = cv2.cvtColor(_general(random), cv2.COLOR_RGB2GRAY)[..., None] / 255
    picture = _bytes(skin * (0.8 + 0.3 * texture + 0.1 * _noise(random, 4)))
    centre, iris = random.normal(SIDE / 2, 15, 2).astype(int), int(random.uniform(30, 135))
    ball = _bytes(
        np.array([235, 205, 195]) * random.uniform(0.5, 1.1) + _noise(random, 20) * np.array([4, 14, 14])
    )
    shade = (
        random.uniform(0.3, 1.3)
        * np.array([[110, 65, 35], [90, 120, 140], [110, 115, 70]])[random.integers(3)]
    )
    cv2.circle(ball, centre.tolist(), iris, shade.tolist(), -1)
    for angle in random.uniform(0, 2 * np.pi, 60):
        tip = centre + 0.93 * iris * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(
            ball, centre.tolist(), tip.astype(int).tolist(), (shade * random.uniform(0.6, 1.4)).tolist(), 2
        )
    pupil = np.array([[10, 10, 10], [190, 195, 195], [170, 165, 110], [220, 90, 40]])[random.integers(4)]
    cv2.circle(
        ball,
        centre.tolist(),
        int(iris * random.uniform(0.25, 0.75)),
        (pupil * random.uniform(0.5, 1.15)).tolist(),
        -1,
    )
    for _ in range(random.integers(1, 4)):
        cv2.circle(
            ball,
            random.normal(centre, iris / 3).astype(int).tolist(),
            int(random.integers(2, 9)),
            (255, 255, 255),
            -1,
        )
    lids = cv2.ellipse2Poly(
        centre.tolist(),
        (int(iris * 2.3), int(iris * random.uniform(0.8, 1.3))),
        int(random.normal(0, 8)),
        0,
        360,
        5,
    )
    cv2.copyTo(ball, cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), np.array(lids), 1), picture)
    for root in np.array(lids):
        tip = root + (root - centre) * random.uniform(0.05, 0.35) + random.normal(0, 5, 2)
        cv2.line(picture, root.tolist(), tip.astype(int).tolist(), (25, 18, 15), int(random.integers(1, 3)))
    picture = _bytes(
        cv2.GaussianBlur(picture, (0, 0), random.uniform(0.6, 3))
        * (0.85 + 0.3 * texture + 0.1 * _noise(random, 6))
    )
    return _round(picture, random) if random.random() < 0.35 else picture


NON_FUNDUS: dict[str, Callable[[Pixels, Generator], Pixels]] = {
    maker.__name__: maker for maker in (grey, wide_field, outer_eye, other)
}
