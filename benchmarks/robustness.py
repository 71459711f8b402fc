"""Real photos, reframed and degraded: python benchmarks/robustness.py DATASET SPLIT"""

import io
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from common import share, table
from PIL import Image

from funduscope import Screener
from funduscope.datasets.load import load_dataset
from funduscope.imaging.photo import Pixels
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import fit_within


def saved(picture: Image.Image, kind: str, **options: int) -> bytes:
    picture.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


Change = Callable[[Pixels], Pixels | bytes | Image.Image]
HARMLESS: dict[str, Change] = {
    "JPEG at quality 75": lambda p: saved(Image.fromarray(p), "JPEG", quality=75),
    "256 colours": lambda p: Image.fromarray(p).quantize(),
    "Half the size": lambda p: Image.fromarray(p).reduce(2),
    "Mirrored": lambda p: p[:, ::-1],
    "Black bars": lambda p: np.pad(p, ((len(p) // 3, 0), (0, len(p) // 2), (0, 0))),
    "White surround": lambda p: np.where(p.max(2, keepdims=True) < 15, np.uint8(255), p),
    "Caption": lambda p: cv2.putText(
        p.copy(), "2026-03-04", (9, len(p) // 20), 0, len(p) / 900, (255,) * 3, 3
    ),
    "Top and bottom cut by 4%": lambda p: p[len(p) // 25 : -len(p) // 25],
}
HARMFUL: dict[str, Change] = {
    "Blur of 0.3% of the height": lambda p: cv2.GaussianBlur(p, (0, 0), 0.003 * len(p)),
    "Blur of 1%": lambda p: cv2.GaussianBlur(p, (0, 0), 0.01 * len(p)),
    "A fifth of the light": lambda p: p // 5,
    "Three times the light": lambda p: cv2.convertScaleAbs(p, alpha=3),
    "Haze of 70%": lambda p: cv2.convertScaleAbs(p, alpha=0.3, beta=130),
    "No blue": lambda p: saved(Image.fromarray(p * np.uint8([1, 1, 0])), "JPEG", quality=95),
    "Two fields in one picture": lambda p: np.tile(p, (1, 2, 1)),
    "Four fields": lambda p: np.tile(p[::2, ::2], (2, 2, 1)),
    **{
        f"A thumbnail {width} px wide": lambda p, width=width: fit_within(p, width)
        for width in (320, 200, 170)
    },
}


def around_the_disc(picture: Pixels, screener: Screener) -> Pixels:
    """A round field on the disc that ends short of the fovea. Both are found by the maps network."""
    marks = screener.networks.examine(picture, maps=64).marks
    radius = round(0.85 * np.hypot(*np.subtract(marks.disc, marks.fovea)))
    return cv2.copyTo(picture, cv2.circle(np.zeros(picture.shape[:2], np.uint8), marks.disc, radius, 1, -1))


def main(path: Path, split: str) -> None:
    screener = Screener()
    examples = [example for example in load_dataset(path).examples if example.split == split]
    before = list(screener.grade_many(example.path for example in examples))
    pixels = [read_photo(example.path, 1200).pixels for example in examples]
    rows = []
    for name, change in HARMLESS.items():
        pairs = list(zip(before, screener.grade_many(map(change, pixels)), strict=True))
        gaps = np.array(
            [
                abs(one.findings.prediction.severity - other.findings.prediction.severity)
                for one, other in pairs
            ]
        )
        rows.append(
            [
                name,
                sum(one.status != other.status for one, other in pairs),
                share((gaps > 0.3).sum(), len(gaps)),
                f"{gaps.max():.2f}",
            ]
        )
    table(["Change", "Status changed", "Severity moved by over 0.3", "Largest move"], rows)
    diseased = [
        picture
        for picture, example, result in zip(pixels, examples, before, strict=True)
        if example.referable and result.referred
    ]
    rows = []
    for name, change in (
        HARMFUL | {"The disc without the fovea": lambda p: around_the_disc(p, screener)}
    ).items():
        results = list(screener.grade_many(map(change, diseased)))
        decisions = Counter("refer" if one.referred else one.decision for one in results)
        refused = sum(one.status != "graded" for one in results)
        others = (decisions[decision] for decision in ("refer", "borderline", "retake"))
        rows.append([name, refused, *others, share(decisions["routine"], len(results))])
    table(
        ["Referred photos, after", "Refused", "Still referred", "`borderline`", "`retake`", "`routine`"], rows
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
