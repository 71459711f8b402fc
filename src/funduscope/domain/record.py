"""The base of the package's values."""

from typing import Any, Self

import pydantic


class Record(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True):
    """A value that is valid once built and never changes."""

    def replace(self, **changes: Any) -> Self:
        """A new value with some fields changed. It is validated like any other."""
        return type(self)(**(dict(self) | changes))
