"""Rate and peak memory as a batch grows, on Linux: python benchmarks/memory.py PHOTOS WORKERS COUNT..."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from common import FUNDUSCOPE, table, workers_of


def measure(photos: list[Path], workers: str, count: int) -> list[object]:
    with TemporaryDirectory() as scratch:
        for number in range(count):
            Path(scratch, f"{number}.jpg").symlink_to(photos[number % len(photos)].resolve())
        began, peaks, seconds = time.perf_counter(), {}, {}
        command = [*FUNDUSCOPE, "grade", scratch, "--workers", workers, "-o", f"{scratch}/out.csv"]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(OSError, TypeError):
                for pid in (process.pid, *workers_of(process)):
                    peaks[pid] = (
                        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
                        * 1024
                        / 1e6
                    )
                    seconds[pid] = sum(
                        map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])
                    ) / os.sysconf("SC_CLK_TCK")
            time.sleep(0.1)
        assert process.returncode == 0
        rate = count / (time.perf_counter() - began)
    return [
        count,
        workers,
        f"{rate:.1f}",
        f"{sum(seconds.values()) / count:.3f}",
        f"{max(peaks.values()):.0f}",
        f"{sum(peaks.values()):.0f}",
    ]


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.jp*g"))
    header = [
        "Photos",
        "Workers",
        "Photos a second",
        "CPU s a photo",
        "Largest process, MB",
        "All processes, MB",
    ]
    table(header, (measure(files, sys.argv[2], int(count)) for count in sys.argv[3:]))
