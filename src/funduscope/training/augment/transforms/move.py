"""Flips, turns, shifts, shear, stretch and zoom, as one resampling."""

import torch
from torch import Tensor
from torch.nn import functional


def move(planes: Tensor, affines: Tensor) -> Tensor:
    """y(A p + b) = x(p), bicubic. What is black, or comes from outside the picture, is exactly 0.

    Args:
        planes: The pictures, which are square.
        affines: N x 2 x 3, each [A b] in pixels, as `draw_affine` gives. The caller draws them, since
            it may have marks to move the same way.

    Example:
        >>> same = move(planes, torch.eye(2, 3).expand(len(planes), 2, 3))
    """
    side, affines = planes.shape[-1], affines.to(planes)
    back = torch.linalg.inv_ex(affines[:, :, :2]).inverse
    centre = planes.new_full((2, 1), (side - 1) / 2)
    shift = (back @ (centre - affines[:, :, 2:]) - centre) * 2 / side
    grid = functional.affine_grid(torch.cat([back, shift], 2), list(planes.shape), align_corners=False)
    inside = functional.grid_sample(planes.amax(1, True).sign(), grid, align_corners=False) > 0.999
    return functional.grid_sample(planes, grid, "bicubic", align_corners=False).clamp(1, 255) * inside
