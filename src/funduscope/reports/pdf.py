"""Reports as PDF/A, set by Typst."""

import datetime
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import typst

from funduscope.errors import UsageError
from funduscope.reports.formats import MissingFontError
from funduscope.reports.html import data_url
from funduscope.reports.report import Letter, LetterName, Report

_TEMPLATE = Path(__file__).parent / "templates" / "letters.typ"
_ONE_CHARACTER = b"""
#set text(font: json(bytes(sys.inputs.fonts)), fallback: false)
#json(bytes(sys.inputs.content))
"""
_PREFERRED_FONTS = (
    "Noto Sans",
    "Segoe UI",
    "Nirmala UI",
    "Helvetica Neue",
    "DejaVu Sans",
    "Libertinus Serif",
)
_UNSHAPED_FONTS = re.compile(r"\bMath\b|Unifont|Last ?Resort")
"""They have the letters of scripts such as Devanagari and Arabic, but cannot join them into words."""


def write(report: Report, letter: LetterName = "both", superseded: bool = False) -> bytes:
    return write_many([report], letter, superseded)


def write_many(reports: Sequence[Report], letter: LetterName = "patient", superseded: bool = False) -> bytes:
    """The letters of many reports as one file. Each starts a new sheet, and numbers its own sheets."""
    if not reports:
        raise UsageError("There are no letters to print.")
    sheets = [(one, _sheet(report, one, superseded)) for report in reports for one in report.letters(letter)]
    made = max(map(_time_of, reports))
    try:
        return _typeset([sheet for _, sheet in sheets], made)
    except typst.TypstError:  # PDF/A refuses a character that no font has, rather than print a box
        return _typeset([_printable(one, sheet) for one, sheet in sheets], made)


def _sheet(report: Report, letter: Letter, superseded: bool) -> dict[str, Any]:
    """What the template needs to set one letter."""
    return {
        "letter": letter.model_dump(),
        "letterhead": report.letterhead.model_dump(),
        "decision": report.decision,
        "pictures": [data_url(picture) for picture in report.pictures if letter.reader == "doctor"],
        "superseded": superseded,
        "coded": False,
    }


def _time_of(report: Report) -> datetime.date:
    """Not today's, so that a signed report is the same file whenever it is printed."""
    return report.signature.time.date() if report.signature else report.date


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()


def _families() -> list[str]:
    """In the order that they are tried for each character."""
    usable = sorted(family for family in _fonts().families() if not _UNSHAPED_FONTS.search(family))
    preferred = [family for start in _PREFERRED_FONTS for family in usable if family.startswith(start)]
    return list(dict.fromkeys([*preferred, *usable]))


def _compile(source: bytes, content: object) -> bytes:
    return typst.compile(
        source,
        font_paths=_fonts(),
        sys_inputs={"content": json.dumps(content, ensure_ascii=False), "fonts": json.dumps(_families())},
        pdf_standards=["a-2b"],
    )


def _typeset(sheets: list[dict[str, Any]], made: datetime.date) -> bytes:
    content = {"sheets": sheets, "made": {"year": made.year, "month": made.month, "day": made.day}}
    return _compile(_TEMPLATE.read_bytes(), content)


@cache
def _has_font(character: str) -> bool:
    try:
        _compile(_ONE_CHARACTER, character)
    except typst.TypstError:
        return False
    return True


def _printable(letter: Letter, sheet: dict[str, Any]) -> dict[str, Any]:
    """A name can do with a code in it. A whole letter of codes would be of no use to anyone."""
    if not all(map(_has_font, letter.title)):
        raise MissingFontError(
            f"No font on this computer can print letters in the language {letter.language!r}. Install the "
            "Noto fonts (fonts-noto-core on Debian and Ubuntu) and start again, or use HTML."
        )
    coded = _with_codes(sheet)
    return coded | {"coded": coded != sheet}


def _with_codes(value: Any) -> Any:
    if isinstance(value, str):
        return "".join(one if one.isascii() or _has_font(one) else f"[U+{ord(one):04X}]" for one in value)
    if isinstance(value, dict):
        return {key: _with_codes(item) for key, item in value.items()}
    return tuple(map(_with_codes, value)) if isinstance(value, tuple) else value
