"""Running one network in ONNX Runtime. No other module imports it."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from funduscope.errors import ModelError
from funduscope.inference.notices import said, say_once

onnxruntime.disable_telemetry_events()  # Windows builds also report through the system's tracing

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_TRYING_GPU = threading.Lock()
_GPU_FAILS = (
    "The GPU cannot be used, so the CPU grades. Check that `nvidia-smi` shows a card with free memory, "
    "and that the CUDA and cuDNN libraries for onnxruntime-gpu are installed."
)
_GPU_BUILD_HIDDEN = (
    "The GPU cannot be used, so the CPU grades: onnxruntime was installed over onnxruntime-gpu. "
    "Uninstall both, then install onnxruntime-gpu alone."
)


def _open(graph: bytes, options: Any) -> Any:
    """On CUDA where that works. The GPU build also runs on machines with no card, or a full one."""

    def session_on(*providers: str) -> Any:
        return onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)

    if _CUDA not in onnxruntime.get_available_providers():
        if any(Path(onnxruntime.__file__).parent.glob("capi/*providers_cuda*")):
            say_once(_GPU_BUILD_HIDDEN)
        return session_on(_CPU)
    with _TRYING_GPU:  # ONNX Runtime prints each failure at length, so there is only one
        if _GPU_FAILS not in said():
            with suppress(Exception):
                session = session_on(_CUDA, _CPU)
                if _CUDA in session.get_providers():
                    return session
        session = session_on(_CPU)  # which raises if the graph was at fault, and not the GPU
        say_once(_GPU_FAILS)
        return session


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
