"""The base of the package's values."""

import pydantic


class Record(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True):
    """A value that is valid once built and never changes."""
