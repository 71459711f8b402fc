"""Whole processes against the peer and against an earlier commit, in turn. It takes about seven minutes.

docs/performance.md says how to set both up.
"""

import argparse
import csv
import io
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from common import distinct_copies, table
from contenders import Peer, Release, decode
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from funduscope.imaging.field import find_field
from funduscope.imaging.preprocessing import prepare
from funduscope.imaging.read import read_photo
from funduscope.inference.gate import gate_input
from funduscope.inference.model_file import GATE, GRADER, ModelFile
from funduscope.inference.runtime import Session

FEW = 20
Times = dict[str, list[float]]


def eyepacs(data: Path, least: float, most: float) -> list[bytes]:
    files = sorted((data / "eyepacs").glob("*/*.jpeg"))
    return [file.read_bytes() for file in files if least <= np.prod(Image.open(file).size) / 1e6 <= most]


def idrid(data: Path) -> list[Path]:
    """Photos of `val`, evenly spread over its grades."""
    with (data / "idrid" / "benchmark.csv").open() as file:
        rows = sorted((row["grade"], row["image"]) for row in csv.DictReader(file) if row["split"] == "val")
    return [data / "idrid" / image for _, image in rows[:: len(rows) // FEW][:FEW]]


def saved_as(photo: Path, kind: str) -> bytes:
    """Uncompressed, except that a PNG is packed lightly."""
    stream = io.BytesIO()
    if kind == "DICOM":
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
        file.set_pixel_data(np.asarray(Image.open(photo)), "RGB", 8)
        file.save_as(stream, enforce_file_format=True)
    else:
        Image.open(photo).save(stream, kind, **({"compress_level": 1} if kind == "PNG" else {}))
    return stream.getvalue()


def race(rounds: int, photos: Sequence[Path], **contenders: Callable[[Sequence[Path]], float]) -> Times:
    turns = [[run(photos) for run in contenders.values()] for _ in range(rounds)]
    return dict(zip(contenders, map(list, zip(*turns, strict=True)), strict=True))


def seconds(times: Times, name: str) -> str:
    return f"{statistics.median(times[name]):.2f}" if name in times else ""


def ratio(times: Times, over: str, under: str) -> str:
    """Of the medians, with the range of the rounds."""
    each = np.divide(times[over], times[under])
    return f"{np.median(times[over]) / np.median(times[under]):.2f} ({each.min():.2f} to {each.max():.2f})"


def run_races(given: argparse.Namespace, scratch: Path) -> dict[str, Times]:
    many, rounds, originals = given.photos, given.rounds, idrid(given.data)
    large = distinct_copies(eyepacs(given.data, 9.9, 12.5), many, scratch / "large")
    medium = distinct_copies(eyepacs(given.data, 2.9, 5), many, scratch / "medium")
    jpegs = distinct_copies([photo.read_bytes() for photo in originals], FEW, scratch / "jpeg")
    png, tiff, dicom = (
        distinct_copies([saved_as(photo, kind) for photo in originals[::5]], FEW, scratch / kind, f".{kind}")
        for kind in ("PNG", "TIFF", "DICOM")
    )
    now, before = (
        Release(Path(__file__).parents[1], scratch / "now"),
        Release(given.before, scratch / "before"),
    )
    both = {"now": now.grade, "before": before.grade}
    three = both | {"peer": Peer(given.peer, large).grade}
    ways = three | {"python": now.from_python, "http": now.over_http}
    decoders = {library: partial(decode, library) for library in ("OpenCV", "Pillow")}

    def commands(name: str, *options: str) -> Times:
        return race(
            rounds,
            jpegs,
            now=lambda photos: now.command(name, *photos, *options),
            before=lambda photos: before.command(name, *photos, *options),
        )

    race(1, dicom[:2], **both)  # so that neither is the first to read the libraries from the disk
    return {
        f"`grade`, {many} JPEGs": race(rounds, large, **ways),
        f"`grade`, {many} JPEGs of 3 to 5 MP": race(1, medium, **three),
        "`grade`, one JPEG, cold": race(rounds + 2, large[:1], **ways),
        f"`grade`, {FEW} TIFF": race(rounds, tiff, **three),
        f"`grade`, {FEW} DICOM": race(rounds, dicom, **both),
        f"`grade`, {FEW} PNG": race(rounds, png, **three, **decoders),
        f"`grade --maps`, {FEW}": commands("grade", "-o", "OUT/results.csv", "--maps", "OUT/maps"),
        f"`report`, PDF, {FEW}": commands("report", "--format", "pdf", "-o", "OUT/reports"),
        "Review: the next exam": race(rounds, jpegs[-4:], now=now.next_exam, before=before.next_exam),
    }


def parts(paths: Sequence[Path]) -> Iterator[list[str]]:
    """What one core spends on each part of grading a photo."""
    cv2.setNumThreads(1)
    model = ModelFile.open()
    grader, gate = (Session(model.members[name], name) for name in (GRADER, GATE))
    prepared = prepare(paths[0], model.card.preprocessing)
    pixels, square = prepared.photo.pixels, prepared.square
    steps: dict[str, Callable[[Path], object]] = {
        "Reading and decoding": lambda path: read_photo(path, len(square)),
        "Finding the field and cutting it out": lambda _: find_field(pixels).cut_out(pixels, len(square)),
        "Gate": lambda _: gate({"image": gate_input(square, model.card.gate.size)}),
        "Grader": lambda _: grader({"image": square}),
    }
    for name, step in steps.items():
        step(paths[0])
        began = time.process_time()
        for path in paths:
            step(path)
        yield [name, f"{1000 * (time.process_time() - began) / len(paths):.1f}"]


def show(races: dict[str, Times]) -> None:
    def rows(needs: str, cells: Callable[[Times], list[str]]) -> Iterator[list[str]]:
        return ([name, *cells(times)] for name, times in races.items() if needs in times)

    table(
        ["Work", "Before, s", "Now, s", "Now / before (range)"],
        rows("before", lambda t: [seconds(t, "before"), seconds(t, "now"), ratio(t, "now", "before")]),
    )
    table(
        ["Work", "fastdrs, s", "Funduscope, s", "Times as fast (range)"],
        rows("peer", lambda t: [seconds(t, "peer"), seconds(t, "now"), ratio(t, "peer", "now")]),
    )
    table(
        ["Work", "Command, s", "Python, s", "HTTP, s"],
        rows("http", lambda t: [seconds(t, way) for way in ("now", "python", "http")]),
    )
    png = races[f"`grade`, {FEW} PNG"]
    table(
        [f"Decoding {FEW} PNG alone", "Seconds", "`grade` / decoding (range)"],
        ([library, seconds(png, library), ratio(png, "now", library)] for library in ("OpenCV", "Pillow")),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public sets")
    parser.add_argument("before", type=Path, help="a checkout of the earlier commit")
    parser.add_argument("peer", type=Path, help="a Python that has fastdrs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--photos", type=int, default=300)
    with TemporaryDirectory() as folder:
        show(run_races(parser.parse_args(), Path(folder)))
        table(["Part", "CPU ms a photo"], parts(sorted(Path(folder, "large").iterdir())[:40]))
