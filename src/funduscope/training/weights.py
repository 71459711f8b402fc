"""A network's starting weights, and those that a run or model file keeps."""

import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from funduscope.domain.scales import Scale, grade_names
from funduscope.errors import ModelError, RecipeError
from funduscope.evaluation.origin import record_of
from funduscope.imaging.preprocessing import prepare
from funduscope.imaging.steps import STEPS
from funduscope.inference.model_file import BUNDLED, GRADER, WEIGHTS, ModelFile
from funduscope.training.export.graph import TOLERANCE, gap
from funduscope.training.networks.base import Network, as_batch, build_network
from funduscope.training.own_code import class_hash
from funduscope.training.recipe import Recipe, stored_recipe
from funduscope.training.registries import NETWORKS
from funduscope.training.released import cut_backbones

_DRIFT = 2.5 * TOLERANCE
"""Wider than the export's own check, which was made on other photos."""


def half_precision_weights(network: Network) -> bytes:
    """Small enough to travel in a model file, and exact enough to fine-tune from."""
    state = network.state_dict()
    return save(
        {name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in state.items()}
    )


def trained_network(source: Path | None) -> tuple[Network, ModelFile]:
    """The network of a run folder, a model file that holds its weights, or the bundled model.

    Like a recipe, a run's `run.json` may name the user's own code. A model file cannot.
    """
    named = _admit_code_of(source)
    model, weights = _open(source)
    settings = {key: value for key, value in model.card.recipe.items() if key != "loss"}
    recipe = stored_recipe(settings | named)
    network = _loaded(recipe, model, weights)
    if _is_edited(recipe.network, model) and not _answers_as_exported(network, model):
        raise ModelError(
            f"{recipe.network} no longer answers as the model in {source} does. "
            "Go back to the code that it was trained with."
        )
    return network, model


def _is_edited(network: str, model: ModelFile) -> bool:
    recorded = model.card.recipe.get("code", {}).get("network")
    return network not in NETWORKS.built_in and class_hash(NETWORKS.find(network)) != recorded


def _answers_as_exported(network: Network, model: ModelFile) -> bool:
    sample = prepare(BUNDLED / "demo.jpg", model.card.preprocessing).inputs
    with torch.no_grad():
        expected = network(*as_batch(sample).values())
    return gap(model.members[GRADER], [sample], [expected]) <= _DRIFT


def starting_network(recipe: Recipe, scale: Scale) -> tuple[Network, Recipe, ModelFile | None]:
    """The network to train, the recipe as it fits that network, and the model that it starts from."""
    torch.manual_seed(recipe.seed)
    if recipe.start_from is None:
        return build_network(recipe, len(grade_names(scale))), recipe, None
    parent, weights = _open(None if recipe.start_from == "bundled" else Path(recipe.start_from))
    if parent.card.scale != scale:
        raise RecipeError(
            f"{parent.card.label} grades on the {parent.card.scale} scale, and the data does not."
        )
    recipe = recipe.changed(cut_backbones(recipe.model_dump(mode="json"), parent.card.recipe))
    return _loaded(recipe, parent, weights), recipe, parent


def _admit_code_of(run: Path | None) -> dict[str, str]:
    """Import the network and the steps that a run was made with, and return the network's key."""
    if not (run and (record := record_of(run))):
        return {}
    recipe = record["recipe"]
    for step in recipe["preprocessing"]["steps"]:
        if ":" in step["name"] and not _is_from_a_library(step["name"]):
            STEPS.admit(step["name"])
    return {"network": NETWORKS.admit(recipe["network"])}


def _is_from_a_library(step: str) -> bool:
    """Any function passes for a step, so a stranger's run could call a library's with its own settings."""
    package = step.partition(":")[0].partition(".")[0]
    return package in sys.stdlib_module_names or package in packages_distributions()


def _open(source: Path | None) -> tuple[ModelFile, bytes]:
    model = ModelFile.open(source)
    if source and (source / WEIGHTS).is_file():
        return model, (source / WEIGHTS).read_bytes()
    if WEIGHTS not in model.members:
        raise ModelError(f"{source} holds no weights for torch; give the folder of its run.")
    return model, model.members[WEIGHTS]


def _loaded(recipe: Recipe, model: ModelFile, weights: bytes) -> Network:
    if "pretrained" in type(recipe).model_fields:
        recipe = recipe.changed({"pretrained": False})
    network = build_network(recipe, model.card.grades)
    try:
        network.load_state_dict(load(weights))
    except (RuntimeError, SafetensorError) as error:
        raise RecipeError(
            f"The weights of {model.card.label} do not fit this recipe's network and backbone."
        ) from error
    return network.eval()
