"""Starting workers. This imports nothing slow, so that they can load while their parent does.

They are not started through `multiprocessing`, which would run the caller's script again in each.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress

_PROGRAM = """
import gc, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
gc.disable()  # imports leave no garbage
from funduscope.screening.worker import serve
serve()
"""
_SETTINGS = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
    # Keeps glibc from handing each photo's buffers back to the system, to fault them in again for the next.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "PYDANTIC_DISABLE_PLUGINS": "__all__",
}
_started: list["subprocess.Popen[bytes]"] = []


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # decoders print there, and may quote a file's tags
        env=os.environ | _SETTINGS | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )


def start_ahead(count: int) -> None:
    """Have this many workers loading for the next pool."""
    _started.extend(_start() for _ in range(count - len(_started)))


def take_process() -> "subprocess.Popen[bytes]":
    """One that was started ahead, or else a new one."""
    try:
        return _started.pop()
    except IndexError:
        return _start()


def stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError, ValueError):
        process.communicate()


@atexit.register
def _stop_unused() -> None:
    while _started:
        stop(_started.pop())
