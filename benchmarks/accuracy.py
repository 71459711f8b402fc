"""The bundled model on each public set: python benchmarks/accuracy.py DATA [SPLIT]"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from common import cell, ranged, share, table

from funduscope import Screener
from funduscope.datasets.load import load_dataset
from funduscope.domain.scales import GRADE_NAMES
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.intervals import resamples
from funduscope.evaluation.metrics import auc
from funduscope.evaluation.predictions import gather_by, predict

SETS = ("deepdrid", "aptos", "eyepacs", "odir", "idrid")


def referrals(parts: dict[str, pd.DataFrame]) -> None:
    rows = []
    for name, part in parts.items():
        patients = summarise(gather_by(part, "patient") if part["patient"].notna().any() else part, ())
        counted, severe = patients["decisions"]["refusals_as_referrals"], part[part["true_grade"] >= 3]
        refused, missed = (part["status"] != "graded").sum(), (severe["decision"] == "routine").sum()
        rows.append(
            [
                name,
                patients["n"],
                cell(counted["sensitivity"]),
                cell(counted["specificity"]),
                share(refused, len(part)),
                f"{missed} of {len(severe)}",
            ]
        )
    table(
        [
            "Set",
            "Patients",
            "Sensitivity",
            "Specificity",
            "Photos refused",
            "Photos of grade 3 or 4 called routine",
        ],
        rows,
    )


def unseen_camera(screener: Screener, hrf: Path) -> Iterator[list[str]]:
    """HRF teaches the maps alone. Its file names say which eyes are healthy and which have retinopathy."""
    for ending, eyes in (("h", "healthy eyes"), ("dr", "eyes with retinopathy")):
        results = list(screener.grade_many(sorted(hrf.glob(f"*/images/*_{ending}.*"))))
        routine = sum(result.decision == "routine" for result in results)
        yield [
            f"HRF, a camera that grader and gate never saw: {eyes} called `routine`",
            share(routine, len(results)),
        ]


def main(data: Path, split: str) -> None:
    screener, names = Screener(), GRADE_NAMES["icdr"]
    examples = [
        example for name in SETS for example in load_dataset(data / name).examples if example.split == split
    ]
    everything = predict(examples, screener)
    assert not everything["trained_on"].any()
    graded = everything.dropna(subset="true_grade")
    parts = {name: graded[graded["dataset"] == name] for name in SETS} | {"all": graded}
    photos = {name: summarise(part, names) for name, part in parts.items()}
    table(
        ["Set", "Photos", "QWK", "Accuracy", "Referable AUC", "Calibration error", "Recall of mild"],
        (
            [
                name,
                one["n"],
                *map(
                    cell,
                    (
                        one["qwk"],
                        one["accuracy"],
                        one["referable"]["auc"],
                        one["referable"]["calibration_error"],
                        one["classes"]["mild"]["recall"],
                    ),
                ),
            ]
            for name, one in photos.items()
        ),
    )
    referrals(parts)

    worst, others = graded[graded["true_grade"] == 4], graded[graded["true_grade"] < 3]
    quality = everything[everything["column_quality"].isin(["good", "usable", "reject"])]
    reject, score = (
        (quality["column_quality"] == "reject").to_numpy(),
        quality["p_ungradable"].to_numpy(float),
    )
    areas = [auc(reject[rows], score[rows]) for rows in (slice(None), *resamples(quality["group"]))]
    other = everything[everything["column_finding"] == "other_finding"]
    non_fundus = pd.Series(
        result.status for result in screener.grade_many(sorted((data / "not-fundus").glob("*/*")))
    )
    edema = photos["idrid"]["edema"]
    table(
        ["Measure", "Figure"],
        [
            [f"IDRiD, edema risk right (n = {edema['accuracy']['n']})", cell(edema["accuracy"])],
            ["IDRiD, grade and edema both right", cell(edema["grade_and_edema_right"])],
            ["Grade 4 called `urgent`", share((worst["decision"] == "urgent").sum(), len(worst))],
            ["Grades 0 to 2 called `urgent`", share((others["decision"] == "urgent").sum(), len(others))],
            ["ODIR, other diseases: referred", share(other["referred"].sum(), len(other))],
            ["ODIR, other diseases: `routine`", share((other["decision"] == "routine").sum(), len(other))],
            [
                "EyeQ good and usable, refused",
                share((quality["status"] != "graded")[~reject].sum(), (~reject).sum()),
            ],
            ["EyeQ reject, refused", share((quality["status"] != "graded")[reject].sum(), reject.sum())],
            [
                f"Gate's AUC against EyeQ reject (n = {len(quality)})",
                ranged(areas),
            ],
            [
                "Outer-eye, wide-field and angiography pictures graded",
                share((non_fundus == "graded").sum(), len(non_fundus)),
            ],
            [
                "The same, called `not_fundus` (the rest are `ungradable`)",
                share((non_fundus == "not_fundus").sum(), len(non_fundus)),
            ],
            *unseen_camera(screener, data / "hrf"),
        ],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if sys.argv[2:] else "test")
