"""Another tool's answers, from a table."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from funduscope.datasets import headers, labels
from funduscope.datasets.dataset import first_few
from funduscope.datasets.description import has_only_zero_and_one
from funduscope.datasets.locate import Locator
from funduscope.datasets.table import Row, frame_table, read_table
from funduscope.domain.findings import Findings, Prediction, Quality, Risk
from funduscope.domain.patient import fold
from funduscope.domain.scales import (
    PROLIFERATIVE_GRADE,
    REFERABLE_EDEMA,
    REFERABLE_GRADE,
    Scale,
    first_referable,
    grade_names,
)
from funduscope.errors import DatasetError

AnswerSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_VOCABULARY = headers.Vocabulary(
    {
        "image": headers.IMAGE,
        "prediction": ("prediction", "predicted", "pred", "y_pred", "predicted_grade", "pred_grade"),
        "grade": ("grade", "icdr"),
        **{name: (name,) for name in headers.GRADE if name not in ("grade", "icdr")},
        "edema": headers.EDEMA,
        "referable": headers.REFERABLE,
        "p_referable": ("p_referable", "prob_referable", "referable_probability"),
        "decision": ("decision",),
        "fold": ("fold",),
    },
    wanted="an 'image' column and a 'grade' or 'p_referable' column",
)
_RISKS: dict[str, Risk] = {
    "routine": "low",
    "borderline": "borderline",
    "refer": "referable",
    "urgent": "urgent",
    "retake": "unknown",
}
_LIKELIER_THAN_NOT = 0.5


@dataclass(frozen=True)
class Answer:
    """What a tool said of one photo. With nothing said, it refused the photo."""

    grade: int | None = None
    edema: int | None = None
    p_referable: float | None = None
    probabilities: tuple[float | None, ...] = ()
    stated: Risk | None = None
    """The tool's own decision, which comes before its grade."""
    fold: str | None = None

    def risk(self, scale: Scale) -> Risk:
        """By the tool's own decision, else by its grade and edema, else by `p_referable` from 0.5."""
        if self.stated:
            return self.stated
        if scale == "icdr" and self.grade == PROLIFERATIVE_GRADE:
            return "urgent"
        if self.edema == REFERABLE_EDEMA:
            return "referable"
        if self.grade is not None:
            return "referable" if self.grade >= first_referable(scale) else "low"
        if self.p_referable is not None:
            return "referable" if self.p_referable >= _LIKELIER_THAN_NOT else "low"
        return "unknown"

    def findings(self, scale: Scale) -> Findings:
        """For a policy to decide. Where the tool's ICDR grade does not decide, one that fits stands in."""
        risk = self.risk(scale)
        if risk == "unknown":
            return Findings(model="another tool", quality=Quality(status="ungradable"))
        grade = {"referable": REFERABLE_GRADE, "urgent": PROLIFERATIVE_GRADE}.get(risk, 0)
        if scale == "icdr" and self.grade is not None and not self.stated:
            grade = self.grade
        prediction = Prediction(
            probabilities=tuple(float(one == grade) for one in range(PROLIFERATIVE_GRADE + 1)),
            severity=grade,
            grade=grade,
            edema=None if self.stated else self.edema,
            p_referable=float(grade >= REFERABLE_GRADE),
        )
        return Findings(
            model="another tool", quality=Quality(status="graded"), prediction=prediction, risk=risk
        )

    def columns(self) -> dict[str, Any]:
        """The answer itself, for a table of predictions."""
        severity = self.p_referable if self.grade is None else self.grade
        numbers = {
            "grade": self.grade,
            "edema": self.edema,
            "severity": severity,
            "p_referable": self.p_referable,
        }
        return {
            **numbers,
            **{f"model_{name}": value for name, value in numbers.items()},
            **{f"p{grade}": chance for grade, chance in enumerate(self.probabilities)},
            **({"fold": self.fold} if self.fold else {}),
        }


@dataclass(frozen=True)
class Answers:
    name: str
    by_photo: Mapping[Path, Answer]
    notes: Sequence[str]

    @property
    def have_grades(self) -> bool:
        return any(answer.grade is not None for answer in self.by_photo.values())


def read_answers(
    source: AnswerSource, scale: Scale, photos: Sequence[Path], others: Sequence[Path] = ()
) -> Answers:
    """Match a table's rows to photos.

    Args:
        source: A table or a DataFrame; docs/evaluation.md lists its columns.
        scale: That of the labels, which the tool's grades must share.
        photos: Those that are evaluated.
        others: The rest of the set, whose rows are passed over in silence.
    """
    is_frame = isinstance(source, pd.DataFrame)
    rows = (frame_table(source, _VOCABULARY) if is_frame else read_table(Path(source), _VOCABULARY)).rows
    name = "predictions" if is_frame else Path(source).stem
    places = _places(rows, photos, others, loosely=False) or _places(rows, photos, others, loosely=True)
    if not set(places.values()).intersection(photos):
        raise DatasetError(f"No row of {name} names a photo that is evaluated, such as {photos[0].name}.")
    rows = _with_one_grade(rows, scale)
    by_photo: dict[Path, Answer] = {}
    for index, photo in places.items():
        answer = _answer(rows[index], scale)
        if by_photo.setdefault(photo, answer) != answer:
            raise rows[index].error(f"an earlier row gives {photo.name} another answer.")
    strays = [row.get("image") for index, row in enumerate(rows) if index not in places]
    wanted = {photo: by_photo[photo] for photo in photos if photo in by_photo}
    return Answers(name, wanted, list(_notes(wanted, photos, strays)))


def _notes(answers: Mapping[Path, Answer], photos: Sequence[Path], strays: Sequence[str]) -> Iterator[str]:
    if unanswered := [photo.name for photo in photos if photo not in answers]:
        yield (
            f"{len(unanswered)} photos have no answer, and count as refusals: {first_few(unanswered)} "
            "(QWK, accuracy and AUC omit them, which flatters these if they were the hard ones)."
        )
    if strays:
        yield f"{len(strays)} answers name no photo of the set: {first_few(strays)}"
    for column in ("grade", "p_referable"):
        lacking = [photo.name for photo, answer in answers.items() if getattr(answer, column) is None]
        if 0 < len(lacking) < len(answers):
            yield f"{len(lacking)} answers have no {column}, so figures on it omit them: {first_few(lacking)}"


def _places(
    rows: Sequence[Row], photos: Sequence[Path], others: Sequence[Path], *, loosely: bool
) -> dict[int, Path]:
    """Each row's photo. A name that two splits share means the one that is evaluated."""
    everywhere, evaluated = Locator(None, files=[*photos, *others]), Locator(None, files=photos)

    def find(row: Row) -> Path | None:
        with suppress(DatasetError):
            return everywhere.find(row, loosely)
        return evaluated.find(row, loosely)

    return {index: photo for index, row in enumerate(rows) if (photo := find(row))}


def _with_one_grade(rows: Sequence[Row], scale: Scale) -> list[Row]:
    """A table may hold the labels too, and must never be scored by those."""
    present = rows[0].headers
    columns = [name for name in ("prediction", "grade") if name in present]
    columns = columns or [name for name in headers.GRADE if name in present]
    if len(columns) > 1:
        one, other = (present[name] for name in columns[:2])
        raise DatasetError(f"{rows[0].file}: both {one!r} and {other!r} could be the tool's grade; keep one.")
    if not columns and not present.keys() & {"referable", "p_referable", "decision"}:
        raise DatasetError(f"{rows[0].file} has no header row with {_VOCABULARY.wanted}.")
    rows = [
        replace(row, cells=row.cells | {"grade": row.get(columns[0])}) if columns else row for row in rows
    ]
    if (
        first_referable(scale) > 1
        and has_only_zero_and_one(rows)
        and "icdr" not in present[columns[0]].lower()
    ):
        raise DatasetError(
            f"{rows[0].file} has only the answers 0 and 1. If 1 means referable, head the column "
            "'referable'. If it means grade 1, head it 'icdr'."
        )
    return rows


def _answer(row: Row, scale: Scale) -> Answer:
    stated = labels.value_of(row, "decision", _RISKS)
    referable = labels.value_of(row, "referable", labels.grade_meanings("binary"))
    grade = labels.value_of(row, "grade", labels.grade_meanings(scale))
    if stated is None and referable is not None:
        stated = "referable" if referable else "low"
    return Answer(
        grade=referable if grade is None and scale == "binary" else grade,
        edema=labels.value_of(row, "edema", labels.EDEMA),
        p_referable=_chance(row, "p_referable"),
        probabilities=tuple(_chance(row, f"p{grade}") for grade in range(len(grade_names(scale)))),
        stated="unknown" if row.get("grade").casefold() == "ungradable" and not stated else stated,
        fold=row.get("fold") or None,
    )


def _chance(row: Row, column: str) -> float | None:
    """`0.93`, `0,93`, `9.3e-1` and `93%` are the same."""
    text = row.get(column)
    if labels.is_missing(text):
        return None
    number = re.fullmatch(r"\+?(\d*\.?\d+(?:e[-+]?\d+)?) ?(%?)", fold(text).replace(",", "."))
    if not number or (chance := float(number[1]) / (100 if number[2] else 1)) > 1:
        raise row.error(f"{text!r} is no valid {column}. Write a probability from 0 to 1.")
    return chance
