"""`scripts/rebuild` and its label tables, on drawn photos in the public sets' layouts."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import drawn_eye, invoke
from PIL import Image
from training_helpers import TINY, options

from funduscope.datasets.load import load_dataset
from funduscope.inference.model_file import ModelFile

REBUILD = Path(__file__).parents[1] / "scripts/rebuild"
KEYWORDS = ("glaucoma", "wet age-related macular degeneration", "diabetic retinopathy", "drusen")


def lay_out(data):
    def write(name, *lines):
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).write_text("\n".join(lines))

    def draw(name, grade=0):
        write(name)
        Image.fromarray(drawn_eye(list(name.encode()), grade, 96)).save(data / name, "PNG")
        return name.partition("/")[2]

    for name in ("deepdrid", "eyepacs", "eyepacs-256", "idrid", "aptos"):
        splits = enumerate(
            ("train", "train", "train", "val", "test") if name == "idrid" else ["train", "val"]
        )
        rows = [f"{draw(f'{name}/{n}.png', n)},{n + 2 * (n == 1)},{split}" for n, split in splits]
        write(f"{name}/benchmark.csv", "image,grade,split", *rows)
    eyes = [draw(f"odir/{number}_left.png") for number in range(4)]
    write("odir/benchmark.csv", "image,grade,split", *(f"{eye},,train" for eye in eyes))
    write(
        "odir/full_df.csv",
        "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords,Diabetes",
        *(f"{n},{eyes[n]},{n}_right.png,{word},cataract,{int(n > 1)}" for n, word in enumerate(KEYWORDS)),
    )
    write("mexico/benchmark.csv", "image,split", *(f"{draw(f'mexico/{name}.png')},train" for name in "abc"))
    write("mexico/EYE FUNDUS.csv", "Name,DME,DR", "a,0,0", "b,0,NPDR", "c,1,-")
    write("laser/benchmark.csv", "image,laser,split", f"{draw('laser/a.png')},1,train")
    for number, lesions in enumerate(("n/a", "redsmalldots", "hardexudates n/a", "Neovascularisation")):
        draw(f"diaretdb0/image{number}.png")
        write(f"diaretdb0/image{number}.dot", lesions)
    for name, marks in (("a", "Exudate 1"), ("b", "Other Bright Lesion 1")):
        draw(f"hei-med/{name}.jpg")
        write(f"hei-med/{name}.GND", "1", marks)
    draw("e-ophtha-ma/train/x_train/a.png")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The script runs with a `funduscope` that only writes down its arguments, in `calls`."""
    folder = tmp_path_factory.mktemp("rebuild")
    lay_out(folder / "data")
    (folder / "funduscope").write_text(f"#!/bin/sh\n(printf '%s\\t' \"$@\"; echo) >> '{folder}/runs/calls'\n")
    (folder / "funduscope").chmod(0o755)
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([REBUILD, folder / "data", folder / "runs"], env=os.environ | {"PATH": path}, check=True)
    return folder / "runs"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("odir", [((0, 0), None), (None, None), ((1, 4), None), (None, None)]),
        ("mexico", [((0, 0), (0, 0)), ((1, 3), (0, 1)), ((1, 4), (1, 2))]),
        ("diaretdb0", [((0, 0), (0, 0)), ((1, 2), (0, 0)), ((2, 3), (1, 2)), ((4, 4), (0, 0))]),
        ("hei-med", [(None, (1, 2)), (None, (0, 0))]),
    ],
)
def test_a_sets_own_labels_become_ranges(runs, name, expected):
    examples = load_dataset(runs / "labels" / name).examples
    assert [(one.possible_grades, one.possible_edema) for one in examples] == expected


def test_the_graders_steps_pass_on_a_short_schedule(runs):
    calls = [line.split("\t")[:-1] for line in (runs / "calls").read_text().splitlines()]
    assert [call[0] for call in calls] == [*["train"] * 4, "train-maps", "train-gate"]
    for call in calls[:4]:
        invoke(*call, *options(*TINY, "backbone=test_efficientnet", "epochs=1"))
    card = ModelFile.open(runs / "student").card
    assert set(card.outputs) == {"grade_logits", "edema_logits", "other_logits", "evidence"}
    assert card.thresholds.borderline
    assert {one.name for one in card.training_sets if one.photos} == {
        table.parent.name for table in runs.glob("labels/*/labels.csv")
    }
