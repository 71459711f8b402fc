"""Days, as names and tables write them."""

import datetime
import re
from contextlib import suppress

_YEAR = r"(?:19|20)\d\d"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?:[-_ T]?(?:[01]\d|2[0-3])[-_.:h]?[0-5]\d[-_.:m]?[0-5]\d(?:\.?\d{3})?|[ T]\d\d?:\d\d)"
WRITTEN_DATE = re.compile(
    rf"""(?<!\d)(?:
        (?P<year>{_YEAR})(?P<gap>[-_./ ]?)(?P<month>0[1-9]|1[0-2])(?P=gap)(?P<day>[0-3]\d)
      | (?P<loose_year>{_YEAR})[-./](?P<loose_month>\d\d?)[-./](?P<loose_day>\d\d?)
      | (?P<first>\d\d?(?=[-./])|\d\d)(?P<mark>[-_./])(?P<second>\d\d?)(?P=mark)(?P<last_year>{_YEAR})
      | (?P<named_day>\d\d?)[-_. ]?(?P<name>{"|".join(_MONTHS)})[a-z]*[-_. ]?(?P<named_year>{_YEAR})
    )(?P<time>{_TIME})?(?!\d)""",
    re.VERBOSE | re.IGNORECASE,
)
_EARLIEST = datetime.date(1985, 1, 1)
"""Clocks that were never set start in 1900, 1970 or 1980."""
_CLOCK_RESET = datetime.date(2000, 1, 1)


def days_meant(written: re.Match[str]) -> tuple[datetime.date, ...]:
    """The days that a match of `WRITTEN_DATE` can mean. `04-03-2026` has two; day first comes first."""
    if written["year"]:
        orders = [written.group("year", "month", "day")]
    elif written["loose_year"]:
        orders = [written.group("loose_year", "loose_month", "loose_day")]
    elif written["name"]:
        month = _MONTHS.index(written["name"].lower()) + 1
        orders = [(written["named_year"], str(month), written["named_day"])]
    else:
        orders = [
            written.group("last_year", "second", "first"),
            written.group("last_year", "first", "second"),
        ]
    days = []
    for order in orders:
        with suppress(ValueError):
            days.append(datetime.date(*map(int, order)))
    return tuple(dict.fromkeys(days))


def read_date(text: str) -> tuple[datetime.date, ...]:
    """The days that a text can mean, if it is a date and nothing else. It may end in a time."""
    written = WRITTEN_DATE.fullmatch(text.strip())
    return days_meant(written) if written else ()


def is_day_of_photography(day: datetime.date, today: datetime.date) -> bool:
    """False for a placeholder, and for a day in the future."""
    return _EARLIEST <= day <= today and day != _CLOCK_RESET
