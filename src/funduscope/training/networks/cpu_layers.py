"""Layers that compute what timm's do, and train about twice as fast on a CPU.

Two gradients fall to slow reference code: that of a strided convolution's input, and that
of a 5x5 depthwise kernel. In a mobile network they take most of a training step. Both can be written
exactly in terms of convolutions that are fast.
"""

from typing import Any

import torch
from timm.models._efficientnet_blocks import InvertedResidual, SqueezeExcite
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight


def _input_gradient(gradient: Tensor, image: Tensor, weight: Tensor, stride: int, groups: int) -> Tensor:
    """Spread the gradient out by the stride, then convolve with the mirrored kernel."""
    if stride > 1:
        shape = (*gradient.shape[:2], *image.shape[2:])
        spread = gradient.new_empty(shape[0], *shape[2:], shape[1]).zero_().permute(0, 3, 1, 2)
        spread[:, :, ::stride, ::stride] = gradient
        gradient = spread
    mirrored = weight.flip(2, 3) if groups > 1 else weight.flip(2, 3).transpose(0, 1)
    return functional.conv2d(gradient, mirrored, padding=weight.shape[-1] // 2, groups=groups)


def _weight_gradient(gradient: Tensor, image: Tensor, weight: Tensor, stride: int, groups: int) -> Tensor:
    """A 5x5 depthwise kernel is covered by four 3x3 windows, each on a shifted input."""
    kernel = weight.shape[-1]
    if groups == 1 or kernel != 5:
        return conv2d_weight(image, weight.shape, gradient, stride, kernel // 2, groups=groups)
    result = torch.empty_like(weight)
    for top in (0, 2):
        for left in (0, 2):
            shifted = functional.pad(image, (2 - left, left, 2 - top, top))
            result[:, :, top : top + 3, left : left + 3] = conv2d_weight(
                shifted, (groups, 1, 3, 3), gradient, stride, groups=groups
            )
    return result


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, image: Tensor, weight: Tensor, stride: int, groups: int) -> Tensor:
        context.save_for_backward(image, weight)
        context.layout = stride, groups
        return functional.conv2d(image, weight, None, stride, weight.shape[-1] // 2, groups=groups)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        arguments: Any = gradient, *context.saved_tensors, *context.layout
        return (
            _input_gradient(*arguments) if context.needs_input_grad[0] else None,
            _weight_gradient(*arguments) if context.needs_input_grad[1] else None,
            None,
            None,
        )


class _CpuConv2d(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu):
            return super().forward(input)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else input.dtype
        output: Tensor = _Convolve.apply(input.to(dtype), self.weight.to(dtype), self.stride[0], self.groups)
        return output


class _CpuSqueezeExcite(SqueezeExcite):
    def forward(self, x: Tensor) -> Tensor:
        """A mean's gradient is laid out channels first, and adding it is slow. A sum's has no layout."""
        if not self.training:
            return super().forward(x)
        pooled = x.sum((2, 3), keepdim=True) / (x.shape[2] * x.shape[3])
        excited: Tensor = x * self.gate(self.conv_expand(self.act1(self.conv_reduce(pooled))))
        return excited


class _CpuInvertedResidual(InvertedResidual):
    def forward(self, x: Tensor) -> Tensor:
        """A frozen block takes one picture at a time, so that its wide middle stays in the CPU's cache."""
        if self.training and x.is_cpu and not self.bn1.training:
            return torch.cat([InvertedResidual.forward(self, one) for one in x.split(1)])
        return super().forward(x)


def speed_up_on_cpu(network: nn.Module) -> None:
    """Swap in the quicker layers. Weights and results stay as they are."""
    quicker: dict[type, type] = {SqueezeExcite: _CpuSqueezeExcite, InvertedResidual: _CpuInvertedResidual}
    for layer in network.modules():
        layer.__class__ = quicker.get(type(layer), type(layer))
        if type(layer) is not nn.Conv2d or layer.bias is not None or layer.dilation != (1, 1):
            continue
        kernel, stride = layer.kernel_size[0], layer.stride[0]
        plain = (layer.kernel_size, layer.stride, layer.padding) == (
            (kernel, kernel),
            (stride, stride),
            (kernel // 2, kernel // 2),
        )
        depthwise = layer.groups == layer.in_channels == layer.out_channels > 1
        slow = (stride > 1 and (depthwise or layer.groups == 1)) or (depthwise and kernel == 5)
        if plain and kernel % 2 and slow:
            layer.__class__ = _CpuConv2d
