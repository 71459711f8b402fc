"""The tables of the five methods, from the runs that `method_runs.py` has finished.

python benchmarks/methods.py RUNS
"""

import json
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pandas as pd
from common import cell, change, table
from method_runs import BACKBONES, METHODS, POPULATION, SEARCHES, SEEDS

from funduscope import compare

Rows = Iterator[tuple[list[str], list[str] | None]]
"""Each row's names, and its figures if its run has finished."""

FIGURES = ["Accuracy", "QWK", "Referable AUC"]
PLACES = {
    "aptos": "APTOS",
    "idrid": "IDRiD",
    "aptos-on-idrid": "APTOS → IDRiD",
    "idrid-on-aptos": "IDRiD → APTOS",
}
VARIANTS = {
    "aptos/capsule-ensemble": {
        "aptos/capsule-ensemble/stream-1": "ResNet-50 with capsules",
        "aptos/capsule-ensemble/stream-2": "MobileNetV2 with capsules",
        "aptos/backbones-alone/stream-1": "ResNet-50 alone",
        "aptos/backbones-alone/stream-2": "MobileNetV2 alone",
        "aptos/backbones-alone-faster/stream-1": "ResNet-50 alone, at a rate of 1e-3",
        "aptos/backbones-alone-faster/stream-2": "MobileNetV2 alone, at a rate of 1e-3",
        "aptos/capsules-alone": "Capsules alone, 15 epochs",
    },
    "aptos/resnet-pca": {"aptos/resnet-pca-28": "28 px, enlarged"},
    "aptos/retinonet": {"aptos/retinonet-plain": "Plain EfficientNet-B0"},
    "idrid/retinonet": {"idrid/retinonet-boxes": "With the loss on boxes, on IDRiD"},
}


def figures(run: Path) -> list[str] | None:
    if not (run / "metrics.json").exists():
        return None
    found = json.loads((run / "metrics.json").read_text())
    return [cell(found["accuracy"]), cell(found["qwk"]), cell(found["referable"]["auc"])]


def against(base: Path, run: Path) -> list[str] | None:
    """A run's figures, and its paired change in QWK."""
    own = figures(run)
    if own and run != base and figures(base):
        return [*own, change(compare([base, run]).table.iloc[1].to_dict(), "qwk")]
    return own and [*own, ""]


def recipes(runs: Path) -> Rows:
    for method in METHODS:
        for place, name in PLACES.items():
            run, seconds = runs / place / method, runs / place / f"{method}.seconds"
            is_training = seconds.exists() and "-on-" not in place
            minutes = f"{float(seconds.read_text()) / 60:.0f}" if is_training else ""
            yield [f"`{method}`", name], (found := figures(run)) and [*found, minutes]


def variants(runs: Path) -> Rows:
    for base, others in VARIANTS.items():
        for run, name in others.items():
            yield [f"`{Path(base).name}`", name], against(runs / base, runs / run)


def tuning(runs: Path) -> Rows:
    for backbone in BACKBONES:
        untuned = runs / f"aptos/{backbone}-untuned"
        for settings, run in (("Untuned", untuned), ("Tuned", runs / f"aptos/{backbone}-pso-0")):
            yield [f"`{backbone}`", settings], against(untuned, run)


def searches(runs: Path) -> Rows:
    for seed, search in product(SEEDS, SEARCHES):
        name, found = f"{BACKBONES[0]}-{search}-{seed}", None
        if tested := figures(runs / "aptos" / name):
            qwk = pd.read_csv(runs / "search" / name / "trials.csv").set_index("trial")["val_qwk"]
            found = [f"{qwk.iloc[:POPULATION].max():.3f}", f"{qwk.max():.3f}", str(qwk.idxmax()), tested[1]]
        yield [str(seed), search.upper()], found


def boxes(runs: Path) -> Rows:
    if (file := runs / "idrid/retinonet-boxes/boxes.json").exists():
        found = json.loads(file.read_text())
        for overlap, precision in found["average_precision"].items():
            yield [overlap], [str(found["n"]), str(found["lesions"]), cell(precision)]


TABLES = {
    recipes: ["Recipe", "Trained → tested", *FIGURES, "CPU min"],
    variants: ["Against", "Variant", *FIGURES, "Change in QWK"],
    boxes: ["Least overlap (IoU)", "Photos", "Lesions", "Average precision"],
    tuning: ["Backbone", "Settings", *FIGURES, "Change in QWK"],
    searches: [
        "Seed",
        "Search",
        "Shared start, `val`",
        "Best, `val`",
        "Found in trial",
        "Trained anew, `test`",
    ],
}

if __name__ == "__main__":
    for rows, header in TABLES.items():
        table(header, ([*names, *found] for names, found in rows(Path(sys.argv[1])) if found))
