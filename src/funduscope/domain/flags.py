"""What a person should look into. A flag puts an exam before a grader, and never changes its decision."""

import datetime
from typing import Literal, TypeAlias, get_args

from funduscope.domain.patient import Detail
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye, OtherFinding

ClinicalCode: TypeAlias = Literal[
    "other_finding",  # eye, finding
    "follows_laser",
    "follows_absent_eye",  # eye
    "follows_severe",  # eye, grade, date
    "follows_open_referral",  # date
    "grade_jump",  # eye, and the last exam's grade and date
]
FilingCode: TypeAlias = Literal[
    "no_patient",
    "no_eye",
    "unreadable",
    "conflict",  # detail
    "kept_apart",
    "same_photo",
    "history_of_several",
    "name_gives_other_eye",
    "looks_like_other_eye",  # eye, as filed
    "absent_eye_photographed",  # eye
    "date_passed_over",  # date
    "date_ambiguous",  # date, as it was read
    "other_day",  # date
    "recorded",  # sentence, from a store that kept sentences
]
FlagCode: TypeAlias = ClinicalCode | FilingCode


class Flag(Record):
    code: FlagCode
    eye: Eye | None = None
    finding: OtherFinding | None = None
    grade: int | None = None
    date: datetime.date | None = None
    detail: Detail | None = None
    sentence: str | None = None

    @property
    def is_clinical(self) -> bool:
        """About the patient's eyes, and so of use to a doctor. The others are the clinic's own notes."""
        return self.code in get_args(ClinicalCode)
