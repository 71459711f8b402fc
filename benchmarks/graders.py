"""Slower and smaller forms of the bundled grader, on `val`: python benchmarks/graders.py DATASET..."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from common import change, table

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Dataset
from funduscope.datasets.load import load_datasets
from funduscope.evaluation.paired import paired_figures
from funduscope.evaluation.predictions import predict
from funduscope.imaging.preprocessing import prepare
from funduscope.inference.model_file import GRADER, ModelFile
from funduscope.inference.runtime import Session
from funduscope.training.export.graph import export
from funduscope.training.export.shrink import quantise
from funduscope.training.weights import trained_network


def fully_quantised(model: ModelFile, dataset: Dataset, folder: Path) -> bytes:
    # Imported late, so that Funduscope has turned the runtime's telemetry off.
    import onnxruntime
    from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

    training = [example for example in dataset.examples if example.split == "train"]
    inputs = (
        {"image": prepare(one.path, model.card.preprocessing).square[None]}
        for one in training[:: len(training) // 24]
    )

    class Reader(CalibrationDataReader):
        def get_next(self) -> dict | None:
            return next(inputs, None)

    options = onnxruntime.SessionOptions()  # folding turns the half-precision weights into plain ones
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / "plain.onnx")
    onnxruntime.InferenceSession(model.members[GRADER], options)
    quantize_static(
        folder / "plain.onnx",
        folder / "int8.onnx",
        Reader(),
        op_types_to_quantize=["Conv"],
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )
    return (folder / "int8.onnx").read_bytes()


def both_views(model: ModelFile, inputs: dict[str, Any]) -> bytes:
    network, _ = trained_network(None)
    network.mirror = True
    return export(network, [inputs], model.card.outputs)


def main(datasets: list[Dataset], folder: Path) -> None:
    model = ModelFile.open()
    examples = [example for dataset in datasets for example in dataset.for_choosing(model.card.scale)]
    inputs, usual = prepare(examples[0].path, model.card.preprocessing).inputs, model.members[GRADER]
    graphs = {
        "As bundled": usual,
        "Mean with the mirror image": both_views(model, inputs),
        "8-bit weights (`shrink`)": quantise(usual),
        "8-bit convolutions": fully_quantised(model, datasets[0], folder),
    }
    predictions = [
        predict(examples, Screener(replace(model, members={**model.members, GRADER: graph})))
        for graph in graphs.values()
    ]
    paired = paired_figures([one.dropna(subset="model_grade") for one in predictions])
    rows = []
    for (name, graph), figures, photos in zip(graphs.items(), paired, predictions, strict=True):
        severe = photos.loc[photos["true_grade"] >= 3, "decision"]
        session = Session(graph, name)
        session(inputs)
        began = time.process_time()
        for _ in range(20):
            session(inputs)
        milliseconds = 50 * (time.process_time() - began)
        changes = [change(figures, measure) for measure in ("qwk", "referable_auc")]
        rows.append(
            [
                name,
                f"{len(graph) / 1e6:.1f}",
                f"{milliseconds:.0f}",
                *changes,
                f"{(severe == 'routine').sum()} of {len(severe)}",
            ]
        )
    table(
        [
            f"Grader (n = {len(examples)})",
            "MB",
            "CPU ms",
            "Change in QWK",
            "Change in AUC",
            "Grade 3 or 4 called routine",
        ],
        rows,
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(load_datasets(list(map(Path, sys.argv[1:]))), Path(scratch))
