"""Train what `methods.py` reports on: python benchmarks/method_runs.py DATA RUNS

Each run takes one thread. Start the script once for each core to share the work, or again to resume.
"""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from common import FUNDUSCOPE
from filelock import FileLock, Timeout

from funduscope.datasets.masks import IDRID_LESIONS

STREAMS = "resnet50", "mobilenetv2_100"
"""In place of the capsule paper's two, whose weights could not be had."""
BACKBONES = "mobilenetv2_100", "densenet121", "vgg16"
SEARCHES = "pso", "ga", "tpe"
SEEDS = 0, 1, 2
TRIALS = 20
FROZEN = "frozen_stages=5", "frozen_views=2"
METHODS = {
    "capsule-ensemble": (f"backbones={list(STREAMS)}",),
    "resnet-pca": (),
    "swarm-cnn": ("learning_rate=3e-4",),
    "cnn-lstm": (),
    "retinonet": (),
}
SHORTER = {
    "resnet-pca": ("epochs=12", "frozen_views=2"),
    "swarm-cnn": ("epochs=10",),
    "retinonet": ("epochs=10",),
}
"""On APTOS, where the whole schedules would take hours."""
ORDINAL = (
    *("learning_rate=5e-4", "schedule=cosine", "epochs=20", "oversample=0.5", "augment.rotation=180"),
    *("augment.zoom=0.1", "ordinal_weight=0.5", "grade_rule=cuts"),
)
"""No paper's settings: what any recipe can be given to aim at QWK."""
TINY = '[{name="resize", settings={side=28}}, {name="resize", settings={side=256}}, {name="clahe"}]'


def commands(data: Path, runs: Path) -> Iterator[tuple[str, list[object]]]:
    def train(recipe: object, *settings: str, sets: tuple[Path, ...] = (data / "aptos",)) -> list[object]:
        return ["train", *sets, "--recipe", recipe, "--resume", *(f"--set={one}" for one in settings)]

    def tune(backbone: str, search: str, seed: int) -> list[object]:
        command = train("swarm-cnn", f"backbone={backbone}", *FROZEN, "epochs=10", f"seed={seed}")
        return ["tune", *command[1:], "--search", search, "--trials", TRIALS]

    for name, settings in METHODS.items():
        yield f"aptos/{name}", train(name, *settings, *SHORTER.get(name, ()))
    yield "aptos/swarm-cnn-ordinal", train("swarm-cnn", *ORDINAL)
    for name, settings in METHODS.items():
        yield f"idrid/{name}", train(name, *settings, sets=(data / "idrid",))
    for backbone in BACKBONES:
        yield f"search/{backbone}-pso-0", tune(backbone, "pso", 0)
        yield f"aptos/{backbone}-untuned", train("swarm-cnn", f"backbone={backbone}", *FROZEN)
    for backbone in STREAMS:
        yield f"aptos/{backbone}-capsules", train("capsule-ensemble", f"backbones={[backbone]}")
    yield "aptos/capsules-alone", train("capsule-ensemble", "backbones=[]", "epochs=15")
    for backbone in STREAMS:
        alone = f"backbones={[backbone]}", "capsules.enabled=false"
        yield f"aptos/{backbone}-alone", train("capsule-ensemble", *alone)
    yield "aptos/resnet-pca-28", train("resnet-pca", *SHORTER["resnet-pca"], f"preprocessing.steps={TINY}")
    yield "aptos/retinonet-plain", train("retinonet", *SHORTER["retinonet"], "network=plain", "head_width=0")
    marked = data / "idrid", data / "idrid" / IDRID_LESIONS
    yield "idrid/retinonet-boxes", [*train("retinonet", "box_weight=1", sets=marked), "--drop-leaks"]
    for backbone in BACKBONES:
        if (runs / f"search/{backbone}-pso-0.seconds").exists():  # as long a training as the untuned one's
            yield f"aptos/{backbone}-tuned", train(runs / f"search/{backbone}-pso-0/best.toml", "epochs=40")
    for seed in SEEDS:
        for search in SEARCHES:
            yield f"search/{BACKBONES[0]}-{search}-{seed}", tune(BACKBONES[0], search, seed)
    for name in METHODS:
        for home, away in (("aptos", "idrid"), ("idrid", "aptos")):
            yield f"{home}-on-{away}/{name}", ["evaluate", data / away, "--model", runs / home / name]
    for name in ("aptos", "idrid"):
        yield f"{name}/bundled", ["evaluate", data / name]


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(data: Path, runs: Path) -> None:
    for name, command in commands(data, runs):
        done = runs / f"{name}.seconds"
        done.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(runs / f"{name}.lock", blocking=False):
            if not done.exists():
                print(name, flush=True)
                began = cpu_seconds()
                whole = [*FUNDUSCOPE, *map(str, command), "-o", str(runs / name)]
                if not subprocess.run(whole, env=os.environ | {"OMP_NUM_THREADS": "1"}).returncode:
                    done.write_text(f"{cpu_seconds() - began:.0f}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
