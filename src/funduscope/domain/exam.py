"""An exam: one patient on one day, with all that its decision depends on."""

import datetime

from pydantic import Field

from funduscope.domain.findings import Findings
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import Decision
from funduscope.domain.history import History
from funduscope.domain.patient import Patient
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Reading
from funduscope.domain.tags import DicomIdentity

EYES: tuple[Eye, ...] = ("right", "left")


class EarlierExam(Record):
    """What of one exam matters to the patient's later ones. `Assessment.as_earlier` makes it."""

    date: datetime.date
    decision: Decision
    signed: bool = False
    has_outcome: bool = False
    """Whether its referral, if any, has ended with an outcome."""
    grades: dict[Eye, int] = Field(default_factory=dict)
    laser: bool = False
    absent: tuple[Eye, ...] = ()


class Exam(Record):
    patient: Patient | None
    """None for a photo of nobody, which has an exam of its own."""
    date: datetime.date
    photos: tuple[FiledPhoto, ...]
    history: History = Field(default_factory=History)
    """As recorded at this exam. What carries forward comes from `earlier`."""
    closed: bool = True
    """Whether the retakes have ended."""
    readings: tuple[Reading, ...] = ()
    """Oldest first."""
    earlier: tuple[EarlierExam, ...] = ()
    """The patient's other exams. Only those of earlier days count, and signed ones of this day."""
    kept_apart: tuple[Findings, ...] = ()
    """Of photos that are filed elsewhere, and may be this patient's."""
    flags: tuple[Flag, ...] = ()
    """Those that only a look at other exams can raise, such as `same_photo` and `kept_apart`."""

    def photos_of(self, eye: Eye | None) -> tuple[FiledPhoto, ...]:
        return tuple(photo for photo in self.photos if photo.eye == eye)

    @property
    def model(self) -> str:
        return ", ".join(dict.fromkeys(photo.findings.model for photo in self.photos))

    @property
    def study(self) -> DicomIdentity | None:
        """The DICOM study that a report may join: never one with another id, name, birth date or sex."""
        if self.patient is None:
            return None
        for tags in (photo.tags for photo in self.photos if photo.tags.dicom):
            if tags.patient == self.patient.id and not tags.person.differences(self.patient.person):
                return tags.dicom
        return None
