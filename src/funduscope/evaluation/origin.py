"""How a model was trained, as far as it tells repeats of one method from other methods."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from funduscope.inference.model_file import TRAINED_ON, ModelFile


class Origin(TypedDict):
    method: str
    """A hash that models share if they differ only in their seed."""
    settings: str
    """One that they share even if the user's own code or weights differ."""
    seed: int | None


def record_of(folder: Path) -> dict[str, Any]:
    """A run's `run.json`. Any other folder has nothing."""
    file = folder / "run.json"
    return json.loads(file.read_text("utf-8")) if file.is_file() else {}


def origin_of_run(folder: Path) -> Origin | None:
    """By its recipe, its data, and the hashes of the user's own code and weights."""
    if not (record := record_of(folder)):
        return None
    recipe = {key: value for key, value in record["recipe"].items() if key != "name"}
    return _origin(recipe, record["data"], [record.get("code", {}), record.get("began_with")])


def origin_of_model(model: ModelFile, path: Path | None) -> Origin | None:
    """By the run at `path`, if it is one's model, so that it groups with that run's own evaluation."""
    if path and (origin := origin_of_run(path.parent if path.name == "model.zip" else path)):
        return origin
    if "seed" not in model.card.recipe:
        return None
    trained_on = hashlib.sha256(model.members.get(TRAINED_ON, b"")).hexdigest()
    recipe = dict(model.card.recipe)
    code = recipe.pop("code", {})
    return _origin(recipe, [model.card.scale, trained_on], code)


def _origin(recipe: Mapping[str, Any], data: object, code: object) -> Origin:
    unseeded = {key: value for key, value in recipe.items() if key != "seed"}
    return Origin(method=_hash(unseeded, data, code), settings=_hash(unseeded, data), seed=recipe.get("seed"))


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
