"""Which columns of a table hold a tool's answers. It may hold the labels too, under the same headers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from funduscope.datasets import headers, labels
from funduscope.datasets.description import has_only_zero_and_one
from funduscope.datasets.table import Row, Table, normal
from funduscope.domain.scales import MAX_GRADES, Scale, first_referable
from funduscope.errors import DatasetError
from funduscope.evaluation.answer import probability_columns

_PREDICTED = ("prediction", "predictions", "predicted", "predict", "pred", "preds")
_PROBABILITY = ("p", "prob", "proba", "probability")
_PLAIN: dict[str, Sequence[str]] = {
    "grade": headers.GRADE,
    "edema": headers.EDEMA,
    "referable": headers.REFERABLE,
    "decision": ("decision",),
    "p_referable": (*(f"{word}_referable" for word in _PROBABILITY), "referable_probability"),
}
"""For each part of an answer, the headers that do not say whose it is."""
LABELLED = ("grade", "edema", "referable", "decision")
"""The parts that a label can have too."""
_OWN_OUTPUT = {"status", "severity", "p_referable", "decision"}
"""The tables of `grade` and `evaluate` have all of these."""
_OWN_ANSWERS = {"grade", "edema", "decision"}


def _joined(marks: Sequence[str], names: Sequence[str]) -> list[str]:
    return [both for mark in marks for name in names for both in (f"{mark}_{name}", f"{name}_{mark}")]


_MARKED = {part: _joined((*_PREDICTED, "model", "ai"), names) for part, names in _PLAIN.items()}
"""Those that say it is the tool's."""
_MARKED["grade"] += [*_PREDICTED, "y_pred", "ypred", "y_hat", "yhat"]
PART_OF = {
    **{name: part for names_of in (_PLAIN, _MARKED) for part, names in names_of.items() for name in names},
    **{
        f"{word}{gap}{grade}": f"p{grade}"
        for word in _PROBABILITY
        for gap in ("", "_")
        for grade in range(MAX_GRADES + 1)
    },
    "fold": "fold",
}
VOCABULARY = headers.Vocabulary(
    {"image": headers.IMAGE, **{name: (name,) for name in PART_OF}},
    wanted="an 'image' column and a 'grade' or 'p_referable' column",
)


@dataclass(frozen=True)
class Column:
    key: str
    """Of its cell in a `Row`."""
    header: str
    """As written."""

    @property
    def part(self) -> str | None:
        """Of an answer, if its header names one."""
        return PART_OF.get(self.key)

    @property
    def is_marked(self) -> bool:
        """Whether its header says that it is a prediction."""
        return self.key in _MARKED.get(self.part or "", ())


@dataclass(frozen=True)
class AnswerColumns:
    used: Mapping[str, Column]
    """By the part of an answer that each holds."""
    ignored: Sequence[Column]
    scale: Scale
    """That of the answers."""
    is_own_output: bool

    def of(self, row: Row, parts: Iterable[str] | None = None) -> Row:
        """The row with only these parts of its answer, by default all, each under its own name."""
        used = {part: self.used[part] for part in (self.used if parts is None else parts)}
        cells = {part: row.get(column.key) for part, column in used.items()}
        return replace(row, cells=cells, headers={part: column.header for part, column in used.items()})

    def notes(self) -> Iterator[str]:
        """What was read and what was not, and how to have a column read that may have been meant to be."""
        read = ", ".join(
            repr(column.header) + ("" if column.key == part else f" as {part}")
            for part, column in self.used.items()
        )
        ignored = ", ".join(repr(column.header) for column in self.ignored)
        yield f"Columns read: {read}. Ignored: {ignored or 'none'}."
        for column in self.ignored:
            if column.part in LABELLED and column.part not in self.used:
                yield (
                    f"{column.header!r} is taken for a label, since another column is plainly the "
                    f"tool's answer. If it is the tool's too, head it 'predicted_{column.part}'."
                )
            elif column.key in (*_PROBABILITY, "score") and not self.used.keys() & {"p_referable", "p0"}:
                yield (
                    f"There is no AUC. If {column.header!r} is the probability of referable disease, "
                    "head it 'p_referable'."
                )


def choose_columns(table: Table, scale: Scale) -> AnswerColumns:
    """Choose by the headers of a table that has rows. `scale` is that of the labels."""
    first = table.rows[0]
    columns = [Column(key, header) for key, header in first.headers.items() if key != "image"]
    columns += [Column(normal(header), header) for header in table.unused]
    is_own_output = {column.key for column in columns} >= _OWN_OUTPUT
    marked = {column.key for column in columns if column.is_marked and column.part in LABELLED}
    said_to_be_answers = marked | (_OWN_ANSWERS if is_own_output else set())
    used: dict[str, Column] = {}
    for part in dict.fromkeys(PART_OF.values()):
        candidates = [column for column in columns if column.part == part]
        if said_to_be_answers and part in LABELLED:
            candidates = [column for column in candidates if column.key in said_to_be_answers]
        if candidates:
            used[part] = _clearest(candidates, first)
    scale = _scale_of_answers(used, table.rows, scale)
    probabilities = {part for part in used if part[1:].isdigit()}
    if probabilities != set(probability_columns(scale)):  # `p1` to `p5` would each be one grade off
        used = {part: column for part, column in used.items() if part not in probabilities}
    if not used.keys() & {"grade", "referable", "decision", "p_referable", "p0"}:
        raise DatasetError(
            f"{first.file} has no column with the tool's answer. Head one 'prediction' or 'p_referable', or "
            f"give the probability of each grade as {', '.join(probability_columns(scale))}."
        )
    ignored = [column for column in columns if column not in used.values()]
    chosen = AnswerColumns(used, ignored, scale, is_own_output)
    _refuse_zero_and_one(chosen, table.rows)
    return chosen


def _clearest(candidates: Sequence[Column], row: Row) -> Column:
    """A header that says it is a prediction, else the one that the manual gives, else the only one."""
    marked = [column for column in candidates if column.is_marked]
    one, *others = marked or [column for column in candidates if column.key == column.part] or candidates
    if others:
        raise DatasetError(
            f"{row.file}: both {one.header!r} and {others[0].header!r} could be the tool's {one.part}; "
            "keep one."
        )
    return one


def _scale_of_answers(used: Mapping[str, Column], rows: Sequence[Row], scale: Scale) -> Scale:
    """That of the labels, except that ICDR grades can be measured against labels of referral alone."""
    if scale != "binary":
        return scale
    grades = {row.get(used["grade"].key) for row in rows} if "grade" in used else set()
    has_icdr_grades = any(
        labels.word_of(text, labels.GRADES) and not labels.word_of(text, labels.grade_meanings("binary"))
        for text in grades
    )
    has_icdr_probabilities = used.keys() >= set(probability_columns("icdr"))
    return "icdr" if has_icdr_grades or has_icdr_probabilities or _is_headed_icdr(used) else scale


def _is_headed_icdr(used: Mapping[str, Column]) -> bool:
    return "grade" in used and "icdr" in used["grade"].header.casefold()


def _refuse_zero_and_one(columns: AnswerColumns, rows: Sequence[Row]) -> None:
    is_clear = columns.is_own_output or "p0" in columns.used or _is_headed_icdr(columns.used)
    if is_clear or first_referable(columns.scale) == 1:
        return
    if has_only_zero_and_one([columns.of(row) for row in rows]):
        raise DatasetError(
            f"{rows[0].file} has only the answers 0 and 1 under {columns.used['grade'].header!r}. If 1 means "
            "referable, head the column 'predicted_referable'. If it means grade 1, head it 'predicted_icdr'."
        )
