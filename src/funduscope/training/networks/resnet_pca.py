"""`resnet-pca`: fine-tune, freeze, fit PCA to the pooled features, fit a softmax layer to the components."""

from collections.abc import Iterable
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from funduscope.training.networks.base import Tensors
from funduscope.training.networks.plain import Plain, PlainRecipe
from funduscope.training.recipe import ALL_STAGES


class ResnetPcaRecipe(PlainRecipe):
    pca_variance: float = Field(0.95, gt=0, lt=1)

    def idle_keys(self) -> dict[str, str]:
        """The second phase is always frozen."""
        return {key: needs for key, needs in super().idle_keys().items() if key != "frozen_views"}


def principal_components(batches: Iterable[Tensor], variance: float) -> tuple[Tensor, Tensor]:
    """The mean, and the fewest axes that hold more than this share of the variance, in one pass."""
    count, total, products = 0, torch.zeros(()).double(), torch.zeros(()).double()
    for batch in batches:
        count, total, products = (
            count + len(batch),
            total + batch.double().sum(0),
            products + batch.double().T @ batch.double(),
        )
    mean = total / count
    values, axes = torch.linalg.eigh(products / count - torch.outer(mean, mean))
    values, axes = values.flip(0).clamp(min=0), axes.flip(1)
    kept = 1 + int((values.cumsum(0) <= variance * values.sum()).sum())
    return mean.float(), axes[:, :kept].T.float().contiguous()


class _Projected(nn.Module):
    mean: Tensor
    axes: Tensor

    def __init__(self, mean: Tensor, axes: Tensor, grades: int) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("axes", axes)
        self.softmax_layer = nn.Linear(len(axes), grades)

    def forward(self, pooled: Tensor) -> Tensor:
        logits: Tensor = self.softmax_layer((pooled - self.mean) @ self.axes.T)
        return logits

    def imitate(self, head: nn.Module) -> None:
        """Start as the fine-tuned head's tangent at the mean. From random, a short phase never converges."""
        slopes = torch.autograd.functional.jacobian(head, self.mean)
        with torch.no_grad():
            self.softmax_layer.weight.copy_(slopes @ self.axes.T)
            self.softmax_layer.bias.copy_(head(self.mean))


class ResnetPca(Plain):
    Settings = ResnetPcaRecipe
    phases = (0.6, 0.4)

    def __init__(self, recipe: ResnetPcaRecipe, grades: int) -> None:
        super().__init__(recipe, grades)
        self.variance, self.grades = recipe.pca_variance, grades

    def frozen_stages(self, asked: int) -> int:
        return ALL_STAGES if self.phase else asked

    def begin_phase(self, training_items: Iterable[Tensors]) -> None:
        if self.phase:
            pooled = (batch["map"].mean((2, 3)) for batch in training_items)
            projected = _Projected(*principal_components(pooled, self.variance), self.grades)
            projected.imitate(self.classify)
            self.classify = nn.Sequential(projected)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """Only the saved weights know how many components were kept."""
        axes = state_dict.get(f"{prefix}classify.0.axes")
        if axes is not None and not isinstance(self.classify[0], _Projected):
            self.classify = nn.Sequential(_Projected(axes[0].clone(), axes.clone(), self.grades))
        super()._load_from_state_dict(state_dict, prefix, *rest)
