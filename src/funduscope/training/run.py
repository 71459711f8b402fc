"""A whole run: split, train, export, calibrate, report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset, Split
from funduscope.evaluation import plots
from funduscope.evaluation.evaluate import EvaluationSettings, write_report
from funduscope.evaluation.predictions import predict
from funduscope.files import write_file
from funduscope.inference.card import Figure
from funduscope.inference.model_file import WEIGHTS, ModelFile
from funduscope.progress import SILENT, Progress
from funduscope.training.curves import history_plot, stream_history, write_history
from funduscope.training.data.folds import in_folds
from funduscope.training.data.gather import Data, gather
from funduscope.training.export.calibration import LEAST
from funduscope.training.export.graph import traced
from funduscope.training.export.model import Grader, as_model
from funduscope.training.loop import History, weights_as_bytes
from funduscope.training.recipe import Recipe
from funduscope.training.record import begin_run, freed_on_failure, refuse_occupied, resumed_recipe
from funduscope.training.tasks.boxes import write_boxes
from funduscope.training.tasks.build import grading_task


def train(
    datasets: Sequence[Dataset],
    recipe: Recipe,
    folder: Path,
    *,
    resume: bool = False,
    folds: int = 0,
    drop_leaks: bool = False,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Leave `model.zip` and its report in `folder`, and return the report's figures."""
    refuse_occupied(folder, resume)
    recipe = resumed_recipe(folder, recipe)
    data = gather(datasets, recipe, drop_leaks, progress)
    with freed_on_failure(folder):
        begin_run(folder, recipe, data, folds=folds)
        if folds:
            _cross_validate(data, recipe, folder, folds, progress)
        grader, history = _fit(data, recipe, folder, progress)
    summary = _finish(grader, history, folder, progress)
    for number, member in enumerate(grader.network.members(), 1):
        progress.say(f"Stream {number} alone")
        named = grader.recipe.changed({"name": f"{recipe.name}-stream-{number}"})
        alone = replace(grader, network=member, recipe=named)
        _finish(alone, stream_history(history, number), folder / f"stream-{number}", progress)
    return summary


def fit_model(data: Data, recipe: Recipe, folder: Path, progress: Progress = SILENT) -> ModelFile:
    """Train on `train` and calibrate on `val`, with no report."""
    return as_model(_fit(data, recipe, folder, progress)[0])


def _fit(data: Data, recipe: Recipe, folder: Path, progress: Progress) -> tuple[Grader, History]:
    task, grader = grading_task(recipe, data)
    traced(grader.network, task.val[0].inputs(), grader.outputs)  # to fail now, and not after training
    history = task.fit_phases(folder / "checkpoints", progress)
    write_history(history, folder)
    write_file(folder / WEIGHTS, weights_as_bytes(grader.network))
    return grader, history


def _finish(grader: Grader, history: History, folder: Path, progress: Progress) -> dict[str, Any]:
    """Write a trained grader's model file, curves and evaluation."""
    data, model = grader.data, as_model(grader)
    model.save(folder / "model.zip")
    write_history(history, folder)
    split: Split = "test" if data.graded("test") else "val"
    notes = _limits(grader, model, split)
    table = predict(data.to_report(split), Screener(model), progress=progress)
    curves = plots.save(history_plot(history), folder / "curves")
    summary = _report(table, data, model.card.label, split, [*data.notes, *notes], folder, curves)
    if not table["trained_on"].all():  # else they flatter, and a card cannot say so
        figures = card_figures(summary["by"].get("dataset", {summary["dataset"]: summary}), split)
        replace(model, card=model.card.replace(figures=figures)).save(folder / "model.zip")
    marked = [photo for photo in data.photos if photo.example.masks and photo.example.split == "test"]
    if "boxes" in model.card.outputs and marked:
        boxes = write_boxes(model, marked, folder)
        for overlap, figure in boxes["average_precision"].items():
            progress.say(
                f"Boxes on {boxes['n']} photos: average precision {figure['value']:.3f} at IoU {overlap}"
            )
    return summary


def _limits(grader: Grader, model: ModelFile, split: Split) -> list[str]:
    notes, card = [], model.card
    if split == "val":
        notes.append("There is no test split. These photos set the thresholds, so the figures flatter.")
    if card.calibration is None:
        notes.append(
            f"The model is uncalibrated: `val` has under {LEAST} referable photos, or under {LEAST} others."
        )
    if grader.parent and (kept := grader.parent.card.other_findings):
        notes.append(
            f"The model still names {', '.join(kept)}. Training on photos without those labels can blunt "
            "them, so evaluate it on photos that have them."
        )
    taught = any("laser" in source.card.other_findings for source in grader.sources)
    if "laser" not in card.other_findings and (taught or "other_logits" in card.outputs):
        notes.append(
            "The model does not name laser scars, so a treated eye that looks quiet is not referred: "
            "it has not learnt them, or `val` does not support them."
        )
    return notes


def _report(
    table: pd.DataFrame,
    data: Data,
    model: str,
    split: str,
    notes: list[str],
    folder: Path,
    curves: bytes | None = None,
) -> dict[str, Any]:
    names = table["dataset"].unique()
    heading = {"model": model, "dataset": ", ".join(names), "split": split, "notes": notes}
    settings = EvaluationSettings(by=["dataset"] if len(names) > 1 else [])
    return write_report(table, data.scale, heading, folder, settings, curves).metrics


def card_figures(by_set: Mapping[str, Mapping[str, Any]], split: str) -> tuple[Figure, ...]:
    """What a model file says of itself, from the figures of each set."""
    figures = []
    for name, part in by_set.items():
        measures = {
            "qwk": part["qwk"],
            "accuracy": part["accuracy"],
            "referable_auc": part["referable"]["auc"],
        }
        figures += [
            Figure(dataset=name, split=split, measure=measure, **found)
            for measure, found in measures.items()
            if found["value"] is not None
        ]
    return tuple(figures)


def _cross_validate(data: Data, recipe: Recipe, folder: Path, folds: int, progress: Progress) -> None:
    tables = []
    for number, part in enumerate(in_folds(data, folds), 1):
        progress.say(f"Fold {number} of {folds}")
        screener = Screener(fit_model(part, recipe, folder / f"fold-{number}", progress))
        tables.append(predict(part.to_report("test"), screener, progress=progress).assign(fold=number))
    table = pd.concat(tables, ignore_index=True)
    _report(table, data, recipe.name, f"out of {folds} folds", data.notes, folder / "out-of-fold")
