"""Another tool's answers, from a table."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from funduscope.datasets.dataset import first_few
from funduscope.datasets.headers import IMAGE
from funduscope.datasets.table import Table, frame_table, normal, read_table
from funduscope.domain.scales import Scale
from funduscope.errors import DatasetError, UsageError
from funduscope.evaluation.answer import Answer, answer_in
from funduscope.evaluation.answer_columns import PART_OF, VOCABULARY, choose_columns
from funduscope.evaluation.label_copies import Truth, check_for_copies
from funduscope.evaluation.matching import lie_in_two_folders, photos_of_rows

AnswerSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series
_MOST_UNANSWERED = 1 / 3
"""One fold of a cross-validation lacks half of the photos, or more."""


@dataclass(frozen=True)
class Answers:
    name: str
    by_photo: Mapping[Path, Answer]
    scale: Scale
    notes: Sequence[str]

    def have_grades_on(self, scale: Scale) -> bool:
        return scale == self.scale and any(answer.grade is not None for answer in self.by_photo.values())


def name_of(source: AnswerSource) -> str:
    return Path(source).stem if isinstance(source, str | os.PathLike) else "predictions"


def read_answers(
    source: AnswerSource, scale: Scale, truths: Mapping[Path, Truth], others: Sequence[Path] = ()
) -> Answers:
    """Match a table's rows to photos.

    Args:
        source: A table or a DataFrame, whose columns docs/evaluation.md lists, or a Series by image.
        scale: That of the labels.
        truths: The photos that are evaluated. Their labels serve only to notice a copy of them.
        others: The rest of the set, whose rows are passed over in silence.
    """
    table = _table_of(source)
    if not (rows := table.rows):
        raise DatasetError(f"The table of {name_of(source)} has no rows.")
    places = photos_of_rows(rows, list(truths), others)
    columns = choose_columns(table, scale)
    by_photo: dict[Path, Answer] = {}
    for index, photo in places.items():
        answer = answer_in(columns.of(rows[index]), columns.scale)
        if by_photo.setdefault(photo, answer) != answer:
            raise rows[index].error(f"an earlier row gives {photo.name} another answer.")
    wanted = {photo: by_photo[photo] for photo in truths if photo in by_photo}
    _refuse_a_part(rows[0].file, wanted, truths)
    evaluated = [(rows[index], photo) for index, photo in places.items() if photo in truths]
    notes = [
        *columns.notes(),
        *_notes_on_names(
            [(row.get("image"), photo) for row, photo in evaluated],
            strays=[row.get("image") for index, row in enumerate(rows) if index not in places],
        ),
        *_notes_on_gaps(wanted, truths),
        *check_for_copies(columns, [(row, truths[photo]) for row, photo in evaluated], scale),
    ]
    if columns.scale != scale:
        notes.append(
            f"The set's scale is {scale!r} and the answers' {columns.scale!r}, so only referral is measured."
        )
    return Answers(name_of(source), wanted, columns.scale, notes)


def _table_of(source: AnswerSource) -> Table:
    if isinstance(source, str | os.PathLike):
        return read_table(Path(source), VOCABULARY)
    if isinstance(source, pd.DataFrame):
        return frame_table(source, VOCABULARY)
    if isinstance(source, pd.Series) and _names_photos(source.index):
        header = source.name if normal(str(source.name)) in PART_OF else "prediction"
        return frame_table(source.rename_axis("image").to_frame(header), VOCABULARY)
    raise UsageError(
        f"The predictions ({type(source).__name__}) do not say which photo each is for. Give a table or a "
        "DataFrame with the columns 'image' and 'grade', or a Series whose index names the images."
    )


def _names_photos(index: pd.Index) -> bool:
    """Numbers are mere places in a table, unless the index is named for images."""
    return normal(str(index.name)) in IMAGE or all(isinstance(one, str | os.PathLike) for one in index)


def _refuse_a_part(file: Path, answered: Collection[Path], truths: Mapping[Path, Truth]) -> None:
    labelled = [photo for photo, truth in truths.items() if truth != Truth(None, None, None)]
    unanswered = sum(photo not in answered for photo in labelled)
    if unanswered > _MOST_UNANSWERED * len(labelled):
        raise DatasetError(
            f"{file} has no row for {unanswered} of the {len(labelled)} labelled photos. They would count as "
            "referrals, which flatters sensitivity. If it is one fold, join all folds in one table with a "
            "column 'fold'. If the tool ran on part of the set, mark that part as the split 'test'. If it "
            "refused those photos, give each a row with an empty answer."
        )


def _notes_on_names(matched: Sequence[tuple[str, Path]], strays: Sequence[str]) -> Iterator[str]:
    if strays:
        yield f"{len(strays)} answers name no photo of the set: {first_few(strays)}"
    if moved := [f"{name} for {photo}" for name, photo in matched if lie_in_two_folders(name, photo)]:
        yield (
            f"{len(moved)} answers name another folder than their labels, and were matched by file name "
            f"alone, such as {moved[0]}. Check that these are the same photos."
        )


def _notes_on_gaps(answers: Mapping[Path, Answer], photos: Collection[Path]) -> Iterator[str]:
    if unanswered := [photo.name for photo in photos if photo not in answers]:
        yield (
            f"{len(unanswered)} photos have no answer, and count as refusals: {first_few(unanswered)} "
            "(a refusal is a referral, which flatters sensitivity; QWK, accuracy and AUC omit them, which "
            "flatters these if they were the hard ones)."
        )
    for column in ("grade", "p_referable"):
        lacking = [photo.name for photo, answer in answers.items() if getattr(answer, column) is None]
        if 0 < len(lacking) < len(answers):
            yield f"{len(lacking)} answers have no {column}, so figures on it omit them: {first_few(lacking)}"
