"""Trying a calibration or a model on stored photos takes minutes, so it runs in the background."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from funduscope.clinic.camera_records import Accuracy
from funduscope.clinic.store.cameras import CameraCalibration
from funduscope.domain.findings import Findings
from funduscope.domain.grounds import Decision
from funduscope.errors import FunduscopeError, NotFoundError, StoreError

_log = logging.getLogger(__name__)
_SECONDS_TO_END = 3
Item = TypeVar("Item")


@dataclass(frozen=True)
class ChangedExam:
    id: int
    before: Decision
    after: Decision
    blind_referable: bool | None
    findings: Mapping[int, Findings]
    """Those that give `after`, by their photo's id."""


@dataclass(frozen=True)
class TrialResult:
    """It names no patient, so that an erasure need not reach it."""

    model: str
    exams: int
    own: Accuracy
    proposed: Accuracy | None
    changes: Sequence[ChangedExam]
    notes: Sequence[str]
    fitted: CameraCalibration | None = None
    replaces: int | None = None
    """The camera's check when the trial began."""


@dataclass
class Trial:
    of: Literal["calibration", "model"]
    camera: str | None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    photos: int = 0
    photos_done: int = 0
    result: TrialResult | None = None
    problem: str | None = None
    accepted: Literal["fitted", "model"] | None = None
    stop: threading.Event = field(default_factory=threading.Event)

    @property
    def state(self) -> Literal["working", "ready", "failed", "accepted"]:
        if self.problem:
            return "failed"
        if self.result is None:
            return "working"
        return "accepted" if self.accepted else "ready"

    def counting(self, photos: Sequence[Item]) -> Iterator[Item]:
        self.photos = len(photos)
        for photo in photos:
            if self.stop.is_set():
                raise StoreError("The preview was stopped.")
            yield photo
            self.photos_done += 1


class Trials:
    """One runs at a time, and the last is kept until the server stops."""

    def __init__(self) -> None:
        self.last: Trial | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self, trial: Trial, work: Callable[[], TrialResult]) -> None:
        with self._lock:
            if self.last and self.last.state == "working":
                raise StoreError("Another preview is under way. Wait for it, or stop it.")
            self.last, self._thread = trial, threading.Thread(target=_run, args=(trial, work), daemon=True)
            self._thread.start()

    def get(self, trial_id: str) -> Trial:
        if (trial := self.last) and trial.id == trial_id:
            return trial
        raise NotFoundError("That preview is gone. Make a new one.")

    def discard(self, trial_id: str) -> None:
        with self._lock:
            if self.last and self.last.id == trial_id:
                self.last.stop.set()
                self.last = None

    def close(self) -> None:
        if self.last:
            self.discard(self.last.id)
        if self._thread:
            self._thread.join(_SECONDS_TO_END)


def _run(trial: Trial, work: Callable[[], TrialResult]) -> None:
    try:
        trial.result = work()
    except FunduscopeError as error:
        trial.problem = str(error)
    except Exception as error:  # its text may quote a patient's record
        trial.problem = f"The preview failed ({type(error).__name__})."
        _log.error(trial.problem)
