"""Where photos are examined: in worker processes here, or on a Ray cluster."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from funduscope.errors import UsageError
from funduscope.imaging.photo import Source
from funduscope.inference.model_file import OPTIONAL, ModelFile
from funduscope.inference.networks import Examined, Networks
from funduscope.screening.launch import cores
from funduscope.screening.worker import Worker, examine_in_batch


class Pool(Protocol):
    size: int
    """How many photos it can examine at once."""

    def examine(self, source: Source, maps: int | bool = False) -> Examined:
        """Waits for the answer. Any number of threads may call it."""

    def overlay(self, source: Source, frame: int, longest: int) -> bytes:
        """A JPEG of one frame with its lesions outlined."""

    def close(self) -> None: ...


class InProcess:
    """For a single photo, which is not worth starting a process for."""

    size = 1

    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    def examine(self, source: Source, maps: int | bool = False) -> Examined:
        return examine_in_batch(self.networks, source, maps)

    def overlay(self, source: Source, frame: int, longest: int) -> bytes:
        return self.networks.overlay(source, frame, longest)

    def close(self) -> None:
        pass


class Processes:
    """One single-threaded worker a core."""

    def __init__(self, model: ModelFile, workers: int | None = None) -> None:
        self.size = cores() if workers is None else workers
        if self.size < 1:
            raise UsageError("There must be at least one worker.")
        self._workers = [Worker(model.without(*OPTIONAL)) for _ in range(self.size)]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def examine(self, source: Source, maps: int | bool = False) -> Examined:
        with self._worker() as worker:
            return worker.examine(source, maps)

    def overlay(self, source: Source, frame: int, longest: int) -> bytes:
        with self._worker() as worker:
            return worker.overlay(source, frame, longest)

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        worker = self._idle.get()
        try:
            yield worker
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
