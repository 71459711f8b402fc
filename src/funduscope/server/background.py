"""Work that the server repeats while it runs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

_log = logging.getLogger(__name__)
_SECONDS_TO_END = 3


@dataclass(frozen=True)
class Chore:
    name: str
    work: Callable[[], object]
    pause: float
    """Seconds between two rounds."""


@contextmanager
def running(chores: Sequence[Chore]) -> Iterator[None]:
    """Each in a thread of its own, so that a slow one holds up no other. A failed round is tried again."""
    stop = threading.Event()
    threads = [threading.Thread(target=_repeat, args=(chore, stop), daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _SECONDS_TO_END
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _repeat(chore: Chore, stop: threading.Event) -> None:
    failure = None
    while not stop.is_set():
        began = time.thread_time()
        try:
            chore.work()
            failure = None
        except Exception as error:  # its text may name a patient's file
            if type(error) is not failure:
                _log.error("%s failed (%s) and will be tried again.", chore.name, type(error).__name__)
            failure = type(error)
        stop.wait(max(chore.pause, min(4 * (time.thread_time() - began), 5)))  # never a whole core
