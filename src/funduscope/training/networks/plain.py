"""A backbone, global pooling and a dense head: `swarm-cnn`, and the baseline for the other methods."""

from pydantic import Field
from torch import Tensor, nn

from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network, Tensors, class_activation
from funduscope.training.recipe import BackboneRecipe


class PlainRecipe(BackboneRecipe):
    head_width: int = Field(0, ge=0)
    drop_path: float = Field(0, ge=0, lt=1)


class Plain(Network):
    Settings = PlainRecipe
    pools = True

    def __init__(self, recipe: PlainRecipe, grades: int) -> None:
        super().__init__()
        self.backbone = Backbone.of(recipe, drop_path=recipe.drop_path)
        channels = self.backbone.channels[-1]
        hidden = [nn.Linear(channels, recipe.head_width), nn.ReLU()] if recipe.head_width else []
        self.classify = nn.Sequential(
            *hidden, nn.Dropout(recipe.dropout), nn.Linear(recipe.head_width or channels, grades)
        )

    def trunk(self, image: Tensor) -> Tensors:
        return {"map": self.backbone.last_map(image)}

    def head(self, maps: Tensors) -> Tensors:
        outputs = {"grade_logits": self.classify(maps["map"].mean((2, 3)))}
        return (
            outputs if self.training else outputs | {"evidence": class_activation(self.classify, maps["map"])}
        )
