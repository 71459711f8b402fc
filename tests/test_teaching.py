"""What the bundled grader's training adds: ranges, other findings, the sets' priors, and a teacher."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import DEMO, drawn_eye, rows_of
from PIL import Image
from safetensors.torch import load_file
from torch.utils.data import default_collate
from training_helpers import allowing

from funduscope.datasets.dataset import Dataset, Example
from funduscope.datasets.load import load_dataset
from funduscope.domain.scales import OTHER_FINDINGS
from funduscope.inference.model_file import GRADER, ModelFile
from funduscope.progress import Progress
from funduscope.training.data.cache import fill_cache
from funduscope.training.data.gather import gather
from funduscope.training.data.labels import class_weights, labels, set_priors
from funduscope.training.explain import grad_cam
from funduscope.training.export.calibration import raw_outputs
from funduscope.training.export.inheritance import inherited_signs
from funduscope.training.losses import Cumulative, Focal
from funduscope.training.networks.base import build_network
from funduscope.training.recipe import load_recipe
from funduscope.training.record import begin_run
from funduscope.training.run import fit_model, train
from funduscope.training.tasks.build import grading_task
from funduscope.training.tasks.distillation import binary_disagreement, blended, disagreement

TINY = ["pretrained=false", "preprocessing.size=64", "batch_size=8", "backbone=test_efficientnet"]
CHANCES = torch.tensor([[0.1, 0.2, 0.3, 0.25, 0.15]])


def task_for(dataset, *settings):
    recipe = load_recipe("student", [*TINY, *settings])
    return grading_task(recipe, gather([dataset], recipe))


def relabelled(drawn_set, change):
    dataset = load_dataset(drawn_set)
    return replace(dataset, examples=tuple(replace(one, **change(one)) for one in dataset.examples))


def test_a_range_costs_the_chance_of_all_its_grades():
    assert float(Focal()(CHANCES.log(), allowing((1, 3)))) == pytest.approx(-math.log(0.75))


def test_the_cumulative_term_counts_only_the_cuts_that_a_label_settles():
    loss = Cumulative(ordinal_weight=1)(CHANCES.log(), allowing((1, 3)))
    assert float(loss) == pytest.approx(-math.log(0.75) - math.log(0.9) - math.log(0.85))


def test_the_ordinal_term_is_the_distance_to_the_nearest_possible_grade():
    logits, possible = CHANCES.log().expand(3, -1), allowing((0, 1), (2, 3), (4, 4))  # 2.15 is expected
    term = Focal(ordinal_weight=1)(logits, possible) - Focal()(logits, possible)
    assert term.tolist() == pytest.approx([1.15**2, 0, 1.85**2])


def test_what_a_label_leaves_open_is_unknown():
    mild = labels(Example(DEMO, "set", grade_range=(0, 1), other={"laser": False, "glaucoma": True}))
    assert mild["edema"].tolist() == [True, False, False]
    assert mild["other"].tolist() == [1, -1, -1, -1, -1, -1, -1, 0]
    assert labels(Example(DEMO, "set", grade_range=(1, 2)))["edema"].all()
    assert labels(Example(DEMO, "set", grade=0, scale="binary"))["edema"].all()


def test_a_sets_prior_is_its_share_of_each_grade_as_drawn():
    examples = [
        Example(DEMO, "a", 0),
        Example(DEMO, "a", grade_range=(3, 4)),
        Example(DEMO, "a"),
        Example(DEMO, "b"),
    ]
    (prior,) = set_priors(examples, np.array([0.3, 0.1, 0.3, 0.3])).values()
    assert np.exp(prior) - 0.02 == pytest.approx([0.75, 0, 0, 0.125, 0.125])


def test_class_weights_are_inverse_frequencies():
    examples = [Example(DEMO, "set", grade) for grade in (0, 0, 0, 2, None)]
    assert class_weights(examples)[[0, 2]] == pytest.approx([2 / 3, 2])


def test_with_its_prior_a_sets_mix_of_grades_teaches_nothing(drawn_set):
    dataset = relabelled(drawn_set, lambda one: {"grade": one.grade if one.patient in "1234" else 0})
    pulls = []
    for setting in ("set_priors=false", "set_priors=true"):
        task, _ = task_for(dataset, setting, "oversample=0", "ordinal_weight=0", "edema_weight=0")
        task.network.train()
        batch = task.finish_batch(default_collate([labels(photo.example) for photo in task.train]))
        bias = torch.zeros(5, requires_grad=True)
        task.judge({"grade_logits": bias.expand(len(task.train), -1)}, batch)[0].backward()
        pulls.append(float(bias.grad.abs().max()))
    assert pulls[0] > 0.5 and pulls[1] < 0.07


def test_other_findings_are_an_output_only_where_some_photo_shows_one(drawn_set):
    for laser in (False, True):
        _, grader = task_for(
            relabelled(drawn_set, lambda one, laser=laser: {"other": {"laser": laser and one.grade == 4}})
        )
        assert ("other_logits" in grader.outputs) == laser


def test_a_finding_is_learnt_and_gets_its_threshold_on_the_card(tmp_path):
    examples = []
    for number in range(160):
        Image.fromarray(drawn_eye(number, 4 * (number % 4 == 0), 64)).save(tmp_path / f"{number}.png")
        other = dict.fromkeys(OTHER_FINDINGS, False) | {"drusen": number % 4 == 0}
        examples.append(
            Example(
                tmp_path / f"{number}.png", "set", 0, other=other, split="val" if number < 100 else "train"
            )
        )
    recipe = load_recipe(
        "student", [*TINY, "epochs=15", "learning_rate=3e-3", "head_learning_rate=2e-2", "augment={}"]
    )
    model = fit_model(
        gather([Dataset("set", tuple(examples))], recipe, drop_leaks=True), recipe, tmp_path / "run"
    )
    assert list(model.card.other_findings) == ["drusen"]


def test_a_blend_has_no_label_and_the_rest_of_the_batch_stays():
    batch = default_collate([labels(Example(DEMO, "set", 0, other={"laser": False}))] * 4)
    batch = {key: batch[key] for key in ("grades", "edema", "other")}
    batch["image"] = torch.tensor([100, 1, 1, 200], dtype=torch.uint8).view(4, 1, 1, 1).repeat(1, 2, 2, 3)
    torch.manual_seed(0)
    mixed = blended(batch, 1)
    assert 100 < mixed["image"][0].min() <= 150
    assert mixed["grades"][0].all() and mixed["edema"][0].all() and (mixed["other"][0] == -1).all()
    assert all(torch.equal(mixed[key][1:], batch[key][1:]) for key in batch)


def test_binary_disagreement_is_that_of_two_classes():
    sure = torch.tensor([[2 * math.log(3)]])
    expected = 4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert float(binary_disagreement(torch.zeros(1, 1), [sure])) == pytest.approx(expected)


def test_disagreement_is_the_softened_divergence():
    sure = torch.tensor([[2 * math.log(3), 0]])  # at a temperature of 2, chances of 3/4 and 1/4
    assert float(disagreement(sure, [sure])) == pytest.approx(0, abs=1e-6)
    expected = 4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert float(disagreement(torch.zeros(1, 2), [sure])) == pytest.approx(expected)
    assert float(disagreement(torch.zeros(1, 2), [sure, sure.flip(1)])) == pytest.approx(0, abs=1e-6)


def test_a_student_learns_from_photos_without_a_grade(drawn_set, tmp_path):
    dataset, teacher = load_dataset(drawn_set), tmp_path / "teacher"
    train(
        [dataset], load_recipe("teacher", [*TINY, "epochs=15", "learning_rate=3e-3", "augment={}"]), teacher
    )
    splits = {row["image"]: row["split"] for row in rows_of(teacher / "split.csv")}
    # Of the training photos, only healthy ones keep their grade.
    examples = [replace(one, split=splits[str(one.path)]) for one in dataset.examples]
    hidden = [
        replace(one, grade=None, edema=None) if one.split == "train" and one.grade else one
        for one in examples
    ]
    recipe = load_recipe("student", [*TINY, "epochs=25", "learning_rate=3e-3", "augment={}"])
    summary = train(
        [replace(dataset, examples=tuple(hidden))],
        recipe.changed({"teachers": [str(teacher)]}),
        tmp_path / "student",
    )
    assert summary["referable"]["auc"]["value"] > 0.9
    student = ModelFile.open(tmp_path / "student")
    assert str(tmp_path) not in student.card.model_dump_json()
    assert (
        load_file(tmp_path / "student/weights.safetensors").keys()
        == load_file(teacher / "weights.safetensors").keys()
    )


@pytest.mark.parametrize("way", ["mirror", "canonical"])
def test_a_mirror_image_gets_the_same_result(way):
    torch.manual_seed(0)
    network = build_network(load_recipe("student", [*TINY, "canonical=false", f"{way}=true"]), 5)
    torch.nn.init.normal_(network.grade.weight)
    images = torch.randint(1, 256, (6, 64, 64, 3), dtype=torch.uint8)
    for _ in range(30):  # for the batch statistics
        network(images)
    plain, mirrored = network.eval()(images), network(images.flip(2))
    assert plain["grade_logits"].std(0).min() > 0.01 and plain["evidence"].any()
    assert torch.allclose(plain["grade_logits"], mirrored["grade_logits"], atol=1e-3)
    assert torch.allclose(plain["evidence"], mirrored["evidence"].flip(2), atol=1e-3)
    if way == "canonical":
        heat, other = (
            grad_cam(network, {"image": image}, 2, 64) for image in (images[:1], images[:1].flip(2))
        )
        assert heat.any() and np.allclose(heat, other[:, ::-1], atol=1e-3)


def test_photos_without_a_grade_do_not_move_the_split(drawn_set):
    dataset = load_dataset(drawn_set)
    examples = [
        replace(one, split="train", edema=None, grade=None if index % 7 == 0 else one.grade)
        for index, one in enumerate(dataset.examples)
    ]
    sets = [replace(dataset, examples=tuple(examples))]
    teacher, student = (
        gather(sets, load_recipe("student", [*TINY, *more])) for more in ([], ['teachers=["run"]'])
    )
    assert len(student.photos) > len(teacher.photos)
    assert student.graded("val") == teacher.graded("val")


def test_a_student_inherits_only_what_it_is_taught(drawn_set, tmp_path, screener):
    screener.model.save(tmp_path / "teacher.zip")
    settings = [
        *TINY,
        "epochs=2",
        "photos_per_epoch=16",
        "edema_weight=0",
        f"teachers=[{str(tmp_path / 'teacher.zip')!r}]",
    ]

    class Interrupt(Progress):
        def say(self, message):
            if message.startswith("Epoch 2"):
                raise OSError("the disk is full")

    run = [load_dataset(drawn_set)], load_recipe("student", settings), tmp_path / "run"
    with pytest.raises(OSError, match="full"):
        train(*run, progress=Interrupt())
    assert any("does not name laser scars" in note for note in train(*run, resume=True)["notes"])
    student = ModelFile.open(tmp_path / "run")
    assert student.trained_on() > screener.model.trained_on()
    assert "edema_logits" not in student.card.outputs
    assert "other_logits" in student.card.outputs


def test_an_inherited_finding_names_the_same_eyes_though_its_output_has_drifted(drawn_set, screener):
    examples = load_dataset(drawn_set).examples[:3]
    photos = fill_cache(examples, screener.card.preprocessing)
    before = raw_outputs(screener.model.members[GRADER], (one.inputs() for one in photos))["other_logits"]
    was, now = screener.card.other_findings["laser"], inherited_signs(screener.model, before - 2, examples)
    assert now["laser"].slope * -2 + now["laser"].intercept == pytest.approx(was.intercept)


def test_a_runs_split_keeps_its_ranges(drawn_set, tmp_path):
    dataset = relabelled(
        drawn_set, lambda one: {"grade": None, "grade_range": (2, 4)} if one.grade == 4 else {}
    )
    recipe = load_recipe("student", TINY)
    begin_run(tmp_path, recipe, gather([dataset], recipe))
    read = load_dataset(tmp_path / "split.csv").examples
    assert [one.possible_grades for one in read] == [one.possible_grades for one in dataset.examples]
