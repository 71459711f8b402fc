"""Recipes of format 1, which held every network's keys, as today's."""

from collections.abc import Mapping
from typing import Any

FEATURES_ONLY = "features_only:"
"""Before a backbone's name, this ends it at its last stage, without any final convolution or norm."""
_WEAR = {"blur": 0.3, "saturation": 0.2, "grain": 0.15, "jpeg": 0.15}
"""The share of `augment.wear` that went to each change."""


def is_format_1(settings: Mapping[str, Any]) -> bool:
    """Every recipe that format 1 stored has the key `pasting`, which is gone."""
    return "pasting" in settings


def without_wear(augment: Mapping[str, Any]) -> dict[str, Any]:
    """`wear` was one share for several changes, each of which now has its own."""
    shares = dict(augment)
    if isinstance(wear := shares.get("wear"), int | float):
        del shares["wear"]
        shares |= {name: round(wear * part, 4) for name, part in _WEAR.items()}
    return shares


def as_trained(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A stored recipe, with its backbones named as the weights have them. Format 1 cut them all short."""
    if not is_format_1(settings):
        return dict(settings)
    return {
        **settings,
        "backbone": FEATURES_ONLY + settings["backbone"],
        "backbones": [FEATURES_ONLY + name for name in settings["backbones"]],
    }


def cut_backbones(wanted: Mapping[str, Any], trained: Mapping[str, Any]) -> dict[str, Any]:
    """The changes by which a recipe goes on with weights whose backbones were cut short."""
    cut = as_trained({"backbone": "", "backbones": [], **wanted, "pasting": 0})
    return {
        key: cut[key]
        for key in ("backbone", "backbones")
        if wanted.get(key) and cut[key] == as_trained(trained).get(key)
    }
