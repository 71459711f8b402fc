"""Printing a day's signed letters as one file."""

import datetime
import sqlite3
from collections import Counter

from pydantic import BaseModel

from funduscope.clinic import blind
from funduscope.clinic.context import Clinic
from funduscope.clinic.letters import signed_report
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, signed_letters
from funduscope.errors import NotFoundError
from funduscope.reports.formats import load_format
from funduscope.reports.report import LetterName, Report


class DaysLetters(BaseModel):
    date: datetime.date
    letters: int
    reopened: int
    """Left out, since they are being corrected. Each is among the letters of the day it is signed again."""
    disputed: int
    """Left out until they are amended: they refer nobody, and a blind reading calls for a referral."""
    deceased: int
    """Left out."""


def count(clinic: Clinic, day: datetime.date) -> DaysLetters:
    with clinic.database.transaction(write=False) as db:
        signed = signed_letters.of_day(db, day)
    left_out = Counter(row["left_out"] for row in signed)
    return DaysLetters(
        date=day,
        letters=left_out[None],
        reopened=left_out["reopened"],
        disputed=left_out["disputed"],
        deceased=left_out["deceased"],
    )


def as_pdf(clinic: Clinic, day: datetime.date, letter: LetterName, user: User) -> bytes:
    """The reading of each report goes into the audit trail."""
    load_format("pdf")  # which names the extra, if that is missing
    from funduscope.reports.pdf import write_many

    with clinic.database.transaction(write=False) as db:
        blind.refuse_export(db, user)
        rows = [row for row in signed_letters.of_day(db, day) if not row["left_out"]]
    if not rows:
        raise NotFoundError(f"There are no letters of {day} to print.")
    blind.note_seen(clinic, user, *(row["id"] for row in rows))
    content = write_many([_report(clinic, row, letter) for row in rows], letter)
    with clinic.database.transaction() as db:
        for row in rows:
            audit.note(
                db, user.name, "read report", row["id"], f"version {row['version']}, the day's letters"
            )
    return content


def _report(clinic: Clinic, row: sqlite3.Row, letter: LetterName) -> Report:
    """In the language that the patient's record has now. Their letter has no photo, so none is held."""
    language = clinic.details.find_language(row["language"]) if row["language"] else None
    report = signed_report(clinic, row["id"], row["version"], language.code if language else None)
    return report.replace(pictures=()) if letter == "patient" else report
