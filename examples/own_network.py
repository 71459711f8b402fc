"""From a network of your own to a paired table: python own_network.py DATASET FOLDER"""

import sys
from pathlib import Path

from torch import Tensor, nn

import funduscope
from funduscope.training.networks.base import Network, Tensors, class_activation
from funduscope.training.recipe import Recipe


class Small(Network):
    class Settings(Recipe):
        width: int = 16

    def __init__(self, recipe: Settings, grades: int) -> None:
        super().__init__()
        width = recipe.width
        self.body = nn.Sequential(nn.Conv2d(3, width, 8, stride=8), nn.BatchNorm2d(width), nn.ReLU())
        self.classify = nn.Linear(width, grades)

    def trunk(self, image: Tensor) -> Tensors:
        return {"map": self.body(image.permute(0, 3, 1, 2).float() / 255)}

    def head(self, maps: Tensors) -> Tensors:
        logits = self.classify(maps["map"].mean((2, 3)))
        return {"grade_logits": logits, "evidence": class_activation(self.classify, maps["map"])}


if __name__ == "__main__":
    dataset, folder = sys.argv[1], Path(sys.argv[2])
    settings = {"network": Small, "width": 32, "epochs": 3, "learning_rate": 0.01}
    run = funduscope.train(dataset, "swarm-cnn", folder / "mine", settings=settings)
    # The bundled model, on the same test photos and under the same rules.
    small_copies = run.metrics["thumbnails_cleared"]
    bundled = funduscope.evaluate(run.folder / "split.csv", clear_thumbnails=small_copies)
    print(funduscope.compare({"bundled": bundled, "mine": run}, folder / "comparison"))  # noqa: T201
