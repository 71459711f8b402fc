"""`augment.move` for a whole batch. It is half the work of loaders, which cannot keep up with a GPU."""

import torch
from torch import Tensor
from torch.nn import functional

from funduscope.training.networks.inputs import as_planes


def move_batch(images: Tensor, affines: Tensor, cuts: Tensor) -> Tensor:
    planes, side = as_planes(images), images.shape[1]
    places = torch.arange(side, device=images.device)
    back, shift = torch.linalg.inv_ex(affines[:, :, :2].float()).inverse, affines[:, None, :, 2].float()
    x, y = (places[:, None] - shift).unbind(2)
    sources = (
        back[:, None, None, :, 0] * x[:, None, :, None] + back[:, None, None, :, 1] * y[:, :, None, None]
    )
    grid = (2 * sources + 1) / side - 1
    inside = functional.grid_sample(planes.amax(1, True).sign(), grid, align_corners=False) > 0.999
    inside &= torch.minimum(places, side - 1 - places)[:, None] >= cuts[:, None, None, None]
    moved = functional.grid_sample(planes, grid, "bicubic", align_corners=False).round().clamp(0, 255).byte()
    return (moved * inside).permute(0, 2, 3, 1).contiguous()
