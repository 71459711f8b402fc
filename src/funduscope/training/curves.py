"""A run's history, as a table and as curves."""

from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from funduscope.evaluation import plots
from funduscope.reports.tables import write_table
from funduscope.training.loop import History

_PANELS = {"loss": "Loss", "qwk": "QWK", "accuracy": "Accuracy"}
_COLOURS = {"train": "C0", "val": "C1"}


def write_history(history: History, folder: Path) -> None:
    write_table(folder / "history.csv", list(dict.fromkeys(key for row in history for key in row)), history)


def stream_history(history: History, number: int) -> History:
    """One stream's own figures, from the phase in which the streams train."""
    ending, shared = f"_stream_{number}", ("epoch", "phase", "seconds", "trunk_seconds")
    return [
        {
            key.removesuffix(ending): value
            for key, value in row.items()
            if key.endswith(ending) or key in shared
        }
        for row in history
        if row["phase"] == 1
    ]


def history_plot(history: History) -> Figure:
    """Each phase has lines of its own, since it trains other layers on another loss."""
    phases = [list(rows) for _, rows in groupby(history, lambda row: row["phase"])]
    figure, row = plots.canvas(3, 3.6, 3.2)
    for axes, (name, title) in zip(row, _PANELS.items(), strict=True):
        for number, rows in enumerate(phases, 1):
            for split, colour in _COLOURS.items():
                points = {one["epoch"]: one[key] for one in rows if (key := f"{split}_{name}") in one}
                axes.plot(list(points), list(points.values()), ".-", color=colour, label=split)
            if number > 1:
                axes.axvline(rows[0]["epoch"] - 0.5, color="grey", linestyle=":")
            if len(phases) > 1:
                middle = (rows[0]["epoch"] + rows[-1]["epoch"]) / 2
                above = axes.get_xaxis_transform()
                axes.text(middle, 1.01, f"Phase {number}", transform=above, ha="center", fontsize=9)
        axes.set(xlabel="Epoch", ylabel=title)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    row[0].legend(row[0].lines[:2], list(_COLOURS), frameon=False)
    return figure
