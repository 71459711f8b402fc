"""`funduscope.compare`: several models on the same photos, with paired intervals and p-values."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funduscope.datasets.load import DatasetSource, load_dataset
from funduscope.errors import UsageError
from funduscope.evaluation.comparison import COSTS, Comparison
from funduscope.evaluation.costs import costs_of, notes_on_costs
from funduscope.evaluation.entries import Entry, Source, read_entries
from funduscope.evaluation.outputs import check_comparison_folder
from funduscope.evaluation.paired import paired_figures
from funduscope.evaluation.repeats import notes_on_repeats, repeats_of
from funduscope.evaluation.report import counted, referable_curve
from funduscope.evaluation.shared_rows import notes_on_sharing, shared_rows


def compare(
    runs: Sequence[Source] | Mapping[str, Source],
    output: str | os.PathLike[str] | None = None,
    *,
    labels: DatasetSource | None = None,
    scale: str | None = None,
) -> Comparison:
    """Compare models on the photos that all of them answered. Differences are from the first.

    Args:
        runs: Runs, evaluations or their folders, and other tools' predictions as tables or DataFrames.
            A dict gives them names.
        output: A folder for the tables and plots. Without one, nothing is written.
        labels: The set that scores tables of predictions. By default, the first run's labels do.
        scale: What those labels mean, where the set does not say.

    Raises:
        FunduscopeError: If the runs share no photo, or give one different labels.
    """
    entries = read_entries(runs, None if labels is None else load_dataset(labels, scale, need_photos=False))
    if output is not None:
        check_comparison_folder(
            Path(output), (labels, *(runs.values() if isinstance(runs, Mapping) else runs))
        )
    per, tables = _on_one_level(entries)
    evaluations = [entry.evaluation for entry in entries]
    one_scale = len({one.scale for one in evaluations}) == 1
    names = max((one.grade_names for one in evaluations), key=len) if one_scale else ()
    paired = shared_rows(tables, evaluations, "true_grade" if one_scale else "true_referable")
    costs = {entry.name: costs_of(entry.evaluation.folder) for entry in entries}
    rows = [
        {"run": entry.name, "n": len(shared), "left_out": len(table) - len(shared), **figures}
        | dict.fromkeys(COSTS, np.nan)
        | costs[entry.name].figures
        for entry, table, shared, figures in zip(
            entries, tables, paired, paired_figures(paired, names), strict=True
        )
    ]
    comparison = Comparison(
        table=pd.DataFrame(rows).set_index("run"),
        repeats=repeats_of(entries, rows, paired, names, per),
        notes=(
            *_notes(entries, rows, per),
            *notes_on_sharing(entries, tables, paired, per),
            *notes_on_repeats(entries),
            *notes_on_costs(costs),
        ),
        curves={entry.name: referable_curve(one) for entry, one in zip(entries, paired, strict=True)},
    )
    if output is not None:
        comparison.save(output)
    return comparison


def _on_one_level(entries: Sequence[Entry]) -> tuple[str, list[pd.DataFrame]]:
    """Eyes or patients if all were evaluated so, and else photos."""
    levels = {entry.evaluation.metrics["per"] for entry in entries}
    if len(levels) == 1:
        return levels.pop(), [counted(entry.evaluation.predictions) for entry in entries]
    tables = []
    for entry in entries:
        if entry.evaluation.photos is None:
            raise UsageError(f"{entry.name} has no rows for photos, as the others have; `evaluate` it again.")
        tables.append(counted(entry.evaluation.photos))
    return "photo", tables


def _notes(entries: Sequence[Entry], rows: Sequence[Mapping[str, Any]], per: str) -> Iterator[str]:
    yield (
        f"n = {rows[0]['n']} {per}s, which all share; 95% intervals by resampling patients; differences are "
        "paired, from the first row; p-values are two-sided, and not corrected for their number."
    )
    yield "Sensitivity, specificity and F1 count a retake or a refusal as a referral, and borderline as none."
    if any(entry.evaluation.metrics["per"] != per for entry in entries):
        yield "Not all were evaluated per eye or per patient alike, so photos are compared."
    if len({entry.evaluation.metrics.get("policy") for entry in entries} - {None}) > 1:
        yield "These were evaluated under different policies."
    said_of = defaultdict(list)
    for entry in entries:
        for caution in entry.evaluation.cautions:
            said_of[caution].append(entry.name)
    yield from (f"{', '.join(names)}: {caution}" for caution, names in said_of.items())
