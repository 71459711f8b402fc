"""A small, 8-bit model for small devices, and what it loses."""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset
from funduscope.domain.scales import grade_names
from funduscope.evaluation.paired import paired_figures
from funduscope.evaluation.predictions import predict
from funduscope.inference.model_file import CALIBRATED_ON, GATE, GRADER, TRAINED_ON, ModelFile
from funduscope.progress import SILENT, Progress

_LEAST_WEIGHTS = 4096


def quantise(graph: bytes) -> bytes:
    """Store each large weight as 8-bit integers with one scale for each output channel.

    The weights are widened again when the model loads. Quantising activations too costs mobile
    networks far more accuracy.
    """
    model = onnx.load_from_string(graph)
    nodes, weights = model.graph.node, model.graph.initializer
    for weight in list(weights):
        values = numpy_helper.to_array(weight)
        if (
            values.dtype.kind != "f"
            or values.size <= _LEAST_WEIGHTS
            or values.ndim < 2
            or values.shape[1] == 1
        ):
            continue
        name = weight.name
        if values.dtype == np.float16:  # take the place of the cast that widened it
            cast = next(node for node in nodes if name in node.input)
            name = cast.output[0]
            nodes.remove(cast)
        values = values.astype(np.float32)
        scale = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True) / 127 + np.float32(1e-12)
        weight.CopyFrom(numpy_helper.from_array((values / scale).round().astype(np.int8), f"{name}.int8"))
        weights.append(numpy_helper.from_array(scale, f"{name}.scale"))
        nodes.insert(0, onnx.helper.make_node("Mul", [f"{name}.wide", f"{name}.scale"], [name]))
        nodes.insert(
            0, onnx.helper.make_node("Cast", [weight.name], [f"{name}.wide"], to=onnx.TensorProto.FLOAT)
        )
    return bytes(model.SerializeToString())


def shrink(
    model: ModelFile, dataset: Dataset, progress: Progress = SILENT
) -> tuple[ModelFile, dict[str, Any]]:
    """The small model has no maps and cannot be fine-tuned.

    Its loss is measured on `val`, or else on all but `test`.
    """
    examples = dataset.for_choosing(model.card.scale)
    members = {
        name: data for name, data in model.members.items() if name in (GATE, TRAINED_ON, CALIBRATED_ON)
    }
    card = model.card.model_copy(update={"name": f"{model.card.name}-small", "maps": None, "figures": ()})
    small = ModelFile(card, members | {GRADER: quantise(model.members[GRADER])}).stamped()
    before, after = (
        predict(examples, Screener(one), progress=progress).dropna(subset="model_grade")
        for one in (model, small)
    )
    loss: dict[str, Any] = {"n": len(before), **paired_figures([before, after], grade_names(card.scale))[1]}
    cleared = (before["decision"] != "routine") & (after["decision"] == "routine")
    loss |= {
        "decisions_changed": int((before["decision"] != after["decision"]).sum()),
        "severe_now_routine": int((cleared & (before["true_severe"] == 1)).sum()),
    }
    return small, loss
