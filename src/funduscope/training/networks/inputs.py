"""A network's first layer: from 8-bit pictures to standardised floats."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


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


def _cell_means(planes: Tensor, cells: int) -> Tensor:
    """What `avg_pool2d` gives, as two sums, which ONNX Runtime computes five times as fast."""
    count, channels, height, width = map(int, planes.shape)
    cell = width // cells
    if (height, width) != (cells * cell,) * 2:
        planes = planes[..., : cells * cell, : cells * cell]
    rows = planes.reshape(count * channels * cells, cell, cells * cell).sum(1)
    return rows.view(count, channels, cells, cells, cell).sum(4) / cell**2


def _stretching(cells: int, length: int, device: torch.device) -> Tensor:
    """Linear interpolation as a matrix, which ONNX Runtime applies four times as fast as it resizes."""
    places = ((torch.arange(length, device=device) + 0.5) * cells / length - 0.5).clamp(0, cells - 1)
    return (1 - (places[:, None] - torch.arange(cells, device=device)).abs()).clamp(min=0)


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
            red, green, blue = planes.split(1, 1)
            inside = (red + green + blue).clamp(max=1)
            cover = _cell_means(inside, self.CELLS)
            light = self.blur @ _cell_means(planes, self.CELLS) @ self.blur
            local = light / (self.blur @ cover @ self.blur + 1e-4)
            down, across = (_stretching(self.CELLS, int(side), image.device) for side in planes.shape[-2:])
            detail = (planes - down @ local @ across.T) * inside
            spread = detail.abs().mean((2, 3), True) / (cover.mean((2, 3), True) + 1e-3)
            return (detail * (1.2 / (spread + spread[:, 1:2] + 1.0))).clamp(-5, 5)
