"""The quality report."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import HTMLResponse

from funduscope.clinic import quality_files
from funduscope.clinic.quality import QualityReport, quality_report
from funduscope.clinic.requests import Day
from funduscope.server.access import Grader
from funduscope.server.dependencies import TheClinic, csv_file

router = APIRouter()


def _report(
    user: Grader, clinic: TheClinic, first: Day | None = None, last: Day | None = None
) -> QualityReport:
    return quality_report(clinic, first, last)


TheReport = Annotated[QualityReport, Depends(_report)]


@router.get("/quality")
def figures(report: TheReport) -> QualityReport:
    """Of the exams from the day `first` to the day `last`: in all, and by site, camera and grader."""
    return report


@router.get("/quality.html", response_class=HTMLResponse)
def page(report: TheReport, clinic: TheClinic) -> str:
    """The same with plots, as one file."""
    return quality_files.as_html(report, clinic.details.settings.name)


@router.get("/quality.csv", response_class=Response)
def table(report: TheReport) -> Response:
    """The same with one figure a row."""
    return csv_file(f"quality-{report.first}-to-{report.last}.csv", quality_files.as_csv(report))
