"""A batch's worklist: one line for each exam, with all its flags."""

from collections import Counter
from collections.abc import Sequence

from funduscope.domain.assessment import Assessment
from funduscope.reports.html import render
from funduscope.reports.language import Language
from funduscope.reports.settings import ClinicDetails
from funduscope.reports.stationery import label_of, name_of, small_print
from funduscope.reports.tables import Row, exam_rows
from funduscope.reports.wording import DECISIONS, flag_sentence, reason

COLUMNS = (
    "patient",
    "name",
    "decision",
    "due",
    "grade",
    "edema",
    "p_referable",
    "reason",
    "notes",
    "report",
    "path",
    "model",
    "date",
    "issuer",
)


def worklist_row(assessment: Assessment, report: str | None) -> Row:
    """Programs read these, so they are in English whatever the letters' language."""
    (row,) = exam_rows(assessment, per_eye=False)
    return {**row, "name": name_of(assessment.exam), "report": report}


def worklist_page(
    listed: Sequence[tuple[Assessment, str | None]], clinic: ClinicDetails, language_name: str | None
) -> str:
    """Of exams and the names of their reports' files."""
    language = clinic.language_named(language_name)
    say, counts = language.say, Counter(assessment.decision for assessment, _ in listed)
    return render(
        "worklist.html",
        language=language,
        title=say("Worklist"),
        clinic=clinic.settings.name,
        introduction=say("The most urgent exams come first. None is signed."),
        counts=[(decision, say(DECISIONS[decision]), count) for decision, count in counts.items()],
        headings=[
            say("Patient"),
            say("Exam"),
            say("Decision"),
            say("Due"),
            say("Grade"),
            say("Edema"),
            say("Reason"),
        ],
        rows=[{**worklist_row(*entry), **_worded(entry[0], language)} for entry in listed],
        small_print=small_print([photo for one, _ in listed for photo in one.exam.photos], language),
    )


def _worded(assessment: Assessment, language: Language) -> Row:
    return {
        "label": label_of(assessment.exam, language),
        "verdict": language.say(DECISIONS[assessment.decision]),
        "reason": reason(assessment, language),
        "notes": " ".join(dict.fromkeys(flag_sentence(flag, language) for flag in assessment.flags)),
    }
