"""A preprocessing pipeline stage by stage, and how far it moves a picture."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from skimage.metrics import structural_similarity

from funduscope.errors import PhotoError
from funduscope.evaluation import anova, plots
from funduscope.files import write_file
from funduscope.imaging.features import SIDE, named_features
from funduscope.imaging.lesions import find_lesions
from funduscope.imaging.photo import Pixels
from funduscope.imaging.preprocessing import Preprocessing, read_field
from funduscope.imaging.vessels import coye_vessels
from funduscope.imaging.write import as_png, write_pictures
from funduscope.progress import SILENT, Progress
from funduscope.reports.tables import write_table
from funduscope.screening.batch import in_order, with_folders
from funduscope.screening.pool import cores

MEASURES = {"psnr": "PSNR, dB", "ssim": "SSIM", "mse": "MSE"}
_PANEL_ROWS = 5


@dataclass(frozen=True)
class _Enhanced:
    path: Path
    grade: int | None
    measures: dict[str, float] = field(default_factory=dict)
    features: dict[str, float] = field(default_factory=dict)
    error: str | None = None

    def row(self, values: Mapping[str, float]) -> dict[str, Any]:
        return {"path": str(self.path), "grade": self.grade, **values, "error": self.error}


def distortion(original: Pixels, enhanced: Pixels) -> dict[str, float]:
    """Both in grey, with the original scaled to the enhanced picture's size.

    PSNR is undefined if they are equal.
    """
    after = cv2.cvtColor(enhanced, cv2.COLOR_RGB2GRAY)
    before = cv2.resize(
        cv2.cvtColor(original, cv2.COLOR_RGB2GRAY), after.shape[::-1], interpolation=cv2.INTER_CUBIC
    )
    mse = float(np.square(before.astype(float) - after).mean())
    return {
        "psnr": 10 * np.log10(255**2 / mse) if mse else np.nan,
        "ssim": float(structural_similarity(before, after)),
        "mse": mse,
    }


def _stages(
    path: Path, preprocessing: Preprocessing
) -> tuple[dict[str, Pixels], dict[str, float], dict[str, float]]:
    """Each stage's picture by name, the distortion of the last, and the features if the recipe has any."""
    side = max(preprocessing.size, SIDE) if preprocessing.features else preprocessing.size
    photo, field_of_view = read_field(path, side)
    image = original = field_of_view.cut_out(photo.pixels, preprocessing.size)
    stages, features = {"0-field": image}, {}
    for number, step in enumerate(preprocessing.steps, 1):
        stages[f"{number}-{step.name}"] = image = step(image)
    if preprocessing.features:
        square = field_of_view.cut_out(photo.pixels, SIDE)
        vessels = coye_vessels(square)
        masks = {"vessels": vessels, **find_lesions(square, vessels)}
        stages |= {kind: mask.astype(np.uint8) * 255 for kind, mask in masks.items()}
        features = {name: float(value) for name, value in named_features(square).items()}
    return stages, distortion(original, image), features


def enhance(
    grades: Mapping[Path, int | None],
    preprocessing: Preprocessing,
    folder: Path,
    progress: Progress = SILENT,
    *,
    pictures: bool = True,
) -> dict[str, Any]:
    """Write the tables and plots that docs/evaluation.md lists, and return what `summary.json` holds.

    Args:
        grades: The photos, each with its grade or None.
        preprocessing: The steps to show.
        folder: Where the files go.
        progress: Follows the work.
        pictures: Whether each photo's stages are also written, in a folder of their own.
    """

    def one(job: tuple[Any, Any]) -> _Enhanced:
        path, target = job
        try:
            stages, measures, features = _stages(path, preprocessing)
        except PhotoError as error:
            return _Enhanced(path, grades[path], error=str(error))
        if pictures:
            write_pictures(target, {f"{name}.png": as_png(picture) for name, picture in stages.items()})
        return _Enhanced(path, grades[path], measures, features)

    jobs = in_order(one, with_folders(grades, folder), cores())
    photos = list(progress.track(jobs, len(grades), "Enhancing"))
    readable = [photo for photo in photos if not photo.error]
    rows = [photo.row(photo.measures) for photo in photos]
    write_table(folder / "measures.csv", ("path", "grade", *MEASURES, "error"), rows)
    if readable and preprocessing.features:
        columns = ("path", "grade", *readable[0].features, "error")
        write_table(folder / "features.csv", columns, [photo.row(photo.features) for photo in photos])
    if readable:
        plots.save(_panel(readable, preprocessing), folder / "stages")

    table = pd.DataFrame(rows, columns=["grade", *MEASURES]).astype(float)
    plots.save(_distributions(table), folder / "distributions")
    described = {name: _describe(table, name) for name in MEASURES}
    for file, key, columns in (
        ("anova.csv", "anova_table", anova.COLUMNS),
        ("by-grade.csv", "by_grade", ("grade", "n", "mean", "deviation")),
    ):
        lines = [{"measure": name, **line} for name in MEASURES for line in described[name][key]]
        write_table(folder / file, ("measure", *columns), lines)
    summary = {"photos": len(photos), "unreadable": len(photos) - len(readable), **described}
    write_file(folder / "summary.json", json.dumps(summary, indent=1, allow_nan=False))
    return summary


def _by_grade(table: pd.DataFrame, measure: str) -> dict[int, Any]:
    groups = table.dropna(subset=measure).groupby("grade")[measure]
    return {int(grade): values.to_numpy() for grade, values in groups}


def _describe(table: pd.DataFrame, measure: str) -> dict[str, Any]:
    known, groups = table[measure].dropna(), _by_grade(table, measure)
    lines = anova.anova_table(list(groups.values()))
    return {
        "mean": float(known.mean()) if len(known) else None,
        "n": len(known),
        "anova_over_grades": {"f": lines[0]["f"], "p": lines[0]["p"]} if lines else None,
        "anova_table": lines,
        "by_grade": [
            {
                "grade": grade,
                "n": len(values),
                "mean": float(values.mean()),
                "deviation": float(values.std(ddof=1)) if len(values) > 1 else None,
            }
            for grade, values in groups.items()
        ],
    }


def _distributions(table: pd.DataFrame) -> Figure:
    """A histogram of each measure, and below it a box for each grade."""
    graded = bool(table["grade"].notna().any())
    figure, panels = plots.canvas(len(MEASURES), 3.6, 3, rows=2 if graded else 1)
    for place, (name, title) in enumerate(MEASURES.items()):
        plots.draw_histogram(panels[place], table[name].dropna().to_numpy(), title)
        if groups := _by_grade(table, name):
            below = panels[len(MEASURES) + place]
            below.boxplot(list(groups.values()), tick_labels=list(groups))
            below.set(xlabel="Grade", ylabel=title)
    return figure


def _panel(photos: Sequence[_Enhanced], preprocessing: Preprocessing) -> Figure:
    """A row of stages for the first photo of each grade, or else for the first few photos."""
    first = {photo.grade: photo for photo in reversed(photos) if photo.grade is not None}
    shown = [first[grade] for grade in sorted(first)] or photos[:_PANEL_ROWS]
    rows = [_stages(photo.path, preprocessing)[0] for photo in shown]
    figure, panels = plots.canvas(len(rows[0]), 1.6, 1.7, rows=len(rows))
    for photo, stages, line in zip(shown, rows, panels.reshape(len(rows), -1), strict=True):
        for axes, (name, picture) in zip(line, stages.items(), strict=True):
            axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
            axes.set(xticks=[], yticks=[], frame_on=False)
            if photo is shown[0]:
                axes.set_title(plots.plain(name.replace("-", ". ", 1).replace("_", " ")), fontsize=9)
        line[0].set_ylabel(
            plots.plain(photo.path.stem[:18]) if photo.grade is None else f"Grade {photo.grade}"
        )
    return figure
