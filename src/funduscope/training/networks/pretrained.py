"""A timm network with its starting weights: timm's own, a file's, or those of a model on the hub."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any

import timm
from torch import nn
from torch.nn.modules.module import register_module_module_registration_hook

from funduscope.errors import RecipeError

HUB = "hf-hub:"
"""Before `owner/name`, in place of a file of weights."""
_IN_A_BLOCK = re.compile(r"\.\d+\.")

# timm warns that the classifier's weights go unused, which is the point of a backbone.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


def create(name: str, pretrained: bool | str, options: dict[str, Any]) -> nn.Module:
    """`options` go to `timm.create_model`."""
    try:
        if isinstance(pretrained, str):
            return _with_other_weights(name, pretrained, options)
        return timm.create_model(name, pretrained=pretrained, **options)
    except RecipeError:
        raise
    except Exception as error:  # the errors of timm and of the hub's client share no base class
        cause = f"{type(error).__name__}: {shorten(str(error), 120)}"
        raise RecipeError(
            f"The backbone {name} cannot be had ({cause}). "
            "Name another, or set pretrained to false or to a file of its weights."
        ) from error


def _with_other_weights(name: str, weights: str, options: dict[str, Any]) -> nn.Module:
    source: dict[str, Any]
    if weights.startswith(HUB):
        source = {"source": "hf-hub", "hf_hub_id": weights.removeprefix(HUB), "hf_hub_filename": None}
    elif Path(weights).is_file():
        source = {"file": weights}
    else:
        raise RecipeError(f"There is no file of weights {weights}.")
    source["custom_load"] = weights.endswith(".npz")
    with _watching_loads() as loads:
        body: nn.Module = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)
    if loads and (misfit := _misfit(*loads[-1])):
        raise RecipeError(f"{weights} does not hold the weights of {name}: {misfit}.")
    return body


@contextmanager
def _watching_loads() -> Iterator[list[tuple[nn.Module, Any]]]:
    """Each new module that loads weights, with the keys that did not fit. The whole network comes last.

    timm passes over such keys, and knows them only after it has renamed those of other code bases.
    """
    loads: list[tuple[nn.Module, Any]] = []
    with ExitStack() as hooks:

        def watch(parent: nn.Module, *_: Any) -> None:
            hooks.enter_context(parent.register_load_state_dict_post_hook(lambda *load: loads.append(load)))

        hooks.enter_context(register_module_module_registration_hook(watch))
        yield loads


def _misfit(network: Any, keys: Any) -> str | None:
    """Heads, decoders and the last norm may differ. Any other matrix, and all within a block, must fit."""
    classifiers = network.pretrained_cfg.get("classifier") or ()
    heads = {
        one.partition(".")[0] for one in ([classifiers] if isinstance(classifiers, str) else classifiers)
    }
    state = network.state_dict()
    parts = {key.partition(".")[0] for key in state} - heads
    for key in keys.missing_keys:
        if key.partition(".")[0] in parts and (state[key].ndim > 1 or _IN_A_BLOCK.search(key)):
            other = f", and has {keys.unexpected_keys[0]}" if keys.unexpected_keys else ""
            return f"it lacks {key}{other}. Save the backbone's own state_dict"
    for key in keys.unexpected_keys:
        if key.partition(".")[0] in parts and _IN_A_BLOCK.search(key):
            return f"it also has {key}, so it is of another network"
    return None
