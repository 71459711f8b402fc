"""The searches, on a sphere and on drawn eyes."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import COMMAND, invoke, rows_of
from training_helpers import options

from funduscope.errors import UsageError
from funduscope.progress import SILENT
from funduscope.training.recipe import Range, load_recipe
from funduscope.training.tuning.ranges import ranges_to_search
from funduscope.training.tuning.search import Plan, Search, sweep
from funduscope.training.tuning.swarm import Swarm

QUICK = ["pretrained=false", "preprocessing.size=32", "batch_size=16", "backbone=test_resnet", "epochs=1"]
PLANE = dict.fromkeys("xy", Range(low=-5.0, high=5.0))


def sphere(_, place):
    return -sum((value - 1) ** 2 for value in place.values())


@pytest.mark.parametrize(("method", "within"), [("pso", 0.3), ("ga", 0.6)])
def test_searches_close_in_on_the_spheres_optimum(tmp_path, method, within):
    search = Search(tmp_path, Plan(method, 100), PLANE, {}, seed=0)
    search.run(sphere)
    values = [trial.value for trial in search.study.trials]
    assert max(values) > -within
    assert np.median(values[-20:]) > np.median(values[:10]) / 4  # which random search would not do


def test_searches_of_one_seed_start_from_the_same_trials_and_then_part(tmp_path):
    tried = []
    for method in ("pso", "ga", "tpe"):
        (tmp_path / method).mkdir()
        search = Search(tmp_path / method, Plan(method, 8, population=4), PLANE, {}, seed=3)
        search.run(sphere)
        tried.append([trial.value for trial in search.study.trials])
    assert len({tuple(values[:4]) for values in tried}) == 1
    assert len({tuple(values[4:]) for values in tried}) == 3


def test_a_swarm_without_inertia_or_pulls_stands_still(tmp_path):
    search = Search(tmp_path, Plan("pso", 6, population=3, swarm=Swarm(0, 0, 0)), PLANE, {}, seed=0)
    search.run(sphere)
    values = [trial.value for trial in search.study.trials]
    assert values[3:] == pytest.approx(values[:3])


@pytest.mark.parametrize("method", ["grid", "tpe"])
def test_a_shared_search_runs_each_trial_once(tmp_path, method):
    ranges, tried = {"x": Range(choices=(0, 1)), "y": Range(low=0.01, high=1.0, log=True)}, []

    def fitness(number, place):
        tried.append((number, tuple(place.values())))
        return sphere(number, place)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: Search(tmp_path, Plan(method, 6), ranges, {}, 0).run(fitness), range(2)))
    assert sorted(number for number, _ in tried) == list(range(6))
    assert len({place for _, place in tried}) == 6


def test_a_key_says_whether_its_range_is_of_whole_numbers():
    recipe = load_recipe("swarm-cnn", ["search={oversample={low=0, high=1}, head_width={low=8, high=9}}"])
    ranges = ranges_to_search(recipe, SILENT)
    assert [type(ranges[key].low) for key in ("oversample", "head_width")] == [float, int]


def test_a_search_goes_on_with_the_kind_of_range_that_it_began_with(tmp_path):
    for trials, high in ((2, 9), (4, 9.0)):
        search = Search(tmp_path, Plan("pso", trials), {"x": Range(low=0, high=high)}, {}, seed=0)
        search.run(lambda _, place: place["x"])
    assert [type(trial.params["x"]) for trial in search.study.trials] == [int] * 4


@pytest.mark.parametrize(("schedules", "searched"), [(["cosine"], False), (["cosine", "plateau"], True)])
def test_a_key_that_does_nothing_in_any_trial_is_not_searched(schedules, searched):
    search = {"plateau_patience": {"low": 1, "high": 4}, "schedule": {"choices": schedules}}
    ranges = ranges_to_search(load_recipe("swarm-cnn", {"search": search}), SILENT)
    assert ("plateau_patience" in ranges) == searched


def test_a_sweep_changes_one_factor_at_a_time():
    trials = sweep({"a": Range(choices=(1, 2, 3)), "b": Range(low=0, high=4)}, {"a": 2, "b": 9})
    assert [(one["a"], one["b"]) for one in trials] == [(2, 9), (1, 9), (3, 9), (2, 0), (2, 2), (2, 4)]


def test_searches_are_compared_on_the_metric_that_is_chosen(drawn_set, tmp_path):
    settings = options(*QUICK, "select=loss", "search={dropout={choices=[0.1, 0.2]}}")
    searches = "--search", "sweep", "--search", "pso", "--trials", 2
    invoke("tune", drawn_set, "--recipe", "swarm-cnn", *searches, "-o", tmp_path, *settings)
    trials = rows_of(tmp_path / "sweep/trials.csv")
    assert [row["dropout"] for row in trials] == ["0.4", "0.1"]
    assert {"val_qwk", "val_accuracy", "val_precision", "val_recall", "val_f1", "val_kappa"} < trials[
        0
    ].keys()
    best = min(trials, key=lambda row: float(row["val_loss"]))
    assert load_recipe(tmp_path / "sweep/best.toml").dropout == float(best["dropout"])
    assert [row["search"] for row in rows_of(tmp_path / "searches.csv")] == ["sweep", "pso"]
    assert (tmp_path / "convergence.pdf").exists() and (tmp_path / "sweep/sweep.pdf").exists()


def test_a_swarms_constant_is_refused_for_another_search(drawn_set, tmp_path):
    with pytest.raises(UsageError, match="--inertia"):
        invoke("tune", drawn_set, "--recipe", "swarm-cnn", "--search", "ga", "--inertia", 0.5, "-o", tmp_path)


def test_tune_survives_a_kill_and_never_opens_test(drawn_set, tmp_path):
    shutil.copytree(drawn_set.parent, tmp_path / "set")
    held_back = ["99_left,0,test", "99_right,0,val"]  # the other eye of a test patient must not choose either
    for name in ("99_left.png", "99_right.png"):
        (tmp_path / "set" / name).touch()
    rows = [f"{number}_left,{number % 5},{'train' if number < 20 else 'val'}" for number in range(30)]
    (tmp_path / "set/labels.csv").write_text("\n".join(["image,grade,split", *rows, *held_back]))
    search = "--search", "pso", "--trials", "6", "-o", tmp_path / "out"
    arguments = ["tune", tmp_path / "set", "--recipe", "swarm-cnn", *search, *options(*QUICK)]
    first = subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True)
    while first.poll() is None and not (tmp_path / "out/trial-1").exists():
        time.sleep(0.01)
    first.kill()
    assert "Cost: 3 candidates x 2 generations" in first.communicate()[1]
    invoke(*arguments)
    trials = rows_of(tmp_path / "out/trials.csv")
    assert [row["trial"] for row in trials if row["val_qwk"]] == list("123456")
    best = max(trials, key=lambda row: float(row["val_qwk"]))
    assert load_recipe(tmp_path / "out/best.toml").dropout == float(best["dropout"])
