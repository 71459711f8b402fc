"""Evaluating a model on a labelled set: `metrics.json`, `predictions.csv` and `report.html`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset
from funduscope.datasets.labels import SPLITS, nearest
from funduscope.datasets.table import normal
from funduscope.domain.scales import GRADE_NAMES
from funduscope.errors import DatasetError, UsageError
from funduscope.evaluation import plots
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.predictions import Per, gather_by, predict
from funduscope.files import write_file
from funduscope.progress import SILENT, Progress
from funduscope.reports.html import render
from funduscope.reports.tables import write_table

FORMAT = 1
_MAX_GROUPS = 50
_LABELS = {
    "qwk": "QWK",
    "auc": "AUC",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "qwk_gradable_only": "QWK, gradable only",
    "severe_called_routine": "Grade 3 or 4 called routine",
}


@dataclass(frozen=True)
class EvaluationSettings:
    """What is to be reported."""

    split: str | None = None
    """By default `test` if the set has splits, else every photo."""
    per: Per = "photo"
    by: Sequence[str] = ()
    prevalence: float | None = None


def evaluate(
    dataset: Dataset,
    screener: Screener,
    folder: Path,
    settings: EvaluationSettings = EvaluationSettings(),
    workers: int | None = None,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Photos that the model was trained on count only if the split `train` or `all` is asked for."""
    present = {example.split for example in dataset.examples}
    asked = settings.split and SPLITS.get(settings.split.lower(), settings.split)
    split = asked or ("all" if present == {None} else "test")
    examples = [example for example in dataset.examples if split in ("all", example.split)]
    if not examples:
        raise DatasetError(
            f"The set has no split {split!r}; "
            f"give one of {', '.join([*sorted(filter(None, present)), 'all'])}."
        )
    columns = dict.fromkeys(["dataset", "patient", "eye", *examples[0].columns])
    for column in settings.by:
        if normal(column) not in columns:
            raise UsageError(f"The set has no column {column!r}. Did you mean {nearest(column, columns)!r}?")
    table, notes = predict(examples, screener, workers, progress), dataset.mismatches()
    if seen := int(table["trained_on"].sum()):
        keep = asked in ("train", "all") or seen == len(table)
        notes.append(
            f"The model was trained on {seen} of these photos. "
            + ("They are counted, so the figures flatter it." if keep else "No figure counts them.")
        )
        table["counted"] = keep | ~table["trained_on"]
    grade_names = GRADE_NAMES[dataset.scale] if dataset.scale == screener.card.scale else ()
    if not grade_names:
        notes.append(
            f"The set's scale is {dataset.scale} and the model's {screener.card.scale}, "
            "so only referral is measured."
        )
    heading = {"model": screener.card.label, "dataset": dataset.name, "split": split, "notes": notes}
    return write_report(table, grade_names, heading, folder, settings)


def write_report(
    table: pd.DataFrame,
    grade_names: Sequence[str],
    heading: dict[str, Any],
    folder: Path,
    settings: EvaluationSettings,
    curves: bytes | None = None,
) -> dict[str, Any]:
    """`heading` gives the model, dataset, split and notes."""
    counted = table[table["counted"]] if "counted" in table else table
    units = gather_by(counted, settings.per)
    notes = list(heading["notes"])
    if unreadable := int((counted["status"] == "unreadable").sum()):
        notes.append(f"{unreadable} photos could not be read; they count as refusals.")
    if settings.per == "patient" and (halves := int((units["eyes"] < 2).sum())):
        notes.append(f"{halves} patients have one eye in the set and are judged on it. A clinic refers them.")
    summary = {
        "format": FORMAT,
        **heading,
        "notes": notes,
        "per": settings.per,
        "prevalence": settings.prevalence,
        "unreadable": unreadable,
    }
    summary |= summarise(units, grade_names, settings.prevalence) | {"by": {}}
    for column in map(normal, settings.by):
        groups = units.groupby(
            units[column if column in ("dataset", "patient", "eye") else f"column_{column}"].fillna("")
        )
        if groups.ngroups > _MAX_GROUPS:
            raise UsageError(
                f"The column {column!r} has {groups.ngroups} values; the limit is {_MAX_GROUPS}."
            )
        summary["by"][column] = {
            name: summarise(group, grade_names, settings.prevalence) for name, group in groups
        }

    listed = table if settings.per == "photo" else units
    first = [
        "path",
        "dataset",
        "patient",
        "eye",
        "status",
        "true_grade",
        "grade",
        "true_edema",
        "edema",
        "true_referable",
        "p_referable",
        "decision",
    ]
    rest = [
        name for name in listed if name not in (*first, "result", "owner") and not name.startswith("column_")
    ]
    whole = {
        name: listed[name].astype("Int64").astype(object).fillna("")
        for name in listed
        if name.endswith(("grade", "edema", "true_referable")) and not name.startswith("column_")
    }
    write_table(folder / "predictions.csv", first + rest, listed.assign(**whole).to_dict("records"))
    write_file(folder / "metrics.json", json.dumps(summary, indent=1, allow_nan=False))
    page = render(
        "evaluation.html", m=summary, plots=_plots(units, summary, grade_names), curves=curves, label=_label
    )
    write_file(folder / "report.html", page)
    return summary


def _label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def _plots(units: pd.DataFrame, summary: dict[str, Any], grade_names: Sequence[str]) -> dict[str, bytes]:
    scored = units.dropna(subset=["true_referable", "model_p_referable"])
    referable = (scored["true_referable"] == 1).to_numpy(), scored["model_p_referable"].to_numpy(float)
    graded = units.dropna(subset=["true_grade", "model_grade"])
    curves = {
        name: ((graded["true_grade"] == index).to_numpy(), graded[f"p{index}"].to_numpy(float))
        for index, name in enumerate(grade_names)
    }
    made = (
        {"Confusion matrix": plots.confusion_plot(np.array(summary["confusion_matrix"]), grade_names)}
        if grade_names
        else {}
    )
    return made | {
        "ROC curves": plots.roc_plot({"referable": referable, **curves}),
        "Calibration": plots.calibration_plot(*referable),
    }
