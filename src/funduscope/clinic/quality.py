"""The programme's quality figures for a period: in all, and by site, camera and grader."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Literal, TypeAlias

import numpy as np
from pydantic import BaseModel

from funduscope.clinic import estimates
from funduscope.clinic.context import Clinic
from funduscope.clinic.estimates import Estimate
from funduscope.clinic.store import quality
from funduscope.clinic.store.quality import BLIND, EXAMS, REFERRALS, Columns
from funduscope.errors import UsageError
from funduscope.evaluation.metrics import Array

Kind: TypeAlias = Literal["count", "share", "median", "kappa"]
By: TypeAlias = Literal["all", "site", "camera", "grader"]
_Group: TypeAlias = tuple[By, str, Array]


@dataclass(frozen=True)
class _Definition:
    """`name` is also the query's column, unless `columns` are given."""

    name: str
    kind: Kind
    query: str
    title: str
    among: str
    columns: tuple[str, ...] = ()


_MEASURES = (
    _Definition("people", "count", EXAMS, "People screened", "finished exams", ("patient",)),
    _Definition("ungradable", "share", EXAMS, "Ungradable in either eye", "finished exams"),
    _Definition("borderline_at_first", "share", EXAMS, "Borderline, before any grader", "finished exams"),
    _Definition("borderline", "share", EXAMS, "Still borderline", "finished exams"),
    _Definition("referred", "share", EXAMS, "Referred", "finished exams"),
    _Definition("days_to_result", "median", EXAMS, "Days to a signed result", "signed exams"),
    _Definition(
        "unsigned",
        "share",
        EXAMS,
        "Still waiting for a signature",
        "exams that are signed or on the review list",
    ),
    _Definition(
        "days_to_consultation", "median", REFERRALS, "Days to consultation", "referrals that were seen"
    ),
    _Definition("seen", "share", REFERRALS, "Seen by an eye doctor", "referrals"),
    _Definition("seen_in_time", "share", REFERRALS, "Seen by the due date", "referrals past their date"),
    _Definition("overdue", "share", REFERRALS, "Overdue, with no outcome", "referrals past their date"),
    _Definition("same_as_model", "share", BLIND, "Blind grades the same as the model's", "exams read blind"),
    _Definition(
        "kappa",
        "kappa",
        BLIND,
        "Weighted kappa of blind grades and the model's",
        "exams that both could grade",
        ("grade", "model_grade"),
    ),
    _Definition("missed", "share", BLIND, "Called routine by the model", "exams read blind as referable"),
    _Definition("overcalled", "share", BLIND, "Referred by the model", "exams read blind as not referable"),
    _Definition(
        "same_as_signed",
        "share",
        BLIND,
        "Blind grades the same as the signed ones",
        "exams read blind, and signed by another grader",
    ),
)


class Figure(Estimate):
    by: By
    group: str


class Measure(BaseModel):
    name: str
    kind: Kind
    title: str
    among: str
    """What `n` counts."""
    figures: list[Figure]
    """The whole programme's first. A group of which `n` counts nothing is left out."""


class QualityReport(BaseModel):
    format: Literal[1] = 1
    first: datetime.date
    last: datetime.date
    today: datetime.date
    measures: list[Measure]


def quality_report(clinic: Clinic, first: datetime.date | None, last: datetime.date | None) -> QualityReport:
    """Of the exams of these days, as they stand today. By default from the first exam on."""
    today = clinic.today()
    last = last or today
    with clinic.database.transaction(write=False) as db:
        first = first or min(quality.first_day(db) or last, last)
        if first > last:
            raise UsageError(f"The period cannot begin on {first} and end on {last}.")
        tables = {
            query: quality.columns(db, query, first, last, today) for query in (EXAMS, REFERRALS, BLIND)
        }
        origins = _exams_by_origin(db)
    groups = {query: list(_groups(table, origins)) for query, table in tables.items()}
    measures = [_measure(one, tables[one.query], groups[one.query]) for one in _MEASURES]
    return QualityReport(first=first, last=last, today=today, measures=measures)


def _exams_by_origin(db: Connection) -> list[_Group]:
    kinds: dict[By, dict[str | None, list[int]]] = {"site": defaultdict(list), "camera": defaultdict(list)}
    for site, camera, exam_ids in quality.origins(db):
        kinds["site"][site] += exam_ids
        kinds["camera"][camera] += exam_ids
    return [
        (by, name or "(not named)", np.array(exams[name]))
        for by, exams in kinds.items()
        for name in _in_order(exams)
    ]


def _groups(table: Columns, origins: list[_Group]) -> Iterator[_Group]:
    """Each with the numbers of its rows."""
    exams = np.array(table["exam"], int)
    yield "all", "All", np.arange(len(exams))
    for by, name, exam_ids in origins:
        yield by, name, np.flatnonzero(np.isin(exams, exam_ids))
    rows_of = defaultdict(list)
    for row, grader in enumerate(table["grader"]):
        rows_of[grader].append(row)
    for grader in _in_order(rows_of):
        yield "grader", grader or "(not signed)", np.array(rows_of[grader])


def _in_order(names: Iterable[str | None]) -> list[str | None]:
    return sorted(names, key=lambda name: (name is None, name))


def _measure(definition: _Definition, table: Columns, groups: list[_Group]) -> Measure:
    values = np.array([table[column] for column in definition.columns or (definition.name,)], float)
    applies, figures = ~np.isnan(values).any(0), []
    for by, group, rows in groups:
        estimate = _estimate(definition.kind, values[:, rows[applies[rows]]])
        if estimate.n or by == "all":
            figures.append(Figure(**dict(estimate), by=by, group=group))
    return Measure(
        name=definition.name,
        kind=definition.kind,
        title=definition.title,
        among=definition.among,
        figures=figures,
    )


def _estimate(kind: Kind, columns: Array) -> Estimate:
    if kind == "kappa":
        return estimates.kappa(*columns)
    return {"count": estimates.distinct, "share": estimates.share, "median": estimates.median}[kind](
        columns[0]
    )
