"""A finished comparison, as tables and plots."""

import html
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from funduscope.evaluation import plots
from funduscope.evaluation.measures import ZONES
from funduscope.evaluation.outputs import COMPARISON_FILES, check_comparison_folder
from funduscope.evaluation.text import label, padded
from funduscope.files import write_file
from funduscope.reports.tables import write_table

COSTS = {"size_mb": "Grader, MB", "ms_per_photo": "ms a photo", "training_minutes": "Training, min"}
_GRADE = ("qwk", "accuracy", "macro_f1")
_REFERRAL = ("referable_auc", "referable_auprc", "sensitivity", "specificity", "f1")
_SHARES = tuple(f"{kind}_{zone}" for kind in ("referable", "others") for zone in ZONES)
_BARS = ("accuracy", "macro_precision", "macro_recall", "macro_specificity", "macro_f1")
_LATEX = str.maketrans(
    {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {character: f"\\{character}" for character in "&%$#_{}"}
)

Cells: TypeAlias = list[list[str]]
"""A header row, then the others."""


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Several models on the same photos. It prints as Markdown, and shows as tables in a notebook."""

    table: pd.DataFrame
    """A row for each model, by name: each figure, its interval, its difference from the first, and its p."""
    repeats: pd.DataFrame
    """A row for each method that has several seeds or folds: what it rests on, and means and deviations."""
    notes: tuple[str, ...]
    curves: Mapping[str, plots.Curve]
    """For each model, which rows are referable, and its `p_referable` for them."""

    def markdown(self) -> str:
        lines = []
        for title, cells in self._sections().items():
            escaped = [[re.sub(r"([|\\<*`\[])", r"\\\1", cell) for cell in row] for row in cells]
            header, *rows = (f"| {' | '.join(row)} |" for row in padded(escaped))
            lines += [f"**{title}**", "", header, "|" + "---|" * len(cells[0]), *rows, ""]
        return "\n".join([*lines, *self.notes, ""])

    def latex(self) -> str:
        lines = [f"% {' '.join(note.split())}" for note in self.notes]
        for title, cells in self._sections().items():
            header, *rows = (" & ".join(one.translate(_LATEX) for one in row) + r" \\" for row in cells)
            start = r"\begin{tabular}{l" + "r" * (len(cells[0]) - 1) + "}"
            lines += [
                "",
                f"% {title}",
                start,
                r"\hline",
                header,
                r"\hline",
                *rows,
                r"\hline",
                r"\end{tabular}",
            ]
        return "\n".join([*lines, ""])

    def plots(self) -> dict[str, Figure]:
        """The Matplotlib figures, by the names of their files."""
        made = {"comparison": self._forest()}
        if self._defined(_BARS):
            made["bars"] = self._bars()
        if curves := plots.drawable(self.curves):
            made["roc"] = plots.roc_plot(curves, "Referable disease")
            made["precision-recall"] = plots.precision_recall_plot(curves, "Referable disease")
        return made

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables as CSV, Markdown and LaTeX, and each plot as PNG and PDF."""
        folder = Path(folder)
        check_comparison_folder(folder)
        for name in COMPARISON_FILES:
            (folder / name).unlink(missing_ok=True)
        for name, table in (("comparison.csv", self.table), ("repeats.csv", self.repeats)):
            rows = table.reset_index()
            write_table(folder / name, list(rows), rows.to_dict("records"))
        write_file(folder / "comparison.md", self.markdown())
        write_file(folder / "comparison.tex", self.latex())
        for name, plot in self.plots().items():
            plots.save(plot, folder / name)

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        tables = (
            f"<h4>{title}</h4>{pd.DataFrame(rows, columns=header).to_html(index=False, border=0)}"
            for title, (header, *rows) in self._sections().items()
        )
        return "".join([*tables, *(f"<p>{html.escape(note)}</p>" for note in self.notes)])

    def _defined(self, keys: Sequence[str]) -> list[str]:
        return [key for key in keys if self.table[key].notna().any()]

    def _sections(self) -> dict[str, Cells]:
        sections = {
            "Grade": self._figures(_GRADE),
            "Referral": self._figures(_REFERRAL),
            "Where they end up": self._figures(_SHARES),
            "Differences from the first": self._differences(),
            "Mean ± standard deviation": self._spreads(),
            "Cost": self._costs(),
        }
        return {title: cells for title, cells in sections.items() if len(cells) > 1 and len(cells[0]) > 1}

    def _figures(self, keys: Sequence[str]) -> Cells:
        keys = self._defined(keys)
        rows = [[name, *(_ranged(row, key) for key in keys)] for name, row in self.table.iterrows()]
        return [["Run", *map(label, keys)], *rows]

    def _differences(self) -> Cells:
        rows = [
            [name, label(key), _ranged(row, f"{key}_difference", "+.3f"), _p_value(row[f"{key}_p"])]
            for name, row in self.table.iloc[1:].iterrows()
            for key in (*_GRADE, *_REFERRAL)
            if not np.isnan(row[f"{key}_difference"])
        ]
        return [["Run", "Figure", "Difference", "p"], *rows]

    def _spreads(self) -> Cells:
        keys = self._defined((*_GRADE, *_REFERRAL))
        rows = [
            [name, f"{row['n']} {row['over']}", row["rests_on"], *(_spread(row, key) for key in keys)]
            for name, row in self.repeats.iterrows()
        ]
        return [["Method", "Over", "Rests on", *map(label, keys)], *rows]

    def _costs(self) -> Cells:
        keys = self._defined(list(COSTS))
        rows = [[name, *(_cost(row[key]) for key in keys)] for name, row in self.table.iterrows()]
        return [["Run", *(COSTS[key] for key in keys)], *rows]

    def _forest(self) -> Figure:
        """Each figure as a dot on its interval."""
        keys, places = self._defined((*_GRADE, *_REFERRAL)), np.arange(len(self.table))
        columns = min(4, max(1, len(keys)))
        figure, panels = plots.canvas(columns, 2.8, 0.9 + 0.3 * len(places), rows=2 if keys[4:] else 1)
        for index, (axes, key) in enumerate(zip(panels, keys, strict=False)):
            axes.hlines(places, self.table[f"{key}_low"], self.table[f"{key}_high"])
            axes.plot(self.table[key], places, "o")
            axes.set_yticks(
                places, ["" if index % columns else plots.plain(name) for name in self.table.index]
            )
            axes.set(title=label(key), ylim=(len(places) - 0.5, -0.5))
        for axes in panels[len(keys) :]:
            axes.set_visible(False)
        return figure

    def _bars(self) -> Figure:
        keys, width = self._defined(_BARS), 0.8 / len(self.table)
        figure, (axes,) = plots.canvas(width=9, height=max(3.6, 0.25 * len(self.table)))
        plots.tell_apart(axes, len(self.table))
        for index, (name, row) in enumerate(self.table.iterrows()):
            places = np.arange(len(keys)) - 0.4 + (index + 0.5) * width
            axes.bar(places, row[keys].to_numpy(float), width, label=plots.plain(name))
            ends = (row[[f"{key}_{end}" for key in keys]].to_numpy(float) for end in ("low", "high"))
            axes.vlines(places, *ends, color="black", linewidth=1)
        axes.set_xticks(range(len(keys)), map(label, keys))
        axes.set(ylim=(0, 1.02))
        figure.legend(loc="outside right upper", frameon=False)
        return figure


def _ranged(row: Mapping[str, Any], key: str, form: str = ".3f") -> str:
    value, low, high = row[key], row[f"{key}_low"], row[f"{key}_high"]
    if np.isnan(value):
        return "-"
    return f"{value:{form}}" if np.isnan(low) else f"{value:{form}} ({low:{form}} to {high:{form}})"


def _cost(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def _p_value(p: float) -> str:
    return "-" if np.isnan(p) else f"{p:.3f}"


def _spread(row: Mapping[str, Any], key: str) -> str:
    mean, deviation = row[f"{key}_mean"], row[f"{key}_deviation"]
    return "-" if pd.isna(deviation) else f"{mean:.3f} ± {deviation:.3f}"
