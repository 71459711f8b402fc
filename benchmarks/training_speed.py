"""The frozen cache and the hand-made features, timed: python benchmarks/training_speed.py DATA"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import table
from method_runs import FROZEN, METHODS

from funduscope.datasets.load import load_dataset
from funduscope.imaging.features import SIDE, measure
from funduscope.imaging.preprocessing import read_field
from funduscope.progress import SILENT
from funduscope.training.data.gather import gather
from funduscope.training.loop import fit
from funduscope.training.recipe import load_recipe
from funduscope.training.tasks.build import grading_task

RECIPES = {"swarm-cnn": FROZEN, "cnn-lstm": (), "capsule-ensemble": METHODS["capsule-ensemble"]}


def epochs(data: Path) -> Iterator[list[object]]:
    aptos = load_dataset(data / "aptos")
    few = replace(aptos, examples=tuple(one for one in aptos.examples[::6] if one.split != "test"))
    for name, settings in RECIPES.items():
        recipe = load_recipe(name, [*settings, "epochs=3"])
        data = gather([few], recipe)
        plain, cached = (grading_task(recipe, data)[0] for _ in range(2))
        with TemporaryDirectory() as scratch:
            histories = fit(plain, recipe, Path(scratch, "plain")), cached.fit_phases(Path(scratch), SILENT)
        slow, fast = (median(row["seconds"] for row in history) for history in histories)
        yield [name, len(data.photos), f"{slow:.1f}", f"{fast:.2f}", f"{slow / fast:.0f}x"]


def features(path: Path) -> float:
    began = time.perf_counter()
    photo, field = read_field(path, SIDE)
    measure(field.cut_out(photo.pixels, SIDE))
    return time.perf_counter() - began


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    table(["Recipe", "Photos", "Plain epoch, s", "Cached epoch, s", "Ratio"], epochs(folder))
    times = [features(one.path) for one in load_dataset(folder / "idrid").examples[:30]]
    print(
        f"\nFeatures of a 12 MP photo: {median(times):.2f} s ({min(times):.2f} to {max(times):.2f}, n = 30)"
    )
