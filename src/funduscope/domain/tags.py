"""What a file said of its photo: in its tags, and by its name and folder."""

import datetime

from pydantic import Field

from funduscope.domain.findings import Modality
from funduscope.domain.patient import PatientId, Person
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye


class Camera(Record):
    """Which camera took a photo, and where."""

    make: str | None = None
    model: str | None = None
    serial: str | None = None
    station: str | None = None
    site: str | None = None
    """DICOM's InstitutionName."""

    @property
    def label(self) -> str | None:
        """Tells one camera from another, as far as the file does."""
        return " ".join(filter(None, (self.make, self.model, self.serial or self.station))) or None


class DicomIdentity(Record):
    """Where a photo stands in an archive."""

    study_uid: str | None = None
    series_uid: str | None = None
    instance_uid: str | None = None
    class_uid: str | None = None
    header: str = Field("", repr=False)
    """Its patient and study tags, exactly. `imaging.tags.patient_and_study` makes a data set of them."""


class Tags(Record):
    """From DICOM or EXIF."""

    patient: PatientId | None = None
    person: Person = Field(default_factory=Person)
    eye: Eye | None = None
    both_eyes: bool = False
    dates: tuple[datetime.date, ...] = ()
    """Every day that the file gives, the most trusted first. Placeholders are still among them."""
    other_modality: Modality | None = None
    camera: Camera = Field(default_factory=Camera)
    dicom: DicomIdentity | None = None


class PathClues(Record):
    """From the file's name and its folders."""

    patient: PatientId | None = None
    eye: Eye | None = None
    dates: tuple[datetime.date, ...] = ()
    """The one written nearest to the file. `04-03-2026` gives both days that it can mean."""
    candidates: tuple[PatientId, ...] = ()
    """Others whom the name may mean: `17_2_OS` may be a second photo of 17."""
