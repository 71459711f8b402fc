"""A report as one HTML file."""

from funduscope.reports.html import render
from funduscope.reports.report import LetterName, Report


def write(report: Report, letter: LetterName = "both", superseded: bool = False) -> bytes:
    return render(
        "letters.html", report=report, letters=report.letters(letter), superseded=superseded
    ).encode()
