"""What `grade` and `report` share: finding the photos, and the closing summary."""

import datetime
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from funduscope.cli.terminal import Terminal
from funduscope.domain.result import URGENCY, Result
from funduscope.errors import UsageError
from funduscope.referral.exam import Exam
from funduscope.referral.policy import Policy
from funduscope.screening.grouping import into_exams
from funduscope.screening.identity import Identifier
from funduscope.screening.inputs import find_photos

_NAMED = 10


class Batch:
    def __init__(self, paths: Sequence[Path], pattern: str | None, patients: Path | None) -> None:
        self.began, self.terminal = time.monotonic(), Terminal()
        self.inputs = find_photos(paths)
        if not self.inputs.photos:
            raise UsageError(f"No photo was found among {self.inputs.clutter} files.")
        self.identifier = Identifier(pattern, patients, self.inputs.photos)
        self.counts: Counter[str] = Counter()
        self.decisions: Counter[str] = Counter()
        self.unassigned: list[str] = []
        self.by_patient = False

    def counted(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in self.terminal.track(results, len(self.inputs.photos), "Grading"):
            self.counts[result.status] += 1
            self.decisions[result.decision] += 1
            if not (result.patient and result.eye):
                self.unassigned.append(str(result.path))
            yield result

    def exams(self, results: Iterable[Result], policy: Policy, date: datetime.datetime | None) -> list[Exam]:
        """From here on, the summary counts patients' decisions."""
        exams = into_exams(results, policy, date.date() if date else None, self.identifier)
        self.decisions, self.by_patient = Counter(exam.decision for exam in exams), True
        return exams

    def finish(self, ending: str) -> None:
        """Print the summary, and exit with 1 if a file could not be read."""

        def tally(counts: Counter[str], names: Iterable[str]) -> str:
            return ", ".join(f"{counts[name]} {name.replace('_', ' ')}" for name in names if counts[name])

        def listed(what: str, items: Sequence[str]) -> None:
            if items:
                self.terminal.say(
                    f"{len(items)} {what}: {', '.join(items[:_NAMED])}{' ...' * (len(items) > _NAMED)}"
                )

        count = len(self.inputs.photos)
        statuses = tally(self.counts, ("graded", "ungradable", "not_fundus", "unreadable"))
        self.terminal.say(
            f"{count} photo{'s' * (count > 1)} in {time.monotonic() - self.began:.1f} s: {statuses}. "
            f"By {'patient' if self.by_patient else 'photo'}: {tally(self.decisions, reversed(URGENCY))}."
        )
        if self.inputs.clutter:
            self.terminal.say(f"Other files, passed over as clutter: {self.inputs.clutter}.")
        listed(
            "rows of the table match no photo",
            [f"row {row.number}" for row in self.identifier.rows_without_file],
        )
        listed(
            "photos could not be assigned to a patient and an eye", self.unassigned if self.by_patient else ()
        )
        self.terminal.say(ending)
        raise typer.Exit(1 if self.counts["unreadable"] else 0)
