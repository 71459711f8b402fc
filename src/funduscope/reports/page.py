"""A patient's report as one HTML file."""

from funduscope.reports.html import render
from funduscope.reports.patient import Report


def write(report: Report) -> bytes:
    return render("patient.html", r=report.wording(), pictures=report.pictures).encode(
        errors="backslashreplace"
    )
