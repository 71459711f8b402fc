"""Searching a recipe's settings for the best figure on `val`."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from filelock import FileLock

from funduscope.datasets.dataset import Dataset
from funduscope.errors import TrainingError
from funduscope.progress import SILENT, Progress
from funduscope.training.data.gather import Data, gather
from funduscope.training.loop import History
from funduscope.training.recipe import Recipe
from funduscope.training.record import begin_run, refuse_occupied, resumed_recipe
from funduscope.training.tasks.build import grading_task
from funduscope.training.tuning.ranges import ranges_to_search
from funduscope.training.tuning.results import METRIC_NAMES, Results, write_results
from funduscope.training.tuning.search import Plan, Search
from funduscope.training.tuning.swarm import Swarm


def tune(
    datasets: Sequence[Dataset],
    recipe: Recipe,
    plan: Plan,
    folder: Path,
    *,
    drop_leaks: bool = False,
    progress: Progress = SILENT,
) -> Results:
    """Leave `trials.csv`, `convergence.png` and `best.toml` in `folder`.

    Calling it again with the same folder resumes the search, or joins it.
    """
    ranges = ranges_to_search(recipe, progress)
    refuse_occupied(folder, resume=True)
    recipe = resumed_recipe(folder, recipe)
    data = _without_test(datasets, recipe, drop_leaks, progress)
    seconds = _seconds_per_trial(data, recipe)  # first, since it also shows that the network can be built
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".search.lock"):
        begin_run(folder, recipe, data, **_identity(plan))
    search = Search(folder, plan, ranges, {key: recipe.value_of(key) for key in ranges}, recipe.seed)
    progress.say(_cost(search, seconds))
    chosen = f"val_{recipe.select}"

    def fitness(number: int, settings: dict[str, Any]) -> float | None:
        tried, scratch = recipe.changed(settings), folder / f"trial-{number}"
        photos = (
            data if _needs(tried) == _needs(recipe) else _without_test(datasets, tried, drop_leaks, SILENT)
        )
        write_results(search, recipe, plotted=False)
        try:
            kept = _kept_epoch(_fit(photos, tried, scratch), tried)
        except TrainingError as error:
            progress.say(f"Trial {number + 1} failed: {error}")
            return None
        figures = {key: value for key, value in kept.items() if key.startswith("val_")}
        # An undefined figure counts as 0 in the search, so it must in its results.
        search.note(number, figures | {chosen: float(np.nan_to_num(kept[chosen]))})
        figure = f"{METRIC_NAMES[recipe.select]} {kept[chosen]:.3f}"
        progress.say(f"Trial {number + 1}/{search.trials}: {figure} with {settings}")
        shutil.rmtree(scratch)
        return kept["score"]

    search.run(fitness)
    if not (results := write_results(search, recipe, plotted=True)):
        raise TrainingError("No trial has ended well yet.")
    return results


def _identity(plan: Plan) -> dict[str, Any]:
    """What must not change when a search goes on. The number of trials may."""
    identity: dict[str, Any] = {"search": plan.method}
    if plan.population:
        identity["population"] = plan.population
    if plan.method == "pso" and plan.swarm != Swarm():
        identity |= asdict(plan.swarm)
    return identity


def _without_test(datasets: Sequence[Dataset], recipe: Recipe, drop_leaks: bool, progress: Progress) -> Data:
    """No photo of a set's own test patients is opened. Those that our split makes are dropped after it."""
    if recipe.split is None:
        tested = {example.group for one in datasets for example in one.examples if example.split == "test"}
        datasets = [
            replace(one, examples=tuple(example for example in one.examples if example.group not in tested))
            for one in datasets
        ]
    data = gather(datasets, recipe, drop_leaks, progress)
    photos = [photo for photo in data.photos if photo.example.split != "test"]
    return replace(data, photos=photos, duplicates=[])


def _needs(recipe: Recipe) -> tuple[object, ...]:
    """Recipes that agree in this can share their photos."""
    return recipe.preprocessing, recipe.weight_of("box") > 0


def _fit(data: Data, recipe: Recipe, folder: Path) -> History:
    return grading_task(recipe, data)[0].fit_phases(folder, SILENT)


def _kept_epoch(history: History, recipe: Recipe) -> dict[str, float]:
    rows = [row for row in history if "score" in row and row["phase"] == history[-1]["phase"]]
    return max(rows, key=lambda row: row["score"]) if recipe.keep == "best" else rows[-1]


def _cost(search: Search, seconds: float) -> str:
    shape = ""
    if search.method in ("pso", "ga"):
        shape = f"{search.population} candidates x {search.trials / search.population:.3g} generations = "
    elif search.trials < len(search.listed):
        shape = f"of all {len(search.listed)}, "
    minutes = search.trials * seconds / 60
    return f"Cost: {shape}{search.trials} trials x about {seconds:.0f} s = about {minutes:.1f} min."


def _seconds_per_trial(data: Data, recipe: Recipe) -> float:
    """Scaled up from a short epoch. Filling the cache of a frozen trunk, which happens once, is left out."""
    train, val = data.graded("train"), data.graded("val")
    few = train[: 3 * recipe.batch_size] + [photo for photo in data.photos if photo.example.masks]
    with TemporaryDirectory() as scratch:
        probe = recipe.changed({"epochs": 1, "photos_per_epoch": None, "processes": 1})
        history = _fit(
            replace(data, photos=few + val[: max(1, len(few) * len(val) // len(train))]), probe, Path(scratch)
        )
    seconds_a_photo = float(np.mean([row["seconds"] for row in history])) / len(few)
    return seconds_a_photo * recipe.epoch_length(len(train)) * recipe.epochs
