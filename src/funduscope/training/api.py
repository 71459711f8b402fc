"""Training from Python."""

import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from funduscope.datasets.load import DatasetSource, listed, load_dataset, load_datasets
from funduscope.evaluation import plots
from funduscope.evaluation.report import Evaluation
from funduscope.progress import SILENT, Progress
from funduscope.training import run
from funduscope.training.curves import history_plot
from funduscope.training.loop import History
from funduscope.training.recipe import load_recipe


@dataclass(frozen=True)
class Run:
    """A finished run. It stands for its folder wherever a path is wanted, as in `compare` or `Screener`."""

    folder: Path

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    @property
    def model(self) -> Path:
        """The model file."""
        return self.folder / "model.zip"

    @cached_property
    def evaluation(self) -> Evaluation:
        """The model's figures on `test`, with its `table` and its `predictions`."""
        return Evaluation.open(self.folder)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return self.evaluation.metrics

    @property
    def history(self) -> pd.DataFrame:
        """A row for each epoch."""
        return pd.read_csv(self.folder / "history.csv")

    def __repr__(self) -> str:
        return f"Run in {self.folder}\n{self.evaluation!r}"

    def _repr_html_(self) -> str:
        curves = b64encode(plots.as_png(history_plot(self._epochs()))).decode()
        return (
            f"<p>Run in <code>{escape(str(self.folder))}</code></p>{self.evaluation._repr_html_()}"
            f'<img alt="Loss, QWK and accuracy by epoch" src="data:image/png;base64,{curves}">'
        )

    def _epochs(self) -> History:
        return [row.dropna().to_dict() for _, row in self.history.iterrows()]


def train(
    data: DatasetSource | Sequence[DatasetSource],
    recipe: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    scale: str | None = None,
    resume: bool = False,
    folds: int = 0,
    drop_leaks: bool = False,
    progress: Progress = SILENT,
) -> Run:
    """Split by patient, train, export, calibrate on `val` and evaluate on `test`, as `funduscope train` does.

    Args:
        data: A label table or a set's folder, a DataFrame with the columns `image` and `grade`, or a list
            of such sets.
        recipe: The name of a shipped recipe, or a TOML file.
        output: The run's folder, which must be new or empty unless `resume` is given.
        settings: Keys of the recipe to change, such as `{"epochs": 5, "augment.zoom": 0.1}`. The values of
            `network` and `loss` may be your own classes, and a step may be your own function.
        scale: What the grades mean, such as `"binary"` or `"R0, R1 | R2, R3"`, if the data does not say.
        resume: Go on from the run's last whole epoch.
        folds: First cross-validate in this many folds.
        drop_leaks: Leave out the photos that leak between splits, instead of refusing.
        progress: Takes a line for each epoch. By default nothing is shown.

    Raises:
        FunduscopeError: The data, the recipe or the folder cannot be used. The message says why.

    Example:
        >>> run = train("aptos/", "swarm-cnn", "runs/first", settings={"epochs": 5})
        >>> run.metrics["qwk"]["value"]
    """
    chosen = load_recipe(recipe, settings or {})
    datasets = load_datasets([load_dataset(source, scale) for source in listed(data)])
    run.train(
        datasets, chosen, Path(output), resume=resume, folds=folds, drop_leaks=drop_leaks, progress=progress
    )
    return Run(Path(output))
