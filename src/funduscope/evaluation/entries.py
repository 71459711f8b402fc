"""The things that can be compared: runs, evaluations and other tools' tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from funduscope.datasets.dataset import Dataset
from funduscope.domain.scales import grade_names
from funduscope.errors import UsageError
from funduscope.evaluation.answers import AnswerSource, name_of, read_answers
from funduscope.evaluation.api import evaluate
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.label_copies import Truth
from funduscope.evaluation.predictions import answered_like
from funduscope.evaluation.report import FORMAT, Evaluation, counted

Source: TypeAlias = Evaluation | AnswerSource


@dataclass(frozen=True)
class Entry:
    name: str
    evaluation: Evaluation


def read_entries(runs: Sequence[Source] | Mapping[str, Source], labels: Dataset | None) -> list[Entry]:
    """A table of answers is scored by `labels`, or else by the labels of the first run or evaluation."""
    if isinstance(runs, str) or not isinstance(runs, Sequence | Mapping) or not runs:
        raise UsageError("Give a list of runs, evaluations or tables of predictions.")
    pairs = runs.items() if isinstance(runs, Mapping) else zip(_names(runs), runs, strict=True)
    named = {str(name): source for name, source in pairs}
    opened = {name: entry for name, source in named.items() if (entry := _opened(name, source))}
    labelled = next((one.evaluation for one in opened.values() if one.evaluation.photos is not None), None)
    return [opened.get(name) or Entry(name, _scored(one, labels, labelled)) for name, one in named.items()]


def _names(sources: Sequence[Source]) -> list[str]:
    """Short names, or whole paths where those repeat, or else numbered ones."""
    short, whole = [], []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            path = Path(source).resolve()
            short.append(path.stem if path.is_file() else path.name)
            whole.append(os.fspath(source))
        else:
            short.append(source.metrics["model"] if isinstance(source, Evaluation) else name_of(source))
            whole.append(short[-1])
    numbered = [f"{name} ({number})" for number, name in enumerate(short, 1)]
    return next(names for names in (short, whole, numbered) if len(set(names)) == len(names))


def _opened(name: str, source: Source) -> Entry | None:
    """None for a table of answers. An evaluation's own `predictions.csv` stands for its folder."""
    if isinstance(source, Evaluation):
        return Entry(name, source)
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    if path.name == "predictions.csv" and path.with_name("report.html").is_file():
        path = path.parent
    return None if path.is_file() else Entry(name, Evaluation.open(path))


def _scored(source: AnswerSource, labels: Dataset | None, labelled: Evaluation | None) -> Evaluation:
    if labels:
        return evaluate(labels, predictions=source)
    if labelled is None or labelled.photos is None:
        raise UsageError("A table of predictions has no labels; give --labels DATASET, or a run beside it.")
    given = counted(labelled.photos)
    answers = read_answers(source, labelled.scale, _truths(given))
    photos = answered_like(given, answers, labelled.scale)
    names = grade_names(labelled.scale) if answers.have_grades_on(labelled.scale) else ()
    metrics = {"format": FORMAT, "scale": labelled.scale, "per": "photo", "cautions": list(answers.notes)}
    return Evaluation(metrics | summarise(photos, names), photos, photos)


def _truths(photos: pd.DataFrame) -> dict[Path, Truth]:
    labels = photos.reindex(columns=["true_grade", "true_edema", "true_referable"]).astype(object)
    rows = labels.where(labels.notna(), None).itertuples(index=False)
    return {Path(path): Truth(*row) for path, row in zip(photos["path"], rows, strict=True)}
