"""The progress and the closing summary of `grade` and `report`."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import typer

from funduscope.cli.terminal import Terminal
from funduscope.domain.grounds import URGENCY
from funduscope.domain.photo import FiledPhoto
from funduscope.referral.photo import photo_ground
from funduscope.screening.folders import Batch, listed

if TYPE_CHECKING:
    from funduscope.domain.assessment import Assessment

_STATUSES = ("graded", "ungradable", "not_fundus", "unreadable")


class Summary:
    def __init__(self, batch: Batch) -> None:
        self.batch, self.terminal, self._began = batch, Terminal(), time.monotonic()
        self._statuses: Counter[str] = Counter()
        self._decisions: Counter[str] = Counter()

    def counted(self, photos: Iterable[FiledPhoto]) -> Iterator[FiledPhoto]:
        for photo in self.terminal.track(photos, len(self.batch.photos), "Grading"):
            self._statuses[photo.findings.status] += 1
            self._decisions[photo_ground(photo.findings).decision] += 1
            yield photo

    def finish(self, ending: str, exams: "Sequence[Assessment] | None" = None) -> None:
        """Print the summary, by patient if there are exams. Exit with 1 if a file could not be read."""
        count, say = len(self.batch.photos), self.terminal.say
        decisions = self._decisions if exams is None else Counter[str](exam.decision for exam in exams)
        say(
            f"{count} {'photo' if count == 1 else 'photos'} in {time.monotonic() - self._began:.1f} s: "
            f"{_tally(self._statuses, _STATUSES)}. "
            f"By {'photo' if exams is None else 'patient'}: {_tally(decisions, reversed(URGENCY))}."
        )
        photos = None if exams is None else [photo for assessed in exams for photo in assessed.exam.photos]
        for note in self.batch.passed_over(photos):
            say(note)
        if loose := [str(photo.path) for photo in photos or () if not (photo.filing.patient and photo.eye)]:
            lack = "could not be assigned to a patient and an eye"
            say(listed(loose, f"photo {lack}", f"photos {lack}"))
        if flagged := sum(exam.decision == "routine" and exam.needs_review for exam in exams or ()):
            say(f"Routine exams with a note that a person should read: {flagged}.")
        say(ending)
        raise typer.Exit(1 if self._statuses["unreadable"] else 0)


def _tally(counts: Counter[str], names: Iterable[str]) -> str:
    return ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in names if counts[name])
