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
    from funduscope.domain.result import Result
    from funduscope.errors import FunduscopeError
    from funduscope.screening.screener import Screener, grade

__all__ = ["FunduscopeError", "Result", "Screener", "grade"]

_HOMES = {
    "FunduscopeError": "errors",
    "Result": "domain.result",
    "Screener": "screening.screener",
    "grade": "screening.screener",
}


def __getattr__(name: str) -> Any:
    """Import the public names on first use, so that `--help` pays for none of them."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
