"""The one path from a photo to its findings. Everything that grades comes through here."""

import hashlib
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from funduscope.domain.findings import Findings, Marks, Quality
from funduscope.domain.tags import Tags
from funduscope.errors import ModelError, PhotoError
from funduscope.imaging.photo import Source
from funduscope.imaging.preprocessing import Prepared, Preprocessing, prepare
from funduscope.imaging.read import read_file, tags_of_unreadable
from funduscope.inference.card import Card
from funduscope.inference.gate import View, gate_input, is_soft, judge
from funduscope.inference.grader import Outputs, interpret
from funduscope.inference.model_file import GATE, GRADER, MAPS, ModelFile

if TYPE_CHECKING:
    from funduscope.inference.maps import Mapper
    from funduscope.inference.runtime import Session

_LOADING = {member: threading.Lock() for member in (GRADER, GATE, MAPS)}


@dataclass(frozen=True)
class RawFrame:
    """What the networks said of one frame, before any calibration."""

    quality: Quality
    logits: Outputs


@dataclass(frozen=True)
class Examined:
    """All that follows from a photo's content alone."""

    findings: Findings
    tags: Tags = field(default_factory=Tags)
    sha256: str | None = None
    marks: Marks | None = None
    pictures: dict[str, bytes] = field(default_factory=dict)
    """The maps and the overlay, as encoded files by name."""
    frames: tuple[RawFrame, ...] = field(default=(), compare=False)
    """Of a photo that has just been read and graded."""

    @property
    def logits(self) -> Outputs:
        """Those of the frame that the findings are of."""
        return self.frames[self.findings.frame].logits

    def findings_by(self, card: Card) -> Findings:
        """What the same networks find under another calibration. Another frame may then be the worst."""
        found = (interpret(raw.logits, raw.quality, card, index) for index, raw in enumerate(self.frames))
        return max(found, key=lambda findings: findings.concern)


@dataclass(frozen=True)
class _Frame:
    findings: Findings
    prepared: Prepared
    evidence: NDArray[Any]
    raw: RawFrame


class Networks:
    """A model file's networks, each loaded when it is first needed. Threads can share them.

    Args:
        model: The model file.
        maps_threads: For the one slow network. Where every core has a worker, a second wastes time.
    """

    def __init__(self, model: ModelFile, maps_threads: int = 2) -> None:
        self.model, self.card, self._maps_threads = model, model.card, maps_threads
        self._sessions: dict[str, Session] = {}

    def examine(self, photo: Source, maps: int | bool = False) -> Examined:
        """Find what a photo shows. Of several frames, the most worrying stands.

        Args:
            photo: A path, bytes, a Pillow image or an RGB array. A bad file is found `unreadable`.
            maps: True for maps at the photo's own size, or the longest side that they may have.
        """
        digest = None
        try:
            if isinstance(photo, str | os.PathLike):
                photo = read_file(photo)
            if isinstance(photo, bytes):
                digest = hashlib.sha256(photo).hexdigest()
            frame = self._frame(photo, 0)
            tags = frame.prepared.photo.tags  # later frames often have none of their own
            raw = [frame.raw]
            for index in range(1, frame.prepared.photo.frames):
                later = self._frame(photo, index)
                raw.append(later.raw)
                frame = max(frame, later, key=lambda one: one.findings.concern)
            findings = frame.findings
            if not maps or findings.status == "not_fundus":
                return Examined(findings, tags, digest, frames=tuple(raw))
            longest = None if maps is True else maps
            marks, pictures = self._mapper().maps(
                photo, findings.frame, frame.prepared.field, frame.evidence, longest
            )
            return Examined(findings, tags, digest, marks, pictures, tuple(raw))
        except PhotoError as error:
            findings = Findings.unreadable(str(error), self.card.label)
            return Examined(findings, tags_of_unreadable(photo), digest)

    def overlay(self, photo: Source, frame: int, longest: int) -> bytes:
        """A JPEG of one frame with its lesions outlined. Neither gate nor grader runs."""
        return self._mapper().overlay(photo, frame, longest)

    def quality(self, source: Source, prepared: Prepared, frame: int = 0) -> Quality:
        """The gate's answer. Its view must not depend on the grader's size, since all models share it."""
        gate, square, photo = self.card.gate, prepared.square, prepared.photo
        if len(square) < 2 * gate.size:
            square = prepare(source, Preprocessing(size=2 * gate.size), frame).square
        view = View(
            image=gate_input(square, gate.size),
            diameter=prepared.field.diameter(photo.size),
            several_fields=prepared.field.one_of_several or photo.tags.both_eyes,
            tagged_as=photo.tags.other_modality,
            soft=is_soft(square),
        )
        return judge(view, self._session(GATE)({"image": view.image}), gate)

    def outputs(self, prepared: Prepared) -> dict[str, NDArray[Any]]:
        """The grader's raw outputs."""
        outputs = self._session(GRADER)(prepared.inputs)
        if np.shape(outputs.get("grade_logits", ())) != (self.card.grades,):
            raise ModelError(f"The model's {GRADER} does not give the {self.card.grades} grades of its card.")
        if missing := {"evidence", *self.card.outputs} - outputs.keys():
            raise ModelError(f"The model's {GRADER} has no output {min(missing)!r}.")
        return outputs

    def load_ahead(self) -> None:
        """Start loading the grader in a thread, so that the first photo can be decoded meanwhile."""

        def load() -> None:
            with suppress(ModelError):  # grading will meet it again
                self._session(GRADER)

        threading.Thread(target=load).start()

    def _frame(self, source: Source, index: int) -> _Frame:
        prepared = prepare(source, self.card.preprocessing, index)
        quality = self.quality(source, prepared, index)
        outputs = self.outputs(prepared)
        findings = interpret(outputs, quality, self.card, index)
        assert findings.prediction
        # Scaled so that an eye without disease has a dark map, and a diseased one peaks near 1.
        any_disease, evidence = 1 - findings.prediction.probabilities[0], outputs["evidence"]
        raw = RawFrame(quality, {name: one for name, one in outputs.items() if name.endswith("logits")})
        return _Frame(findings, prepared, evidence * any_disease / max(float(evidence.max()), 1e-6), raw)

    def _mapper(self) -> "Mapper":
        from funduscope.inference.maps import Mapper

        if not self.card.maps:
            raise ModelError(f"The model {self.card.label} has no network for maps.")
        return Mapper(self._session(MAPS), self.card.maps)

    def _session(self, member: str) -> "Session":
        from funduscope.inference.runtime import Session  # a process that only hands out work needs none

        if member not in self._sessions:
            with _LOADING[member]:
                if member not in self._sessions:
                    threads = self._maps_threads if member == MAPS else 1
                    self._sessions[member] = Session(self.model.members[member], member, threads)
        return self._sessions[member]
