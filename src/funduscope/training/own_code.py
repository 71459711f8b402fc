"""Hashes of what a recipe only names, so that two methods of one name are not taken for one."""

import hashlib
import inspect
from pathlib import Path

from funduscope.evaluation.origin import origin_of_run
from funduscope.imaging.preprocessing import Preprocessing, trial_square
from funduscope.imaging.steps import STEPS
from funduscope.training.reached_code import reached_code
from funduscope.training.recipe import Recipe
from funduscope.training.registries import LOSSES, NETWORKS


def code_hashes(recipe: Recipe) -> dict[str, str]:
    """Of the user's network, loss and steps, and of the weights that it starts or learns from."""
    hashes = {
        registry.kind: class_hash(registry.find(name))
        for registry, name in ((NETWORKS, recipe.network), (LOSSES, recipe.loss))
        if name not in registry.built_in
    }
    if steps := steps_hash(recipe.preprocessing):
        hashes["steps"] = steps
    weights = {
        "pretrained": getattr(recipe, "pretrained", None),
        "start_from": recipe.start_from,
        "teachers": recipe.teacher_runs,
    }
    for key, named in weights.items():
        if named and named is not True:
            hashes[key] = " ".join(map(_of_weights, [named] if isinstance(named, str) else named))
    return hashes


def steps_hash(preprocessing: Preprocessing) -> str:
    """Of the user's steps: their files, and what they make of one picture, which shows helpers elsewhere."""
    own = [STEPS.find(step.name) for step in preprocessing.steps if step.name not in STEPS.built_in]
    if not own:
        return ""
    made = preprocessing.apply(trial_square(preprocessing.size))
    files = b"".join(Path(inspect.getfile(step)).read_bytes() for step in own)
    return hashlib.sha256(files + made.tobytes()).hexdigest()


def class_hash(own: type) -> str:
    return hashlib.sha256("\n".join(reached_code(own)).encode()).hexdigest()


def _of_weights(name: str) -> str:
    """A run is known by its method, whatever its seed; the bundled model or one on the hub by its name."""
    if origin := origin_of_run(Path(name)):
        return origin["method"]
    if not Path(name).is_file():
        return hashlib.sha256(name.encode()).hexdigest()
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
