"""A grading process of its own, so that a decoder's crash costs one photo and not the batch."""

import gc
import os
import pickle
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

from funduscope.domain.findings import Findings
from funduscope.errors import FunduscopeError, PhotoError, UsageError
from funduscope.imaging.photo import Source
from funduscope.inference.model_file import ModelFile
from funduscope.inference.networks import Examined, Networks
from funduscope.inference.notices import said, say_once
from funduscope.screening.launch import stop, take_process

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
        self.process = take_process()
        self._ready = False

    def _ask(self, question: object) -> Any:
        assert self.process.stdin and self.process.stdout
        pickle.dump(question, self.process.stdin)
        self.process.stdin.flush()
        answer, notices = pickle.load(self.process.stdout)
        say_once(*notices)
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
        stop(self.process)


def serve() -> None:
    """The worker's end. It lasts until its input closes, so none outlives a killed parent."""
    import_module("funduscope.inference.runtime")  # while the parent is still getting ready
    gc.freeze()
    gc.enable()
    with suppress(EOFError, BrokenPipeError):
        _answer()


def _answer() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints can get among the answers
    networks = Networks(pickle.load(sys.stdin.buffer), maps_threads=1)
    answer: object = True
    while True:
        pickle.dump((answer, said()), answers)
        answers.flush()
        function, *arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = function(networks, *arguments)
        except FunduscopeError as error:
            answer = error
