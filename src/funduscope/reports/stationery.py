"""What both letters have: who the patient is, who signed, and the small print."""

import datetime
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from funduscope.domain.exam import Exam
from funduscope.domain.patient import display_name
from funduscope.domain.photo import FiledPhoto
from funduscope.reports.eyes import other_findings
from funduscope.reports.language import Language, message
from funduscope.reports.report import Fact, Signature

EYE_TITLES = {"right": message("Right eye"), "left": message("Left eye"), None: message("Eye not stated")}
_NO_DIAGNOSIS = message(
    "This is a screening result, not a diagnosis, from software that is no approved medical device."
)
_OTHERS_NOT_ASSESSED = message(
    "Other eye diseases, such as glaucoma, cataract and macular degeneration, are not screened for."
)
_OTHERS_OFTEN_MISSED = message(
    "Other eye diseases, such as glaucoma, cataract and macular degeneration, are not screened for "
    "reliably. The software can name signs of a few, but misses many: if it names none, one may still "
    "be there."
)
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""With those that turn the direction of writing, which could reverse the text after a name."""


def printable(text: str) -> str:
    """A user's text. A file's name may not even be Unicode."""
    return _CONTROLS.sub(" ", text).encode(errors="backslashreplace").decode()


def name_of(exam: Exam) -> str | None:
    name = exam.patient and exam.patient.person.name
    return printable(display_name(name)) if name else None


def label_of(exam: Exam, language: Language) -> str:
    """The patient's id, or else the file that the exam is of."""
    if exam.patient:
        return printable(exam.patient.id.id)
    files = ", ".join(PurePath(photo.path).name for photo in exam.photos if photo.path)
    return language.say("Not assigned") + (f" ({printable(files)})" if files else "")


def common_parts(exam: Exam, signature: Signature | None, language: Language) -> dict[str, Any]:
    """Those fields of a `Letter` that do not depend on its reader."""
    say = language.say
    head = say("Patient {patient} · Exam of {date}", patient=label_of(exam, language), date=exam.date)
    return {
        "language": language.code,
        "right_to_left": language.is_right_to_left,
        "running_head": " · ".join(filter(None, (head, name_of(exam)))),
        "facts": _facts(exam, language),
        "signed": _signed(signature, language),
        "if_superseded": say("Superseded: a later version replaces this one. Do not act on it."),
        "if_characters_coded": say(
            "No font on this computer has some of the characters here, so they are written as codes."
        ),
    }


def small_print(photos: Sequence[FiledPhoto], language: Language) -> list[str]:
    """What a screening is not. Which other signs a model names differs by model, so none is promised."""
    others = _OTHERS_NOT_ASSESSED if other_findings(photos) is None else _OTHERS_OFTEN_MISSED
    return [f"{language.say(_NO_DIAGNOSIS)} {language.say(others)}", *_unreviewed(language)]


def _unreviewed(language: Language) -> list[str]:
    """In English as well, for the staff who hand out a letter that they cannot read."""
    text = message("This translation was written by a language model, and no person has reviewed it.")
    return [" / ".join(dict.fromkeys((language.say(text), text)))] if language.unreviewed else []


def _facts(exam: Exam, language: Language) -> list[Fact]:
    patient, say = exam.patient, language.say
    born = patient and patient.person.birth_date
    facts = [
        (say("Name"), name_of(exam)),
        (say("Patient"), label_of(exam, language)),
        (say("Id from"), patient and printable(patient.id.issuer)),
        (say("Date of birth"), born and language.date(born)),
        (say("Date of exam"), language.date(exam.date)),
    ]
    return [(label, value) for label, value in facts if value]


def _signed(signature: Signature | None, language: Language) -> str:
    if signature is None:
        return language.say("Not signed: no person has reviewed this result.")
    time = signature.time.astimezone(datetime.UTC)
    signed = language.say(
        "Signed by {grader} on {date} at {time} UTC.",
        grader=printable(signature.grader),
        date=language.date(time.date()),
        time=f"{time:%H:%M}",
    )
    if signature.version == 1:
        return signed
    amended = language.say(
        "This is amendment {number}; it replaces earlier versions.", number=signature.version - 1
    )
    return f"{signed} {amended}"
