"""`funduscope.evaluate`: a model, or another tool's answers, on a labelled set."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset, Example
from funduscope.datasets.labels import SPLITS, nearest
from funduscope.datasets.load import DatasetSource, load_dataset
from funduscope.datasets.table import normal
from funduscope.errors import DatasetError, UsageError
from funduscope.evaluation.answers import AnswerSource, read_answers
from funduscope.evaluation.evaluate import OWN_COLUMNS, EvaluationSettings, evaluation_of
from funduscope.evaluation.label_copies import Truth
from funduscope.evaluation.origin import Origin, origin_of_model
from funduscope.evaluation.outputs import check_evaluation_folder
from funduscope.evaluation.predictions import answered, predict
from funduscope.evaluation.report import Evaluation
from funduscope.evaluation.units import Per
from funduscope.progress import SILENT, Progress
from funduscope.referral.policy import DEFAULT, load_policy

_COUNTED_ON_REQUEST = {
    "train": ("trained_on", "calibrated_on"),
    "all": ("trained_on", "calibrated_on"),
    "val": ("calibrated_on",),
}
"""Whoever asks for one of these splits knows that the model has met its photos."""


def evaluate(
    dataset: DatasetSource,
    model: str | os.PathLike[str] | Screener | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    predictions: AnswerSource | None = None,
    split: str | None = None,
    per: Per = "photo",
    by: str | Sequence[str] = (),
    policy: str | os.PathLike[str] = DEFAULT,
    prevalence: float | None = None,
    scale: str | None = None,
    clear_thumbnails: bool = False,
    workers: int | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Measure a model, or another tool's answers, on labelled photos.

    Args:
        dataset: A label table, a folder, a public set as downloaded, or a DataFrame.
        model: A model file, a run or a `Screener`. By default, the bundled model.
        output: A folder for the report, tables and plots. Without one, nothing is written.
        predictions: In place of a model, a table or DataFrame with `image`, `grade` and perhaps
            `p_referable`, or a Series of grades by image. The photos themselves are then not needed.
        split: `train`, `val`, `test` or `all`. By default `test`, if the set has splits.
        per: Whether photos, eyes or patients are counted.
        by: Columns of the label table, each value of which is also reported alone.
        policy: The referral policy's name, or a TOML file.
        prevalence: The share of referable disease at which PPV and NPV are given.
        scale: What the labels mean, where the set does not say: `icdr`, `binary`, or `R0, R1 | R2, R3`.
        clear_thumbnails: Let a thumbnail clear an eye, which it never does in a clinic.
        workers: Grading processes. By default, one a core.
        progress: Follows the work.

    Raises:
        FunduscopeError: If the labels, the answers, the model or an argument cannot be used.
    """
    if model is not None and predictions is not None:
        raise UsageError("Give a model or predictions, not both.")
    if per not in get_args(Per):
        raise UsageError(f"{per!r} is none of {', '.join(get_args(Per))}.")
    if prevalence is not None and not 0 < prevalence < 1:
        raise UsageError("The prevalence must lie between 0 and 1.")
    if output is not None:
        check_evaluation_folder(Path(output), (dataset, predictions))
    rules = load_policy(os.fspath(policy))
    labelled = load_dataset(dataset, scale, need_photos=predictions is None)
    asked = SPLITS.get(split.lower(), split.lower()) if split else None
    split, examples = _of_split(labelled, asked)
    by = _checked_columns([by] if isinstance(by, str) else by, examples)
    cautions: list[str] = []
    origin: Origin | None = None
    if predictions is None:
        screener = model if isinstance(model, Screener) else Screener(model)
        name, table = screener.card.label, predict(examples, screener, workers, progress)
        origin = origin_of_model(
            screener.model, Path(model) if isinstance(model, str | os.PathLike) else None
        )
        if not (compare_grades := labelled.scale == screener.card.scale):
            cautions.append(
                f"The set's scale is {labelled.scale!r} and the model's {screener.card.scale!r}, "
                "so only referral is measured."
            )
    else:
        truths = {one.path: Truth(one.grade, one.edema, one.referable) for one in examples}
        others = [example.path for example in labelled.examples if example.path not in truths]
        answers = read_answers(predictions, labelled.scale, truths, others)
        name, table = answers.name, answered(examples, answers)
        compare_grades = answers.have_grades_on(labelled.scale)
        cautions += answers.notes
    settings = EvaluationSettings(
        per=per,
        by=by,
        prevalence=prevalence,
        policy=rules,
        thumbnails_clear=clear_thumbnails,
        count_although=_COUNTED_ON_REQUEST.get(asked or "", ()),
        compare_grades=compare_grades,
    )
    heading = {
        "model": name,
        "dataset": labelled.name,
        "split": split,
        "notes": labelled.mismatches(),
        "cautions": cautions,
        **({"origin": origin} if origin else {}),
    }
    evaluation = evaluation_of(table, labelled.scale, heading, settings)
    if output is not None:
        evaluation.save(output)
    return evaluation


def _of_split(dataset: Dataset, asked: str | None) -> tuple[str, list[Example]]:
    present = sorted({example.split for example in dataset.examples if example.split})
    split = asked or ("test" if present else "all")
    examples = [example for example in dataset.examples if split in ("all", example.split)]
    if not examples:
        raise DatasetError(f"The set has no split {split!r}; give one of {', '.join([*present, 'all'])}.")
    return split, examples


def _checked_columns(by: Sequence[str], examples: Sequence[Example]) -> Sequence[str]:
    columns = dict.fromkeys([*OWN_COLUMNS, *examples[0].columns])
    for column in by:
        if normal(column) not in columns:
            raise UsageError(f"The set has no column {column!r}. Did you mean {nearest(column, columns)!r}?")
    return by
