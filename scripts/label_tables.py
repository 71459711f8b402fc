"""The tables that the bundled grader learns from: python scripts/label_tables.py DATA OUT

Each set gets OUT/SET/labels.csv. Every label follows by rule from the set's own labels or keywords, and an
empty cell means unknown. The splits are those of each set's `benchmark.csv`; a set without one only trains.
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from funduscope.datasets.layouts import TERMS
from funduscope.datasets.odir import labels_of

LIKE_RETINOPATHY = (
    "diabetic|proliferative|hypertensive|occlusion|hemorrhage|laser|wet age|maculopathy|vessel|low image"
)
"""Keywords of eyes that may show retinopathy's own lesions, so that "no retinopathy" would mislead."""
MEXICAN_STAGES = {"0": "0", "NPDR": "1-3", "PDR": "4"}


def read(table: Path) -> pd.DataFrame:
    return pd.read_csv(table, dtype=str, keep_default_na=False)


def where(condition: pd.Series, value: str) -> pd.Series:
    return condition.map({True: value, False: ""})


def training_photos(folder: Path, pattern: str) -> pd.DataFrame:
    images = [str(path.relative_to(folder)) for path in sorted(folder.glob(pattern))]
    return pd.DataFrame({"image": images, "grade": "", "split": "train"})


def graded(folder: Path) -> pd.DataFrame:
    """An eye that was given laser is not graded as none or mild."""
    table = read(folder / "benchmark.csv")
    return table.assign(laser=where(table["grade"].isin(["0", "1"]), "0"))


def odir(folder: Path) -> pd.DataFrame:
    """An eye with other findings alone has grade 0, unless it or its fellow may have retinopathy."""
    table, patients = read(folder / "benchmark.csv"), read(folder / "full_df.csv").drop_duplicates("ID")
    eyes = pd.concat(
        pd.DataFrame(
            {"keywords": patients[f"{side}-Diagnostic Keywords"], "diabetes": patients["Diabetes"]}
        ).set_axis(patients[f"{side}-Fundus"])
        for side in ("Left", "Right")
    )
    eyes = eyes.loc[[Path(image).name for image in table["image"]]].set_axis(table.index)
    labels = pd.DataFrame(list(map(labels_of, eyes["keywords"])))
    table[labels.columns] = labels.replace({"True": "1", "False": "0"})
    healthy = ~eyes["keywords"].str.contains(LIKE_RETINOPATHY) & (eyes["diabetes"] == "0")
    table.loc[(table["grade"] == "") & healthy, "grade"] = "0"
    # The keywords miss some scars, and those are in severe eyes.
    table.loc[table["grade"].isin(["3", "4"]) & (table["laser"] == "0"), "laser"] = ""
    return table


def mexico(folder: Path) -> pd.DataFrame:
    """Edema is a diagnosis here, which exudates off the centre neither prove nor rule out."""
    table = read(folder / "benchmark.csv")
    own = read(folder / "EYE FUNDUS.csv").drop_duplicates("Name").set_index("Name")
    own = own.loc[[Path(image).stem for image in table["image"]]].set_axis(table.index)
    edema = own["DME"] == "1"
    table["grade"] = ""
    table["grade_range"] = own["DR"].map(MEXICAN_STAGES).fillna(where(edema, "1-4"))
    table["edema_range"] = edema.map({True: "1-2", False: "0-1"}).mask(own["DR"] == "0", "0")
    return table


def diaretdb0_grade(lesions: set[str]) -> str:
    """Small red dots may be microaneurysms or haemorrhages, and the set does not count lesions."""
    if "neovascularisation" in lesions:
        return "4"
    if lesions - {"redsmalldots"}:
        return "2-3"
    return "1-2" if lesions else "0"


def diaretdb0(folder: Path) -> pd.DataFrame:
    table = training_photos(folder, "**/image*.png")
    named = {file.stem: set(file.read_text().lower().split()) - {"n/a"} for file in folder.glob("**/*.dot")}
    lesions = [named[Path(image).stem] for image in table["image"]]
    return table.assign(
        grade_range=[diaretdb0_grade(kinds) for kinds in lesions],
        edema_range=["1-2" if "hardexudates" in kinds else "0" for kinds in lesions],
    )


def hei_med(folder: Path) -> pd.DataFrame:
    """Each marked exudate is a line of the photo's `.GND` file. How near the fovea it lies is not said."""
    table = training_photos(folder, "**/*.jpg")
    marks = [(folder / image).with_suffix(".GND").read_text("latin-1") for image in table["image"]]
    return table.assign(edema_range=["1-2" if re.search(r"(?m)^Exudate\b", one) else "0" for one in marks])


RULES: dict[str, Callable[[Path], pd.DataFrame]] = {
    **dict.fromkeys(("deepdrid", "eyepacs", "eyepacs-256", "idrid", "aptos"), graded),
    "odir": odir,
    "mexico": mexico,
    "diaretdb0": diaretdb0,
    "hei-med": hei_med,
    "laser": lambda folder: read(folder / "benchmark.csv"),
    "e-ophtha-ma": lambda folder: training_photos(folder, "*/x_*/*"),  # no labels: only a student takes them
}


def main(data: Path, out: Path) -> None:
    for name, rule in RULES.items():
        table = rule(data / name)
        table["image"] = [str((data / name / image).absolute()) for image in table["image"]]
        (out / name).mkdir(parents=True, exist_ok=True)
        table.to_csv(out / name / "labels.csv", index=False)
    (out / "e-ophtha-ma/dataset.toml").write_text(f'terms = "{TERMS["ophtha"]}"\n', "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
