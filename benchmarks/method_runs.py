"""Train what `methods.py` reports on: python benchmarks/method_runs.py DATA RUNS [NAME...]

With names, such as `aptos/swarm-cnn` or `'idrid/*'`, it makes only those runs, in that order. Each takes
one thread. Start the script once for each core to share the work, or again to resume.
"""

import fnmatch
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from common import FUNDUSCOPE
from filelock import FileLock, Timeout

from funduscope.datasets.masks import IDRID_LESIONS

STREAMS = "resnet50", "mobilenetv2_100"
"""In place of the capsule paper's two, whose weights could not be had."""
BACKBONES = "mobilenetv2_100", "densenet121", "vgg16"
SEARCHES = "pso", "ga", "tpe"
SEEDS = 0, 1, 2
TRIALS, POPULATION = 40, 10
FROZEN = "frozen_stages=5", "frozen_views=2"
METHODS = {
    "capsule-ensemble": (f"backbones={list(STREAMS)}",),
    "resnet-pca": (),
    "swarm-cnn": ("learning_rate=3e-4",),
    "cnn-lstm": (),
    "retinonet": (),
}
TINY = '[{name="resize", settings={side=28}}, {name="resize", settings={side=256}}, {name="clahe"}]'


def commands(data: Path, runs: Path) -> Iterator[tuple[str, list[object]]]:
    def train(recipe: object, *settings: str, sets: tuple[Path, ...] = (data / "aptos",)) -> list[object]:
        return ["train", *sets, "--recipe", recipe, "--resume", *(f"--set={one}" for one in settings)]

    def on_aptos(method: str, *settings: str) -> list[object]:
        return train(method, *METHODS[method], *settings)

    def tune(backbone: str, search: str, seed: int) -> list[object]:
        command = train("swarm-cnn", f"backbone={backbone}", *FROZEN, "epochs=10", f"seed={seed}")
        return ["tune", *command[1:], "--search", search, "--trials", TRIALS, "--population", POPULATION]

    for name, settings in METHODS.items():
        for home in ("aptos", "idrid"):
            yield f"{home}/{name}", train(name, *settings, sets=(data / home,))
        for home, away in (("aptos", "idrid"), ("idrid", "aptos")):
            yield f"{home}-on-{away}/{name}", ["evaluate", data / away, "--model", runs / home / name]
    yield "aptos/backbones-alone", on_aptos("capsule-ensemble", "capsules.enabled=false")
    faster = "capsules.enabled=false", "learning_rate=1e-3"
    yield "aptos/backbones-alone-faster", on_aptos("capsule-ensemble", *faster)
    yield "aptos/capsules-alone", train("capsule-ensemble", "backbones=[]", "epochs=15")
    yield "aptos/resnet-pca-28", on_aptos("resnet-pca", f"preprocessing.steps={TINY}")
    yield "aptos/retinonet-plain", on_aptos("retinonet", "network=plain", "head_width=0")
    marked = data / "idrid", data / "idrid" / IDRID_LESIONS
    yield "idrid/retinonet-boxes", [*train("retinonet", "box_weight=1", sets=marked), "--drop-leaks"]
    for backbone in BACKBONES:
        yield f"aptos/{backbone}-untuned", train("swarm-cnn", f"backbone={backbone}", *FROZEN)
        compared = product(SEARCHES, SEEDS) if backbone == BACKBONES[0] else [("pso", 0)]
        for search, seed in compared:
            name = f"{backbone}-{search}-{seed}"
            yield f"search/{name}", tune(backbone, search, seed)
            yield f"aptos/{name}", train(runs / f"search/{name}/best.toml", "epochs=40")


def waits_for_a_run(command: list[object], runs: Path) -> bool:
    """A search writes `best.toml` long before it ends. The script that finishes it comes to this one next."""
    read = [part.parent if part.suffix else part for part in command if isinstance(part, Path)]
    return any(run.parent.parent == runs and not run.with_suffix(".seconds").exists() for run in read)


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(data: Path, runs: Path, patterns: list[str]) -> None:
    known = dict(commands(data, runs))
    for name in (name for pattern in patterns for name in fnmatch.filter(known, pattern)):
        done = runs / f"{name}.seconds"
        done.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(runs / f"{name}.lock", blocking=False):
            if not (done.exists() or waits_for_a_run(known[name], runs)):
                print(name, flush=True)
                began = cpu_seconds()
                whole = [*FUNDUSCOPE, *map(str, known[name]), "-o", str(runs / name)]
                if not subprocess.run(whole, env=os.environ | {"OMP_NUM_THREADS": "1"}).returncode:
                    done.write_text(f"{cpu_seconds() - began:.0f}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["*"])
