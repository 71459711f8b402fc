"""Screen colour fundus photographs for diabetic retinopathy, offline, on a CPU.

>>> import funduscope
>>> funduscope.grade("17_left.jpg").decision  # doctest: +SKIP
'refer'
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime reads this once, as it loads. Every process that runs our code imports this package
# first, workers included, so this is the one place that is always early enough.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from funduscope.api.result import Result
    from funduscope.api.screener import Screener, grade
    from funduscope.api.screening import Screening, screen
    from funduscope.datasets.load import load_dataset
    from funduscope.errors import FunduscopeError
    from funduscope.evaluation.api import evaluate
    from funduscope.evaluation.compare import compare
    from funduscope.evaluation.comparison import Comparison
    from funduscope.evaluation.report import Evaluation
    from funduscope.training.api import Run, train
    from funduscope.training.embeddings import embed

__all__ = [
    "Comparison",
    "Evaluation",
    "FunduscopeError",
    "Result",
    "Run",
    "Screener",
    "Screening",
    "compare",
    "embed",
    "evaluate",
    "grade",
    "load_dataset",
    "screen",
    "train",
]

_HOMES = {
    "Comparison": "evaluation.comparison",
    "Evaluation": "evaluation.report",
    "FunduscopeError": "errors",
    "Result": "api.result",
    "Run": "training.api",
    "Screener": "api.screener",
    "Screening": "api.screening",
    "compare": "evaluation.compare",
    "embed": "training.embeddings",
    "evaluate": "evaluation.api",
    "grade": "api.screener",
    "load_dataset": "datasets.load",
    "screen": "api.screening",
    "train": "training.api",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that `--help` pays for none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
