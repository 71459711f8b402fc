"""What a search leaves: a table of its trials, and plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from optuna.trial import TrialState

from funduscope.evaluation import plots
from funduscope.files import write_file
from funduscope.reports.tables import write_table
from funduscope.training.recipe import Metric, Recipe
from funduscope.training.tuning.search import Search

METRIC_NAMES: dict[Metric, str] = {
    "qwk": "QWK",
    "accuracy": "Accuracy",
    "auc": "Referable AUC",
    "kappa": "Kappa",
    "f1": "Macro F1",
    "loss": "Loss",
}


@dataclass(frozen=True)
class Results:
    """A search so far. `trials` has a row for each: its number, its figures on `val`, and its settings."""

    trials: pd.DataFrame
    metric: Metric
    best_settings: dict[str, Any]

    @property
    def values(self) -> "pd.Series[float]":
        """The selecting metric of each trial that ended well, by its number."""
        return self.trials.set_index("trial")[f"val_{self.metric}"].dropna()

    @property
    def best_so_far(self) -> "pd.Series[float]":
        return self.values.cummin() if self.metric == "loss" else self.values.cummax()

    @property
    def best_value(self) -> float:
        return float(self.best_so_far.iloc[-1])


def write_results(search: Search, recipe: Recipe, *, plotted: bool) -> Results | None:
    """Write `trials.csv` and `best.toml`, and perhaps the plots. None if no trial has ended well."""
    with search.lock:
        ended = search.study.get_trials(states=[TrialState.COMPLETE, TrialState.FAIL])
        if all(trial.value is None for trial in ended):
            return None
        rows = [
            {"trial": one.number + 1, f"val_{recipe.select}": one.value}
            | search.noted(one.number)
            | one.params
            for one in ended
        ]
        results = Results(pd.DataFrame(rows), recipe.select, search.study.best_params)
        write_table(search.folder / "trials.csv", list(results.trials), rows)
        write_file(search.folder / "best.toml", recipe.changed(results.best_settings).as_toml())
        if plotted:
            plots.save(convergence_plot({search.method: results}), search.folder / "convergence")
        if plotted and search.method == "sweep":
            plots.save(sweep_plot(results, search.listed[0]), search.folder / "sweep")
        return results


def write_comparison(searches: Mapping[str, Results], folder: Path) -> None:
    """Several searches in one plot, and each one's best trial in `searches.csv`."""
    plots.save(convergence_plot(searches), folder / "convergence")
    rows = [
        {
            "search": method,
            **one.trials[one.trials[f"val_{one.metric}"] == one.best_value].to_dict("records")[0],
        }
        for method, one in searches.items()
    ]
    write_table(folder / "searches.csv", list(rows[0]), rows)


def convergence_plot(searches: Mapping[str, Results]) -> Figure:
    figure, (axes,) = plots.canvas(width=6)
    for method, results in searches.items():
        (line,) = axes.plot(results.best_so_far, drawstyle="steps-post", label=method.upper())
        axes.plot(results.values, "o", color=line.get_color(), alpha=0.5, markersize=4)
        axes.set(xlabel="Trial", ylabel=f"{METRIC_NAMES[results.metric]} on val")
    axes.set_title("Each trial, and the best so far")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return figure


def sweep_plot(results: Results, start: Mapping[str, Any]) -> Figure:
    """A panel for each factor, with all the others as in `start`."""
    figure, row = plots.canvas(min(3, len(start)), 3.2, 2.8, -(-len(start) // 3))
    for axes in row[len(start) :]:
        axes.set_axis_off()
    for axes, key in zip(row, start, strict=False):
        trials = _varying(results.trials, key, start)
        axes.plot(np.array(list(map(_short, trials[key]))), trials[f"val_{results.metric}"], "o-")
        axes.set(xlabel=key, ylabel=f"{METRIC_NAMES[results.metric]} on val")
        axes.sharey(row[0])
    row[0].autoscale(axis="y")
    return figure


def _varying(trials: pd.DataFrame, key: str, start: Mapping[str, Any]) -> pd.DataFrame:
    others: Sequence[str] = [other for other in start if other != key]
    is_held = [all(row[other] == start[other] for other in others) for row in trials.to_dict("records")]
    return trials[is_held].sort_values(key)


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else plots.plain(str(value))
