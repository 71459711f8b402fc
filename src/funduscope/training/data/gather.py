"""From data sets to cached photos in splits that do not leak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from funduscope.datasets.dataset import Dataset, Example, Split
from funduscope.datasets.duplicates import find_duplicates
from funduscope.datasets.splits import SHARES, assign_splits, deal, families, find_leaks
from funduscope.domain.scales import Scale, grade_names
from funduscope.errors import DatasetError, RecipeError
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
        return len(grade_names(self.scale))

    def to_report(self, split: Split) -> list[Example]:
        """Those with a grade or a range of grades, which may still say whether the eye is referable."""
        return [
            one.example for one in self.photos if one.example.split == split and one.example.possible_grades
        ]

    def graded(self, split: Split) -> list[Cached]:
        return [
            photo for photo in self.photos if photo.example.split == split and photo.example.grade is not None
        ]


def _is_labelled(example: Example, recipe: Recipe) -> bool:
    """Marked lesions count only for a recipe that learns them."""
    return replace(example, masks=()).is_labelled or bool(example.masks and recipe.weight_of("box"))


def _split(examples: list[Example], duplicates: list[tuple[int, int]], recipe: Recipe) -> list[Example]:
    """The seed is fixed, so that runs with different seeds can be compared on one test split.

    Where the recipe names two shares, they are `train` and `test`, and `val` comes out of the first.
    """
    if recipe.split is None:
        return assign_splits(examples, duplicates, seed=0)
    names = list(SHARES) if len(recipe.split) == 3 else [name for name in SHARES if name != "val"]
    shares = [share / sum(recipe.split) for share in recipe.split]
    dealt = deal(examples, families(examples, duplicates), shares, seed=0)
    fresh = [replace(example, split=names[dealt[index]]) for index, example in enumerate(examples)]
    return assign_splits(fresh, duplicates, seed=0)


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
    if unknown := recipe.set_weights.keys() - (names := [dataset.name for dataset in datasets]):
        raise RecipeError(f"set_weights names {min(unknown)!r}, and the sets are {', '.join(names)}.")
    notes = [note for dataset in datasets for note in dataset.mismatches()]
    usable = [
        example
        for dataset in datasets
        for example in dataset.examples
        if _is_labelled(example, recipe) or (example.split == "train" and recipe.teacher_runs)
    ]
    if not usable:
        raise DatasetError("No photo has a grade.")
    photos = list(progress.track(fill_cache(usable, recipe.preprocessing), len(usable), "Preparing photos"))
    duplicates = find_duplicates(
        [photo.digest for photo in photos], [photo.inputs(["fingerprint"])["fingerprint"] for photo in photos]
    )
    # Photos that only a student takes play no part in the split, so that its `val` is its teacher's.
    core = {
        old: new
        for new, old in enumerate(index for index, one in enumerate(usable) if _is_labelled(one, recipe))
    }
    pairs = [(core[one], core[other]) for one, other in duplicates if one in core and other in core]
    split = _split([usable[index] for index in core], pairs, recipe)
    examples = [split[core[index]] if index in core else one for index, one in enumerate(usable)]
    leaks = find_leaks(examples, duplicates)
    copies = [(one, other) for one, other in duplicates if photos[one].digest == photos[other].digest]
    alike, same = (
        sum(_is_labelled(leak.early, recipe) for leak in found)
        for found in (leaks, find_leaks(examples, copies))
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
