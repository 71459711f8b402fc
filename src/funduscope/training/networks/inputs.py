"""A network's first layer: from 8-bit pictures to standardised floats."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


def as_planes(image: Tensor) -> Tensor:
    """N x H x W x 3 bytes as N x 3 x H x W floats of 0 to 255."""
    return image.permute(0, 3, 1, 2).float()


class Standardise(nn.Module):
    """Scale to 0..1, then shift and divide by the statistics that a backbone was pretrained with."""

    mean: Tensor
    spread: Tensor

    def __init__(self, mean: Sequence[float], spread: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1), False)
        self.register_buffer("spread", 255 * torch.tensor(spread).view(1, 3, 1, 1), False)

    def forward(self, image: Tensor) -> Tensor:
        return (as_planes(image) - self.mean) / self.spread


class FlattenIllumination(nn.Module):
    """Take away the illumination and the camera's colour, and leave the detail.

    detail = picture - local mean, with the mean taken inside the field only, so that the rim leaves
    no halo. Each channel is then divided by its spread, averaged with green's, because blue is
    often mostly noise.
    """

    CELLS = 32
    blur: Tensor

    def __init__(self) -> None:
        super().__init__()
        places = torch.arange(self.CELLS)
        self.register_buffer("blur", torch.exp(-0.5 * ((places[:, None] - places) / 1.3) ** 2), False)

    def forward(self, image: Tensor) -> Tensor:
        with torch.autocast(image.device.type, enabled=False):
            planes = as_planes(image)
            inside = (planes[:, :1] + planes[:, 1:2] + planes[:, 2:]).clamp(max=1)
            cell = int(planes.shape[-1]) // self.CELLS
            cover = functional.avg_pool2d(inside, cell)
            light = self.blur @ functional.avg_pool2d(planes, cell) @ self.blur
            local = light / (self.blur @ cover @ self.blur + 1e-4)
            detail = (planes - functional.interpolate(local, planes.shape[-2:], mode="bilinear")) * inside
            spread = functional.adaptive_avg_pool2d(detail.abs(), 1) / (cover.mean((2, 3), True) + 1e-3)
            return (detail * (1.2 / (spread + spread[:, 1:2] + 1.0))).clamp(-5, 5)
