"""How often graders and the model agree."""

from sqlite3 import Connection
from statistics import NormalDist

import numpy as np

from funduscope.clinic.records import Agreement, BlindFigures, Figures, Share
from funduscope.clinic.store import figures
from funduscope.clinic.store.readings import Kind
from funduscope.domain.scales import REFERABLE_EDEMA, REFERABLE_GRADE
from funduscope.evaluation import metrics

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
    """With Wilson's interval, worked out here since `serve` does not install SciPy."""
    if not of:
        return Share(count=0, of=0, share=None, interval=None)
    z, part = NormalDist().inv_cdf(0.975), count / of
    centre, reach = part + z * z / (2 * of), z * (part * (1 - part) / of + z * z / (4 * of * of)) ** 0.5
    low, high = ((centre + side * reach) / (1 + z * z / of) for side in (-1, 1))
    return Share(count=count, of=of, share=part, interval=(max(low, 0), min(high, 1)))


def _figures(db: Connection, kind: Kind) -> Figures:
    counts, table = figures.eye_counts(db, kind), np.zeros((_UNGRADABLE + 1,) * 2, int)
    for row in counts:
        cell = tuple(_UNGRADABLE if grade is None else grade for grade in (row["grade"], row["model_grade"]))
        table[cell] += row["eyes"]
    graded = table[:_UNGRADABLE, :_UNGRADABLE]
    same, qwk = share(int(table.trace()), int(table.sum())), metrics.qwk(graded)
    cleared = [row for row in counts if row["model_decision"] == "routine"]
    return Figures(
        eyes=same.of,
        table=table.tolist(),
        matrix=graded.tolist(),
        ungradable=same.of - int(graded.sum()),
        same_grade=same.share,
        same_grade_interval=same.interval,
        qwk=None if np.isnan(qwk) else qwk,
        model_routine=sum(row["eyes"] for row in cleared),
        model_routine_but_referable=sum(
            row["eyes"]
            for row in cleared
            if (row["grade"] or 0) >= REFERABLE_GRADE or row["edema"] == REFERABLE_EDEMA
        ),
        model_routine_but_ungradable=sum(row["eyes"] for row in cleared if row["grade"] is None),
    )
