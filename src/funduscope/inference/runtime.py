"""Running one network in ONNX Runtime. No other module imports it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from funduscope.errors import ModelError

onnxruntime.disable_telemetry_events()  # Windows builds also report through the system's tracing


def _open(graph: bytes, options: Any) -> Any:
    """On CUDA where that works. The GPU build also runs on machines with no card, or a full one."""
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        with suppress(Exception):
            providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
            return onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)


class Session:
    """A network that takes one photo at a time, so that a result never depends on its neighbours."""

    def __init__(self, graph: bytes, name: str, threads: int = 1) -> None:
        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it costs 90 MB and saves no time
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A graph may name other files for its weights. There are none under the null device.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            self._session = _open(graph, options)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(
                f"The model's {name} is damaged, or needs files outside the model file."
            ) from error
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        try:
            values = self._session.run(None, {name: array[None] for name, array in inputs.items()})
        except Exception as error:
            raise ModelError(f"The model's {self.name} does not fit its card, or memory ran out.") from error
        return {name: value[0] for name, value in zip(self.outputs, values, strict=True)}
