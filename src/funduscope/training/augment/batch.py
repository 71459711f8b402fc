"""A recipe's augmentation, applied to a whole batch on whichever device it lies."""

from collections.abc import Callable

import torch
from torch import Tensor

from funduscope.training.augment.draws import uniform
from funduscope.training.augment.transforms.blur import blur
from funduscope.training.augment.transforms.brightness import brightness
from funduscope.training.augment.transforms.camera import camera
from funduscope.training.augment.transforms.coarse import coarse
from funduscope.training.augment.transforms.dust import dust
from funduscope.training.augment.transforms.grain import grain
from funduscope.training.augment.transforms.jpeg import jpeg
from funduscope.training.augment.transforms.light import light
from funduscope.training.augment.transforms.move import move
from funduscope.training.augment.transforms.saturation import saturation
from funduscope.training.augment.transforms.sharpen import sharpen
from funduscope.training.networks.inputs import as_planes
from funduscope.training.recipe import Augment

TRANSFORMS: dict[str, Callable[[Tensor], Tensor]] = {
    "camera": camera,
    "light": light,
    "dust": dust,
    "saturation": saturation,
    "coarse": coarse,
    "blur": blur,
    "grain": grain,
    "sharpen": sharpen,
    "jpeg": jpeg,
}
"""By their keys in `Augment`, in the order in which they are applied."""
_NARROW_SENSORS = 0.2
"""The share of other cameras that cut the field off above and below."""


def augment_batch(images: Tensor, affines: Tensor, settings: Augment) -> Tensor:
    """Move 8-bit pictures (N x H x W x 3) by `affines`, and change their look. The surround stays black."""
    planes = move(as_planes(images), affines)
    inside = (planes[:, :1] > 0) & _on_the_sensor(planes, _NARROW_SENSORS * settings.camera)
    if settings.brightness:
        planes = brightness(planes, settings.brightness)
    if shares := {name: share for name in TRANSFORMS if (share := getattr(settings, name))}:
        # A black surround would bleed into the field's rim, so it takes the field's mean colour meanwhile.
        mean = (planes * inside).sum((2, 3), True) / inside.sum((2, 3), True).clamp(min=1)
        planes = torch.where(inside, planes, mean)
        for name, share in shares.items():
            if count := int(share * len(planes) + float(torch.rand(()))):
                chosen = torch.randperm(len(planes), device=planes.device)[:count]
                planes[chosen] = TRANSFORMS[name](planes[chosen])
    return (planes.clamp(1, 255).round().byte() * inside).permute(0, 2, 3, 1).contiguous()


def _on_the_sensor(planes: Tensor, narrow_share: float) -> Tensor:
    cut = uniform(planes, 0.04, 0.12) * (uniform(planes, 0, 1) < narrow_share)
    return torch.linspace(-0.5, 0.5, planes.shape[2], device=planes.device).abs()[:, None] <= 0.5 - cut
