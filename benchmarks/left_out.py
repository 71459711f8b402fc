"""Leave one set out: python benchmarks/left_out.py DATA RUNS

For each set, a grader is trained and calibrated on the others, with and without pasted lesions. It has
no teacher, since the teacher has seen every set. The nine runs resume, and want a GPU.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import referrals
from common import cell, ranged, table

from funduscope import Screener
from funduscope.datasets.load import load_datasets
from funduscope.datasets.masks import IDRID_LESIONS
from funduscope.domain.scales import GRADE_NAMES
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.intervals import resamples
from funduscope.evaluation.metrics import Array, auc
from funduscope.evaluation.predictions import predict
from funduscope.inference.model_file import ModelFile
from funduscope.training.data.gather import Data, gather
from funduscope.training.export.calibration import referral_threshold
from funduscope.training.recipe import Recipe, load_recipe
from funduscope.training.run import fit_model

SOURCES = {
    "deepdrid": ("deepdrid",),
    "aptos": ("aptos",),
    "eyepacs": ("eyepacs", "eyepacs-256"),
    "odir": ("odir",),
    "idrid": ("idrid", IDRID_LESIONS),
}
SETS = "deepdrid", "eyepacs", "idrid", "aptos", "odir", "eyepacs-256", f"idrid/{IDRID_LESIONS}"
SHORT = {"epochs": 8, "photos_per_epoch": 7000, "batch_size": 32, "learning_rate": 1e-3, "canonical": False}


def without(data: Data, source: str, pasting: bool) -> tuple[Data, Recipe]:
    recipe = load_recipe("student").changed(
        SHORT | {"highest_refer": 0.5} | ({} if pasting else {"pasting": 0})
    )
    gone = {*SOURCES[source], *[IDRID_LESIONS] * (not pasting)}
    photos = [photo for photo in data.photos if photo.example.dataset not in gone]
    return replace(data, photos=photos, duplicates=[]), recipe


def trained(data: Data, source: str, pasting: bool, runs: Path) -> ModelFile:
    folder = runs / f"{source}-{'pasted' if pasting else 'plain'}"
    if not (folder / "model.zip").exists():
        fit_model(*without(data, source, pasting), folder)[0].save(folder / "model.zip")
    return ModelFile.open(folder)


def predictions(data: Data, models: dict[str, ModelFile], split: str) -> dict[str, pd.DataFrame]:
    examples = [photo.example for photo in data.graded(split)]
    return {
        source: predict([one for one in examples if one.dataset == source], Screener(model))
        for source, model in models.items()
    }


def aucs(photos: pd.DataFrame) -> Array:
    """The referable AUC, and then that of each resample of patients."""
    photos = photos.fillna({"model_p_referable": 1})
    sick, chance = photos["true_referable"].to_numpy() == 1, photos["model_p_referable"].to_numpy()
    return np.array([auc(sick[rows], chance[rows]) for rows in (slice(None), *resamples(photos["group"]))])


def choice(plain: dict[str, pd.DataFrame], pasted: dict[str, pd.DataFrame]) -> Iterator[list[object]]:
    both = {source: np.array([aucs(plain[source]), aucs(pasted[source])]) for source in plain}
    for source, (before, after) in (both | {"mean": np.mean(list(both.values()), 0)}).items():
        photos = len(plain[source]) if source in plain else sum(map(len, plain.values()))
        yield [source, photos, ranged(before), ranged(after), ranged(after - before)]


def main(folder: Path, runs: Path) -> None:
    recipe = load_recipe("student")
    data = gather(load_datasets([folder / name for name in SETS]), recipe)
    lent = [source for source in SOURCES if source != "idrid"]  # without IDRiD there are no lesions to paste
    plain = {source: trained(data, source, False, runs) for source in lent}
    pasted = {source: trained(data, source, source in lent, runs) for source in SOURCES}
    val = predictions(data, pasted, "val")
    header = ["Left out (`val`)", "Photos", "AUC, plain", "AUC, pasted", "Gain"]
    table(header, choice(predictions(data, plain, "val"), val))

    def threshold(sources: list[str]) -> float:
        pooled = pd.concat(val[source] for source in sources)
        examples = [
            one.example for source in sources for one in data.graded("val") if one.example.dataset == source
        ]
        chance, sick = pooled["model_p_referable"].to_numpy(), pooled["true_referable"].to_numpy() == 1
        return round(referral_threshold(chance, sick, examples, recipe.sensitivity), 3)

    def referring(source: str, model: ModelFile) -> ModelFile:
        """With the threshold of the other sets, so that this one has no say in it."""
        refer = threshold([other for other in val if other != source])
        thresholds = model.card.thresholds.model_copy(update={"refer": refer})
        return replace(model, card=model.card.model_copy(update={"thresholds": thresholds}))

    print(f"\nhighest_refer = {threshold(list(val))}")
    test = predictions(data, {source: referring(source, model) for source, model in pasted.items()}, "test")
    areas = {source: aucs(photos) for source, photos in test.items()}
    rows = [
        [source, len(photos), cell(summarise(photos, GRADE_NAMES["icdr"])["qwk"]), ranged(areas[source])]
        for source, photos in test.items()
    ]
    rows.append(["mean", sum(map(len, test.values())), "", ranged(np.mean(list(areas.values()), 0))])
    table(["Left out (`test`)", "Photos", "QWK", "Referable AUC"], rows)
    referrals(test | {"all": pd.concat(test.values(), ignore_index=True)})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
