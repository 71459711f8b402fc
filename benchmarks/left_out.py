"""Leave one set out: python benchmarks/left_out.py DATA RUNS"""

from dataclasses import replace

from funduscope.datasets.masks import IDRID_LESIONS
from funduscope.training.data import Data
from funduscope.training.recipe import Recipe, load_recipe

SOURCES = {
    "deepdrid": {"deepdrid"},
    "aptos": {"aptos"},
    "eyepacs": {"eyepacs", "eyepacs-256"},
    "odir": {"odir"},
    "idrid": {"idrid", IDRID_LESIONS},
}
SHORT = {"epochs": 8, "photos_per_epoch": 7000, "batch_size": 32, "learning_rate": 1e-3, "mirror": False}


def without(data: Data, source: str, pasting: bool) -> tuple[Data, Recipe]:
    """IDRiD lends the lesions, so there is no pasting without it."""
    recipe = load_recipe("student").changed(SHORT | ({} if pasting and source != "idrid" else {"pasting": 0}))
    gone = SOURCES[source] | (set() if recipe.pasting else {IDRID_LESIONS})
    photos = [photo for photo in data.photos if photo.example.dataset not in gone]
    return replace(data, photos=photos, twins=[]), recipe
