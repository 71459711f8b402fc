"""A timm network as a source of feature maps."""

import logging
from typing import Any, Self

import timm
from torch import Tensor, nn

from funduscope.errors import RecipeError
from funduscope.training.networks.cpu_layers import speed_up_on_cpu
from funduscope.training.networks.inputs import Standardise

ALL_STAGES = 5

# timm warns that the classifier's weights go unused, which is the point of a backbone.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


class Backbone(nn.Module):
    """Gives the last `levels` feature maps, finest first. Stage k ends where the stride is 2**k."""

    body: Any

    def __init__(
        self, name: str, pretrained: bool, levels: int = 1, stages: int = ALL_STAGES, drop_path: float = 0
    ) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise RecipeError(f"timm has no backbone {name!r}.")
        options: dict[str, Any] = {"out_indices": range(stages)} if stages < ALL_STAGES else {}
        options |= {"drop_path_rate": drop_path} if drop_path else {}
        try:
            self.body = timm.create_model(name, pretrained=pretrained, features_only=True, **options)
        except Exception as error:  # the hub client's errors share no base class
            raise RecipeError(
                f"The backbone {name} cannot be had ({type(error).__name__}). "
                "Name another, or set pretrained=false."
            ) from error
        self.levels = levels
        self.channels: list[int] = self.body.feature_info.channels()[-levels:]
        self.standardise = Standardise(self.body.pretrained_cfg["mean"], self.body.pretrained_cfg["std"])
        self._frozen: list[nn.Module] = []
        speed_up_on_cpu(self.body)

    def freeze(self, stages: int) -> None:
        """Fix the weights and batch statistics of the first stages."""
        ends = [level["module"] for level in self.body.feature_info if level["reduction"] <= 2**stages]
        last = ends[-1].replace(".", "_") if stages and ends else None
        self._frozen, passed, inside = [], last is None, False
        for name, layer in self.body.named_modules():
            within = f"{name.replace('.', '_')}_".startswith(f"{last}_")
            passed, inside = passed or (inside and not within), within
            if (stages == ALL_STAGES or not passed) and next(
                layer.parameters(recurse=False), None
            ) is not None:
                self._frozen.append(layer)
        self.requires_grad_(True)
        for layer in self._frozen:
            layer.requires_grad_(False)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self

    def forward(self, image: Tensor) -> list[Tensor]:
        return list(self.body(image))[-self.levels :]
