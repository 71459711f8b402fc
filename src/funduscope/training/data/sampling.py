"""Which photos an epoch trains on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from funduscope.training.data.cache import Cached
from funduscope.training.recipe import Recipe

_COARSE_WEIGHT = 0.35


def is_coarse(photo: Cached, size: int) -> bool:
    """Whether the photo holds much less detail than a picture of this size could."""
    return photo.diameter < 0.7 * size


def chances(photos: Sequence[Cached], recipe: Recipe, size: int) -> NDArray[np.float64]:
    """Each photo's chance in one draw.

    Grades are balanced within each set, so that a set's camera says less about the grade. Where a
    recipe ramps up the picture size or prefers sharp photos, coarse ones are drawn less often.
    """
    sets = np.array([photo.example.dataset for photo in photos])
    classes = [(photo.example.dataset, photo.example.possible_grades) for photo in photos]
    counts = Counter(classes)
    weights = np.array([counts[key] for key in classes], float) ** -recipe.oversample
    for name in np.unique(sets):
        members = sets == name
        share = members.sum() ** (1 - recipe.balance_sets) * recipe.set_weights.get(name, 1)
        weights[members] *= share / weights[members].sum()
    if recipe.ramp or recipe.prefer_sharp:
        weights[[is_coarse(photo, size) for photo in photos]] *= _COARSE_WEIGHT
    return np.asarray(weights / weights.sum())


def draw(chance: NDArray[np.float64], count: int, random: Generator) -> NDArray[np.intp]:
    """Systematic sampling: each photo comes its expected number of times, give or take one."""
    order = random.permutation(len(chance))
    marks = (np.arange(count) + random.random()) / count
    places = np.searchsorted(np.cumsum(chance[order]), marks).clip(max=len(order) - 1)
    return random.permutation(order[places])
