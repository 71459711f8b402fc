"""What 8-bit activations would gain and cost the bundled grader: python benchmarks/int8.py DATASET"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from common import table

from funduscope.datasets.dataset import Dataset
from funduscope.datasets.load import load_dataset
from funduscope.evaluation.paired import paired_figures
from funduscope.evaluation.predictions import predict
from funduscope.imaging.preprocessing import prepare
from funduscope.screening.model_file import GRADER, ModelFile
from funduscope.screening.runtime import Session
from funduscope.screening.screener import Screener
from funduscope.training.shrink import quantise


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


def main(dataset: Dataset, folder: Path) -> None:
    model = ModelFile.open()
    examples, usual = dataset.for_choosing(model.card.scale), model.members[GRADER]
    graphs = {
        "As bundled": usual,
        "8-bit weights (`shrink`)": quantise(usual),
        "8-bit convolutions": fully_quantised(model, dataset, folder),
    }
    predictions = [
        predict(examples, Screener(replace(model, members={**model.members, GRADER: graph})))
        for graph in graphs.values()
    ]
    inputs, rows = prepare(examples[0].path, model.card.preprocessing).inputs, []
    for (name, graph), figures in zip(graphs.items(), paired_figures(predictions), strict=True):
        session = Session(graph, name)
        session(inputs)
        began = time.process_time()
        for _ in range(20):
            session(inputs)
        milliseconds = 50 * (time.process_time() - began)
        changes = [
            "{:+.3f} ({:+.3f} to {:+.3f})".format(
                *(figures[f"{key}_difference{end}"] for end in ("", "_low", "_high"))
            )
            for key in ("qwk", "referable_auc")
        ]
        rows.append([name, f"{len(graph) / 1e6:.1f}", f"{milliseconds:.0f}", *changes])
    table([f"Grader (n = {len(examples)})", "MB", "CPU ms", "Change in QWK", "Change in AUC"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(load_dataset(Path(sys.argv[1])), Path(scratch))
