"""What the benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from funduscope.evaluation.intervals import exact_interval, percentile_interval
from funduscope.evaluation.metrics import Array

FUNDUSCOPE = [sys.executable, "-m", "funduscope"]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row at a time."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def cell(figure: dict[str, Any]) -> str:
    return f"{figure['value']:.3f} ({figure['low']:.3f} to {figure['high']:.3f})"


def ranged(values: Sequence[float] | Array) -> str:
    """A figure, given first, with the interval of its resamples."""
    low, high = percentile_interval(values[1:])
    return cell({"value": values[0], "low": low, "high": high})


def change(paired: dict[str, float], measure: str) -> str:
    """A difference of `paired_figures`, with its interval."""
    ends = (paired[f"{measure}_difference{end}"] for end in ("", "_low", "_high"))
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*ends)


def share(hits: int, n: int) -> str:
    low, high = exact_interval(int(hits), int(n))
    return f"{int(hits)} of {n}: {hits / n:.1%} ({low:.1%} to {high:.1%})"


def timed(command: Sequence[object], environment: Mapping[str, str] | None = None) -> float:
    """Seconds for a whole process."""
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)
    return time.perf_counter() - began


def workers_of(process: subprocess.Popen[bytes]) -> list[int]:
    """The ids of its child processes, on Linux."""
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(child) for file in lists for child in file.read_text().split()]


def distinct_copies(originals: Sequence[bytes], count: int, folder: Path, suffix: str = ".jpg") -> list[Path]:
    """Files that each end in other bytes, so that nothing can be reused from one for the next."""
    folder.mkdir(parents=True)
    paths = [folder / f"{number // 2}_{('left', 'right')[number % 2]}{suffix}" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(originals[number % len(originals)] + bytes(8) + number.to_bytes(4))
    return paths
