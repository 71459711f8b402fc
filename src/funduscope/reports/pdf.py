"""A patient's report as PDF/A, set by Typst."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from funduscope.reports.patient import Report

_TEMPLATE = Path(__file__).parent / "templates" / "patient.typ"
_NO_FONT = (
    "No font on this computer has some of the characters here, so they are written as codes. "
    "Install the Noto fonts, or use HTML."
)


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()


def write(report: Report) -> bytes:
    wording = report.wording()
    for eye in wording["eyes"]:
        eye["picture"] = f"{eye['eye']}.jpg" if eye["eye"] in report.pictures else None
    with TemporaryDirectory() as folder:  # Typst reads pictures only from files
        for eye, picture in report.pictures.items():
            Path(folder, f"{eye}.jpg").write_bytes(picture)
        try:
            return _typeset(wording, folder)
        except typst.TypstError:  # PDF/A refuses a character that no font has, rather than print a box
            return _typeset(_as_codes(wording | {"notes": [*wording["notes"], _NO_FONT]}), folder)


def _typeset(wording: Any, folder: str) -> bytes:
    return typst.compile(  # type: ignore[type-var]  # its stubs cannot mix bytes with a path
        _TEMPLATE.read_bytes(),
        root=folder,
        font_paths=_fonts(),
        sys_inputs={"report": json.dumps(wording)},
        pdf_standards=["a-2b"],
    )


def _as_codes(value: Any) -> Any:
    if isinstance(value, str):
        return "".join(
            one if one.isprintable() and ord(one) < 0x180 else f"[U+{ord(one):04X}]" for one in value
        )
    if isinstance(value, dict):
        return {key: _as_codes(item) for key, item in value.items()}
    return [_as_codes(item) for item in value] if isinstance(value, list | tuple) else value
