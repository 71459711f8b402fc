"""The loop and the commands around it, on drawn eyes and tiny networks."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import DEMO, invoke, rows_of, run, variant, write_set
from PIL import Image
from safetensors.torch import load_file
from scipy.special import expit
from training_helpers import PLAIN, TINY, options

from funduscope import Screener
from funduscope.datasets.dataset import Example
from funduscope.datasets.load import load_dataset
from funduscope.errors import DatasetError, ModelError, RecipeError, TrainingError
from funduscope.inference.grader import chances_of
from funduscope.progress import SILENT, Progress
from funduscope.training.curves import history_plot
from funduscope.training.data.gather import gather
from funduscope.training.data.sampling import chances, draw
from funduscope.training.export.graph import export
from funduscope.training.export.thresholds import calibrate
from funduscope.training.loop import learning_rate
from funduscope.training.recipe import Schedule, load_recipe
from funduscope.training.record import refuse_occupied
from funduscope.training.run import train
from funduscope.training.tasks.build import grading_task


@pytest.fixture(scope="module")
def trained(drawn_set, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "plain_1"
    invoke("train", drawn_set, "--recipe", "swarm-cnn", "-o", folder, *options(*PLAIN, "epochs=14"))
    return folder


def test_a_run_learns_and_records_itself(trained):
    assert json.loads((trained / "metrics.json").read_text())["qwk"]["value"] > 0.6
    record = json.loads((trained / "run.json").read_text())
    assert (record["format"], record["seed"], record["recipe"]["epochs"]) == (2, 0, 14)
    assert record["data"] and record["versions"]["torch"]
    assert load_recipe(str(trained / "recipe.toml")) == load_recipe("swarm-cnn", [*PLAIN, "epochs=14"])
    split = rows_of(trained / "split.csv")
    assert len({(row["patient"], row["split"]) for row in split}) == 30
    assert {row["sha256"] for row in rows_of(trained / "predictions.csv")} == {
        row["sha256"] for row in split if row["split"] == "test"
    }


def test_a_users_model_refuses_too_and_leaves_edema_empty(trained, photo):
    screener = Screener(trained)
    found = screener.grade(DEMO)
    assert (found.status, found.edema, found.model.split()[0]) == ("graded", None, "swarm-cnn")
    assert screener.grade(photo[..., 1]).status == "not_fundus"


def test_reports_refuse_an_uncalibrated_model_until_it_is_calibrated(trained, tmp_path):
    with pytest.raises(ModelError, match="uncalibrated"):
        invoke("report", DEMO, "--model", trained, "-o", tmp_path / "reports")
    invoke("calibrate", write_set(tmp_path, 15, seed=1), "--model", trained, "-o", tmp_path / "model.zip")
    invoke("report", DEMO, "--model", tmp_path / "model.zip", "--format", "fhir", "-o", tmp_path / "reports")
    before, after = Screener(trained), Screener(tmp_path / "model.zip")
    assert before.model.members["grader.onnx"] == after.model.members["grader.onnx"]
    assert before.card.label != after.card.label


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("screening", ["backbone=test_efficientnet"]),
        ("resnet-pca", ["backbone=test_resnet", "class_weights=true"]),
        ("cnn-lstm", ["backbone=test_resnet", "frozen_views=1"]),
        ("retinonet", ["backbone=test_efficientnet"]),
    ],
)
def test_each_recipe_ends_in_a_model_that_grades_and_explains(drawn_set, tmp_path, recipe, settings):
    invoke(
        "train", drawn_set, "--recipe", recipe, "-o", tmp_path / "run", *options(*TINY, "epochs=2", *settings)
    )
    found = Screener(tmp_path / "run").grade(DEMO)
    assert found.status == "graded"
    assert (found.edema is not None) == (recipe in ("screening", "cnn-lstm"))
    invoke("explain", tmp_path / "run", DEMO, "--grade", 3, "-o", tmp_path / "why")
    assert {file.name for file in (tmp_path / "why/demo").iterdir()} == {"grad-cam-3.png"}
    assert (Screener(tmp_path / "run").card.thresholds.borderline is not None) == (recipe == "screening")


def test_each_stream_of_an_ensemble_is_a_model_with_its_own_report(drawn_set, tmp_path):
    settings = options(*TINY, "epochs=2", 'backbones=["test_resnet", "test_efficientnet"]', "frozen_views=2")
    invoke("train", drawn_set, "--recipe", "capsule-ensemble", "-o", tmp_path, *settings)
    for number in (1, 2):
        stream = tmp_path / f"stream-{number}"
        assert json.loads((stream / "metrics.json").read_text())["model"].startswith(
            f"capsule-ensemble-stream-{number}"
        )
        assert (
            rows_of(stream / "history.csv")[0]["val_loss"]
            == rows_of(tmp_path / "history.csv")[0][f"val_loss_stream_{number}"]
        )
    invoke("explain", tmp_path, DEMO, drawn_set.parent / "1_left.png", "--grade", 3, "-o", tmp_path / "why")
    pictures = {file.name for file in (tmp_path / "why/demo").iterdir()}
    assert pictures == {
        "grad-cam-3.png",
        "capsules-1.png",
        "capsules-1.pdf",
        "capsules-2.png",
        "capsules-2.pdf",
    }
    assert (tmp_path / "why/grad-cam.pdf").exists()


def test_no_curve_crosses_from_one_phase_to_the_next():
    history = [{"epoch": epoch, "phase": 1 + (epoch > 2), "train_loss": 1 / epoch} for epoch in range(1, 5)]
    axes = history_plot(history).axes[0]
    assert [list(line.get_xdata()) for line in axes.lines if line.get_label() == "train"] == [[1, 2], [3, 4]]
    assert [text.get_text() for text in axes.texts] == ["Phase 1", "Phase 2"]


def test_a_frozen_trunk_costs_the_same_whichever_run_cached_it(drawn_set, tmp_path):
    recipe = load_recipe("swarm-cnn", [*PLAIN, "epochs=1", "frozen_stages=5", "frozen_views=1"])
    data = gather([load_dataset(drawn_set)], recipe)
    first, second = (grading_task(recipe, data)[0].fit_phases(tmp_path / name, SILENT) for name in "ab")
    assert first[0]["trunk_seconds"] == second[0]["trunk_seconds"] > 0


def test_a_run_that_could_not_start_leaves_its_folder_free(drawn_set, tmp_path):
    with pytest.raises(RecipeError, match="no backbone"):
        train([load_dataset(drawn_set)], load_recipe("swarm-cnn", [*TINY, "backbone=resnet_50"]), tmp_path)
    refuse_occupied(tmp_path, resume=False)


@pytest.mark.parametrize(
    ("split", "patients"), [([70, 30], [18, 3, 9]), ([80, 20], [20, 4, 6]), ([6, 2, 2], [18, 6, 6])]
)
def test_the_recipes_split_deals_all_patients_anew(drawn_set, split, patients):
    dataset = load_dataset(drawn_set)
    dataset = replace(dataset, examples=tuple(replace(one, split="train") for one in dataset.examples))
    data = gather([dataset], load_recipe("swarm-cnn", [*TINY, f"split={split}"]))
    found = [{photo.example.patient for photo in data.graded(name)} for name in ("train", "val", "test")]
    assert list(map(len, found)) == patients


def test_boxes_are_exported_and_scored_on_marked_test_photos(drawn_set, tmp_path):
    dataset = load_dataset(drawn_set)
    marked = []
    for example in dataset.examples[8:10]:
        mask = tmp_path / example.path.name
        Image.fromarray(255 * (np.asarray(Image.open(example.path))[..., 1] > 200).astype(np.uint8)).save(
            mask
        )
        marked.append(
            replace(
                example,
                masks=(None, None, mask, None),
                patient=mask.name,
                split=("train", "test")[len(marked)],
            )
        )
    sets = [replace(dataset, examples=(*dataset.examples[10:], *marked))]
    settings = [*TINY, "backbone=test_efficientnet", "epochs=1", "box_weight=1", "preprocessing.steps=[]"]
    train(sets, load_recipe("retinonet", settings), tmp_path / "run")
    scored = json.loads((tmp_path / "run/boxes.json").read_text())
    assert scored["n"] == 1 and scored["lesions"] > 5
    assert {row["image"] for row in rows_of(tmp_path / "run/boxes.csv")} == {str(marked[1].path)}
    assert Screener(tmp_path / "run").grade(DEMO).status == "graded"


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA does not repeat its sums bit for bit")
def test_a_broken_run_resumes_to_the_same_weights(drawn_set, tmp_path):
    class Interrupt(Progress):
        def say(self, message):
            if message.startswith("Epoch 2"):
                raise OSError("the disk is full")

    sets, recipe = [load_dataset(drawn_set)], load_recipe("resnet-pca", [*PLAIN, "epochs=5", "keep=last"])
    with pytest.raises(OSError, match="full"):
        train(sets, recipe, tmp_path / "broken", progress=Interrupt())
    with pytest.raises(TrainingError, match="--resume"):
        train(sets, recipe, tmp_path / "broken")
    with pytest.raises(TrainingError, match="dropout"):
        train(sets, recipe.changed({"dropout": 0.3}), tmp_path / "broken", resume=True)
    train(sets, recipe, tmp_path / "broken", resume=True)
    train(sets, recipe, tmp_path / "whole")
    broken, whole = (load_file(tmp_path / name / "weights.safetensors") for name in ("broken", "whole"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)


def test_folds_cover_all_but_test_once(drawn_set, tmp_path):
    invoke(
        "train",
        drawn_set,
        "--recipe",
        "swarm-cnn",
        "--folds",
        2,
        "-o",
        tmp_path,
        *options(*PLAIN, "epochs=1"),
    )
    rows = rows_of(tmp_path / "out-of-fold/predictions.csv")
    assert sorted(row["sha256"] for row in rows) == sorted(
        row["sha256"] for row in rows_of(tmp_path / "split.csv") if row["split"] != "test"
    )
    assert {row["trained_on"] for row in rows} == {"False"}


def test_two_processes_train_one_model(drawn_set, tmp_path):
    settings = options(*PLAIN, "epochs=1", "processes=2")
    arguments = "train", drawn_set, "--recipe", "swarm-cnn", "-o", tmp_path, *settings
    said = run(*arguments, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert said.returncode == 0, said.stderr
    steps = torch.load(tmp_path / "checkpoints/phase-1/last.ckpt")["global_step"]
    assert steps == sum(row["split"] == "train" for row in rows_of(tmp_path / "split.csv")) // 2 // 8


def test_fine_tuning_starts_from_the_bundled_weights(drawn_set, tmp_path, screener):
    invoke(
        "train",
        drawn_set,
        "--recipe",
        "fine-tune",
        "-o",
        tmp_path,
        *options(
            "epochs=1",
            "photos_per_epoch=2",
            "learning_rate=1e-9",
            "frozen_stages=4",
            "preprocessing.size=128",
        ),
    )
    tuned = Screener(tmp_path).model
    (tmp_path / "bundled").write_bytes(screener.model.members["weights.safetensors"])
    assert torch.allclose(
        load_file(tmp_path / "bundled")["grade.weight"].float(),
        load_file(tmp_path / "weights.safetensors")["grade.weight"],
        atol=1e-5,
    )
    assert tuned.card.other_findings.keys() == screener.card.other_findings.keys()
    assert tuned.card.thresholds.urgent <= screener.card.thresholds.urgent
    assert tuned.card.thresholds.borderline.start <= screener.card.thresholds.borderline.start
    assert tuned.trained_on() > screener.model.trained_on()
    assert tuned.card.training_sets[:-1] == screener.card.training_sets


def test_a_leak_is_refused_and_named(drawn_set, tmp_path, photo):
    shutil.copytree(drawn_set.parent, tmp_path, dirs_exist_ok=True)
    (tmp_path / "a.jpg").write_bytes(variant(photo, 1))
    (tmp_path / "b.jpg").write_bytes(variant(photo[::2, ::2].copy(), 2))
    (tmp_path / "labels.csv").write_text(
        "image,grade,split\n0_left,0,train\n1_left,1,train\n2_left,2,val\na,4,train\nb,4,test"
    )
    sets, recipe = [load_dataset(tmp_path)], load_recipe("swarm-cnn", TINY)
    with pytest.raises(DatasetError, match=r"a\.jpg \(train\) and .*b\.jpg \(test\)"):
        gather(sets, recipe)
    assert [one.example.path.stem for one in gather(sets, recipe, drop_leaks=True).photos] == [
        "0_left",
        "1_left",
        "2_left",
        "b",
    ]
    with pytest.raises(DatasetError, match="scales"):
        gather([*sets, replace(sets[0], scale="messidor")], recipe)


def test_compare_pairs_its_intervals(trained, tmp_path):
    table = pd.read_csv(trained / "predictions.csv")
    table.loc[:2, "model_grade"] = 4 - table.loc[:2, "true_grade"] // 2 * 2
    for name in ("a|b", "duplicate"):
        shutil.copytree(trained, tmp_path / name)
        table.to_csv(tmp_path / name / "predictions.csv")
    invoke("compare", tmp_path / "duplicate", tmp_path / "a|b", trained, "-o", tmp_path)
    _, second, own = rows_of(tmp_path / "comparison.csv")
    assert float(own["qwk"]) == pytest.approx(
        json.loads((trained / "metrics.json").read_text())["qwk"]["value"], abs=1e-5
    )
    assert float(second["qwk_low"]) < float(second["qwk_high"])
    assert float(second["qwk_difference_low"]) == float(second["qwk_difference_high"]) == 0
    assert float(own["qwk_difference"]) == pytest.approx(float(own["qwk"]) - float(second["qwk"]))
    assert r"plain\_1" in (tmp_path / "comparison.tex").read_text()
    assert r"a\|b" in (tmp_path / "comparison.md").read_text()


def test_shrink_is_small_and_close(tmp_path, photo, screener):
    (tmp_path / "4").mkdir()
    (tmp_path / "4/a.jpg").write_bytes(variant(photo, 1))
    assert "became routine: 0" in invoke("shrink", tmp_path, "-o", tmp_path / "small.zip")
    small = Screener(tmp_path / "small.zip")
    assert len(small.model.members["grader.onnx"]) < 0.65 * len(screener.model.members["grader.onnx"])
    assert small.grade(DEMO).severity == pytest.approx(screener.grade(DEMO).severity, abs=0.3)


def test_an_export_without_a_wanted_output_is_refused():
    class Silent(torch.nn.Module):
        def forward(self, image):
            return {"grade_logits": image.float().mean((1, 2))}

    with pytest.raises(TrainingError, match="'evidence'"):
        export(Silent(), [{"image": np.ones((4, 4, 3), np.uint8)}], ["grade_logits", "evidence"])


def test_a_wrong_export_is_caught():
    class Moody(torch.nn.Module):
        def forward(self, image):
            return {"grade_logits": image.float().mean((1, 2)) + float(torch.jit.is_tracing())}

    with pytest.raises(TrainingError, match="differs"):
        export(Moody(), [{"image": np.ones((4, 4, 3), np.uint8)}], ["grade_logits"])


@pytest.mark.parametrize(("cuts", "offset"), [(True, 2), (False, 0)])
def test_calibration_undoes_overconfidence_and_meets_its_sensitivity(cuts, offset):
    random = np.random.default_rng(0)
    logit = random.normal(0, 2, 3000)
    sick = random.random(3000) < expit(logit)
    logits = np.full((3000, 5), -60, np.float32)
    logits[:, 0], logits[:, 2] = 0, 3 * logit + offset
    examples = [Example(DEMO, "set", 2 * int(one), patient=str(index)) for index, one in enumerate(sick)]
    calibration, thresholds = calibrate({"grade_logits": logits}, examples, 0.95, cuts=cuts, borderline=False)
    chance = np.array([chances_of({"grade_logits": row}, calibration).referable for row in logits])
    assert calibration.temperature == pytest.approx(3, rel=0.15)
    assert np.abs(chance - expit(logit)).max() < 0.05
    assert (chance[sick] >= thresholds.refer).mean() == pytest.approx(0.95, abs=0.005)


def test_oversampling_balances_grades(drawn_set):
    recipe = load_recipe("swarm-cnn", TINY)
    photos = [
        one
        for one in gather([load_dataset(drawn_set)], recipe).photos
        if one.example.grade == 0 or one.example.patient == "1"
    ]
    drawn = draw(chances(photos, recipe, 64), 1000, np.random.default_rng(0))
    assert np.mean([photos[index].example.grade for index in drawn]) == pytest.approx(0.5, abs=0.01)


def test_a_plateau_of_the_validation_loss_cuts_the_rate_tenfold():
    schedule = Schedule(epochs=9, learning_rate=1, schedule="plateau")
    history = [{"val_loss": loss, "score": epoch} for epoch, loss in enumerate((0.6, 0.5, 0.55, 0.5, 0.4))]
    assert [learning_rate(schedule, 0.5, history[:count]) for count in (3, 4, 5)] == pytest.approx(
        [1, 0.1, 0.1]
    )
