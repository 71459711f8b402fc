"""What a run folder says about itself, and whether it may be resumed."""

import hashlib
import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from funduscope.errors import TrainingError
from funduscope.files import write_file
from funduscope.reports.tables import write_table
from funduscope.training.data.gather import Data
from funduscope.training.recipe import Recipe

FORMAT = 1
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
        hashes[example.dataset].update(
            f"{photo.digest} {example.grade} {example.edema} {example.split}\n".encode()
        )
    return {name: digest.hexdigest() for name, digest in hashes.items()}


def refuse_occupied(folder: Path, resume: bool) -> None:
    if folder.exists() and any(not file.name.startswith(".") for file in folder.iterdir()):
        if not (folder / "run.json").exists():
            raise TrainingError(f"{folder} is not empty and is no run; name another folder.")
        if not resume:
            raise TrainingError(
                f"{folder} holds a run; give --resume to go on with it, or name another folder."
            )


def begin_run(folder: Path, recipe: Recipe, data: Data, **settings: Any) -> None:
    """Record a new run, or check that an earlier one had the same recipe, data and `settings`."""
    identity = {"recipe": recipe.model_dump(mode="json"), "data": data_hashes(data), "settings": settings}
    file = folder / "run.json"
    if file.exists():
        earlier = json.loads(file.read_text("utf-8"))
        if earlier["format"] > FORMAT:
            raise TrainingError(
                f"The run in {folder} has a newer format than this release reads; upgrade Funduscope."
            )
        earlier["recipe"] = Recipe.model_validate(earlier["recipe"]).model_dump(mode="json")
        for part, now in identity.items():
            if changed := sorted(
                key for key in now.keys() | earlier[part].keys() if now.get(key) != earlier[part].get(key)
            ):
                raise TrainingError(
                    f"The run in {folder} began with other {part} ({', '.join(changed)}); "
                    "name another folder."
                )
    else:
        versions = {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}
        write_file(
            file,
            json.dumps({"format": FORMAT, **identity, "seed": recipe.seed, "versions": versions}, indent=1),
        )
    write_file(folder / "recipe.toml", recipe.as_toml())
    columns = ("image", "dataset", "patient", "eye", "grade", "edema", "split", "sha256")
    rows = (
        vars(photo.example) | {"image": str(photo.example.path.absolute()), "sha256": photo.digest}
        for photo in data.photos
    )
    write_table(folder / "split.csv", columns, rows)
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
