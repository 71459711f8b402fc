"""Augmenting before the split, and after it: python benchmarks/augment_first.py DATA

Both arms balance APTOS's `train` and `val` photos with augmented copies, split 70/15/15, and train one
recipe. They differ in what is dealt out: the copies, or the photos with all their copies. APTOS's own
`test` split stays out of both.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from common import ranged, table
from torch.utils.data import DataLoader

from funduscope.datasets.load import load_dataset
from funduscope.datasets.splits import assign_splits
from funduscope.evaluation.intervals import resamples
from funduscope.evaluation.metrics import accuracy, confusion, qwk
from funduscope.progress import SILENT
from funduscope.training.data.batches import Photos, augmented_view
from funduscope.training.data.cache import Cached
from funduscope.training.data.gather import gather
from funduscope.training.networks.base import Network
from funduscope.training.recipe import load_recipe
from funduscope.training.tasks.build import grading_task

RECIPE = load_recipe(
    "swarm-cnn", ["preprocessing.size=160", "epochs=8", "learning_rate=5e-4", "schedule=cosine"]
)
SIZE = RECIPE.preprocessing.size


def balanced(photos: Sequence[Cached], folder: Path) -> Iterator[Cached]:
    """Each photo, and copies until all grades are as common. A copy's patient is its photo."""
    for grade, count in (counts := Counter(photo.example.grade for photo in photos)).items():
        members = [photo for photo in photos if photo.example.grade == grade]
        for number in range(max(counts.values())):
            photo, file = members[number % count], folder / f"{grade}-{number}.npz"
            image = photo.inputs()["image"]
            if number >= count:
                image = augmented_view(photo, SIZE, RECIPE.augment, (grade, number)).numpy()
            np.savez(file, image=image)
            yield replace(
                photo, file=file, example=replace(photo.example, path=file, patient=photo.digest, split=None)
            )


def split(copies: Sequence[Cached], by_photo: bool) -> list[Cached]:
    examples = [copy.example if by_photo else replace(copy.example, patient=None) for copy in copies]
    return [
        replace(copy, example=one) for copy, one in zip(copies, assign_splits(examples, [], 0), strict=True)
    ]


def figures(network: Network, photos: Sequence[Cached]) -> list[object]:
    with torch.no_grad():
        logits = [network(batch["image"])["grade_logits"] for batch in DataLoader(Photos(photos, SIZE), 16)]
    truth, guess = np.array([photo.example.grade for photo in photos]), torch.cat(logits).argmax(1).numpy()
    samples = slice(None), *resamples([photo.digest for photo in photos])
    matrices = [confusion(truth[rows], guess[rows], 5) for rows in samples]
    return [len(photos), *(ranged([measure(matrix) for matrix in matrices]) for measure in (accuracy, qwk))]


def arms(folder: Path, scratch: Path) -> Iterator[list[object]]:
    data = gather([load_dataset(folder / "aptos")], RECIPE)
    copies = list(balanced([*data.graded("train"), *data.graded("val")], scratch))
    recipe = RECIPE.changed({"augment": {"flips": False}, "oversample": 0})
    for name, by_photo in (("Before the split", False), ("After it", True)):
        photos = split(copies, by_photo)
        task, _ = grading_task(recipe, replace(data, photos=photos, duplicates=[]))
        task.fit_phases(scratch / name, SILENT)
        own = [photo for photo in photos if photo.example.split == "test"]
        yield [name, "Its own test share", *figures(task.network, own)]
        yield [name, "APTOS `test`", *figures(task.network, data.graded("test"))]


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        table(["Augmented", "Tested on", "n", "Accuracy", "QWK"], arms(Path(sys.argv[1]), Path(temporary)))
