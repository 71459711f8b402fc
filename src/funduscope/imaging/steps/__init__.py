"""Enhancement steps, one a file.

A step is a function `(image, **settings)` from 8-bit RGB to 8-bit RGB, whose annotations say what its
settings may be. A model file names its steps with the `VERSION` of their modules, so a change to what a
step computes needs a new version.
"""

import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from funduscope.domain.registry import Registry

STEPS: Registry[Callable[..., Any]] = Registry(
    "step",
    "funduscope.steps",
    {module.name: f"{__name__}.{module.name}:apply" for module in pkgutil.iter_modules(__path__)},
    inspect.isfunction,
)
