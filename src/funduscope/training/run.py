"""A whole run: split, train, export, calibrate, report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset, Split
from funduscope.datasets.splits import assign_splits, deal, families
from funduscope.domain.scales import GRADE_NAMES
from funduscope.errors import DatasetError
from funduscope.evaluation.evaluate import EvaluationSettings, write_report
from funduscope.evaluation.plots import history_plot
from funduscope.evaluation.predictions import predict
from funduscope.files import write_file
from funduscope.inference.card import FORMAT, Card, Figure, TrainingSet
from funduscope.inference.model_file import GATE, GRADER, MAPS, TRAINED_ON, WEIGHTS, ModelFile, photo_key
from funduscope.progress import SILENT, Progress
from funduscope.reports.tables import write_table
from funduscope.training.data.gather import Data, gather
from funduscope.training.export.calibration import LEAST, raw_outputs
from funduscope.training.export.graph import export
from funduscope.training.export.thresholds import calibrate
from funduscope.training.loop import History, weights_as_bytes
from funduscope.training.recipe import Recipe
from funduscope.training.record import begin_run, refuse_occupied
from funduscope.training.tasks.build import grading_task
from funduscope.training.weights import half_precision_weights

_CHECKED_PHOTOS = 6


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
    data = gather(datasets, recipe, drop_leaks, progress)
    begin_run(folder, recipe, data, folds=folds)
    if folds:
        _cross_validate(data, recipe, folder, folds, progress)
    model, history = fit_model(data, recipe, folder, progress)
    model.save(folder / "model.zip")
    split: Split = "test" if data.graded("test") else "val"
    notes = [
        *data.notes,
        *["There is no test split. These photos set the thresholds, so the figures flatter."]
        * (split == "val"),
    ]
    if model.card.calibration is None:
        notes.append(
            f"The model is uncalibrated: `val` has under {LEAST} referable photos, or under {LEAST} others."
        )
        progress.say(notes[-1])
    table = predict([photo.example for photo in data.graded(split)], Screener(model), progress=progress)
    curves = history_plot(history)
    write_file(folder / "curves.png", curves)
    summary = _report(table, data, model.card.label, split, notes, folder, curves)
    replace(model, card=model.card.model_copy(update={"figures": _figures(summary)})).save(
        folder / "model.zip"
    )
    return summary


def fit_model(
    data: Data, recipe: Recipe, folder: Path, progress: Progress = SILENT
) -> tuple[ModelFile, History]:
    """Train on `train` and calibrate on `val`. The gate and the maps are the bundled model's."""
    task, sources = grading_task(recipe, data)
    network = task.network
    history = task.fit_phases(folder / "checkpoints", progress)
    write_table(folder / "history.csv", list(dict.fromkeys(key for row in history for key in row)), history)
    write_file(folder / WEIGHTS, weights_as_bytes(network))

    samples = [photo.inputs() for photo in task.val[:: max(1, len(task.val) // _CHECKED_PHOTOS)]]
    graph = export(network, samples, ["grade_logits", "evidence", *["edema_logits"] * task.gives_edema])
    outputs = raw_outputs(graph, (photo.inputs() for photo in task.val))
    calibration, thresholds = calibrate(
        outputs,
        [photo.example for photo in task.val],
        recipe.sensitivity,
        cuts=recipe.grade_rule == "cuts",
        borderline=recipe.network == "screening",
    )

    bundled, counts = ModelFile.open(), Counter(photo.example.dataset for photo in task.train)
    sets = [TrainingSet(name=one.name, terms=one.terms, photos=counts[one.name]) for one in data.datasets]
    inherited = dict.fromkeys(one for model in sources for one in model.card.training_sets if one not in sets)
    card = Card(
        format=FORMAT,
        name=recipe.name,
        version=recipe.version,
        scale=data.scale,
        preprocessing=recipe.preprocessing,
        inputs=tuple(samples[0]),
        outputs=(*outputs, "evidence"),
        extras=("train",) if recipe.preprocessing.features else (),
        calibration=calibration,
        thresholds=thresholds,
        gate=bundled.card.gate,
        maps=bundled.card.maps,
        training_sets=(*inherited, *sets),
        recipe=recipe.model_dump(mode="json", exclude={"start_from", "teachers"}),
    )
    seen = {photo_key(photo.digest) for photo in task.train}.union(*(one.trained_on() for one in sources))
    members = {name: content for name, content in bundled.members.items() if name in (GATE, MAPS)}
    members |= {GRADER: graph, TRAINED_ON: b"".join(sorted(seen))}
    if recipe.network == "screening":
        members[WEIGHTS] = half_precision_weights(network)
    return ModelFile(card, members).stamped(), history


def _report(
    table: pd.DataFrame,
    data: Data,
    model: str,
    split: str,
    notes: list[str],
    folder: Path,
    curves: bytes | None = None,
) -> dict[str, Any]:
    if 0 < (seen := int(table["trained_on"].sum())) < len(table):
        notes = [
            *notes,
            f"A model that this run learnt from was trained on {seen} of these photos. "
            "No figure counts them.",
        ]
        table = table.assign(counted=~table["trained_on"])
    elif seen:
        notes = [
            *notes,
            "A model that this run learnt from was trained on all these photos, so the figures flatter.",
        ]
    names = table["dataset"].unique()
    heading = {"model": model, "dataset": ", ".join(names), "split": split, "notes": notes}
    return write_report(
        table,
        GRADE_NAMES[data.scale],
        heading,
        folder,
        EvaluationSettings(by=["dataset"] * (len(names) > 1)),
        curves,
    )


def _figures(summary: dict[str, Any]) -> tuple[Figure, ...]:
    figures = []
    for name, part in summary["by"].get("dataset", {summary["dataset"]: summary}).items():
        measures = {
            "qwk": part["qwk"],
            "accuracy": part["accuracy"],
            "referable_auc": part["referable"]["auc"],
        }
        figures += [
            Figure(dataset=name, split=summary["split"], measure=measure, **found)
            for measure, found in measures.items()
            if found["value"] is not None
        ]
    return tuple(figures)


def _cross_validate(data: Data, recipe: Recipe, folder: Path, folds: int, progress: Progress) -> None:
    """Folds divide all but `test`. Each fold's model takes its own `val` from the other folds."""
    examples = [photo.example for photo in data.photos]
    groups = [group for group in families(examples, data.duplicates) if examples[group[0]].split != "test"]
    if folds < 2 or len(groups) < 4 * folds:
        raise DatasetError(
            f"{len(groups)} patients cannot be dealt into {folds} folds; each of at least 2 needs 4."
        )
    fold_of = deal(examples, groups, [1 / folds] * folds, seed=0)
    tables = []
    for fold in range(folds):
        progress.say(f"Fold {fold + 1} of {folds}")
        marked = [
            replace(example, split="test" if fold_of.get(index, fold) == fold else "train")
            for index, example in enumerate(examples)
        ]
        resplit = assign_splits(marked, data.duplicates, seed=0)
        part = replace(
            data,
            photos=[replace(data.photos[index], example=resplit[index]) for index in sorted(fold_of)],
            duplicates=[],
        )
        model, _ = fit_model(part, recipe, folder / f"fold-{fold + 1}", progress)
        tables.append(
            predict(
                [photo.example for photo in part.graded("test")], Screener(model), progress=progress
            ).assign(fold=fold + 1)
        )
    _report(
        pd.concat(tables, ignore_index=True),
        data,
        recipe.name,
        f"out of {folds} folds",
        data.notes,
        folder / "out-of-fold",
    )
