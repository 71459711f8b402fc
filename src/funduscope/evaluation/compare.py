"""Several models on the same photos: one table, with paired intervals."""

import json
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funduscope.api.screener import Screener
from funduscope.errors import UsageError
from funduscope.evaluation import plots
from funduscope.evaluation.paired import COLUMNS, MEASURES, paired_figures
from funduscope.files import write_file
from funduscope.inference.model_file import BUNDLED
from funduscope.reports.tables import write_table

_COSTS = {"size_mb": "MB", "ms_per_photo": "ms a photo", "training_minutes": "Training, min"}


def _read(folder: Path) -> pd.DataFrame:
    try:
        summary = json.loads((folder / "metrics.json").read_text("utf-8"))
        table = pd.read_csv(folder / "predictions.csv", dtype={"sha256": str, "group": str})
    except (OSError, ValueError) as error:
        raise UsageError(f"{folder} is neither a finished run nor an output of `evaluate`.") from error
    if "qwk" not in summary or summary["per"] != "photo":
        raise UsageError(f"{folder} must be evaluated per photo, on its own scale, to be compared.")
    table = table[table["counted"]] if "counted" in table else table
    return table.dropna(subset=COLUMNS).drop_duplicates("sha256").set_index("sha256")


def _cost(folder: Path) -> dict[str, float]:
    """Size, training time, and the median time of one core for the 12-megapixel demo photo."""
    if not (folder / "model.zip").exists():
        return {}
    screener, times = Screener(folder), []
    for _ in range(6):
        began = time.perf_counter()
        screener.grade(BUNDLED / "demo.jpg")
        times.append(time.perf_counter() - began)
    return {
        "size_mb": (folder / "model.zip").stat().st_size / 1e6,
        "ms_per_photo": 1000 * float(np.median(times[1:])),
        "training_minutes": pd.read_csv(folder / "history.csv")["seconds"].sum() / 60
        if (folder / "history.csv").exists()
        else np.nan,
    }


def compare(folders: Sequence[Path], output: Path) -> str:
    """Write the table as CSV, Markdown and LaTeX, with two plots, and return the Markdown.

    Only the photos that every run reported on count. Differences are from the first run.
    """
    tables = [_read(folder) for folder in folders]
    shared = sorted(set.intersection(*(set(table.index) for table in tables)))
    if not shared:
        raise UsageError(
            "These runs share no test photo; `evaluate` each model on one set, and compare those outputs."
        )
    paired = [table.loc[shared] for table in tables]
    if any((one["true_grade"] != paired[0]["true_grade"]).any() for one in paired):
        raise UsageError("These runs give the same photos different labels.")
    short = [folder.resolve().name for folder in folders]
    names = short if len(set(short)) == len(short) else list(map(str, folders))

    rows: list[dict[str, Any]] = [
        {
            "run": name,
            "n": len(shared),
            "left_out": len(table) - len(shared),
            **figures,
            **dict.fromkeys(_COSTS, np.nan),
            **_cost(folder),
        }
        for name, folder, table, figures in zip(names, folders, tables, paired_figures(paired), strict=True)
    ]
    write_table(output / "comparison.csv", list(rows[0]), rows)
    cells = _cells(rows)
    note = (
        f"n = {len(shared)} photos; 95% intervals by resampling patients; differences are paired, "
        "from the first row."
    )
    if any(row["left_out"] for row in rows):
        note += " Photos that only some runs reported on are left out."
    lines = [
        "| " + " | ".join(re.sub(r"([|\\<*`\[])", r"\\\1", cell) for cell in line) + " |" for line in cells
    ]
    markdown = "\n".join([lines[0], "|" + "---|" * len(cells[0]), *lines[1:], "", note, ""])
    write_file(output / "comparison.md", markdown)
    write_file(output / "comparison.tex", _latex(cells, note))
    write_file(output / "comparison.png", _forest(rows))
    curves = {
        name: (one["true_referable"].to_numpy() == 1, one["model_p_referable"].to_numpy())
        for name, one in zip(names, paired, strict=True)
    }
    write_file(output / "roc.png", plots.roc_plot(curves, "Referable disease"))
    return markdown


def _cells(rows: Sequence[dict[str, Any]]) -> list[list[str]]:
    def ranged(row: dict[str, Any], key: str, form: str = ".3f") -> str:
        return (
            "-"
            if np.isnan(row[key])
            else f"{row[key]:{form}} ({row[f'{key}_low']:{form}} to {row[f'{key}_high']:{form}})"
        )

    return [["Run", *MEASURES.values(), "QWK difference", *_COSTS.values()]] + [
        [
            row["run"],
            *(ranged(row, key) for key in MEASURES),
            "-" if row is rows[0] else ranged(row, "qwk_difference", "+.3f"),
            *("-" if np.isnan(row[key]) else f"{row[key]:.1f}" for key in _COSTS),
        ]
        for row in rows
    ]


def _latex(cells: Sequence[Sequence[str]], note: str) -> str:
    special = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    escapes = str.maketrans(special | {character: f"\\{character}" for character in "&%$#_{}"})
    lines = [" & ".join(cell.translate(escapes) for cell in line) + r" \\" for line in cells]
    start = r"\begin{tabular}{l" + "r" * (len(cells[0]) - 1) + "}"
    return "\n".join(
        [f"% {note}", start, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}", ""]
    )


def _forest(rows: Sequence[dict[str, Any]]) -> bytes:
    figure, panels = plots.canvas(len(MEASURES), 3.6, 1.2 + 0.35 * len(rows))
    places = np.arange(len(rows))
    for axes, (key, title) in zip(panels, MEASURES.items(), strict=True):
        axes.hlines(places, [row[f"{key}_low"] for row in rows], [row[f"{key}_high"] for row in rows])
        axes.plot([row[key] for row in rows], places, "o")
        axes.set_yticks(places, [plots.plain(row["run"]) if axes is panels[0] else "" for row in rows])
        axes.set(title=title, ylim=(len(rows) - 0.5, -0.5))
    return plots.as_png(figure)
