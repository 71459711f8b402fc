"""From torch to ONNX, checked."""

import io
import warnings
from collections.abc import Iterable, Mapping
from textwrap import shorten
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from funduscope.errors import TrainingError
from funduscope.inference.model_file import HALF_PRECISION
from funduscope.inference.runtime import Session
from funduscope.training.networks.base import as_batch

TOLERANCE = 0.02
"""The largest difference allowed from torch's output, as a share of that output's range (at least 1)."""


class _Positional(nn.Module):
    def __init__(self, network: nn.Module, outputs: list[str]) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(*inputs)
        return tuple(outputs[name] for name in self.outputs)


def export(network: nn.Module, samples: Iterable[Mapping[str, Any]], outputs: Iterable[str]) -> bytes:
    """Export the named outputs, and check them against torch's on every sample.

    Weights are stored in half precision if that passes the check, and in full precision otherwise.
    Either way ONNX Runtime computes in full precision.
    """
    samples = list(samples)
    with torch.no_grad():
        expected = [network.eval()(*as_batch(sample).values()) for sample in samples]
    names = list(outputs)
    if missing := [name for name in names if name not in expected[0]]:
        raise TrainingError(f"The network cannot be exported, since it has no output {missing[0]!r}.")
    whole = traced(network, samples[0], names)
    for graph in (_halved(whole), whole):
        if (largest := gap(graph, samples, expected)) <= TOLERANCE:
            return graph
    raise TrainingError(f"The exported network differs from the trained one by {largest:.1%}.")


def gap(
    graph: bytes, samples: Iterable[Mapping[str, Any]], expected: Iterable[Mapping[str, Tensor]]
) -> float:
    """The graph's largest difference from torch's outputs, measured as `TOLERANCE` is."""
    session = Session(graph, "export")
    gaps = [
        np.abs(found - wanted[name][0].numpy()).max() / max(1, float(wanted[name].abs().max()))
        for sample, wanted in zip(samples, expected, strict=True)
        for name, found in session(sample).items()
    ]
    return float(np.max(gaps))


def traced(network: nn.Module, sample: Mapping[str, Any], outputs: Iterable[str]) -> bytes:
    """The graph in full precision, unchecked."""
    names, stream = list(outputs), io.BytesIO()
    with warnings.catch_warnings():
        # Tracing warns that sizes become constants, as they should here; `export`'s check is the proof.
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(
                _Positional(network, names).eval(),
                tuple(as_batch(sample).values()),
                stream,  # type: ignore[arg-type]
                input_names=list(sample),
                output_names=names,
                opset_version=17,
                dynamo=False,
            )
        except RuntimeError as error:
            raise TrainingError(
                f"The network cannot be exported to ONNX: {shorten(str(error), 300)}"
            ) from error
    return stream.getvalue()


def _halved(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    for weight in model.graph.initializer:
        values = numpy_helper.to_array(weight)
        if values.dtype == np.float32 and values.size > 4096 and np.abs(values).max() < 6e4:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}{HALF_PRECISION}"))
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            )
    for node in model.graph.node:
        node.ClearField("doc_string")  # may hold paths of the machine that trained
    return bytes(model.SerializeToString())
