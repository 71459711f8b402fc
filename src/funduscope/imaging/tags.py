"""Reading what a file says of its photo, from DICOM or EXIF. Nothing here decides whom to believe."""

import base64
import datetime
import io
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from funduscope.domain.findings import Modality
from funduscope.domain.patient import PatientId, Person, Sex, is_nobody
from funduscope.domain.scales import Eye
from funduscope.domain.tags import Camera, DicomIdentity, Tags

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

_EYES: dict[str, Eye] = {"L": "left", "R": "right"}
_SEXES: dict[str, Sex] = {"F": "female", "M": "male"}
"""Anonymisers and cameras write `O` for "not entered", so it tells nobody apart."""
_IMAGE_TYPES: dict[str, Modality] = {
    "REDFREE": "red_free",
    "FA": "angiogram",
    "ICG": "angiogram",
    **dict.fromkeys(
        ("RED", "GREEN", "BLUE", "INFRARED", "IR", "AUTOFLUORESCENCE", "AF", "FAF"), "single_colour"
    ),
}
_CLASSES: dict[str, Modality] = {
    "1.2.840.10008.5.1.4.1.1.77.1.5.4": "oct",
    "1.2.840.10008.5.1.4.1.1.77.1.5.5": "wide_field",
    "1.2.840.10008.5.1.4.1.1.77.1.5.6": "wide_field",
}
_NO_TAGS = Tags()
_EXIF_DETAILS = 0x8769
_EXIF_DATES = (0x9003, 0x9004, 0x0132)
"""DateTimeOriginal, DateTimeDigitized, and last DateTime, which an editor sets on saving."""
_EXIF_CAMERA = {"make": 0x010F, "model": 0x0110, "serial": 0xA431}
_DICOM_DATES = ("AcquisitionDateTime", "ContentDate", "AcquisitionDate", "StudyDate")
_NO_BIRTH_DATE = datetime.date(1900, 1, 1)
_PATIENT_GROUP = 0x0010
_PATIENT_AND_STUDY = (
    "SpecificCharacterSet",
    # The Patient and Clinical Trial Subject modules, beyond the patient's group
    "ReferencedPatientSequence",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "DeidentificationMethodCodeSequence",
    "ClinicalTrialSponsorName",
    "ClinicalTrialProtocolID",
    "ClinicalTrialProtocolName",
    "ClinicalTrialSiteID",
    "ClinicalTrialSiteName",
    "ClinicalTrialSubjectID",
    "ClinicalTrialSubjectReadingID",
    # The General Study module
    "StudyInstanceUID",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "StudyDescription",
    "AccessionNumber",
    "IssuerOfAccessionNumberSequence",
    "ReferringPhysicianName",
    "ReferringPhysicianIdentificationSequence",
    "ConsultingPhysicianName",
    "ConsultingPhysicianIdentificationSequence",
    "PhysiciansOfRecord",
    "PhysiciansOfRecordIdentificationSequence",
    "NameOfPhysiciansReadingStudy",
    "PhysiciansReadingStudyIdentificationSequence",
    "RequestingService",
    "RequestingServiceCodeSequence",
    "ReferencedStudySequence",
    "ProcedureCodeSequence",
    "ReasonForPerformedProcedureCodeSequence",
    # The Patient Study and Clinical Trial Study modules
    "AdmittingDiagnosesDescription",
    "AdmittingDiagnosesCodeSequence",
    "AdmissionID",
    "IssuerOfAdmissionIDSequence",
    "ServiceEpisodeID",
    "ServiceEpisodeDescription",
    "IssuerOfServiceEpisodeIDSequence",
    "ReasonForVisit",
    "ReasonForVisitCodeSequence",
    "PatientState",
    "ClinicalTrialTimePointID",
    "ClinicalTrialTimePointDescription",
)


def dicom_tags(dataset: "Dataset") -> Tags:
    """A DICOM file's patient, eye, days, camera and place in an archive."""

    def text(keyword: str) -> str | None:
        return _clean(_value(dataset, keyword))

    laterality = (text("ImageLaterality") or text("Laterality") or "").upper()
    patient, name, born = text("PatientID"), text("PatientName"), _day(text("PatientBirthDate"))
    return Tags(
        patient=None if patient == "0" else PatientId.read(patient, _issuer(dataset)),
        person=Person(
            name=None if is_nobody(name or "") else name,
            birth_date=born if born and born > _NO_BIRTH_DATE else None,
            sex=_SEXES.get((text("PatientSex") or "").upper()),
        ),
        eye=_EYES.get(laterality),
        both_eyes=laterality == "B",
        dates=_days(*map(text, _DICOM_DATES)),
        other_modality=_other_modality(dataset),
        camera=Camera(
            make=text("Manufacturer"),
            model=text("ManufacturerModelName"),
            serial=text("DeviceSerialNumber"),
            station=text("StationName"),
            site=text("InstitutionName"),
        ),
        dicom=DicomIdentity(
            study_uid=text("StudyInstanceUID"),
            series_uid=text("SeriesInstanceUID"),
            instance_uid=text("SOPInstanceUID"),
            class_uid=text("SOPClassUID"),
            header=_header(dataset),
        ),
    )


def exif_tags(exif: "Image.Exif") -> Tags:
    """The day and the camera."""
    if not exif:
        return _NO_TAGS
    values: dict[int, object] = {}
    with suppress(Exception):  # a malformed block says nothing
        values.update(exif)
        values.update(exif.get_ifd(_EXIF_DETAILS))
    return Tags(
        dates=_days(*(_clean(values.get(tag)) for tag in _EXIF_DATES)),
        camera=Camera(**{name: _clean(values.get(tag)) for name, tag in _EXIF_CAMERA.items()}),
    )


def patient_and_study(identity: DicomIdentity) -> "Dataset":
    """The photo's patient and study tags, with its character set, for a report to repeat."""
    from pydicom.filereader import read_dataset

    encoded = io.BytesIO(base64.b64decode(identity.header))
    return read_dataset(encoded, is_implicit_VR=False, is_little_endian=True)


def _header(dataset: "Dataset") -> str:
    """Encoded as DICOM, which alone keeps every value exactly, and then as Base64."""
    from pydicom.datadict import tag_for_keyword
    from pydicom.filebase import DicomBytesIO
    from pydicom.filewriter import write_data_element

    wanted = {tag_for_keyword(keyword) for keyword in _PATIENT_AND_STUDY}
    parts = []
    for tag in sorted(dataset.keys()):
        if tag.group == _PATIENT_GROUP or tag in wanted:
            encoded = DicomBytesIO()
            encoded.is_implicit_VR, encoded.is_little_endian = False, True
            with suppress(Exception):  # a malformed value is left out
                write_data_element(encoded, dataset[tag], dataset.get("SpecificCharacterSet"))
                parts.append(encoded.getvalue())
    return base64.b64encode(b"".join(parts)).decode()


def _other_modality(dataset: "Dataset") -> Modality | None:
    """By its class, or by the fourth value of its Image Type."""
    image_type = "".join(map(str, list(_value(dataset, "ImageType") or ())[3:4])).upper()
    return _CLASSES.get(str(_value(dataset, "SOPClassUID"))) or _IMAGE_TYPES.get(image_type)


def _issuer(dataset: "Dataset") -> str | None:
    qualifiers = _value(dataset, "IssuerOfPatientIDQualifiersSequence")
    universal = _value(qualifiers[0], "UniversalEntityID") if qualifiers else None
    return _clean(_value(dataset, "IssuerOfPatientID")) or _clean(universal)


def _value(dataset: "Dataset", keyword: str) -> Any:
    """None if it is missing or malformed. One bad tag must not cost the photo its grade."""
    with suppress(Exception):
        return dataset.get(keyword)
    return None


def _clean(value: object) -> str | None:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    return text.replace("\0", " ").strip() or None


def _day(text: str | None) -> datetime.date | None:
    """`20200301`, the older `2020.03.01` and EXIF's `2020:03:01`, each perhaps with a time."""
    if written := re.match(r"(\d{4})[-.:/]?(\d\d)[-.:/]?(\d\d)", text or ""):
        with suppress(ValueError):
            return datetime.date(*map(int, written.groups()))
    return None


def _days(*texts: str | None) -> tuple[datetime.date, ...]:
    return tuple(dict.fromkeys(day for text in texts if (day := _day(text))))
