"""A user's own network, loss, step and scale, through the commands and through Python."""

import json
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import own_method
import pandas as pd
import pytest
from helpers import DEMO, invoke, rows_of, run
from training_helpers import options

from funduscope import Screener, compare, embed, train
from funduscope.datasets.load import load_dataset
from funduscope.domain.scales import grade_names
from funduscope.errors import FunduscopeError, ModelError, RecipeError
from funduscope.evaluation.origin import origin_of_run
from funduscope.imaging.preprocessing import prepare
from funduscope.inference.model_file import ModelFile
from funduscope.training.data.cache import fill_cache
from funduscope.training.data.gather import gather
from funduscope.training.export.model import recipe_for_card
from funduscope.training.own_code import code_hashes
from funduscope.training.recipe import load_recipe
from funduscope.training.record import begin_run
from funduscope.training.registries import NETWORKS
from funduscope.training.weights import trained_network

SMALL = ['network="own_method:Small"', "preprocessing.size=32", "epochs=2", "learning_rate=1e-2"]
GAMMA = 'preprocessing.steps=[{name="own_method:gamma", settings={power=0.7}}]'
OWN = [*SMALL, "width=6", 'loss="own_method:Smoothed"', "smoothing=0.2", GAMMA]


@pytest.fixture(scope="module")
def own_run(drawn_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "run"
    invoke(
        "train", drawn_set, "--recipe", "swarm-cnn", "--scale", "a, b, c | d, e", "-o", folder, *options(*OWN)
    )
    return folder


def test_an_own_method_trains_with_its_settings(own_run):
    recipe = load_recipe(own_run / "recipe.toml")
    assert (recipe.width, recipe.smoothing) == (6, 0.2)
    assert trained_network(own_run)[0].classify.in_features == 6
    metrics = json.loads((own_run / "metrics.json").read_text())
    assert (metrics["unreadable"], list(metrics["classes"])) == (0, list("abcde"))


def test_an_own_method_is_explained_and_embedded(own_run, tmp_path):
    invoke("explain", own_run, DEMO, "--grade", 1, "-o", tmp_path)
    assert (tmp_path / "demo/grad-cam-1.png").exists()
    (tmp_path / "cut.jpg").write_bytes(DEMO.read_bytes()[:500])
    table = embed([DEMO, tmp_path / "cut.jpg"], own_run)
    assert list(table) == ["image", "error", *(f"e{index}" for index in range(6))]
    assert table["e0"].notna().tolist() == (table["error"] == "").tolist() == [True, False]


def test_a_label_table_is_embedded_with_its_labels_and_splits(own_run, tmp_path):
    invoke("embed", own_run, own_run / "split.csv", "-o", tmp_path / "vectors.csv")
    table, split = pd.read_csv(tmp_path / "vectors.csv"), pd.read_csv(own_run / "split.csv")
    labels = ["image", "patient", "grade", "split"]
    pd.testing.assert_frame_equal(table[labels], split[labels])
    last = embed(split["image"].iloc[-1], own_run).filter(regex=r"^e\d").iloc[0]
    assert table.iloc[-1][last.index].tolist() == pytest.approx(last.tolist(), abs=1e-6)


def test_labels_stay_as_written_beside_a_photo_without_any_and_are_not_overwritten(own_run, tmp_path):
    labels, vectors = tmp_path / "labels.csv", tmp_path / "vectors.csv"
    labels.write_text(f"image,grade,patient\n{DEMO},2,017\n")
    invoke("embed", own_run, labels, DEMO, "-o", vectors)
    rows = pd.read_csv(vectors, dtype=str, keep_default_na=False)
    assert rows[["grade", "patient", "split"]].to_numpy().tolist() == [["2", "017", ""], ["", "", ""]]
    with pytest.raises(FunduscopeError, match="is an input"):
        invoke("embed", own_run, vectors, "-o", vectors)


def test_every_row_to_embed_is_answered_whatever_holds_the_photos(own_run):
    labels = pd.DataFrame({"image": [DEMO, "gone.jpg"], "grade": ["1-3", "0"]})
    table = embed(labels, own_run)
    assert table.loc[0, "grade_range"] == "1 to 3" and "gone.jpg" in table.loc[1, "error"]
    assert len(embed(labels["image"][:1], own_run)) == len(embed(DEMO.parent.glob("*.jpg"), own_run)) == 1
    assert embed(labels[:1].assign(grade=1), own_run, scale="binary")["grade"].tolist() == [1]
    with pytest.raises(FunduscopeError, match="Give paths or DataFrames, not int"):
        embed(17, own_run)


def test_a_data_frame_is_embedded_by_the_bundled_model():
    table = embed(pd.DataFrame({"image": [str(DEMO)], "grade": [2], "patient": ["017"]}))
    assert table.loc[0, ["patient", "grade", "error"]].tolist() == ["017", 2, ""]
    assert table["grade"].dtype == "Int64" and table.filter(regex=r"^e\d").iloc[0].std() > 0


def test_an_own_key_is_tuned(drawn_set, tmp_path):
    settings = options(*SMALL, "epochs=1", "search={width={choices=[4, 6]}}")
    invoke("tune", drawn_set, "--recipe", "swarm-cnn", "--search", "grid", "-o", tmp_path, *settings)
    assert sorted(row["width"] for row in rows_of(tmp_path / "trials.csv")) == ["4", "6"]


def test_a_steps_setting_is_swept_from_its_default(drawn_set, tmp_path):
    key = "preprocessing.steps.0.settings.power"
    search = f'search={{"{key}"={{low=1, high=2}}}}'
    settings = options(*SMALL, "epochs=1", 'preprocessing.steps=["own_method:gamma"]', search)
    invoke("tune", drawn_set, "--recipe", "swarm-cnn", "--search", "sweep", "-o", tmp_path, *settings)
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert trials[key].tolist() == [0.8, 1, 1.5, 2] and trials["val_loss"].is_unique
    assert load_recipe(tmp_path / "best.toml").value_of(key) == trials[key][trials["val_qwk"].idxmax()]


def test_a_model_that_needs_an_own_step_stops_until_the_user_trusts_it(own_run, monkeypatch):
    folder = Path(own_method.__file__).parent
    refused = run("grade", DEMO, "--model", own_run, cwd=folder)
    assert refused.returncode == 2
    assert "needs the step own_method:gamma" in refused.stderr
    monkeypatch.setenv("FUNDUSCOPE_TRUST", "own_method:gamma")
    assert run("grade", DEMO, "--model", own_run, cwd=folder).returncode == 0


def test_a_run_with_an_own_step_is_compared_without_its_code(own_run):
    compared = run("compare", own_run, own_run, "-o", own_run.parent / "compared")
    assert compared.returncode == 0, compared.stderr


def test_a_model_file_cannot_make_a_module_load(screener, tmp_path, monkeypatch):
    (tmp_path / "named_by_a_card.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    recipe = screener.card.recipe | {"network": "named_by_a_card:Net"}
    replace(screener.model, card=screener.card.model_copy(update={"recipe": recipe})).save(tmp_path / "a.zip")
    with pytest.raises(ModelError, match="never runs code"):
        trained_network(tmp_path / "a.zip")
    assert "named_by_a_card" not in sys.modules


def test_a_strangers_run_cannot_call_a_librarys_function_as_its_step(screener, tmp_path):
    card = screener.card.model_dump(mode="json")
    card["preprocessing"]["steps"] = [{"name": "shutil:copy"}]
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("card.json", json.dumps(card))
    recipe = {"network": "screening", "preprocessing": card["preprocessing"]}
    (tmp_path / "run.json").write_text(json.dumps({"recipe": recipe}))
    with pytest.raises(ModelError, match="never runs code"):
        trained_network(tmp_path)


def test_a_card_keeps_only_the_bare_names_of_own_classes(own_run):
    recipe = ModelFile.open(own_run).card.recipe
    assert (recipe["network"], recipe["loss"]) == ("Small", "Smoothed")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("width=0", "width cannot be used"),
        ("backbone=resnet18", "no key 'backbone'"),
        ("smoothing=0.1", "no key 'smoothing'"),
        ('network="own_method:Large"', "cannot be imported"),
        ('network="own_method:gamma"', "is no network"),
        ("loss=hinge", "There is no loss 'hinge'"),
        ('preprocessing.steps=[{name="own_method:gamma", settings={power="high"}}]', "cannot take.*power"),
        ('preprocessing.steps=[{name="own_method:trim", settings={margins=[1]}}]', "cannot take.*margins"),
        ('preprocessing.steps=["own_method:trim"]', "must return an 8-bit"),
        ("preprocessing.steps.3.settings.power=1", "no '3' there"),
        ('preprocessing.steps=["own_method:as_floats"]', "must return an 8-bit"),
    ],
)
def test_own_settings_are_checked(setting, message):
    with pytest.raises(RecipeError, match=message):
        load_recipe("swarm-cnn", [*SMALL, setting])


def test_an_installed_package_offers_a_network_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "lab-1.dist-info/entry_points.txt").write_text(
        "[funduscope.networks]\nlab = own_method:Small"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert "lab" in NETWORKS.names()
    assert load_recipe("swarm-cnn", ["network=lab"]).width == 8


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"network": own_method.Silent}, "no output 'evidence'"),
        ({"network": own_method.Bare}, "must give a dict"),
        ({"network": own_method.Untraceable}, "cannot be exported.*erfinv"),
        ({"loss": own_method.Averaged}, "one number for each photo"),
    ],
)
def test_a_part_that_cannot_work_is_refused_before_it_trains(drawn_set, tmp_path, part, message):
    settings = {"network": own_method.Small, "preprocessing.size": 32} | part
    with pytest.raises(FunduscopeError, match=message):
        train(drawn_set, "swarm-cnn", tmp_path, settings=settings)
    assert not any(tmp_path.iterdir())


def test_a_step_is_tried_on_a_field_of_the_recipes_size():
    step = {"name": own_method.trim, "settings": {"margins": [50, 20]}}
    recipe = load_recipe("swarm-cnn", {"preprocessing.steps": [step]})
    assert prepare(DEMO, recipe.preprocessing).inputs["image"].shape == (224, 224, 3)


def test_the_cache_is_filled_anew_when_a_steps_helper_changes(drawn_set, tmp_path, monkeypatch):
    (tmp_path / "helped.py").write_text("def step(image):\n    return helper(image)\nhelper = abs\n")
    monkeypatch.syspath_prepend(tmp_path)
    preprocessing = load_recipe("swarm-cnn", ['preprocessing.steps=["helped:step"]']).preprocessing
    examples = load_dataset(drawn_set).examples[:1]
    (before,) = fill_cache(examples, preprocessing)
    monkeypatch.setattr("helped.helper", lambda image: 255 - image)
    (after,) = fill_cache(examples, preprocessing)
    assert (after.inputs()["image"] == 255 - before.inputs()["image"]).all()
    (tmp_path / "helped.py").write_text("# A change that no trial picture would show")
    assert next(fill_cache(examples, preprocessing)).file != after.file


def test_two_networks_of_one_name_have_different_hashes(own_run):
    hashes = json.loads((own_run / "run.json").read_text())["code"]
    assert hashes == ModelFile.open(own_run).card.recipe["code"]
    assert hashes.keys() == {"network", "loss", "steps"}

    def hashed(base, seed):
        same_name = type("Small", (base,), {})
        return code_hashes(load_recipe("swarm-cnn", {"network": same_name, "seed": seed}))["network"]

    assert hashed(own_method.Small, 1) == hashed(own_method.Small, 0) != hashed(own_method.Silent, 0)
    assert code_hashes(load_recipe(own_run / "recipe.toml", {"seed": 1})) == hashes
    assert code_hashes(load_recipe("swarm-cnn")) == {}


@pytest.fixture
def edited(monkeypatch):
    def trunk(self, image):
        return {"map": self.body(image.permute(0, 3, 1, 2) / 16)}

    monkeypatch.setattr(own_method.Small, "trunk", trunk)


@pytest.mark.usefixtures("edited")
def test_old_weights_are_not_run_in_edited_code(own_run, drawn_set):
    model = (own_run / "model.zip").read_bytes()
    with pytest.raises(ModelError, match="no longer answers as"):
        embed(DEMO, own_run)
    with pytest.raises(FunduscopeError, match="is finished, and was made with other code"):
        train(drawn_set, own_run / "recipe.toml", own_run, scale="a, b, c | d, e", resume=True)
    assert (own_run / "model.zip").read_bytes() == model


def test_an_edit_that_changes_no_answer_is_accepted(own_run, monkeypatch):
    before = embed(DEMO, own_run)
    monkeypatch.setattr(own_method.Small, "describe", lambda self: "small", raising=False)
    pd.testing.assert_frame_equal(embed(DEMO, own_run), before)


def test_a_run_that_goes_on_with_mended_code_is_no_seed_of_either(drawn_set, tmp_path, request):
    recipe = load_recipe("swarm-cnn", SMALL)
    data = gather([load_dataset(drawn_set)], recipe)

    def method_of(name):
        begin_run(tmp_path / name, recipe, data)
        return origin_of_run(tmp_path / name)["method"]

    before = method_of("mended")
    request.getfixturevalue("edited")
    assert len({before, method_of("mended"), method_of("new")}) == 3
    assert method_of("mended") == origin_of_run(tmp_path / "mended")["method"] != method_of("new")


def test_a_parent_run_is_known_by_its_method_and_not_its_name(tmp_path):
    def child_of(name, **recipe):
        (tmp_path / name).mkdir(exist_ok=True)
        (tmp_path / name / "run.json").write_text(json.dumps({"recipe": recipe, "data": {}}))
        return code_hashes(load_recipe("fine-tune", {"start_from": str(tmp_path / name)}))

    assert (
        child_of("a", seed=0, epochs=1) == child_of("b", seed=1, epochs=1) != child_of("b", seed=1, epochs=2)
    )


def test_cards_tell_the_students_of_different_teachers_apart():
    one, other = (
        recipe_for_card(load_recipe("student", {"teachers": [run]})) for run in ("runs/a", "runs/b")
    )
    assert one != other and "runs/a" not in json.dumps(one)


def test_only_runs_of_one_network_are_averaged_as_seeds(drawn_set, tmp_path):
    class Mirrored(own_method.Small):
        def trunk(self, image):
            return super().trunk(image.flip(1))

    runs = {}
    for name, base, seed in (("a", own_method.Small, 0), ("b", own_method.Small, 1), ("c", Mirrored, 2)):
        settings = {"network": type("Net", (base,), {}), "preprocessing.size": 32, "epochs": 1, "seed": seed}
        runs[name] = train(drawn_set, "swarm-cnn", tmp_path / name, settings=settings)
    assert compare(runs).repeats["n"].to_dict() == {"a, b": 2}


@pytest.mark.parametrize("scale", ["a, b, c | d, e", "1, 2, 3 | 4, 5", "binary"])
def test_a_runs_split_table_keeps_its_scale(drawn_set, tmp_path, scale):
    dataset, top = load_dataset(drawn_set), len(grade_names(scale)) - 1
    examples = [replace(one, scale=scale, grade=min(one.grade, top)) for one in dataset.examples]
    if top > 1:
        examples[0] = replace(examples[0], grade=None, grade_range=(1, 3))
    recipe = load_recipe("swarm-cnn", SMALL)
    begin_run(tmp_path, recipe, gather([replace(dataset, scale=scale, examples=tuple(examples))], recipe))
    again = load_dataset(tmp_path / "split.csv")
    assert again.scale == scale
    assert {one.path: one.possible_grades for one in again.examples} == {
        one.path: one.possible_grades for one in examples
    }


def test_python_trains_a_binary_model_from_a_frame_and_the_clinic_refuses_it(drawn_set, tmp_path):
    table = pd.read_csv(drawn_set)
    binary = pd.DataFrame(
        {
            "image": [str(drawn_set.parent / name) for name in table["image"]],
            "patient": table["patient"],
            "referable": (table["grade"] >= 2).astype(int),
        }
    )
    settings = {"network": own_method.Small, "preprocessing.size": 32, "epochs": 15, "learning_rate": 3e-2}
    trained = train(binary, "swarm-cnn", tmp_path, settings=settings)
    assert trained.metrics["referable"]["auc"]["value"] > 0.9
    assert trained.history["val_auc"].max() > 0.9
    assert "<table" in trained._repr_html_() and "<img" in trained._repr_html_()
    assert Screener(trained).card.scale == "binary"
    with pytest.raises(ModelError, match="ICDR"):
        invoke("report", DEMO, "--model", trained.model, "-o", tmp_path / "reports")
