"""The one path from a photo to a result. Every command that grades comes through here."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from funduscope.domain.result import URGENCY, Result, unreadable
from funduscope.errors import ModelError, PhotoError, UsageError
from funduscope.imaging.photo import Source
from funduscope.imaging.preprocessing import Prepared, Preprocessing, prepare
from funduscope.imaging.read import read_file
from funduscope.inference.gate import gate_input, judge
from funduscope.inference.grader import interpret
from funduscope.inference.model_file import GATE, GRADER, MAPS, ModelFile
from funduscope.referral.decision import decide
from funduscope.screening.identity import Identifier

if TYPE_CHECKING:
    from funduscope.inference.runtime import Session

_LOADING = {member: threading.Lock() for member in (GRADER, GATE, MAPS)}


@dataclass(frozen=True)
class Examined:
    """A result that depends on the photo's content alone, and any maps as encoded files by name."""

    result: Result
    pictures: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class _Frame:
    index: int
    result: Result
    prepared: Prepared
    evidence: Any


class Screener:
    """Keeps a model loaded. It can be shared between threads.

    >>> screener = Screener()  # doctest: +SKIP
    >>> [result.decision for result in screener.grade_many(["a.jpg", "b.jpg"])]  # doctest: +SKIP
    ['routine', 'refer']
    """

    def __init__(self, model: str | os.PathLike[str] | ModelFile | None = None) -> None:
        self.model = model if isinstance(model, ModelFile) else ModelFile.open(model)
        self.card = self.model.card
        self._sessions: dict[str, Session] = {}

    def grade(self, photo: Source) -> Result:
        """Grade a path, bytes, a Pillow image or an RGB array. A bad file gives an `unreadable` result."""
        return Identifier().label(self.examine(photo).result, photo)

    def grade_many(self, photos: Iterable[Source], workers: int | None = None) -> Iterator[Result]:
        """Stream one result for each photo, in order, from one worker process a core."""
        from funduscope.screening.batch import grade_stream

        if isinstance(photos, str | os.PathLike | bytes | Image.Image):
            raise UsageError(
                "grade_many takes several photos, such as sorted(folder.iterdir()); grade takes one."
            )
        return grade_stream(self, photos, workers=workers)

    def examine(self, photo: Source, maps: int | bool = False) -> Examined:
        """Grade a photo by its content. `maps` is True for maps at its own size, or their longest side."""
        digest = None
        try:
            if isinstance(photo, str | os.PathLike):
                photo = read_file(photo)
            if isinstance(photo, bytes):
                digest = hashlib.sha256(photo).hexdigest()
            first = self._frame(photo, 0)
            frame = first
            for index in range(1, first.prepared.photo.frames):
                frame = max(frame, self._frame(photo, index), key=_precedence)
            result = frame.result.model_copy(update={"sha256": digest})
            if not maps or result.status == "not_fundus":
                return Examined(result)
            from funduscope.inference.maps import make_maps

            if not self.card.maps:
                raise ModelError(f"The model {self.card.label} has no network for maps.")
            longest = None if maps is True else maps
            fields, pictures = make_maps(
                photo,
                frame.index,
                frame.prepared.field,
                frame.evidence,
                self._session(MAPS),
                self.card.maps,
                longest,
            )
            return Examined(result.model_copy(update=fields), pictures)
        except PhotoError as error:
            return Examined(unreadable(str(error), self.card.label).model_copy(update={"sha256": digest}))

    def _frame(self, source: Source, index: int) -> _Frame:
        card = self.card
        prepared = prepare(source, card.preprocessing, index)
        photo, tags = prepared.photo, prepared.photo.tags
        # The gate's view must not depend on the grader's size, since every model shares the gate.
        view = prepared.square
        if len(view) < 2 * card.gate.size:
            view = prepare(source, Preprocessing(size=2 * card.gate.size), index).square
        seen = self._session(GATE)({"image": gate_input(view, card.gate.size)})
        verdict = judge(seen, card.gate, prepared.field.diameter(photo.size), tags.other_modality)
        outputs = self._session(GRADER)(prepared.inputs)
        if np.shape(outputs.get("grade_logits", ())) != (card.grades,):
            raise ModelError(f"The model's {GRADER} does not give the {card.grades} grades of its card.")
        findings = interpret(outputs, card.calibration, card.thresholds)
        decision, reason = decide(findings, verdict.refusal, card.thresholds, card.scale)
        status = verdict.refusal.status if verdict.refusal else "graded"
        graded, fundus = status == "graded", status != "not_fundus"
        result = Result(
            patient=tags.patient,
            eye=tags.eye,
            status=status,
            grade=findings.grade if graded else None,
            severity=findings.severity if fundus else None,
            edema=findings.edema if graded else None,
            p_referable=findings.p_referable if fundus else None,
            decision=decision,
            reason=reason,
            model=card.label,
            probabilities=findings.probabilities if graded else None,
            name=tags.name,
            taken=tags.taken,
            study=tags.study,
            apparent_eye=verdict.apparent_eye,
            p_ungradable=round(verdict.p_ungradable, 5),
            findings=findings,
        )
        # Scaled so that an eye without disease has a dark map, and a diseased one peaks near 1.
        evidence = outputs["evidence"] * (
            (1 - findings.probabilities[0]) / max(float(outputs["evidence"].max()), 1e-6)
        )
        return _Frame(index, result, prepared, evidence)

    def _session(self, member: str) -> "Session":
        from funduscope.inference.runtime import Session  # a process that only hands out work needs none

        if member not in self._sessions:
            with _LOADING[member]:
                if member not in self._sessions:
                    threads = 2 if member == MAPS else 1
                    self._sessions[member] = Session(self.model.members[member], member, threads)
        return self._sessions[member]

    def load_ahead(self) -> None:
        """Start loading the grader in a thread, so that the first photo can be decoded meanwhile."""

        def load() -> None:
            with suppress(ModelError):  # grading will meet it again
                self._session(GRADER)

        threading.Thread(target=load).start()


def _precedence(frame: _Frame) -> tuple[int, bool, bool, float]:
    """Of a file's frames, the most urgent referral stands, or else the best-graded frame."""
    result = frame.result
    referral = max(URGENCY[result.decision], URGENCY["retake"])
    return referral, result.status == "graded", result.status == "ungradable", result.severity or 0


@cache
def _bundled() -> Screener:
    return Screener()


def grade(photo: Source) -> Result:
    """Grade one photo with the bundled model, which stays loaded after the first call."""
    return _bundled().grade(photo)
