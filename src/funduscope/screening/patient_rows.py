"""What the values in a table of patients mean."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, TypeAlias

from funduscope.datasets.labels import YES_OR_NO, eye_of, is_missing, patient_of, value_of
from funduscope.datasets.names import EYE_WORDS
from funduscope.datasets.table import Row
from funduscope.domain.acuity import Unit, parse_acuity
from funduscope.domain.dates import WRITTEN_DATE, days_meant
from funduscope.domain.history import EyeHistory, History
from funduscope.domain.patient import PatientId, Person, Sex, is_nobody
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Statement
from funduscope.errors import UsageError

DateOrder: TypeAlias = Literal["day_first", "month_first"]

_YES_OR_NO = YES_OR_NO | {"si": True, "sí": True, "x": True}
_SEXES: dict[str, Sex | None] = {
    **dict.fromkeys(("female", "f", "woman", "w", "femenino", "mujer"), "female"),
    **dict.fromkeys(("male", "m", "man", "masculino", "hombre"), "male"),
    **dict.fromkeys(("other", "o", "x", "non_binary"), "other"),
}
_LANGUAGES = {"english": "en", "spanish": "es", "español": "es", "hindi": "hi", "हिन्दी": "hi", "हिंदी": "hi"}
_NO_EYE: dict[str, Eye | None] = {"no": None, "none": None}
_MONTHS = 12


def statement_of(row: Row, order: DateOrder | None) -> Statement:
    """All that one row states. A value that cannot be read raises an error that names the row."""
    language = _text(row, "language").casefold()
    return Statement(
        patient=PatientId.read(patient_of(row), _text(row, "issuer")),
        person=_person(row, order),
        language=_LANGUAGES.get(language, language) or None,
        eye=eye_of(row),
        date=_day(row, "date", order),
        history=History(
            right=_eye_history(row, "right"),
            left=_eye_history(row, "left"),
            symptoms=bool(value_of(row, "symptoms", _YES_OR_NO)),
            laser=bool(value_of(row, "laser", _YES_OR_NO)),
            pregnant=bool(value_of(row, "pregnant", _YES_OR_NO)),
        ),
    )


def date_order(rows: Sequence[Row]) -> DateOrder | None:
    """How a table writes `04/03/2026`, if its other dates show it."""
    seen: set[DateOrder] = set()
    for row in rows:
        for column in ("date", "birth_date"):
            written = WRITTEN_DATE.match(row.get(column))
            if written and written["first"] and int(written["first"]) > _MONTHS:
                seen.add("day_first")
            if written and written["second"] and int(written["second"]) > _MONTHS:
                seen.add("month_first")
    return seen.pop() if len(seen) == 1 else None


def _text(row: Row, column: str) -> str:
    return "" if is_missing(row.get(column)) else row.get(column)


def _person(row: Row, order: DateOrder | None) -> Person:
    """A sex that is coded in the clinic's own way, as 1 or 2, is left unknown."""
    name = row.get("name") or f"{row.get('given_name')} {row.get('family_name')}".strip()
    return Person(
        name=None if is_nobody(name) else " ".join(name.split()),
        birth_date=_day(row, "birth_date", order),
        sex=_SEXES.get(row.get("sex").casefold()),
    )


def _day(row: Row, column: str, order: DateOrder | None) -> datetime.date | None:
    text = _text(row, column)
    if not text:
        return None
    with suppress(ValueError):
        return datetime.datetime.fromisoformat(text).date()
    written = WRITTEN_DATE.match(text)
    days = days_meant(written) if written else ()
    if not days:
        raise row.error(f"{text!r} is no date. Write it as 2026-03-04.")
    if len(days) > 1 and order is None:
        raise row.error(f"{text!r} could be {days[0]} or {days[1]}. Write it as one of these.")
    return days[-1] if order == "month_first" else days[0]


def _eye_history(row: Row, eye: Eye) -> EyeHistory:
    """An acuity in a row without an eye holds for both."""
    column = f"acuity_{eye}"
    if not _text(row, column) and eye_of(row) in (eye, None):
        column = "acuity"
    is_absent = value_of(row, "absent_eye", {**EYE_WORDS, **_NO_EYE}) == eye
    try:
        written = _acuity_with_unit(row, column) or None
        acuity = parse_acuity(written) if written else None
    except UsageError as error:
        raise row.error(str(error)) from error
    return EyeHistory(acuity=acuity, acuity_written=written, unavailable="absent" if is_absent else None)


def _acuity_with_unit(row: Row, column: str) -> str:
    """A bare number is in the unit that its header states, or else decimal."""
    text, unit = _text(row, column), _unit_in(row.headers.get(column, ""))
    if not re.fullmatch(r"[-+\u2212]?\d*[.,]?\d+", text):
        return text
    if unit is None and not text.strip("0.,+"):
        raise row.error(
            f"is the acuity {text!r} in logMAR? Then head its column 'Acuity (logMAR)'; if not, write NPL."
        )
    return {"logmar": f"logMAR {text}", "letters": f"{text} letters"}.get(unit or "", text)


def _unit_in(header: str) -> Unit | None:
    words = header.casefold().replace(" ", "")
    if "logmar" in words:
        return "logmar"
    if "letters" in words or "etdrs" in words:
        return "letters"
    return "decimal" if "decimal" in words else None
