"""Small U-Nets: two see fine detail anywhere, and one the whole field at once."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from funduscope.inference.maps import DETAILS
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Tensors
from funduscope.training.networks.inputs import FlattenIllumination

SIZE = 1024
WHOLE_SIZE = 256


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    """`widths` are the decoder's, coarsest first. The last layer unfolds each cell into 2 x 2 pixels."""

    def __init__(
        self, backbone: str, stages: int, widths: tuple[int, ...], outputs: int, pretrained: bool
    ) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained, levels=len(widths) + 1, stages=stages)
        below, *skips = reversed(self.backbone.channels)
        self.narrow = nn.ModuleList(_block(*pair, 1) for pair in zip((below, *widths), widths, strict=False))
        self.lateral = nn.ModuleList(
            nn.Conv2d(skip, width, 1) for skip, width in zip(skips, widths, strict=True)
        )
        self.merge = nn.ModuleList(_block(width, width, 3) for width in widths)
        self.last = nn.Conv2d(widths[-1], 4 * outputs, 1)
        nn.init.constant_(self.last.get_parameter("bias"), -3)  # most pixels show nothing

    def forward(self, planes: Tensor) -> Tensor:
        *skips, cells = self.backbone(planes)
        for narrow, lateral, merge, skip in zip(
            self.narrow, self.lateral, self.merge, reversed(skips), strict=True
        ):
            cells = merge(functional.interpolate(narrow(cells), scale_factor=2) + lateral(skip))
        return functional.pixel_shuffle(self.last(cells), 2)


class MapsNetwork(nn.Module):
    """`first` and `second` give lesions and vessels; `whole` the disc's outline, its centre and the fovea."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.flatten = FlattenIllumination()
        self.first = UNet("resnet18", 4, (96, 48, 24), len(DETAILS), pretrained)
        self.second = UNet("mobilenetv4_conv_small", 4, (64, 32, 16), len(DETAILS), pretrained)
        del self.second.backbone.body.blocks[3:]  # timm would run these, though nothing reads their output
        self.whole = UNet("mobilenetv3_small_100", 5, (64, 48, 32), 3, pretrained)

    def forward(self, image: Tensor) -> Tensors:
        small = functional.avg_pool2d(image.permute(0, 3, 1, 2).float(), SIZE // WHOLE_SIZE).permute(
            0, 2, 3, 1
        )
        whole = self.whole(self.flatten(small))
        # Lesions are sharper and surer in the mean of two networks, one of them shown the half turn.
        planes = self.flatten(image)
        details = self.first(planes).sigmoid() + self.second(planes.flip(2, 3)).flip(2, 3).sigmoid()
        return {"details": details / 2, "disc": torch.sigmoid(whole[:, 0]), "landmark_logits": whole[:, 1:]}
