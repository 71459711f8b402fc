"""Which models count as seeds of one method, what each mean rests on, and costs that cannot be measured."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import encoded

from funduscope.api.screener import Screener
from funduscope.evaluation.api import evaluate
from funduscope.evaluation.compare import compare
from funduscope.evaluation.report import Evaluation
from funduscope.inference.model_file import GRADER

LABELS = pd.DataFrame({"image": [f"photo{number}.jpg" for number in range(30)], "grade": np.arange(30) % 5})
SAID = LABELS.assign(grade=np.arange(30) % 4)


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(Evaluation, "plots", lambda self: {})


@pytest.fixture
def external(tmp_path, photo):
    (tmp_path / "a.jpg").write_bytes(encoded(photo))
    return pd.DataFrame({"image": [tmp_path / "a.jpg"], "grade": [2]})


def run(folder, seed, **more):
    evaluate(LABELS[:10], output=folder, predictions=SAID[:10])
    (folder / "run.json").write_text(json.dumps({"seed": seed, "recipe": {"seed": seed}, "data": {}, **more}))
    return folder


def test_runs_with_other_code_are_no_seeds_of_one_method(tmp_path):
    codes = {
        "old": {},
        "built-in": {"code": {}},
        "net": {"code": {"Net": "1"}},
        "new": {"code": {"Net": "2"}},
    }
    runs = [run(tmp_path / name, seed, **code) for seed, (name, code) in enumerate(codes.items())]
    comparison = compare(runs)
    assert list(comparison.repeats.index) == ["old, built-in"]
    assert any(note.startswith("old, built-in, net, new: These share a recipe") for note in comparison.notes)


def test_a_second_run_with_one_seed_is_named_as_left_out(tmp_path):
    comparison = compare(
        {rate: run(tmp_path / str(rate), seed) for rate, seed in {1: 0, 2: 1, 0.5: 0}.items()}
    )
    assert list(comparison.repeats.index) == ["1, 2"]
    assert "0.5: Left out of the mean, since 1 has the same seed." in comparison.notes


def test_sizes_in_two_precisions_are_said_to_be_so(tmp_path):
    for name, graph in {"halved": b"weight.half", "whole": b"weight"}.items():
        with zipfile.ZipFile(run(tmp_path / name, 0) / "model.zip", "w") as model:
            model.writestr(GRADER, graph)
    notes = compare([tmp_path / "halved", tmp_path / "whole"]).notes
    assert [note.partition(":")[0] for note in notes if "full precision" in note] == ["whole"]


def test_evaluations_opened_from_runs_are_seeds(tmp_path):
    opened = {name: Evaluation.open(run(tmp_path / name, seed)) for seed, name in enumerate("ab")}
    repeats = compare(opened).repeats
    assert repeats.loc["a, b", ["n", "rests_on"]].tolist() == [2, "the 10 shared photos"]


def test_seeds_of_runs_are_repeats_on_an_external_set(tmp_path, external, screener):
    for seed, (name, data) in enumerate({"a": "1", "b": "1", "c": "2"}.items()):
        folder = run(tmp_path / name, seed, data={"set": data})
        screener.model.save(folder / "model.zip")
        evaluate(external, folder, tmp_path / "external" / name, workers=1)
    assert list(compare([tmp_path / "external" / name for name in "abc"]).repeats.index) == ["a, b"]


def test_a_model_without_its_run_is_known_by_its_card(external, screener):
    def evaluated(policy="ico-high", **recipe):
        model = replace(screener.model, card=screener.card.model_copy(update={"recipe": recipe}))
        return evaluate(external, Screener(model), policy=policy, workers=1)

    evaluations = {
        "a": evaluated(seed=0),
        "b": evaluated(seed=1),
        "other code": evaluated(seed=2, code={"Net": "1"}),
        "other policy": evaluated("ada", seed=3),
    }
    assert list(compare(evaluations).repeats.index) == ["a, b"]


def test_each_row_of_folds_says_which_photos_it_rests_on(tmp_path):
    in_folds = SAID.assign(fold=np.arange(30) % 2)
    evaluate(LABELS[10:], predictions=in_folds[10:]).write(run(tmp_path, 0) / "out-of-fold")
    comparison = compare({"run": tmp_path, "table": in_folds[:10]})
    assert comparison.repeats["rests_on"].to_dict() == {
        "run": "its 20 train and val photos, divided",
        "table": "10 of the 10 shared photos, divided",
    }
    assert "its 20 train and val photos" in comparison.markdown()
    assert any(note.startswith("run: The folds are the run's own") for note in comparison.notes)


def test_a_model_with_a_users_step_has_a_size_and_a_reason_for_having_no_time(tmp_path, screener):
    card = screener.card.model_dump(mode="json")
    card["preprocessing"]["steps"] = [{"name": "elsewhere:step"}]
    with zipfile.ZipFile(run(tmp_path, 0) / "model.zip", "w") as archive:
        for name, content in {"card.json": json.dumps(card), **screener.model.members}.items():
            archive.writestr(name, content)
    comparison = compare({"mine": tmp_path})
    assert comparison.table.loc["mine", "size_mb"] == len(screener.model.members[GRADER]) / 1e6
    assert np.isnan(comparison.table.loc["mine", "ms_per_photo"])
    assert "not measured" in comparison.notes[-1] and "FUNDUSCOPE_TRUST" in comparison.notes[-1]
