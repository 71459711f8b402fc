"""Noticing that a tool's answers are the labels themselves, which would make every figure perfect."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from funduscope.datasets import labels
from funduscope.datasets.headers import LABEL_VOCABULARY
from funduscope.datasets.table import Row
from funduscope.domain.scales import Scale, first_referable
from funduscope.errors import DatasetError
from funduscope.evaluation.answer import RISKS, answer_in, probability_columns
from funduscope.evaluation.answer_columns import LABELLED, AnswerColumns, Column

_NEARLY_ALL = 0.95
"""An older copy of the labels differs from them on a few rows."""
_NO_ANSWER = re.compile(
    r"(.*_)?(true|truth|gt|actual|target|reference|fold|seed|epoch|index|unnamed|age)(_.*)?"
)
_NUMERIC_ANSWER = re.compile(r"-?\d|[-+]?\d*[.,]\d+(e[-+]?\d+)?|.*%|\w*[\[(]\s*-?\d.*")
"""A class, a score, a percentage, or a printed list or tensor."""


@dataclass(frozen=True)
class Truth:
    """The labels of one photo."""

    grade: int | None
    edema: int | None
    referable: bool | None


Labelled: TypeAlias = Sequence[tuple[Row, Truth]]


def check_for_copies(columns: AnswerColumns, rows: Labelled, scale: Scale) -> list[str]:
    """A caution for each column that was read and equals the labels, whose scale is `scale`.

    Raises:
        DatasetError: If the table has another column that may be the real answer.
    """
    cautions = []
    for part, column in columns.used.items():
        if not _may_be_labels(column, [row for row, _ in rows]):
            continue
        share = _share_right(columns, part, rows, scale)
        others: list[Column] = []
        if share == 1 or (share >= _NEARLY_ALL and not column.is_marked):
            others += _ignored_answers(column, columns, [row for row, _ in rows])
        if share == 1 and not column.is_marked and part != "edema":
            others += _dissenting_answers(column, columns, rows, scale)
        if others and not columns.is_own_output:
            remedy = f"head it 'predicted_{part}' or " if part in LABELLED and not column.is_marked else ""
            raise DatasetError(
                f"{rows[0][0].file}: {column.header!r} equals the labels on "
                f"{'every row' if share == 1 else 'nearly every row'}, and {others[0].header!r} may be the "
                f"real answer. If {column.header!r} holds the labels, drop it, and head the tool's grade "
                f"'prediction'. If it is the tool's, {remedy}drop {others[0].header!r}."
            )
        if share == 1:
            cautions.append(
                f"The column {column.header!r} equals the labels on every row. If it is a copy of them and "
                "not the tool's answer, these figures mean nothing."
            )
    return cautions


def _may_be_labels(column: Column, rows: Sequence[Row]) -> bool:
    """A probability may be, if it is only ever 0 or 1. `p0` stands for those of all grades."""
    if column.part in ("p_referable", "p0"):
        return all(labels.word_of(row.get(column.key), labels.YES_OR_NO) for row in rows)
    return column.part in LABELLED


def _share_right(columns: AnswerColumns, part: str, rows: Labelled, scale: Scale) -> float:
    """How often this part alone gives the label, where both are known. 0 if that shows nothing."""
    parts = probability_columns(columns.scale) if part == "p0" else [part]
    answers = [(answer_in(columns.of(row, parts), columns.scale), truth) for row, truth in rows]
    if part == "edema":  # where no eye has any, a tool easily has them all right
        pairs = [(answer.edema, truth.edema) for answer, truth in answers]
        return _share_equal(pairs) if any(said and label for said, label in pairs) else 0
    if part in ("grade", "p0") and columns.scale == scale:
        return _share_equal([(answer.grade, truth.grade) for answer, truth in answers])
    refers: Mapping[str, bool] = {"low": False, "borderline": False, "referable": True, "urgent": True}
    by_label, by_grade = [], []  # a copy of the labels may have left edema out
    for answer, truth in answers:
        said = refers.get(answer.risk(columns.scale))
        by_label.append((said, truth.referable))
        by_grade.append((said, None if truth.grade is None else truth.grade >= first_referable(scale)))
    return max(_share_equal(by_label), _share_equal(by_grade))


def _share_equal(pairs: Sequence[tuple[int | None, int | None]]) -> float:
    equal = [said == label for said, label in pairs if said is not None and label is not None]
    return sum(equal) / len(equal) if equal else 0


def _ignored_answers(copy: Column, columns: AnswerColumns, rows: Sequence[Row]) -> Iterator[Column]:
    """The ignored columns that hold something like answers, and other ones than `copy` does."""
    words = {**labels.GRADES, **labels.grade_meanings("binary"), **labels.grade_meanings(columns.scale)}
    words |= dict.fromkeys(RISKS)
    for column in columns.ignored:
        if column.part in LABELLED:
            may_be_one = column.part == copy.part
        else:
            may_be_one = column.key not in LABEL_VOCABULARY.words and not _NO_ANSWER.fullmatch(column.key)
        cells = [row.get(column.key) for row in rows if not labels.is_missing(row.get(column.key))]
        like_answers = sum(
            bool(labels.word_of(cell, words) or _NUMERIC_ANSWER.fullmatch(cell)) for cell in cells
        )
        differs = any(row.get(column.key) != row.get(copy.key) for row in rows)
        if may_be_one and differs and like_answers > len(cells) / 2:
            yield column


def _dissenting_answers(
    copy: Column, columns: AnswerColumns, rows: Labelled, scale: Scale
) -> Iterator[Column]:
    """The other columns that were read, and by which the tool makes mistakes that `copy` would hide."""
    score = columns.used.get("p_referable")
    is_the_manuals_form = copy.key == "grade" and score is not None and not score.is_marked
    for part, column in columns.used.items():
        if part in ("referable", "decision", "grade", "p0") or (column == score and not is_the_manuals_form):
            is_filled = any(row.get(column.key) for row, _ in rows)
            if is_filled and _share_right(columns, part, rows, scale) < 1:
                yield column
