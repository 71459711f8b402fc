"""Visual acuity, as clinics write it."""

import re
from typing import Literal, TypeAlias

from funduscope.errors import UsageError

Unit: TypeAlias = Literal["decimal", "logmar", "letters"]

BEST_ACUITY = 2.0
"""Decimal; 6/3. A larger number is in some other unit."""
_NUMBER = r"\d*\.?\d+"
_SNELLEN = re.compile(rf"({_NUMBER}) ?/ ?({_NUMBER})(?: ?(?:[-+]\d?|p))?")
_WITH_UNIT = re.compile(rf"(logmar|decimal|etdrs)?[ :=]*([-+]?{_NUMBER}) ?(logmar|decimal|letters)?")
_BELOW_THE_CHART = re.compile(
    r"(?:cf|fc|hm|pl|lp|npl|nlp|nopl|cd|mm|(?:count(?:ing)? fingers|hand (?:movements?|motion))"
    r"|(?:no )?(?:light perception|perception of light|pl))(?: ?(?:at|@)? ?[\d.]+ ?(?:m|cm|ft))?"
)


def parse_acuity(written: str) -> float:
    """Decimal acuity, where 1.0 is 6/6. Counting fingers and worse are 0.

    Args:
        written: Such as `6/60`, `20/200`, `0,3`, `HM`, `logMAR 1.0` or `70 letters`.
            A bare number is decimal.

    Raises:
        UsageError: With a question about the unit, if the text is no acuity that an eye can have.
    """
    text = " ".join(written.casefold().replace(",", ".").replace("\u2212", "-").split())
    if _BELOW_THE_CHART.fullmatch(text):
        return 0
    acuity = None
    if (fraction := _SNELLEN.fullmatch(text)) and float(fraction[2]):
        acuity = float(fraction[1]) / float(fraction[2])
    elif number := _WITH_UNIT.fullmatch(text):
        acuity = _as_decimal(float(number[2]), number[1] or number[3] or "decimal")
    if acuity is None or not 0 <= acuity <= BEST_ACUITY:
        raise UsageError(
            f"{written!r} is no acuity. Which unit is it in? Write it as 6/12, 20/40, 0.5 (decimal), "
            "logMAR 0.3, CF, HM, PL or NPL."
        )
    return acuity


def _as_decimal(number: float, unit: str) -> float | None:
    if unit == "decimal":
        return number
    logmar = number if unit == "logmar" else 1.7 - number / 50
    # Charts call logMAR 0.3 and 6/12 the same line, though 10 ** -0.3 is 0.501.
    return round(10**-logmar, 2) if -0.31 < logmar <= 3 else None
