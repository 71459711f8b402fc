"""`funduscope.compare`: several models on the same photos, with paired intervals and p-values."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funduscope.datasets.load import DatasetSource, load_dataset
from funduscope.errors import UsageError
from funduscope.evaluation.comparison import COSTS, Comparison
from funduscope.evaluation.costs import costs_of, record_of
from funduscope.evaluation.entries import Entry, Source, read_entries
from funduscope.evaluation.figures import HEADLINE, over_folds, spread
from funduscope.evaluation.paired import paired_figures
from funduscope.evaluation.report import Evaluation, counted, referable_curve

_SEED_IN_A_NAME = re.compile(r"[-_ .]*seed[-_ =]?\d+", re.IGNORECASE)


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
    per, tables = _on_one_level(entries)
    evaluations = [entry.evaluation for entry in entries]
    one_scale = len({one.scale for one in evaluations}) == 1
    names = max((one.grade_names for one in evaluations), key=len) if one_scale else ()
    paired = _paired(tables, evaluations, "true_grade" if one_scale else "true_referable")
    rows = [
        {"run": entry.name, "n": len(shared), "left_out": len(table) - len(shared), **figures}
        | dict.fromkeys(COSTS, np.nan)
        | (costs_of(entry.folder) if entry.folder else {})
        for entry, table, shared, figures in zip(
            entries, tables, paired, paired_figures(paired, names), strict=True
        )
    ]
    repeats = [*_over_seeds(entries, rows), *_over_folds(entries, paired, names)]
    comparison = Comparison(
        table=pd.DataFrame(rows).set_index("run"),
        repeats=pd.DataFrame(repeats, columns=list(_repeat_row("", "", {}))).set_index("method"),
        notes=(*_notes(entries, rows, per), *_left_out(entries, tables, paired, per)),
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


def _paired(
    tables: Sequence[pd.DataFrame], evaluations: Sequence[Evaluation], label: str
) -> list[pd.DataFrame]:
    """The rows that all tables share, in one order, with a grade or score only where all have one."""
    keyed = list(_keyed(tables))
    shared = keyed[0].index
    for table in keyed:
        shared = shared[shared.isin(table.index)]
    if shared.empty:
        raise UsageError(
            "These runs share no test photo; `evaluate` each model on one set, and compare those."
        )
    paired = [table.loc[shared].reset_index(drop=True) for table in keyed]
    for column in (label, "true_referable"):
        if any(not one[column].astype(float).equals(paired[0][column].astype(float)) for one in paired):
            raise UsageError("These runs give the same photos different labels.")
    paired = [
        table if evaluation.grade_names else table.assign(model_grade=np.nan)
        for table, evaluation in zip(paired, evaluations, strict=True)
    ]
    for column in ("model_grade", "model_p_referable"):
        answered = [table[column].notna() for table in paired if table[column].notna().any()]
        by_all = np.all([np.ones(len(shared), bool), *answered], axis=0)
        paired = [table.assign(**{column: table[column].where(by_all)}) for table in paired]
    return paired


def _keyed(tables: Sequence[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """A photo is known by its bytes, or by its name where those are missing or shared with another."""
    by_content = all(table["sha256"].notna().any() for table in tables)
    copies = {digest for table in tables for digest in table["sha256"][table["sha256"].duplicated()]}
    for table in tables:
        names = table["path"].map(lambda path: Path(path).name)
        is_known = table["sha256"].notna() & ~table["sha256"].isin(copies) & by_content
        named = table.assign(key=table["sha256"].astype(object).where(is_known, names))
        yield named.assign(number=named.sort_values("path").groupby("key").cumcount()).set_index(
            ["key", "number"]
        )


def _method(entry: Entry) -> str:
    """What repeats of one method share: a run's record but for its seed, or a name but for `seed3`."""
    if record := entry.folder and record_of(entry.folder):
        recipe = {key: value for key, value in record["recipe"].items() if key not in ("seed", "name")}
        return json.dumps([recipe, record["data"]], sort_keys=True)
    return _SEED_IN_A_NAME.sub("", entry.name)


def _repeat_row(method: str, over: str, spreads: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    row = {"method": method, "over": over, "n": max((one["n"] for one in spreads.values()), default=0)}
    return row | {
        f"{name}_{part}": spreads.get(name, {}).get(part)
        for name in HEADLINE
        for part in ("mean", "deviation")
    }


def _over_seeds(entries: Sequence[Entry], rows: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """Two runs with one seed are one repeat."""
    methods: dict[str, dict[object, Mapping[str, Any]]] = defaultdict(dict)
    for entry, row in zip(entries, rows, strict=True):
        seed = record_of(entry.folder).get("seed", entry.name) if entry.folder else entry.name
        methods[_method(entry)].setdefault(seed, row)
    for seeds in methods.values():
        if len(seeds) > 1:
            names = dict.fromkeys(_SEED_IN_A_NAME.sub("", row["run"]) for row in seeds.values())
            yield _repeat_row(", ".join(names), "seeds", spread(list(seeds.values())))


def _over_folds(
    entries: Sequence[Entry], tables: Sequence[pd.DataFrame], names: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Of a table with a column `fold`, or of a run's own cross-validation."""
    for entry, table in zip(entries, tables, strict=True):
        folds = over_folds(table, names)
        if entry.folder and (entry.folder / "out-of-fold").is_dir():
            own = Evaluation.open(entry.folder / "out-of-fold")
            folds = over_folds(counted(own.predictions), own.grade_names)
        if folds:
            yield _repeat_row(entry.name, "folds", folds)


def _left_out(
    entries: Sequence[Entry], tables: Sequence[pd.DataFrame], paired: Sequence[pd.DataFrame], per: str
) -> Iterator[str]:
    """What pairing cost, since the rows that one model lacks are seldom a fair sample."""
    n = len(paired[0])
    own = zip(entries, tables, strict=True)
    if lost := [f"{len(table) - n} of {entry.name}" for entry, table in own if len(table) > n]:
        yield f"{per.capitalize()}s that only some runs reported on are left out: {', '.join(lost)}."
    for figures, label, answer in (
        ("Figures on grades", "true_grade", "model_grade"),
        ("AUC and AUPRC", "true_referable", "model_p_referable"),
    ):
        used = max(len(table.dropna(subset=[label, answer])) for table in paired)
        if 0 < used < n:
            yield f"{figures} rest on the {used} of {n} {per}s that have that label and every model's answer."


def _notes(entries: Sequence[Entry], rows: Sequence[Mapping[str, Any]], per: str) -> Iterator[str]:
    yield (
        f"n = {rows[0]['n']} {per}s; 95% intervals by resampling patients; differences are paired, from the "
        "first row; p-values are two-sided, and not corrected for their number."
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
