"""What a labelled set is, once read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from funduscope.domain.scales import REFERABLE_EDEMA, REFERABLE_GRADE, Eye, OtherFinding, Scale
from funduscope.errors import DatasetError

Split: TypeAlias = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Example:
    """One photo with its labels. A label that the set does not give is None."""

    path: Path
    dataset: str
    grade: int | None = None
    edema: int | None = None
    grade_range: tuple[int, int] | None = None
    edema_range: tuple[int, int] | None = None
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

    @property
    def group(self) -> tuple[str, str]:
        """What splits and intervals keep together: the patient within this set, or else the photo."""
        return self.dataset, self.patient or str(self.path)

    @property
    def referable(self) -> bool | None:
        """Grade 2 or more, or edema risk 2."""
        if self.edema == REFERABLE_EDEMA:
            return True
        return None if self.grade is None else self.grade >= REFERABLE_GRADE


@dataclass(frozen=True)
class Dataset:
    """A labelled set, with what did not match up between its table and its files."""

    name: str
    examples: tuple[Example, ...]
    scale: Scale = "icdr"
    terms: str = "Not stated"
    rows_without_file: tuple[str, ...] = ()
    files_without_row: tuple[Path, ...] = ()

    def for_choosing(self, scale: Scale) -> list[Example]:
        """The graded photos of `val`, or else all outside `test`, for a model on this scale."""
        if scale != self.scale:
            raise DatasetError(f"The set's scale is {self.scale} and the model's {scale}.")
        graded = [
            example for example in self.examples if example.grade is not None and example.split != "test"
        ]
        if not graded:
            raise DatasetError("The set has no graded photo outside `test`, which is for reporting only.")
        return [example for example in graded if example.split == "val"] or graded

    def mismatches(self) -> list[str]:
        """A sentence for each kind of row or file that goes unused, naming the first few."""
        ungraded = [example.path for example in self.examples if example.grade is None and not example.masks]
        kinds: dict[str, Sequence[object]] = {
            "rows have no file": self.rows_without_file,
            "files have no row": self.files_without_row,
            "photos have no grade": ungraded,
        }
        return [
            f"{self.name}: {len(items)} {kind}: {'; '.join(map(str, items[:3]))}{' ...' * (len(items) > 3)}"
            for kind, items in kinds.items()
            if items
        ]
