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
    from funduscope.errors import FunduscopeError

__all__ = ["FunduscopeError", "Result", "Screener", "Screening", "grade", "screen"]

_HOMES = {
    "FunduscopeError": "errors",
    "Result": "api.result",
    "Screener": "api.screener",
    "Screening": "api.screening",
    "grade": "api.screener",
    "screen": "api.screening",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that `--help` pays for none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
