"""What the bundled grader's training adds: pasted lesions, a teacher, and one view for a mirror image."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import invoke, rows_of
from PIL import Image
from safetensors.torch import load_file
from torch.utils.data import default_collate

from funduscope.datasets.dataset import Example
from funduscope.datasets.load import load_dataset
from funduscope.errors import RecipeError
from funduscope.imaging.preprocessing import Preprocessing
from funduscope.inference.model_file import ModelFile
from funduscope.progress import Progress
from funduscope.training.augment.pasting import Stamps, lift
from funduscope.training.augment.pictures import wear
from funduscope.training.data.batches import Photos
from funduscope.training.data.cache import fill_cache
from funduscope.training.data.gather import gather
from funduscope.training.data.sampling import chances
from funduscope.training.explain import grad_cam
from funduscope.training.networks.base import build_network
from funduscope.training.recipe import load_recipe
from funduscope.training.run import train
from funduscope.training.tasks.build import grading_task
from funduscope.training.tasks.distillation import disagreement

TINY = [
    "pretrained=false",
    "preprocessing.size=64",
    "batch_size=8",
    "backbone=test_efficientnet",
    "pasting=0",
]
RETINA = 180, 100, 40


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """A plain retina with two dark spots and two bright ones, each of another kind; and a healthy one."""
    folder = tmp_path_factory.mktemp("marked")
    healthy = cv2.circle(np.zeros((256, 256, 3), np.uint8), (128, 128), 127, RETINA, -1)
    sick, masks = healthy.copy(), tuple(folder / f"{kind}.png" for kind in range(4))
    for kind, mask in enumerate(masks):
        spot = cv2.circle(np.zeros((256, 256), np.uint8), (60 + 40 * kind, 128), 3, 255, -1)
        sick[spot > 0] = (160, 50, 20) if kind < 2 else (200, 150, 60)
        Image.fromarray(spot).save(mask)
    Image.fromarray(sick).save(folder / "sick.png")
    Image.fromarray(healthy).save(folder / "healthy.png")
    examples = Example(folder / "sick.png", "marked", masks=masks), Example(folder / "healthy.png", "set", 0)
    return list(fill_cache(examples, Preprocessing(size=256)))


def test_a_lifted_lesion_is_its_ratio_to_the_retina(marked):
    stamps = dict(lift(**marked[0].inputs(["image", "lesions"])))
    centres = {
        kind: math.exp(stamp[len(stamp) // 2, stamp.shape[1] // 2, 1]) for kind, stamp in stamps.items()
    }
    assert list(centres.values()) == pytest.approx([0.5, 0.5, 1.5, 1.5], abs=0.03)
    assert not any(stamp[[0, -1]].any() or stamp[:, [0, -1]].any() for stamp in stamps.values())


def test_a_pasted_eye_gets_the_grade_of_its_lesions(marked):
    healthy, stamps = marked[1], Stamps(marked)
    before = healthy.inputs()["image"]
    items = Photos([healthy] * 60, 256, stamps=stamps, pasting=0.7)
    seen = set()
    for item in map(items.__getitem__, range(60)):
        change = item["image"][..., 1].astype(int) - before[..., 1]
        assert (change.min() < -20) == (item["grade"] > 0)
        assert change.max() < 25 or item["grade"] == 2
        assert (change != 0).mean() < 0.02
        seen.add(item["grade"])
    assert seen == {0, 1, 2}
    diseased = replace(healthy, example=replace(healthy.example, grade=3))
    assert (Photos([diseased], 256, stamps=stamps, pasting=1)[0]["image"] == before).all()
    with pytest.raises(RecipeError, match="Segmentation"):
        Stamps([healthy])


def test_a_photo_without_a_grade_is_drawn_only_for_a_teacher(marked):
    assert chances(marked, load_recipe("student"), 256).tolist() == [0, 1]
    assert chances(marked, load_recipe("student", ['teachers=["run"]']), 256).tolist() == [0.5, 0.5]


def test_wear_changes_a_picture_a_little(photo):
    picture = cv2.resize(photo, (512, 512), interpolation=cv2.INTER_AREA)
    gaps = [
        np.abs(wear(picture, np.random.default_rng(seed)).astype(int) - picture).mean() for seed in range(20)
    ]
    assert 0 < min(gaps) < max(gaps) < 20


def test_a_batch_moves_as_its_pictures_would(drawn_set):
    recipe = load_recipe("student", [*TINY, "preprocessing.size=128", "augment.camera=1", "augment.wear=0"])
    task, _ = grading_task(recipe, gather([load_dataset(drawn_set)], recipe))
    batches = []
    for task.moves_batches in (False, True):
        items = task.training_data(0)
        batches.append(task.finish_batch(default_collate([items[index] for index in range(24)])))
    assert batches[0].keys() == batches[1].keys()
    gaps = (batches[0]["image"].int() - batches[1]["image"]).abs()
    assert (gaps > 3).float().mean((1, 2, 3)).max() < 0.005


def test_disagreement_is_the_softened_divergence():
    sure = torch.tensor([[2 * math.log(3), 0]])  # at a temperature of 2, chances of 3/4 and 1/4
    assert float(disagreement(sure, [sure])) == pytest.approx(0, abs=1e-6)
    expected = 4 * (0.75 * math.log(1.5) + 0.25 * math.log(0.5))
    assert float(disagreement(torch.zeros(1, 2), [sure])) == pytest.approx(expected)
    assert float(disagreement(torch.zeros(1, 2), [sure, sure.flip(1)])) == pytest.approx(0, abs=1e-6)


def test_a_student_learns_from_photos_without_a_grade(drawn_set, tmp_path):
    dataset, teacher = load_dataset(drawn_set), tmp_path / "teacher"
    train(
        [dataset], load_recipe("teacher", [*TINY, "epochs=25", "learning_rate=3e-3", "augment={}"]), teacher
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
    with pytest.raises(RecipeError, match="screening"):
        settings = (
            "pretrained=false",
            "preprocessing.size=64",
            "preprocessing.steps=[]",
            f"teachers=[{str(teacher)!r}]",
        )
        invoke(
            "train",
            drawn_set,
            "--recipe",
            "swarm-cnn",
            "-o",
            tmp_path / "other",
            *(f"--set={one}" for one in settings),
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
        replace(one, split="train", grade=None if index % 7 == 0 else one.grade)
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
    train(*run, resume=True)
    student = ModelFile.open(tmp_path / "run")
    assert student.trained_on() > screener.model.trained_on()
    assert "edema_logits" not in student.card.outputs
