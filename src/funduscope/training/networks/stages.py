"""A backbone's layers in order of depth, for freezing and for layer-wise rates."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from torch import nn

from funduscope.training.recipe import ALL_STAGES


@dataclass(frozen=True)
class Block:
    """Layers of one depth, and the stage from 1 to 5 that they belong to."""

    stage: int
    layers: list[nn.Module]

    def weights(self) -> list[nn.Parameter]:
        return [weight for layer in self.layers for weight in layer.parameters(recurse=False)]


def blocks_of(body: Any) -> list[Block]:
    """The stem, the layers up to each of timm's feature maps, and whatever follows the last.

    Stage k ends where the stride is 2**k. Where the stride never changes, as in a vision transformer,
    a stage is a fifth of the blocks.
    """
    names, layers = zip(*body.named_modules(), strict=True)
    whole = [{"module": name, "reduction": 1} for name, _ in body.named_children()]
    spans = [
        (places, level["reduction"])
        for level in getattr(body, "feature_info", None) or whole
        if (places := [place for place, name in enumerate(names) if _within(name, level["module"])])
    ]
    if len({stride for _, stride in spans}) > 1:
        stages = [min(ALL_STAGES, max(1, round(math.log2(stride)))) for _, stride in spans]
    else:
        stages = [math.ceil(ALL_STAGES * number / len(spans)) for number in range(1, len(spans) + 1)]
    ends = [spans[0][0][0] - 1, *(places[-1] for places, _ in spans)] if spans else []
    blocks = [Block(stage, []) for stage in (1, *stages, ALL_STAGES)]
    for place, layer in enumerate(layers):
        if next(layer.parameters(recurse=False), None) is not None:
            blocks[bisect_left(ends, place)].layers.append(layer)
    return [block for block in blocks if block.layers]


def _within(name: str, module: str) -> bool:
    """timm spells a module's path with dots or, once flattened, with underscores."""
    return f"{name.replace('.', '_')}_".startswith(f"{module.replace('.', '_')}_")
