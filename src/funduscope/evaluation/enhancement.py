"""A preprocessing pipeline stage by stage, and how far it moves a picture."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.stats import f_oneway
from skimage.metrics import structural_similarity

from funduscope.errors import PhotoError
from funduscope.evaluation import plots
from funduscope.files import write_file
from funduscope.imaging.features import SIDE
from funduscope.imaging.lesions import find_lesions
from funduscope.imaging.photo import Pixels
from funduscope.imaging.preprocessing import Preprocessing, read_field
from funduscope.imaging.vessels import coye_vessels
from funduscope.imaging.write import as_png, write_pictures
from funduscope.progress import SILENT, Progress
from funduscope.reports.tables import write_table
from funduscope.screening.batch import in_order, with_folders
from funduscope.screening.pool import cores

MEASURES = ("psnr", "ssim", "mse")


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


def _stages(path: Path, preprocessing: Preprocessing) -> tuple[dict[str, Pixels], dict[str, float]]:
    photo, field = read_field(path, max(preprocessing.size, SIDE * bool(preprocessing.features)))
    image = original = field.cut_out(photo.pixels, preprocessing.size)
    stages = {"0-field": image}
    for number, step in enumerate(preprocessing.steps, 1):
        stages[f"{number}-{step.name}"] = image = step(image)
    if preprocessing.features:
        square = field.cut_out(photo.pixels, SIDE)
        vessels = coye_vessels(square)
        stages |= {
            kind: mask.astype(np.uint8) * 255
            for kind, mask in {"vessels": vessels, **find_lesions(square, vessels)}.items()
        }
    return stages, distortion(original, image)


def enhance(
    grades: Mapping[Path, int | None], preprocessing: Preprocessing, folder: Path, progress: Progress = SILENT
) -> dict[str, Any]:
    """Write each photo's stages, `measures.csv`, `summary.json` and `distributions.png`, and return
    the summary.
    """

    def one(job: tuple[Any, Any]) -> dict[str, Any]:
        path, target = job
        row = {"path": str(path), "grade": grades[path]}
        try:
            stages, measures = _stages(path, preprocessing)
        except PhotoError as error:
            return row | {"error": str(error)}
        write_pictures(target, {f"{name}.png": as_png(picture) for name, picture in stages.items()})
        return row | measures

    rows = list(
        progress.track(in_order(one, with_folders(grades, folder), cores()), len(grades), "Enhancing")
    )
    write_table(folder / "measures.csv", ("path", "grade", *MEASURES, "error"), rows)
    table = pd.DataFrame(rows, columns=["grade", *MEASURES])
    summary: dict[str, Any] = {"photos": len(rows), "unreadable": sum("error" in row for row in rows)}
    figure, row = plots.canvas(len(MEASURES), 3.6, 3.2)
    for name, axes in zip(MEASURES, row, strict=True):
        known = table.dropna(subset=name)
        groups = [group[name].to_numpy(float) for _, group in known.groupby("grade")]
        testable = 1 < len(groups) < sum(map(len, groups)) and any(np.ptp(group) for group in groups)
        anova = dict(zip(("f", "p"), map(float, f_oneway(*groups)), strict=True)) if testable else None
        summary[name] = {
            "mean": float(known[name].mean()) if len(known) else None,
            "n": len(known),
            "anova_over_grades": anova,
        }
        axes.hist(known[name].to_numpy(float), 20)
        axes.set(xlabel=name.upper(), ylabel="Photos")
    write_file(folder / "summary.json", json.dumps(summary, indent=1))
    write_file(folder / "distributions.png", plots.as_png(figure))
    return summary
