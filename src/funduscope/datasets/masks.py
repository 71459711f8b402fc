"""Public sets that mark lesions, vessels or landmarks."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from funduscope.datasets.table import read_table
from funduscope.errors import DatasetError

LESIONS = ("microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates")
IDRID_LESIONS = "A. Segmentation"
_IDRID_MASKS = dict(zip((*LESIONS, "disc"), ("MA", "HE", "EX", "SE", "OD"), strict=True))
_IDRID_HALVES = {"train": "a. Training Set", "test": "b. Testing Set"}
_IN_GRADING_TEST = {"IDRiD_09", "IDRiD_22", "IDRiD_31", "IDRiD_118"}
"""Training photos that stand again in a test set of IDRiD."""

Half = Literal["train", "test"]


@dataclass(frozen=True)
class Marked:
    """A photo with its marks. A mask of None says that there is no such thing in the photo."""

    path: Path
    masks: dict[str, Path | None] = field(default_factory=dict)
    points: dict[str, tuple[float, float]] = field(default_factory=dict)


def read_mask(path: Path) -> NDArray[Any]:
    """255 where marked. Masks come as palette, grey, RGB and RGBA pictures."""
    with Image.open(path) as image:
        values = np.asarray(image if image.mode in ("P", "L") else image.convert("RGB").getchannel("R"))
    return (values > values.max() // 2).astype(np.uint8) * 255


def _photos(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise DatasetError(f"There is no folder {folder}.")
    return sorted(folder.iterdir())


def idrid_lesions(folder: Path, half: Half) -> list[Marked]:
    """`folder` is IDRiD's `A. Segmentation`. A missing mask means no such lesion."""
    masks = {path.stem: path for path in folder.glob(f"2. */{_IDRID_HALVES[half]}/*/*.tif")}
    return [
        Marked(path, {kind: masks.get(f"{path.stem}_{code}") for kind, code in _IDRID_MASKS.items()})
        for path in _photos(folder / "1. Original Images" / _IDRID_HALVES[half])
        if path.stem not in _IN_GRADING_TEST
    ]


def idrid_landmarks(idrid: Path, half: Half) -> list[Marked]:
    folder = idrid / "C. Localization"
    points = {
        kind: {
            row.get("image"): (float(row.get("x_coordinate")), float(row.get("y_coordinate")))
            for table in folder.glob(f"2. */*/*_{code}_Center_{_IDRID_HALVES[half][3:]}*.csv")
            for row in read_table(table)
        }
        for kind, code in (("disc", "OD"), ("fovea", "Fovea"))
    }
    return [
        Marked(path, points={kind: places[path.stem] for kind, places in points.items()})
        for path in _photos(folder / "1. Original Images" / _IDRID_HALVES[half])
        if path.stem not in _IN_GRADING_TEST
    ]


def e_ophtha(folder: Path) -> list[Marked]:
    masks = {path.stem: path for path in folder.glob("*/y_*/*")}
    return [Marked(path, {"microaneurysms": masks[path.stem]}) for path in sorted(folder.glob("*/x_*/*"))]


def drive(folder: Path, half: Half) -> list[Marked]:
    folder /= "training" if half == "train" else "test"
    return [
        Marked(path, {"vessels": folder / "1st_manual" / f"{path.stem[:2]}_manual1.gif"})
        for path in _photos(folder / "images")
    ]


def hrf(folder: Path) -> list[Marked]:
    masks = {path.stem: path for path in folder.glob("*/mask/*")}
    return [
        Marked(path, {"vessels": masks[path.stem]})
        for path in sorted(folder.glob("*/images/*"))
        if path.stem in masks
    ]
