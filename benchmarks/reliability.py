"""Mixed files, repeated kills and a memory cap, on Linux: python benchmarks/reliability.py SAMPLE [FILES]"""

import csv
import io
import os
import random
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from common import FUNDUSCOPE, workers_of
from PIL import Image

CAP = 600_000_000
"""On each process's data segment, which is what it allocates."""
KILLS = 6


def make_files(sample: Path, count: int, folder: Path) -> dict[str, bool]:
    """Each photo's path, and whether it is whole. Clutter is written too."""
    whole = []
    for photo in sorted(sample.glob("*.jpg")):
        small = Image.open(photo).reduce(8)
        for kind, picture in [
            *((kind, small) for kind in ("JPEG", "PNG", "TIFF", "WEBP")),
            ("JPEG", small.convert("L")),
        ]:
            picture.save(stream := io.BytesIO(), kind)
            whole.append((kind, stream.getvalue()))
        whole.append(("JPEG", photo.read_bytes()))
    draw, expected = random.Random(0), {}
    for number in range(count):
        (kind, data), fate = draw.choice(whole), draw.random()
        path = folder / str(number % 40) / f"{number // 40}.{'txt' if fate < 0.1 else kind.lower()}"
        path.parent.mkdir(exist_ok=True)
        broken = draw.choice([b"", data[: len(data) // 2], draw.randbytes(2000)])
        path.write_bytes(b"notes" if fate < 0.1 else broken if fate < 0.5 else data + number.to_bytes(4))
        if fate >= 0.1:
            expected[str(path)] = fate >= 0.5
    return expected


def main(sample: Path, count: int, folder: Path) -> None:
    expected, kills = make_files(sample, count, folder), Counter()
    command = [*FUNDUSCOPE, "grade", folder, "-o", folder / "out.csv", "--resume"]
    while not (folder / "out.csv").exists():
        process = subprocess.Popen(
            command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        )
        if kills["runs"] == KILLS:
            assert process.wait() == 1
        for victim in ("workers", "runs"):
            time.sleep(count / 2000)
            if process.poll() is None and (workers := workers_of(process)):
                os.kill(workers[0] if victim == "workers" else process.pid, signal.SIGKILL)
                kills[victim] += 1
        process.wait()
    with (folder / "out.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert Counter(row["path"] for row in rows) == Counter(expected.keys()), "a photo has no row, or several"
    assert all((row["status"] != "unreadable") == expected[row["path"]] for row in rows), "a wrong status"
    print(
        f"{count} files, {len(rows)} photos, one row each. Killed: {dict(kills)}. "
        f"{Counter(row['status'] for row in rows)}"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10_000, Path(scratch))
