"""The tables of the five methods, from what `method_runs.py` left: python benchmarks/methods.py RUNS"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from common import cell, change, table
from method_runs import BACKBONES, METHODS, SEARCHES, SEEDS, STREAMS

from funduscope.evaluation.paired import COLUMNS, paired_figures

HEADER = ["Accuracy", "QWK", "Referable AUC"]
PAIRS = {
    "capsule-ensemble": [
        "capsules-alone",
        *(f"{one}-{head}" for one in STREAMS for head in ("alone", "capsules")),
    ],
    "resnet-pca": ["resnet-pca-28"],
    "retinonet": ["retinonet-plain"],
    "swarm-cnn": ["swarm-cnn-ordinal"],
    **{f"{backbone}-untuned": [f"{backbone}-tuned"] for backbone in BACKBONES},
}
"""Each run on APTOS, and those that are compared with it."""


def figures(run: Path) -> list[object]:
    found = json.loads((run / "metrics.json").read_text())
    return [found["n"], *map(cell, (found["accuracy"], found["qwk"], found["referable"]["auc"]))]


def minutes(run: Path) -> str:
    return (
        f"{float(run.with_name(f'{run.name}.seconds').read_text()) / 60:.0f}"
        if (run / "run.json").exists()
        else ""
    )


def against(base: Path, others: list[Path]) -> Iterator[list[object]]:
    tables = [
        pd.read_csv(run / "predictions.csv").set_index("sha256").sort_index() for run in (base, *others)
    ]
    for run, paired in zip(
        (base, *others), paired_figures([one.dropna(subset=COLUMNS) for one in tables]), strict=True
    ):
        yield [run.name, *figures(run), "" if run == base else change(paired, "qwk")]


def main(runs: Path) -> None:
    places = "aptos", "idrid", "aptos-on-idrid", "idrid-on-aptos"
    found = [runs / place / name for name in (*METHODS, "bundled") for place in places]
    table(
        ["Recipe", "Data", "n", *HEADER, "CPU min"],
        ([run.name, run.parent.name, *figures(run), minutes(run)] for run in found if run.exists()),
    )
    pairs = [
        (runs / "aptos" / base, [runs / "aptos" / one for one in others]) for base, others in PAIRS.items()
    ]
    pairs.append((runs / "idrid/retinonet", [runs / "idrid/retinonet-boxes"]))
    table(["Run", "n", *HEADER, "Change in QWK"], (row for pair in pairs for row in against(*pair)))
    rows = []
    for search in SEARCHES:
        trials = [pd.read_csv(runs / f"search/{BACKBONES[0]}-{search}-{seed}/trials.csv") for seed in SEEDS]
        rows.append([search, *(f"{one['val_qwk'].max():.3f}" for one in trials)])
    table(["Search", *(f"Best QWK on `val`, seed {seed}" for seed in SEEDS)], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
