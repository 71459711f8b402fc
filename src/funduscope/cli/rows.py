"""Results in few enough columns for a terminal."""

from collections.abc import Iterable

from funduscope.cli.terminal import show_table
from funduscope.domain.flags import Flag
from funduscope.reports.tables import Row
from funduscope.reports.wording import flag_sentence


def show_photos(rows: Iterable[Row]) -> None:
    columns = ("path", "patient", "eye", "status", "grade", "edema", "p_referable", "decision", "reason")
    show_table(columns, [{**row, "reason": _with_other_findings(row)} for row in rows])


def show_exams(rows: Iterable[Row]) -> None:
    columns = ("patient", "date", "eye", "grade", "decision", "due", "reason")
    show_table(columns, [{**row, "patient": _patient(row), "reason": _with_notes(row)} for row in rows])


def _with_other_findings(row: Row) -> str:
    signs = [flag_sentence(Flag(code="other_finding", finding=one)) for one in row["other_findings"] or ()]
    return " ".join(dict.fromkeys([row["reason"], *signs]))


def _with_notes(row: Row) -> str:
    return f"{row['reason']} Notes: {row['notes']}" if row["notes"] else row["reason"]


def _patient(row: Row) -> str:
    """A photo of nobody goes by its path."""
    return "/".join(filter(None, (row["issuer"], row["patient"]))) or f"({row['path']})"
