"""Any timm network, transformers included, as a source of feature maps."""

import math
from typing import Any, Self

import timm
import torch
from timm.models import PretrainedCfg
from torch import Tensor, nn

from funduscope.errors import RecipeError
from funduscope.training.networks.cpu_layers import speed_up_on_cpu
from funduscope.training.networks.inputs import Standardise
from funduscope.training.networks.pretrained import HUB, create
from funduscope.training.networks.stages import blocks_of
from funduscope.training.recipe import ALL_STAGES, BackboneRecipe
from funduscope.training.released import FEATURES_ONLY


class Backbone(nn.Module):
    """Gives the last `levels` feature maps as N x C x H x W, finest first.

    A single map is the one that the named network pools for its own classifier. Several are its stages'.

    Args:
        name: A timm model, such as `resnet50` or `vit_small_patch14_dinov2`.
        pretrained: Whether to start from timm's weights; or a file or `hf-hub:owner/name` with others.
        levels: How many feature maps to give.
        stages: How many of the network's stages to keep.
        drop_path: The chance that training skips a block.
        size: The pictures' side, which a transformer is built for. By default, that of its pretraining.
    """

    body: Any

    def __init__(
        self,
        name: str,
        pretrained: bool | str,
        levels: int = 1,
        stages: int = ALL_STAGES,
        drop_path: float = 0,
        size: int | None = None,
    ) -> None:
        super().__init__()
        self.levels = levels
        self.by_stages = name.startswith(FEATURES_ONLY) or levels > 1 or stages < ALL_STAGES
        name = name.removeprefix(FEATURES_ONLY)
        if not timm.is_model(name):
            hint = " Name its architecture here, and give that as pretrained." if name.startswith(HUB) else ""
            raise RecipeError(f"timm has no backbone {name!r}.{hint}")
        usual: Any = timm.get_pretrained_cfg(name.partition(".")[0]) or PretrainedCfg()
        self.fixed_size: bool = usual.fixed_input_size
        size = size or usual.input_size[-1]
        options: dict[str, Any] = {"features_only": True} if self.by_stages else {"num_classes": 0}
        if stages < ALL_STAGES:
            options["out_indices"] = range(stages)
        if drop_path:
            options["drop_path_rate"] = drop_path
        if self.fixed_size:
            options["img_size"] = size
        self.body = create(name, pretrained, options).eval()
        try:
            with torch.no_grad():
                picture = torch.zeros(1, 3, size, size)
                if not self.by_stages:
                    _remove_classifier(self.body, picture)
                self.channels: list[int] = [cells.shape[1] for cells in self(picture)]
        except (RuntimeError, AssertionError, ValueError) as error:
            raise RecipeError(f"The backbone {name} cannot take pictures of {size} px: {error}") from error
        self.standardise = Standardise(self.body.pretrained_cfg["mean"], self.body.pretrained_cfg["std"])
        self.blocks = blocks_of(self.body)
        self._frozen: list[nn.Module] = []
        speed_up_on_cpu(self.body.train())

    @classmethod
    def of(cls, recipe: BackboneRecipe, levels: int = 1, drop_path: float = 0) -> Self:
        """The one that a recipe names, for its size of picture."""
        return cls(
            recipe.backbone, recipe.pretrained, levels, drop_path=drop_path, size=recipe.preprocessing.size
        )

    def last_map(self, image: Tensor) -> Tensor:
        """From 8-bit pictures, scaled as in the backbone's pretraining."""
        return self(self.standardise(image))[-1]

    def freeze(self, stages: int) -> None:
        """Fix the weights and batch statistics of the first stages."""
        self._frozen = [layer for block in self.blocks if block.stage <= stages for layer in block.layers]
        for block in self.blocks:
            for weight in block.weights():
                weight.requires_grad_(block.stage > stages)
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._frozen:
            layer.training = False
        return self

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = self.body(image) if self.by_stages else self.body.forward_features(image)
        maps = [maps] if isinstance(maps, Tensor) else list(maps)
        return [self._as_planes(cells) for cells in maps[-self.levels :]]

    def _as_planes(self, cells: Tensor) -> Tensor:
        """A transformer gives a row of tokens, or a map with its channels last."""
        if cells.ndim == 3:
            side = math.isqrt(int(cells.shape[1]) - getattr(self.body, "num_prefix_tokens", 0))
            return cells[:, -side * side :].transpose(1, 2).reshape(len(cells), -1, side, side)
        return cells if cells.shape[2] == cells.shape[3] else cells.permute(0, 3, 1, 2)


def _remove_classifier(body: Any, picture: Tensor) -> None:
    """Take out the parts that run only after the last feature map. In VGG they are most of the weights."""
    cells, late = body.forward_features(picture), set[nn.Module]()
    hooks = [part.register_forward_hook(lambda part, *_: late.add(part)) for part in body.children()]
    body.forward_head(cells)
    for hook in hooks:
        hook.remove()
    for name, part in body.named_children():
        if part in late:
            setattr(body, name, nn.Identity())
