"""Further commands, as whole processes: python benchmarks/wide.py SAMPLE"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from common import FUNDUSCOPE, table, timed


def works(sample: Path, out: Path) -> Iterator[tuple[str, int, list[object]]]:
    photos = sorted(sample.glob("*.jpg"))
    yield "`grade`", len(photos), ["grade", *photos]
    yield "`grade --maps`", 1, ["grade", photos[0], "--maps", out / "maps"]
    yield "`evaluate`", len(photos), ["evaluate", sample, "-o", out / "evaluation"]
    yield "`audit`", len(photos), ["audit", sample]
    enhance = ["enhance", sample, "--pipeline", "retinonet", "-o", out / "enhanced"]
    yield "`enhance`, retinonet", len(photos), enhance


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        runs = (
            [name, count, f"{timed([*FUNDUSCOPE, *arguments]):.1f}"]
            for name, count, arguments in works(Path(sys.argv[1]), Path(folder))
        )
        table(["Command", "Photos of 12 MP", "Seconds"], runs)
