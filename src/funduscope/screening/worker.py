"""A grading process of its own, so that a decoder's crash costs one photo and not the batch.

Workers are started as `python -m`, not through `multiprocessing`, which would run the caller's
script again in each. They end when their input closes, so none outlives a killed parent.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from funduscope.domain.findings import Findings
from funduscope.errors import FunduscopeError, PhotoError, UsageError
from funduscope.imaging.photo import Source
from funduscope.inference.model_file import ModelFile
from funduscope.inference.networks import Examined, Networks

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# Keeps glibc from handing each photo's buffers back to the system, to fault them in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
CRASHED = "The process that graded this file died; the file may be damaged, or memory ran out."


def examine_in_batch(networks: Networks, source: Source, maps: int | bool) -> Examined:
    """What is wrong with one photo never stops the others. What is wrong with the model does."""
    try:
        return networks.examine(source, maps)
    except UsageError as error:
        return Examined(Findings.unreadable(str(error), networks.card.label))


class Worker:
    """The parent's end. One thread at a time may use it."""

    def __init__(self, model: ModelFile) -> None:
        self.model = model
        self._start()

    def _start(self) -> None:
        paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # decoders print there, and may quote a file's tags
            env=os.environ | _ONE_THREAD | _KEEP_MEMORY | paths,
        )
        self._ready = False

    def _ask(self, question: object) -> Any:
        assert self.process.stdin and self.process.stdout
        pickle.dump(question, self.process.stdin)
        self.process.stdin.flush()
        answer = pickle.load(self.process.stdout)
        if isinstance(answer, FunduscopeError):
            raise answer
        return answer

    def examine(self, source: Source, maps: int | bool) -> Examined:
        examined: Examined | None = self._run(examine_in_batch, source, maps)
        return examined or Examined(Findings.unreadable(CRASHED, self.model.card.label))

    def overlay(self, source: Source, frame: int, longest: int) -> bytes:
        picture: bytes | None = self._run(Networks.overlay, source, frame, longest)
        if picture is None:
            raise PhotoError(CRASHED)
        return picture

    def _run(self, *job: object) -> Any:
        """None if the job kills two processes. The first may have been killed from outside."""
        for _ in range(2):
            try:
                self._ready = self._ready or self._ask(self.model)
                return self._ask(job)
            except (EOFError, OSError, pickle.UnpicklingError):
                was_ready = self._ready
                self.close()
                self._start()
        if not was_ready:
            raise FunduscopeError("A grading process cannot start; there may be too little memory.")
        return None

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError, ValueError):
            self.process.communicate()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints can get among the answers
    networks = Networks(pickle.load(sys.stdin.buffer))
    answer: object = True
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        function, *arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = function(networks, *arguments)
        except FunduscopeError as error:
            answer = error


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):
        _serve()
