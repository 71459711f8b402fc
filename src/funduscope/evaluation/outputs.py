"""What an evaluation or a comparison may write over."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from funduscope.errors import UsageError
from funduscope.evaluation.origin import record_of


def _with_plots(files: Iterable[str], plots: Iterable[str]) -> tuple[str, ...]:
    return (*files, *(f"{plot}.{kind}" for plot in plots for kind in ("png", "pdf")))


EVALUATION_FILES = _with_plots(
    ("predictions.csv", "photos.csv", "classes.csv", "report.html"),
    (f"plots/{plot}" for plot in ("confusion", "confusion-edema", "roc", "precision-recall", "calibration")),
)
"""Beside `metrics.json`, which is written first and marks the folder as an evaluation's."""
COMPARISON_FILES = _with_plots(
    ("repeats.csv", "comparison.md", "comparison.tex"), ("comparison", "bars", "roc", "precision-recall")
)
"""Beside `comparison.csv`, likewise."""


def check_evaluation_folder(folder: Path, inputs: Iterable[object] = ()) -> None:
    """Only an earlier evaluation is replaced, and never a run's own."""
    is_part_of_a_run = re.fullmatch(r"stream-\d+|out-of-fold", folder.resolve().name)
    if record_of(folder.resolve().parent if is_part_of_a_run else folder):
        raise UsageError(f"{folder} holds a run's own report; name another output, such as a folder in it.")
    _refuse_overwriting(folder, ("metrics.json", *EVALUATION_FILES), _holds_an_evaluation(folder), inputs)


def check_comparison_folder(folder: Path, inputs: Iterable[object] = ()) -> None:
    table = folder / "comparison.csv"
    is_ours = table.is_file() and table.read_bytes().startswith(b"run,n,left_out,")
    _refuse_overwriting(folder, (table.name, *COMPARISON_FILES), is_ours, inputs)


def _holds_an_evaluation(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return json.loads((folder / "metrics.json").read_bytes()).keys() >= {"format", "per"}
    return False


def _refuse_overwriting(folder: Path, names: Iterable[str], is_ours: bool, inputs: Iterable[object]) -> None:
    read = {Path(one).resolve() for one in inputs if isinstance(one, str | os.PathLike)}
    for file in (folder / name for name in names):
        if file.resolve() in read:
            raise UsageError(f"{file} is an input; name another output.")
        if file.exists() and not is_ours:
            raise UsageError(f"{file} would be overwritten; name another output.")
