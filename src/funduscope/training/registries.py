"""The networks and losses that a recipe can name. The steps are in `imaging.steps`."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from funduscope.domain.registry import Registry


def _derives_from(base: str) -> Callable[[Any], bool]:
    """The base is imported late, since it needs torch."""
    return lambda found: isinstance(found, type) and issubclass(found, resolve_name(f"{__package__}.{base}"))


NETWORKS: Registry[Any] = Registry(
    "network",
    "funduscope.networks",
    {
        "screening": f"{__package__}.networks.screening:Screening",
        "plain": f"{__package__}.networks.plain:Plain",
        "capsule_ensemble": f"{__package__}.networks.capsule_ensemble:CapsuleEnsemble",
        "resnet_pca": f"{__package__}.networks.resnet_pca:ResnetPca",
        "cnn_lstm": f"{__package__}.networks.cnn_lstm:CnnLstm",
        "retinonet": f"{__package__}.networks.retinonet:Retinonet",
    },
    _derives_from("networks.base:Network"),
)
LOSSES: Registry[Any] = Registry(
    "loss",
    "funduscope.losses",
    {"focal": f"{__package__}.losses:Focal", "cumulative": f"{__package__}.losses:Cumulative"},
    _derives_from("losses:Loss"),
)
