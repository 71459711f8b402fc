"""A network's starting weights, and those that a run or model file keeps."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from funduscope.errors import ModelError, RecipeError
from funduscope.inference.model_file import WEIGHTS, ModelFile
from funduscope.training.networks.base import Network, build_network
from funduscope.training.recipe import Recipe


def half_precision_weights(network: Network) -> bytes:
    """Small enough to travel in a model file, and exact enough to fine-tune from."""
    state = network.state_dict()
    return save(
        {name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in state.items()}
    )


def trained_network(source: Path | None, recipe: Recipe | None = None) -> tuple[Network, ModelFile]:
    """The network of a run folder, a model file that holds its weights, or the bundled model."""
    model = ModelFile.open(source)
    weights = (
        (source / WEIGHTS).read_bytes()
        if source and (source / WEIGHTS).is_file()
        else model.members.get(WEIGHTS)
    )
    if weights is None:
        raise ModelError(f"{source} holds no weights for torch; give the folder of its run.")
    recipe = recipe or Recipe.model_validate(model.card.recipe)
    network = build_network(recipe.model_copy(update={"pretrained": False}), model.card.grades)
    try:
        # Weights from before there was a head for other findings leave it as it starts.
        fresh = {name: value for name, value in network.state_dict().items() if name.startswith("other.")}
        network.load_state_dict(fresh | load(weights))
    except (RuntimeError, SafetensorError) as error:
        raise RecipeError(
            f"The weights of {model.card.label} do not fit this recipe's network and backbone."
        ) from error
    return network.eval(), model


def starting_network(recipe: Recipe, grades: int) -> tuple[Network, ModelFile | None]:
    """A fresh network, or the one that the recipe starts from together with its model."""
    torch.manual_seed(recipe.seed)
    if recipe.start_from is None:
        return build_network(recipe, grades), None
    network, parent = trained_network(
        None if recipe.start_from == "bundled" else Path(recipe.start_from), recipe
    )
    if parent.card.grades != grades:
        raise RecipeError(
            f"{parent.card.label} grades on the {parent.card.scale} scale, and the data does not."
        )
    return network, parent
