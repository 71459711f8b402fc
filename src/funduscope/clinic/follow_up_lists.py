"""The lists of open and overdue referrals, of patients who are due again, and of those who are marked."""

import io
import sqlite3
from dataclasses import replace
from typing import Any

from funduscope.clinic import blind, views
from funduscope.clinic.context import Clinic
from funduscope.clinic.follow_up_wording import mark_sentence, progress_sentence
from funduscope.clinic.records import Worklist
from funduscope.clinic.requests import FollowUpShow
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, follow_up_lists
from funduscope.clinic.store.worklists import Selection
from funduscope.clinic.wording import shown_name
from funduscope.domain.grounds import REFERRALS
from funduscope.reports.tables import write_csv

_COLUMNS = (
    "patient",
    "issuer",
    "name",
    "birth_date",
    "language",
    "exam",
    "date",
    "state",
    "decision",
    "due",
    "reason",
    "step",
    "step_date",
    "outcome",
    "mark",
)


def worklist(clinic: Clinic, show: FollowUpShow, selection: Selection, user: User) -> Worklist:
    with clinic.database.transaction(write=False) as db:
        total, rows = follow_up_lists.page(db, show, selection, clinic.today(), blind.hidden_from(db, user))
        return Worklist(total=total, exams=[views.line(db, row, follow_up=_in_words(row)) for row in rows])


def as_csv(clinic: Clinic, show: FollowUpShow, selection: Selection, user: User) -> str:
    """The whole list, however long. Its export goes into the audit trail."""
    with clinic.database.transaction(write=False) as db:
        blind.refuse_export(db, user)
        _, rows = follow_up_lists.page(db, show, replace(selection, limit=-1, offset=0), clinic.today())
    with clinic.database.transaction() as db:
        audit.note(db, user.name, "export", detail=f"{show}.csv")
    table = io.StringIO()
    write_csv(table, _COLUMNS, map(_for_export, rows))
    return table.getvalue()


def _for_export(row: sqlite3.Row) -> dict[str, Any]:
    cells = dict(zip(row.keys(), row, strict=True))
    cells.update(exam=cells["id"], name=shown_name(cells["name"]))
    return cells


def _in_words(row: sqlite3.Row) -> str:
    progress = progress_sentence(
        {**row, "date": row["step_date"]} if row["step"] else None,
        referred=row["decision"] in REFERRALS,
        has_outcome=bool(row["has_outcome"]),
    )
    return f"{progress} {mark_sentence(row)}".strip() if row["mark"] else progress
