"""Running the maps network's largest part in 8 bits, which halves the whole network's time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

_OPERATORS = ("Conv", "Add", "MaxPool", "Relu", "Resize")


class _Samples(CalibrationDataReader):  # type: ignore[misc]  # the library has no types
    def __init__(self, samples: Sequence[Mapping[str, Any]]) -> None:
        self._batches = ({name: array[None] for name, array in sample.items()} for sample in samples)

    def get_next(self) -> dict[str, Any] | None:
        return next(self._batches, None)


def quantise_first(graph: bytes, samples: Sequence[Mapping[str, Any]]) -> bytes:
    """The U-Net `first`, but for its last layer. `samples` set the range of each layer's values."""
    model = onnx.load_from_string(graph)
    names = [
        node.name
        for node in model.graph.node
        if node.op_type in _OPERATORS and "/first/" in node.name and "/first/last/" not in node.name
    ]
    _widen_weights(model, names)
    with TemporaryDirectory() as folder:
        file = Path(folder, "maps.onnx")
        # Weights of 7 bits cannot overflow on processors that lack the 8-bit dot product.
        quantize_static(
            model,
            file,
            _Samples(samples),
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            nodes_to_quantize=names,
        )
        return file.read_bytes()


def _widen_weights(model: onnx.ModelProto, names: Sequence[str]) -> None:
    """Export stores weights in half precision behind a cast, where the quantiser does not look for them."""
    used = {name for node in model.graph.node if node.name in names for name in node.input}
    weights = {weight.name: weight for weight in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Cast" and node.input[0] in weights and node.output[0] in used:
            weight = weights[node.input[0]]
            wide = numpy_helper.to_array(weight).astype(np.float32)
            weight.CopyFrom(numpy_helper.from_array(wide, node.output[0]))
            model.graph.node.remove(node)
