"""What a labelled set is, once read."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from funduscope.domain.patient import fold
from funduscope.domain.scales import (
    PROLIFERATIVE_GRADE,
    REFERABLE_EDEMA,
    SEVERE_GRADE,
    Eye,
    OtherFinding,
    Scale,
    first_referable,
    tells_urgency,
)
from funduscope.errors import DatasetError

Split: TypeAlias = Literal["train", "val", "test"]
Range: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Example:
    """One photo with its labels. A label that the set does not give is None."""

    path: Path
    dataset: str
    grade: int | None = None
    edema: int | None = None
    grade_range: Range | None = None
    edema_range: Range | None = None
    """The lowest and highest that it can be, where the label says no more than that."""
    other: Mapping[OtherFinding, bool] = field(default_factory=dict, hash=False)
    """Whether each finding is present. One that is left out is unknown."""
    patient: str | None = None
    eye: Eye | None = None
    split: Split | None = None
    masks: tuple[Path | None, ...] = ()
    """A picture that marks each kind in `masks.LESIONS`, or None where the photo has none of that kind."""
    columns: dict[str, str] = field(default_factory=dict, compare=False)
    """Every cell of the photo's row, by its header in lower case."""
    scale: Scale = "icdr"
    date: datetime.date | None = None
    """The day of photography, where the table gives it."""
    doubtful_id: str | None = None
    """An id such as 20190101 or 000. It names nobody, but may be one patient's all the same."""

    @property
    def group(self) -> tuple[str, str]:
        """What splits and intervals keep together: the patient within this set, or else the photo."""
        written = self.patient or self.doubtful_id
        return self.dataset, fold(written) if written else str(self.path)

    @property
    def possible_grades(self) -> Range | None:
        """The label as a range, even where it is exact."""
        return self.grade_range if self.grade is None else (self.grade, self.grade)

    @property
    def possible_edema(self) -> Range | None:
        return self.edema_range if self.edema is None else (self.edema, self.edema)

    @property
    def is_labelled(self) -> bool:
        return bool(self.possible_grades or self.possible_edema or self.other or self.masks)

    @property
    def referable(self) -> bool | None:
        """A referable grade, or edema risk 2. None where the labels leave it open, as a range may."""
        return self._reaches(first_referable(self.scale))

    @property
    def has_referable_grade(self) -> bool:
        return bool(self._has_grade(first_referable(self.scale)))

    @property
    def sight_threatening(self) -> bool | None:
        """ICDR grade 3 or 4, or edema risk 2."""
        return self._reaches(SEVERE_GRADE) if self.scale == "icdr" else None

    @property
    def severe(self) -> bool | None:
        """Grade 3 or more, on a scale that has such a grade."""
        return self._has_grade(SEVERE_GRADE) if tells_urgency(self.scale) else None

    @property
    def urgent(self) -> bool | None:
        """ICDR grade 4."""
        return self._has_grade(PROLIFERATIVE_GRADE) if self.scale == "icdr" else None

    def _has_grade(self, grade: int) -> bool | None:
        """Whether the eye has this grade or more."""
        if self.possible_grades is None:
            return None
        low, high = self.possible_grades
        return None if low < grade <= high else low >= grade

    def _reaches(self, grade: int) -> bool | None:
        """Whether the eye has this grade or more, or edema risk 2. With no word on edema, the grade tells."""
        by_grade, (least, most) = self._has_grade(grade), self.possible_edema or (0, 0)
        if by_grade or least >= REFERABLE_EDEMA:
            return True
        return by_grade if most < REFERABLE_EDEMA else None


@dataclass(frozen=True)
class Dataset:
    """A labelled set, with what did not match up between its table and its files."""

    name: str
    examples: tuple[Example, ...]
    scale: Scale = "icdr"
    terms: str = "Not stated"
    rows_without_file: tuple[str, ...] = ()
    files_without_row: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """How labels were read, where a user might expect otherwise."""

    def for_choosing(self, scale: Scale) -> list[Example]:
        """The graded photos of `val`, or else all outside `test`, for a model on this scale."""
        if scale != self.scale:
            raise DatasetError(f"The set's scale is {self.scale!r} and the model's {scale!r}.")
        graded = [
            example for example in self.examples if example.grade is not None and example.split != "test"
        ]
        if not graded:
            raise DatasetError("The set has no graded photo outside `test`, which is for reporting only.")
        return [example for example in graded if example.split == "val"] or graded

    def mismatches(self) -> list[str]:
        """A sentence for each kind of row or file that goes unused, naming the first few."""
        ungraded = [example.path for example in self.examples if not example.is_labelled]
        kinds: dict[str, Sequence[object]] = {
            "rows have no file": self.rows_without_file,
            "files have no row": self.files_without_row,
            "photos have no grade": ungraded,
        }
        unused = [f"{len(items)} {kind}: {first_few(items)}" for kind, items in kinds.items() if items]
        return [f"{self.name}: {sentence}" for sentence in (*unused, *self.notes)]


def first_few(items: Sequence[object]) -> str:
    return "; ".join(map(str, items[:3])) + (" ..." if len(items) > 3 else "")
