"""From data sets to cached photos in splits that do not leak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from funduscope.datasets.dataset import Dataset, Example, Split
from funduscope.datasets.duplicates import find_duplicates
from funduscope.datasets.splits import assign_splits, find_leaks
from funduscope.domain.scales import GRADE_NAMES, Scale
from funduscope.errors import DatasetError
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import Cached, fill_cache
from funduscope.training.recipe import Recipe

_LEAKS_NAMED = 20
_STRAY_SHARE = 0.005


@dataclass(frozen=True)
class Data:
    datasets: Sequence[Dataset]
    photos: list[Cached]
    duplicates: list[tuple[int, int]]
    notes: list[str]

    @property
    def scale(self) -> Scale:
        return self.datasets[0].scale

    @property
    def grades(self) -> int:
        return len(GRADE_NAMES[self.scale])

    def graded(self, split: Split) -> list[Cached]:
        return [
            photo for photo in self.photos if photo.example.split == split and photo.example.grade is not None
        ]


def _unlabelled(example: Example) -> bool:
    return example.grade is None and not example.masks


def gather(
    datasets: Sequence[Dataset], recipe: Recipe, drop_leaks: bool = False, progress: Progress = SILENT
) -> Data:
    """Split first. A leak is refused, or with `drop_leaks` mended by leaving out the earlier split's photo.

    The official splits of public sets hold a few stray look-alikes. Those are always mended.
    """
    if len(scales := {dataset.scale for dataset in datasets}) > 1:
        raise DatasetError(
            f"The sets use different scales ({', '.join(sorted(scales))}), which cannot be mixed."
        )
    notes = [note for dataset in datasets for note in dataset.mismatches()]
    usable = [
        example
        for dataset in datasets
        for example in dataset.examples
        if example.grade is not None
        or (example.masks and recipe.takes_masks)
        or (example.split == "train" and recipe.teachers)
    ]
    if not usable:
        raise DatasetError("No photo has a grade.")
    photos = list(progress.track(fill_cache(usable, recipe.preprocessing), len(usable), "Preparing photos"))
    duplicates = find_duplicates(
        [photo.digest for photo in photos], [photo.inputs(["fingerprint"])["fingerprint"] for photo in photos]
    )
    # The seed of the split is fixed, so that runs with different seeds can be compared on one test split.
    # Photos that only a student takes play no part in it, so that its `val` is its teacher's.
    core = {
        old: new for new, old in enumerate(index for index, one in enumerate(usable) if not _unlabelled(one))
    }
    pairs = [(core[one], core[other]) for one, other in duplicates if one in core and other in core]
    split = assign_splits([usable[index] for index in core], pairs, seed=0)
    examples = [split[core[index]] if index in core else one for index, one in enumerate(usable)]
    leaks = find_leaks(examples, duplicates)
    copies = [(one, other) for one, other in duplicates if photos[one].digest == photos[other].digest]
    alike, same = (
        sum(not _unlabelled(leak.early) for leak in found) for found in (leaks, find_leaks(examples, copies))
    )
    if not drop_leaks and (alike > _STRAY_SHARE * len(photos) or same):
        named = "".join(f"\n  {leak}" for leak in leaks[:_LEAKS_NAMED]) + "\n  ..." * (
            len(leaks) > _LEAKS_NAMED
        )
        raise DatasetError(
            f"The splits leak in {len(leaks)} places. Mend them, or give --drop-leaks to leave out "
            f"the first of each pair:{named}"
        )
    notes += [f"Left out the first of a pair: {leak}" for leak in leaks]
    dropped = {leak.early for leak in leaks}
    place = {
        old: new
        for new, old in enumerate(index for index, example in enumerate(examples) if example not in dropped)
    }
    data = Data(
        datasets,
        [replace(photos[old], example=examples[old]) for old in place],
        [(place[one], place[other]) for one, other in duplicates if one in place and other in place],
        notes,
    )
    if len(data.graded("train")) < 2 * recipe.processes or not data.graded("val"):
        raise DatasetError("There are too few graded patients for a `train` and a `val` split.")
    for note in notes:
        progress.say(note)
    return data
