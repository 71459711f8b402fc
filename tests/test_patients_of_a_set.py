"""Whose photos stay together, where a set's ids are doubtful or several sets share them."""

import pandas as pd
import pytest

from funduscope import evaluate, load_dataset
from funduscope.datasets.labels import written_labels
from funduscope.datasets.load import load_datasets
from funduscope.datasets.splits import assign_splits

IDS = ["000", "1.23457E+11", *(str(20190101 + number) for number in range(40))]


def read(rows):
    return load_dataset(pd.DataFrame(rows).assign(grade=2), need_photos=False)


@pytest.mark.parametrize(
    "rows",
    [
        [{"image": f"{eye}{place}x.jpg", "patient": one} for place, one in enumerate(IDS) for eye in "ab"],
        [{"image": f"{one}_{eye}.jpg"} for one in IDS for eye in ("left", "right")],
        [{"image": f"{one}_{eye}.jpg", "patient": "unknown"} for one in IDS for eye in ("left", "right")],
    ],
    ids=["in a column", "in the names", "in the names alone"],
)
def test_ids_that_look_like_dates_or_placeholders_do_not_part_a_patients_eyes(rows):
    dataset = read(rows)
    splits = [example.split for example in assign_splits(dataset.examples, [], seed=0)]
    assert splits[::2] == splits[1::2] and set(splits) == {"train", "val", "test"}
    assert dataset.examples[0].patient is None
    assert "66 photos count as no patient's" in dataset.notes[0]
    again = read(
        [{"image": one.path.name, "patient": written_labels(one)["patient"]} for one in dataset.examples]
    )
    assert [one.group for one in again.examples] == [one.group for one in dataset.examples]


@pytest.mark.parametrize(("nobody", "photos"), [("anonymous", 4), ("000000", 21)])
def test_a_word_for_unknown_or_an_id_on_very_many_photos_joins_none(nobody, photos):
    dataset = read([{"image": f"a{place}x.jpg", "patient": nobody} for place in range(photos)])
    assert len({example.group for example in dataset.examples}) == photos


def test_the_sets_in_a_runs_split_keep_their_own_patients():
    split = pd.DataFrame(
        [
            {"image": f"{name}/{number}x.jpg", "dataset": name, "patient": number, "eye": "left"}
            for name in ("north", "south")
            for number in range(1, 6)
        ]
    ).assign(grade=[0, 1, 2, 3, 4] * 2, split="test", sha256="ab")
    answers = split[["image"]].assign(grade=2)
    metrics = evaluate(split, predictions=answers, per="patient", by="dataset").metrics
    assert metrics["accuracy"]["n"] == 10 and list(metrics["by"]["dataset"]) == ["north", "south"]
    sets = load_datasets([load_dataset(split, need_photos=False)])
    assert [(one.name, len(one.examples)) for one in sets] == [("north", 5), ("south", 5)]


def test_in_a_users_table_one_patient_may_span_values_of_dataset():
    dataset = read(
        [{"image": f"{name}.jpg", "dataset": name, "patient": "17"} for name in ("first", "second")]
    )
    assert len({example.group for example in dataset.examples}) == 1
