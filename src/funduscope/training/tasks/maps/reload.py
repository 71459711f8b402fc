"""The maps network's weights, read back from its exported graph."""

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from funduscope.errors import ModelError
from funduscope.training.tasks.maps.network import SIZE, MapsNetwork


def load_graph(network: MapsNetwork, graph: bytes) -> None:
    """Give `network` the graph's convolutions, in the order in which they run.

    Export folds each batch norm into the convolution before it. So here a batch norm only adds the bias,
    and must stay in eval mode in any further training.
    """
    stored = onnx.load_from_string(graph).graph
    values = {
        weight.name.removesuffix(".half"): numpy_helper.to_array(weight) for weight in stored.initializer
    }
    convolutions = [node.input[1:] for node in stored.node if node.op_type == "Conv"]
    layers = _in_running_order(network)
    places = [place for place, layer in enumerate(layers) if isinstance(layer, nn.Conv2d)]
    if [layers[place].get_parameter("weight").shape for place in places] != [
        np.shape(values.get(weight, ())) for weight, _ in convolutions
    ]:
        raise ModelError("The model's maps network cannot be refined: it is in 8 bits, or of another kind.")
    with torch.no_grad():
        for place, (weight, bias) in zip(places, convolutions, strict=True):
            layer = layers[place]
            layer.get_parameter("weight").copy_(torch.tensor(values[weight]))
            if layer.bias is None:
                layer = layers[place + 1]
                assert isinstance(layer, nn.BatchNorm2d)
                layer.reset_parameters()
                layer.get_buffer("running_var").sub_(layer.eps)
            layer.get_parameter("bias").copy_(torch.tensor(values[bias]))


def _in_running_order(network: MapsNetwork) -> list[nn.Module]:
    layers: list[nn.Module] = []
    hooks = [
        layer.register_forward_pre_hook(lambda layer, _: layers.append(layer))
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)
    ]
    with torch.no_grad():
        network.eval()(torch.zeros(1, SIZE, SIZE, 3, dtype=torch.uint8))
    for hook in hooks:
        hook.remove()
    return layers
