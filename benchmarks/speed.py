"""Whole processes against fastdrs 0.1.14, in turn: python benchmarks/speed.py DATA [ROUNDS]

DATA holds the public sets. Install the peer first: pip install fastdrs==0.1.14
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from common import FUNDUSCOPE, distinct_copies, table, timed
from PIL import Image

from funduscope.imaging.preprocessing import prepare
from funduscope.imaging.read import read_photo
from funduscope.inference.gate import gate_input
from funduscope.inference.model_file import GATE, GRADER, ModelFile
from funduscope.inference.runtime import Session

PHOTOS = 300
PEER = [sys.executable, Path(__file__).with_name("peer.py")]
LIBRARY = [
    sys.executable,
    "-c",
    "import sys, funduscope; list(funduscope.Screener().grade_many(sys.argv[1:]))",
]


def eyepacs(data: Path, least: float, most: float) -> list[bytes]:
    files = sorted((data / "eyepacs").glob("*/*.jpeg"))
    return [
        file.read_bytes()
        for file in files
        if least <= (size := Image.open(file).size)[0] * size[1] / 1e6 <= most
    ]


def races(works: dict[str, list[Path]], output: Path, rounds: int) -> Iterator[list[str]]:
    for name, paths in works.items():
        # Of the peer's batch sizes, the faster on a few photos runs.
        batch = min((1, 8), key=lambda size: timed([*PEER, size, *paths[:24]])) if len(paths) > 1 else 1
        commands = [*PEER, batch], [*FUNDUSCOPE, "grade", "-o", output], LIBRARY
        turns = rounds if len(paths) > 1 else 3 * rounds
        times = [[timed([*command, *paths]) for command in commands] for _ in range(turns)]
        peer, ours, library = map(statistics.median, zip(*times, strict=True))
        ratios = [one[0] / one[1] for one in times]
        size = statistics.mean(path.stat().st_size for path in paths) / 1000
        spread = f"{peer / ours:.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"
        yield [f"{name}, {size:.0f} KB", f"{peer:.2f}", f"{ours:.2f}", spread, f"{library:.2f}"]


def limit(paths: list[Path]) -> Iterator[list[str]]:
    """What one core spends on decoding alone and on the networks alone."""
    cv2.setNumThreads(1)
    model = ModelFile.open()
    grader, gate = (Session(model.members[name], name) for name in (GRADER, GATE))
    square = prepare(paths[0], model.card.preprocessing).square
    small = gate_input(square, model.card.gate.size)
    parts: dict[str, Callable[[Path], object]] = {
        "Decoding": lambda path: read_photo(path, len(square)),
        "Grader": lambda path: grader({"image": square}),
        "Gate": lambda path: gate({"image": small}),
    }
    for name, part in parts.items():
        began = time.process_time()
        for path in paths:
            part(path)
        yield [name, f"{1000 * (time.process_time() - began) / len(paths):.1f}"]


def main(data: Path, rounds: int) -> None:
    with TemporaryDirectory() as scratch:
        large = distinct_copies(eyepacs(data, 9.9, 12.5), PHOTOS, Path(scratch, "large"))
        medium = distinct_copies(eyepacs(data, 2.9, 5), PHOTOS, Path(scratch, "medium"))
        works = {f"{PHOTOS} of 10-12 MP": large, f"{PHOTOS} of 3-5 MP": medium, "One, cold start": large[:1]}
        header = ["Photos", "fastdrs, s", "`grade`, s", "Ratio (range)", "`grade_many`, s"]
        table(header, races(works, Path(scratch, "out.csv"), rounds))
        table(["Part", "CPU ms a photo"], limit(large[:40]))
    print(f"\n--help: {statistics.median(timed([*FUNDUSCOPE, '--help']) for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)
