"""How often graders and the model agree."""

from sqlite3 import Connection, Row
from statistics import NormalDist

import numpy as np

from funduscope.clinic.records import Agreement, BlindFigures, Figures, Share
from funduscope.clinic.store import figures
from funduscope.clinic.store.readings import Kind
from funduscope.domain.scales import REFERABLE_EDEMA, REFERABLE_GRADE
from funduscope.evaluation import metrics
from funduscope.evaluation.intervals import RESAMPLES, percentile_interval
from funduscope.evaluation.metrics import Array

_UNGRADABLE = 5
"""The row and column after the five grades."""


def agreement(db: Connection) -> Agreement:
    progress = figures.blind_progress(db)
    blind = BlindFigures(
        **dict(_figures(db, "first")),
        exams_read=share(progress["read"], progress["drawn"]),
        third_readings=progress["third_readings"],
        waiting_for_third=progress["waiting_for_third"],
    )
    return Agreement(**dict(_figures(db, "signed")), blind=blind)


def share(count: int, of: int) -> Share:
    """With Wilson's interval."""
    if not of:
        return Share(count=0, of=0, share=None, interval=None)
    z, part = NormalDist().inv_cdf(0.975), count / of
    centre, reach = part + z * z / (2 * of), z * (part * (1 - part) / of + z * z / (4 * of * of)) ** 0.5
    low, high = ((centre + side * reach) / (1 + z * z / of) for side in (-1, 1))
    return Share(count=count, of=of, share=part, interval=(max(low, 0), min(high, 1)))


def kappa_interval(table: Array) -> tuple[float, float] | None:
    """From resamples of a table of counts. None where they cannot differ, as in full agreement."""
    if np.isnan(metrics.qwk(table)):
        return None
    resampled = np.random.default_rng(0).multinomial(table.sum(), table.ravel() / table.sum(), RESAMPLES)
    low, high = percentile_interval(metrics.qwk(resampled.reshape(-1, *table.shape)))
    return (low, high) if low < high else None


def _is_referable(row: Row) -> bool:
    return bool((row["grade"] or 0) >= REFERABLE_GRADE or row["edema"] == REFERABLE_EDEMA)


def _figures(db: Connection, kind: Kind) -> Figures:
    counts, table = figures.eye_counts(db, kind), np.zeros((_UNGRADABLE + 1,) * 2, int)
    for row in counts:
        cell = tuple(_UNGRADABLE if grade is None else grade for grade in (row["grade"], row["model_grade"]))
        table[cell] += row["eyes"]
    graded = table[:_UNGRADABLE, :_UNGRADABLE]
    same, qwk = share(int(table.trace()), int(table.sum())), metrics.qwk(graded)
    cleared = [row for row in counts if row["model_decision"] == "routine"]
    missed = share(
        sum(row["eyes"] for row in cleared if _is_referable(row)),
        sum(row["eyes"] for row in counts if _is_referable(row)),
    )
    return Figures(
        eyes=same.of,
        table=table.tolist(),
        matrix=graded.tolist(),
        ungradable=same.of - int(graded.sum()),
        same_grade=same.share,
        same_grade_interval=same.interval,
        qwk=None if np.isnan(qwk) else qwk,
        qwk_interval=kappa_interval(graded),
        missed=missed,
        model_routine=sum(row["eyes"] for row in cleared),
        model_routine_but_referable=missed.count,
        model_routine_but_ungradable=sum(row["eyes"] for row in cleared if row["grade"] is None),
    )
