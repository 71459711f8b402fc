"""A patient's history, from their rows in a table."""

import re
from collections.abc import Sequence

from funduscope.datasets.labels import MISSING, eye_of, value_of
from funduscope.datasets.table import Row
from funduscope.domain.history import History

_YES = {**dict.fromkeys(("yes", "y", "true", "1"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}
_BELOW_THE_CHART = {"cf", "hm", "pl", "lp", "npl", "nlp"}
"""Counting fingers, hand movements, and light perception or none."""


def history_of(rows: Sequence[Row]) -> History:
    """From a patient's rows in a table. An acuity in a row without an eye holds for both."""
    flags = {
        name: any(value_of(row, name, _YES) for row in rows) for name in ("symptoms", "laser", "pregnant")
    }
    measured = [(eye_of(row), _acuity(row)) for row in rows if row.get("acuity").casefold() not in MISSING]
    eyes = {
        eye: {"acuity": min((acuity for side, acuity in measured if side in (eye, None)), default=None)}
        for eye in ("right", "left")
    }
    return History.model_validate({**flags, **eyes})


def _acuity(row: Row) -> float:
    text = row.get("acuity")
    if text.casefold() in _BELOW_THE_CHART:
        return 0
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(?:/([1-9]\d*(?:\.\d+)?)(?:[-+]\d)?)?", text.replace(",", "."))
    if not match or (acuity := float(match[1]) / float(match[2] or 1)) > 3:
        raise row.error(f"{text!r} is no acuity; write it as 0.5, 6/12, 20/40, CF, HM, PL or NPL.")
    return acuity
