"""Searching a recipe's settings for the best QWK on `val`."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from filelock import FileLock
from optuna.trial import TrialState

from funduscope.datasets.dataset import Dataset
from funduscope.errors import RecipeError, TrainingError
from funduscope.evaluation.plots import as_png, canvas
from funduscope.files import write_file
from funduscope.progress import SILENT, Progress
from funduscope.reports.tables import write_table
from funduscope.training.data.gather import Data, gather
from funduscope.training.loop import History
from funduscope.training.recipe import Recipe
from funduscope.training.record import begin_run, refuse_occupied
from funduscope.training.tasks.build import grading_task
from funduscope.training.tuning.search import Method, Search


def tune(
    datasets: Sequence[Dataset],
    recipe: Recipe,
    method: Method,
    trials: int,
    folder: Path,
    *,
    drop_leaks: bool = False,
    progress: Progress = SILENT,
) -> tuple[float, dict[str, Any]]:
    """Leave `trials.csv`, `convergence.png` and `best.toml` in `folder`; return the best trial.

    Calling it again with the same folder resumes the search, or joins it.
    """
    if not recipe.search:
        raise RecipeError(
            "The recipe has nothing to search; set a range, such as search.dropout={low=0.1,high=0.5}."
        )
    for key, allowed in recipe.search.items():
        for value in allowed.choices or (allowed.low, allowed.high):
            recipe.changed({key: value})
    refuse_occupied(folder, resume=True)
    # Test photos that a set names are never opened. Those that our own split makes are dropped after it.
    unseen = [
        replace(one, examples=tuple(example for example in one.examples if example.split != "test"))
        for one in datasets
    ]

    def without_test(recipe: Recipe, progress: Progress) -> Data:
        data = gather(unseen, recipe, drop_leaks, progress)
        return replace(
            data, photos=[photo for photo in data.photos if photo.example.split != "test"], duplicates=[]
        )

    data = without_test(recipe, progress)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".search.lock"):
        begin_run(folder, recipe, data, search=method)
    search = Search(folder, method, recipe.search, trials, recipe.seed)
    seconds = _seconds_per_trial(data, recipe)
    shape = (
        f"{search.population} candidates x {search.trials / search.population:.3g} generations = "
        if method in ("pso", "ga")
        else ""
    )
    progress.say(
        f"Cost: {shape}{search.trials} trials x about {seconds:.0f} s = about "
        f"{search.trials * seconds / 60:.1f} min."
    )

    def fitness(number: int, settings: dict[str, Any]) -> float | None:
        tried, scratch = recipe.changed(settings), folder / f"trial-{number}"
        try:
            history = _fit(
                data if _needs(tried) == _needs(recipe) else without_test(tried, SILENT), tried, scratch
            )
        except TrainingError as error:
            progress.say(f"Trial {number + 1} failed: {error}")
            return None
        finally:
            _write_results(search, recipe)
        scores = [row["score"] for row in history if "score" in row and row["phase"] == history[-1]["phase"]]
        score = max(scores) if tried.keep == "best" else scores[-1]
        progress.say(f"Trial {number + 1}/{search.trials}: QWK {score:.3f} with {settings}")
        shutil.rmtree(scratch)
        return score

    search.run(fitness)
    if not _write_results(search, recipe):
        raise TrainingError("No trial has ended well yet.")
    return search.study.best_value, search.study.best_params


def _needs(recipe: Recipe) -> tuple[object, ...]:
    """Recipes that agree in this can share their photos."""
    return recipe.preprocessing, recipe.takes_masks


def _fit(data: Data, recipe: Recipe, folder: Path) -> History:
    return grading_task(recipe, data)[0].fit_phases(folder, SILENT)


def _seconds_per_trial(data: Data, recipe: Recipe) -> float:
    """Scaled up from a short epoch. Filling the cache of a frozen trunk, which happens once, is left out."""
    train, val = data.graded("train"), data.graded("val")
    few = train[: 3 * recipe.batch_size] + [photo for photo in data.photos if photo.example.masks]
    with TemporaryDirectory() as scratch:
        probe = recipe.changed({"epochs": 1, "photos_per_epoch": None, "processes": 1})
        history = _fit(
            replace(data, photos=few + val[: max(1, len(few) * len(val) // len(train))]), probe, Path(scratch)
        )
    return (
        float(np.mean([row["seconds"] for row in history]))
        / len(few)
        * recipe.epoch_length(len(train))
        * recipe.epochs
    )


def _write_results(search: Search, recipe: Recipe) -> bool:
    with search.lock:
        trials = search.study.get_trials(states=[TrialState.COMPLETE, TrialState.FAIL])
        done = [trial for trial in trials if trial.value is not None]
        if not done:
            return False
        rows = [{"trial": trial.number + 1, "val_qwk": trial.value, **trial.params} for trial in trials]
        write_table(search.folder / "trials.csv", ["trial", "val_qwk", *search.space], rows)
        write_file(search.folder / "best.toml", recipe.changed(search.study.best_params).as_toml())
        numbers, values = [trial.number + 1 for trial in done], np.array([trial.value for trial in done])
        figure, (axes,) = canvas(width=6)
        axes.plot(numbers, values, "o", label="trial")
        axes.step(numbers, np.maximum.accumulate(values), where="post", label="best so far")
        axes.set(xlabel="Trial", ylabel="QWK on val", title=f"Search by {search.method.upper()}")
        axes.legend(frameon=False)
        write_file(search.folder / "convergence.png", as_png(figure))
        return True
