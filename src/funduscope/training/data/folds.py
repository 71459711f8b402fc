"""Dividing a run's data for cross-validation."""

from collections.abc import Iterator
from dataclasses import replace

from funduscope.datasets.splits import assign_splits, deal, families
from funduscope.errors import DatasetError
from funduscope.training.data.gather import Data


def in_folds(data: Data, folds: int) -> Iterator[Data]:
    """Folds divide all but `test`, by patient. Each in turn is `test`, and `val` comes from the others."""
    examples = [photo.example for photo in data.photos]
    groups = [group for group in families(examples, data.duplicates) if examples[group[0]].split != "test"]
    if folds < 2 or len(groups) < 4 * folds:
        raise DatasetError(
            f"{len(groups)} patients cannot be dealt into {folds} folds; each of at least 2 needs 4."
        )
    fold_of = deal(examples, groups, [1 / folds] * folds, seed=0)
    for fold in range(folds):
        marked = [
            replace(example, split="test" if fold_of.get(index, fold) == fold else "train")
            for index, example in enumerate(examples)
        ]
        resplit = assign_splits(marked, data.duplicates, seed=0)
        photos = [replace(data.photos[index], example=resplit[index]) for index in sorted(fold_of)]
        yield replace(data, photos=photos, duplicates=[])
