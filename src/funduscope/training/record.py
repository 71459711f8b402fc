"""What a run folder says about itself, and whether it may be resumed."""

import hashlib
import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from funduscope.datasets.description import DESCRIPTION
from funduscope.datasets.labels import written_labels
from funduscope.errors import TrainingError
from funduscope.evaluation.origin import record_of
from funduscope.files import write_file
from funduscope.reports.tables import write_table
from funduscope.training.data.cache import Cached
from funduscope.training.data.gather import Data
from funduscope.training.own_code import code_hashes
from funduscope.training.recipe import Recipe, stored_recipe
from funduscope.training.released import cut_backbones, is_format_1

FORMAT = 2
_FILES = "run.json", "recipe.toml", "split.csv", DESCRIPTION, "data-notes.txt"
_SPLIT_COLUMNS = (
    *("image", "dataset", "patient", "eye", "grade", "edema", "split", "sha256"),
    *("grade_range", "edema_range"),
)
_PACKAGES = (
    "funduscope",
    "torch",
    "timm",
    "lightning",
    "onnxruntime",
    "numpy",
    "opencv-python-headless",
    "pillow",
)


def data_hashes(data: Data) -> dict[str, str]:
    """For each set, one hash of its photos' content, labels and splits."""
    hashes = {dataset.name: hashlib.sha256() for dataset in data.datasets}
    for photo in data.photos:
        example = photo.example
        line = f"{photo.digest} {example.grade} {example.edema} {example.split}"
        if example.grade_range or example.edema_range or example.other:
            line += f" {example.grade_range} {example.edema_range} {sorted(example.other.items())}"
        hashes[example.dataset].update(f"{line}\n".encode())
    return {name: digest.hexdigest() for name, digest in hashes.items()}


def refuse_occupied(folder: Path, resume: bool) -> None:
    if folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
        if not (folder / "run.json").exists():
            raise TrainingError(f"{folder} is not empty and is no run; name another folder.")
        if not resume:
            raise TrainingError(
                f"{folder} holds a run; give --resume to go on with it, or name another folder."
            )


def _earlier_run(folder: Path) -> dict[str, Any]:
    earlier = record_of(folder)
    if earlier and earlier["format"] > FORMAT:
        raise TrainingError(
            f"The run in {folder} has a newer format than this release reads; upgrade Funduscope."
        )
    return earlier


def resumed_recipe(folder: Path, recipe: Recipe) -> Recipe:
    """A run of format 1 goes on with its backbones as they were then."""
    earlier = _earlier_run(folder)
    if not earlier or not is_format_1(earlier["recipe"]):
        return recipe
    if earlier["recipe"]["box_weight"]:
        raise TrainingError(
            f"The run in {folder} learnt boxes without scores, and cannot go on; name another folder."
        )
    return recipe.changed(cut_backbones(recipe.model_dump(mode="json"), earlier["recipe"]))


def begin_run(folder: Path, recipe: Recipe, data: Data, **settings: Any) -> None:
    """Record a new run, or check that an earlier one had the same recipe, data and `settings`."""
    identity = {"recipe": recipe.model_dump(mode="json"), "data": data_hashes(data), "settings": settings}
    if earlier := _earlier_run(folder):
        if (
            earlier["recipe"]["network"] == recipe.network
            and earlier["recipe"].get("loss", recipe.loss) == recipe.loss
        ):
            earlier["recipe"] = stored_recipe(earlier["recipe"]).model_dump(mode="json")
        for part, now in identity.items():
            if changed := sorted(
                key for key in now.keys() | earlier[part].keys() if now.get(key) != earlier[part].get(key)
            ):
                advice = f"give --recipe {folder / 'recipe.toml'}, or " if part == "recipe" else ""
                raise TrainingError(
                    f"The run in {folder} began with other {part} ({', '.join(changed)}); "
                    f"{advice}name another folder."
                )
        _note_other_code(folder, code_hashes(recipe))
    else:
        versions = {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}
        record = {"format": FORMAT, **identity, "seed": recipe.seed, "versions": versions}
        write_file(folder / "run.json", json.dumps(record | {"code": code_hashes(recipe)}, indent=1))
    write_file(folder / "recipe.toml", recipe.as_toml())
    write_table(folder / "split.csv", _SPLIT_COLUMNS, map(_split_row, data.photos))
    write_file(folder / DESCRIPTION, tomli_w.dumps({"data": "split.csv", "scale": data.scale}))
    unused = [
        f"{dataset.name}: row without file: {row}"
        for dataset in data.datasets
        for row in dataset.rows_without_file
    ]
    unused += [
        f"{dataset.name}: file without row: {path}"
        for dataset in data.datasets
        for path in dataset.files_without_row
    ]
    write_file(folder / "data-notes.txt", "".join(f"{line}\n" for line in [*data.notes, *unused]))


def _note_other_code(folder: Path, code: dict[str, str]) -> None:
    """An unfinished run may go on with mended code. It is then no seed of the old code, nor of the new."""
    record = record_of(folder)
    if record.get("code", code) == code:
        return
    if (folder / "metrics.json").exists():
        raise TrainingError(
            f"The run in {folder} is finished, and was made with other code or weights; name another folder."
        )
    write_file(
        folder / "run.json", json.dumps({"began_with": record["code"]} | record | {"code": code}, indent=1)
    )


def _split_row(photo: Cached) -> dict[str, Any]:
    example = photo.example
    return {"image": str(example.path.absolute()), "sha256": photo.digest, **written_labels(example)}


@contextmanager
def freed_on_failure(folder: Path) -> Iterator[None]:
    """A new run that fails before it has learnt anything leaves its folder free for the next try."""
    is_new = not (folder / "run.json").exists()
    try:
        yield
    except BaseException:
        if is_new and not any(folder.glob("**/last.ckpt")):
            for name in _FILES:
                (folder / name).unlink(missing_ok=True)
            for name in ("checkpoints", "fold-1"):
                shutil.rmtree(folder / name, ignore_errors=True)
        raise
