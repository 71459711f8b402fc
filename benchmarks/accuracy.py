"""The bundled model on each public set: python benchmarks/accuracy.py DATA [SPLIT]

Photos that the model file lists as trained on are left out. Those include the partners of look-alikes.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from common import cell, ranged, share, table

from funduscope import Screener
from funduscope.datasets.dataset import Example
from funduscope.datasets.load import load_dataset
from funduscope.domain.scales import grade_names
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.intervals import resamples
from funduscope.evaluation.metrics import auc
from funduscope.evaluation.predictions import predict
from funduscope.evaluation.units import Rules, gather_by

SETS = {"deepdrid": "DeepDRiD", "aptos": "APTOS", "eyepacs": "EyePACS", "odir": "ODIR", "idrid": "IDRiD"}
ZONES = ("routine", "borderline", "referred")


def percent(figure: dict[str, Any]) -> str:
    return f"{figure['value']:.1%} ({100 * figure['low']:.1f} to {100 * figure['high']:.1f})"


def decided(photos: pd.DataFrame, per: str) -> pd.DataFrame:
    """APTOS exists here only as thumbnails, so for it the rule that they clear no eye is off."""
    sets = photos.groupby("dataset", sort=False)
    return pd.concat(gather_by(rows, per, Rules(thumbnails_clear=name == "aptos")) for name, rows in sets)


def by_set(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {title: rows[rows["dataset"] == name] for name, title in SETS.items()} | {"All": rows}


def grades(photos: pd.DataFrame) -> Iterator[list[object]]:
    for title, rows in by_set(photos).items():
        one = summarise(rows, grade_names("icdr"))
        referable, mild = one["referable"], one["classes"]["mild"]
        figures = (
            one["qwk"],
            one["accuracy"],
            referable["auc"],
            referable["calibration_error"],
            mild["recall"],
        )
        yield [title, one["n"], *map(cell, figures)]


def zones(patients: pd.DataFrame) -> Iterator[list[object]]:
    for title, rows in by_set(patients).items():
        found = summarise(rows, ())["zones"]
        for kind in ("referable", "others"):
            shares = [percent(found[kind][zone]) for zone in ZONES]
            refused = found[kind]["refused"]["value"] + found[kind]["retake"]["value"]
            yield [title, kind.capitalize(), found[kind]["routine"]["n"], *shares, f"{refused:.1%}"]


def among(hits: pd.Series) -> str:
    return share(hits.sum(), len(hits))


def severe_disease(photos: pd.DataFrame, patients: pd.DataFrame) -> Iterator[list[str]]:
    grade, decision = photos["true_grade"], photos["decision"]
    for zone in ("routine", "borderline"):
        yield [f"Photos of grade 3 or 4 called `{zone}`", among(decision[grade >= 3] == zone)]
    yield ["Photos of grade 4 called `urgent`", among(decision[grade == 4] == "urgent")]
    yield ["Photos of grades 0 to 2 called `urgent`", among(decision[grade < 3] == "urgent")]
    threatened = patients[patients["true_sight_threatening"] == 1]
    yield [
        "Patients with sight-threatening disease, referred for what was seen",
        among(threatened["referred"]),
    ]
    yield ["Photos of grade 2 in which laser scars are named", among(photos["model_laser"][grade == 2] == 1)]
    idrid = photos[photos["dataset"] == "idrid"]
    edema_right = idrid["model_edema"] == idrid["true_edema"]
    yield ["IDRiD, edema risk right", among(edema_right)]
    yield [
        "IDRiD, grade and edema both right",
        among(edema_right & (idrid["model_grade"] == idrid["true_grade"])),
    ]


def gate(photos: pd.DataFrame, screener: Screener, data: Path) -> Iterator[list[str]]:
    refused = photos["status"] != "graded"
    for name, title in SETS.items():
        yield [f"{title}, refused", among(refused[photos["dataset"] == name])]
    rated = photos[photos["column_quality"].isin(["good", "usable", "reject"])]
    reject, chance = (rated["column_quality"] == "reject").to_numpy(), rated["p_ungradable"].to_numpy(float)
    yield ["EyeQ good and usable, refused", among(refused[rated.index][~reject])]
    yield ["EyeQ reject, refused", among(refused[rated.index][reject])]
    areas = [auc(reject[rows], chance[rows]) for rows in (slice(None), *resamples(rated["group"]))]
    yield [f"AUC against EyeQ reject (n = {len(rated)})", ranged(areas)]
    limited = photos["photo"].map(lambda photo: "off_centre" in photo.findings.quality.limits)
    yield ["Graded photos said to lack the macula or the disc", among(limited[~refused])]
    statuses = pd.Series(one.status for one in screener.grade_many(sorted((data / "not-fundus").glob("*/*"))))
    yield ["Outer-eye, wide-field and angiography pictures graded", among(statuses == "graded")]
    yield ["The same, called `not_fundus`", among(statuses == "not_fundus")]


def other_findings(photos: pd.DataFrame, names: list[str]) -> Iterator[list[str]]:
    """A refused photo counts as one in which nothing was named."""
    odir = photos[photos["dataset"] == "odir"]
    normal = odir[odir["column_finding"] == "normal"]
    for name in names:
        present = odir[odir[f"true_{name}"] == 1]
        yield [f"`{name}`", among(present[f"model_{name}"] == 1), among(normal[f"model_{name}"] == 1)]
    named = photos[[f"model_{name}" for name in names]].eq(1).any(axis=1)
    diseased = odir[odir[[f"true_{name}" for name in names]].eq(1).any(axis=1)]
    yield ["Any of them", among(named[diseased.index]), among(named[normal.index])]
    for name, title in (SETS | {"mexico": "Mexico"}).items():
        if name != "odir":
            healthy = (photos["dataset"] == name) & (photos["true_grade"] == 0)
            yield [f"Any, in {title}'s photos of grade 0", "", among(named[healthy])]


def other_sets(photos: pd.DataFrame, screener: Screener, data: Path) -> Iterator[list[object]]:
    """Sets whose labels are no grades. HRF teaches the maps alone, and its file names give its labels."""
    mexico = photos[photos["dataset"] == "mexico"]
    groups = {
        "Mexico, no retinopathy": mexico["decision"][mexico["true_grade"] == 0],
        "Mexico, edema diagnosed": mexico["decision"][mexico["column_edema_range"] == "1-2"],
        "Laser scars": photos["decision"][photos["dataset"] == "laser"],
    }
    for ending, eyes in (("h", "healthy"), ("dr", "retinopathy")):
        results = screener.grade_many(sorted(data.glob(f"hrf/*/images/*_{ending}.*")))
        groups[f"HRF, {eyes}"] = pd.Series(result.decision for result in results)
    for title, decisions in groups.items():
        kinds = ["routine"], ["borderline"], ["refer", "urgent"], ["retake"]
        if len(decisions):
            yield [title, *(among(decisions.isin(kind)) for kind in kinds)]


def examples_of(data: Path, split: str) -> list[Example]:
    keywords = {one.path: one.other for one in load_dataset(data / "odir" / "full_df.csv").examples}
    sets = [load_dataset(data / name) for name in (*SETS, "mexico", "laser")]
    examples = (one for dataset in sets for one in dataset.examples if one.split == split)
    return [replace(one, other=keywords.get(one.path, one.other)) for one in examples]


def main(data: Path, split: str) -> None:
    screener = Screener()
    everything = predict(examples_of(data, split), screener)
    print(
        f"{screener.card.label}. Left out:",
        dict(everything["dataset"][everything["trained_on"]].value_counts()),
    )
    everything = decided(everything[~everything["trained_on"]], "photo")
    photos = everything[everything["dataset"].isin(SETS)].dropna(subset="true_grade")
    patients = decided(photos, "patient")
    table(
        ["Set", "Patients", "n", "`routine`", "`borderline`", "Referred", "Of all, for want of a photo"],
        zones(patients),
    )
    table(["Measure", "Figure"], severe_disease(photos, patients))
    table(
        ["Set", "Photos", "QWK", "Accuracy", "Referable AUC", "Calibration error", "Recall of mild"],
        grades(photos),
    )
    table(
        ["Photos", "`routine`", "`borderline`", "Referred", "`retake`"],
        other_sets(everything, screener, data),
    )
    table(
        ["Sign", "Named where present", "Named in normal eyes"],
        other_findings(everything, list(screener.card.other_findings)),
    )
    table(["Measure", "Figure"], gate(photos, screener, data))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else "test")
