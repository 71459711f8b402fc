"""The maps against IDRiD's and DRIVE's test marks, at the photos' own size: python benchmarks/maps.py DATA"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from common import share, table

from funduscope.datasets import masks
from funduscope.datasets.masks import LESIONS, Marked, read_mask
from funduscope.evaluation.intervals import percentile_interval, resamples
from funduscope.evaluation.metrics import Array
from funduscope.imaging.preprocessing import read_field
from funduscope.imaging.vessels import coye_vessels
from funduscope.inference.model_file import ModelFile
from funduscope.inference.networks import Examined
from funduscope.screening.batch import in_order
from funduscope.screening.pool import Processes
from funduscope.training.data.cache import Cached
from funduscope.training.tasks.maps.unmarked import SHARP_SETS, sharp_photos

TITLES = {"idrid": "IDRiD", "eyepacs": "EyePACS", "mexico": "Mexico"}


def figure(measure: Callable[[Array], float], photos: Sequence[object], form: str = ".3f") -> list[object]:
    """A measure of the photos' counts, with the interval from resampling photos."""
    counts = np.array(photos, float)
    low, high = percentile_interval([measure(counts[rows]) for rows in resamples(np.arange(len(counts)))])
    return [len(counts), f"{measure(counts):{form}} ({low:{form}} to {high:{form}})"]


def aupr(histograms: Array) -> float:
    """Average precision over all pixels, from each photo's counts of marked and of all pixels by value."""
    marked, everything = histograms.sum(0)[:, ::-1]
    return float((marked * marked.cumsum() / np.maximum(everything.cumsum(), 1)).sum() / marked.sum())


def overlap(found: Array, truth: Array) -> tuple[int, int]:
    return 2 * (found & truth).sum(), found.sum() + truth.sum()


def ratio(counts: Array) -> float:
    return float(counts[:, 0].sum() / counts[:, 1].sum())


def picture(examined: Examined, kind: str) -> Array:
    return cv2.imdecode(np.frombuffer(examined.pictures[f"{kind}.png"], np.uint8), cv2.IMREAD_GRAYSCALE)


def coye(path: Path) -> Array:
    photo, field = read_field(path, 540)
    found = coye_vessels(field.cut_out(photo.pixels, 540)).astype(np.uint8) * 255
    return (
        cv2.warpAffine(found, cv2.invertAffineTransform(field.to_square(photo.size, 540)), photo.size) > 127
    )


def rows(data: Path, pool: Processes, vessel_threshold: float) -> Iterator[list[object]]:
    def examined(photos: Sequence[Marked], maps: int | bool = True) -> Iterator[tuple[Marked, Examined]]:
        return in_order(lambda photo: (photo, pool.examine(photo.path, maps)), photos, pool.size)

    histograms, discs, evidence = {kind: [] for kind in LESIONS}, [], []
    for photo, made in examined(masks.idrid_lesions(data / "idrid" / masks.IDRID_LESIONS, "test")):
        heat = picture(made, "evidence")
        truths = {
            kind: read_mask(path) if path else np.zeros_like(heat) for kind, path in photo.masks.items()
        }
        for kind in LESIONS:
            values = picture(made, kind)
            histograms[kind].append(
                [np.bincount(part, minlength=256) for part in (values[truths[kind] > 0], values.ravel())]
            )
        discs.append(overlap(picture(made, "disc") > 127, truths["disc"] > 0))
        marked = np.max([truths[kind] for kind in LESIONS], axis=0) > 0
        read, field = read_field(photo.path, 256)
        area = cv2.contourArea((field.outline * read.size).astype(np.float32))
        evidence.append((heat[marked].sum() / heat.sum(), marked.sum() / area))
    for kind in LESIONS:
        yield [f"AUPR, {kind.replace('_', ' ')}", *figure(aupr, histograms[kind])]
    yield ["Dice, disc", *figure(ratio, discs)]
    yield [
        "Share of the evidence that lies on marked lesions",
        *figure(np.mean, [part for part, _ in evidence]),
    ]
    yield ["The same, as a multiple of chance", *figure(ratio, evidence, ".1f")]

    vessels = [
        (photo, made, read_mask(photo.masks["vessels"]) > 0)
        for photo, made in examined(masks.drive(data / "drive", "test"))
    ]
    yield [
        "Dice, vessels",
        *figure(
            ratio,
            [
                overlap(picture(made, "vessels") >= 255 * vessel_threshold, truth)
                for _, made, truth in vessels
            ],
        ),
    ]
    yield [
        "Dice, vessels by the Coye filter",
        *figure(ratio, [overlap(coye(photo.path), truth) for photo, _, truth in vessels]),
    ]

    located = [
        (photo, made.marks) for photo, made in examined(masks.idrid_landmarks(data / "idrid", "test"), 256)
    ]
    for kind in ("fovea", "disc"):
        errors = [
            np.hypot(*np.subtract(getattr(marks, kind), photo.points[kind])) for photo, marks in located
        ]
        yield [f"Mean error of the {kind}'s centre, px", *figure(np.mean, errors, ".0f")]


def marked_eyes(data: Path, pool: Processes) -> Iterator[list[object]]:
    """How often a full-size test photo gets any mark. No grade is consulted."""

    def with_marks(photos: Sequence[Cached]) -> list[bool]:
        made = in_order(lambda photo: pool.examine(photo.example.path, 64), photos, pool.size)
        return [any(one.marks.lesions.values()) for one in made if one.marks]

    healthy = {
        TITLES[name]: with_marks(sharp_photos(data, name, "test", healthy=True)) for name in SHARP_SETS
    }
    for name, marked in (healthy | {"all three": [one for part in healthy.values() for one in part]}).items():
        yield [f"Grade 0, {name}: no mark at all", share(marked.count(False), len(marked))]
    for name in ("idrid", "eyepacs"):
        marked = with_marks(sharp_photos(data, name, "test", healthy=False))
        yield [f"Referable, {TITLES[name]}: marked", share(sum(marked), len(marked))]


if __name__ == "__main__":
    model = ModelFile.open()
    with closing(Processes(model)) as workers:
        table(
            ["Measure", "Photos", "Figure"],
            rows(Path(sys.argv[1]), workers, model.card.maps.thresholds["vessels"]),
        )
        table(["Photos", "Figure"], marked_eyes(Path(sys.argv[1]), workers))
