"""The quality report as a page with plots, and as a table."""

import io
import math

from funduscope.clinic.quality import Kind, Measure, QualityReport
from funduscope.reports.html import render
from funduscope.reports.tables import write_csv

_COLUMNS = ("first", "last", "measure", "by", "group", "value", "low", "high", "count", "n", "kind", "among")
_FORMS: dict[Kind, str] = {"count": "{:,.0f}", "share": "{:.1%}", "median": "{:g}", "kappa": "{:.2f}"}


def as_csv(report: QualityReport) -> str:
    table = io.StringIO()
    rows = (
        dict(report) | dict(measure) | dict(figure) | {"measure": measure.name}
        for measure in report.measures
        for figure in measure.figures
    )
    write_csv(table, _COLUMNS, rows)
    return table.getvalue()


def as_html(report: QualityReport, clinic_name: str) -> str:
    """One file that needs nothing else. Its plots are SVG."""
    return render("quality.html", report=report, clinic_name=clinic_name, axis=_axis, written=_written)


def _written(value: float, kind: Kind) -> str:
    return _FORMS[kind].format(value)


def _axis(measure: Measure) -> tuple[float, float]:
    """Round ends that take in 0, every value and every interval."""
    numbers = [one for figure in measure.figures for one in (figure.value, figure.low, figure.high) if one]
    if measure.kind == "kappa":
        return -1 if min(numbers, default=0) < 0 else 0, 1
    highest = max(numbers, default=1)
    step = 10 ** math.floor(math.log10(highest))
    return 0, math.ceil(highest / step) * step
