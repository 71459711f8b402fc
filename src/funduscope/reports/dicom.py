"""A report as a DICOM Encapsulated PDF, which is how eye clinics' archives hold reports."""

import datetime
import io
import re

import highdicom
from pydicom import Dataset, uid

from funduscope.domain.tags import DicomIdentity
from funduscope.imaging.dicom_header import unquoted
from funduscope.imaging.formats import OWN_MARK
from funduscope.imaging.tags import patient_and_study
from funduscope.reports import pdf
from funduscope.reports.fhir import SCREENING
from funduscope.reports.report import LetterName, Report, stable_uuid

_LONGEST = 64
_SIGNED_SERIES, _UNSIGNED_SERIES = 900, 901


def write(report: Report, letter: LetterName = "both", superseded: bool = False) -> bytes:
    """It joins the study of the patient's DICOM photos. Without any, it makes a study of its own."""
    document, stream = pdf.write(report, letter, superseded), io.BytesIO()
    with unquoted():
        EncapsulatedReport(report, document, letter, superseded).save_as(stream, enforce_file_format=True)
    return stream.getvalue()


class EncapsulatedReport(highdicom.SOPClass):
    """Its own texts are ASCII, so that it can keep the character set of the study that it joins."""

    def __init__(self, report: Report, document: bytes, letter: LetterName, superseded: bool) -> None:
        study = (
            patient_and_study(DicomIdentity(header=report.study.header))
            if report.study
            else _own_study(report)
        )
        signature = report.signature
        series = _SIGNED_SERIES if signature else _UNSIGNED_SERIES
        made = signature.time if signature else datetime.datetime.combine(report.date, datetime.time())
        super().__init__(
            study_instance_uid=study.StudyInstanceUID,
            series_instance_uid=_uid(report.key, str(study.StudyInstanceUID), series),
            series_number=series,
            sop_instance_uid=_uid(report.model_dump_json(), letter, superseded),
            sop_class_uid=uid.EncapsulatedPDFStorage,
            instance_number=signature.version if signature else 1,
            modality="DOC",
            manufacturer="Funduscope",
            software_versions=_short(report.model).encode("ascii", "replace").decode(),
            series_description=SCREENING[1],
            transfer_syntax_uid=uid.ExplicitVRLittleEndian,
            content_date=made.date(),
            content_time=made.time(),
        )
        del self.InstanceCreationDate, self.InstanceCreationTime  # one UID must always mean the same bytes
        self.preamble = OWN_MARK.ljust(128, b"\0")
        if "SpecificCharacterSet" in study:
            self.SpecificCharacterSet = study.SpecificCharacterSet
        # highdicom copies those modules that the source's class has.
        study.SOPClassUID, study.SOPInstanceUID = self.SOPClassUID, self.SOPInstanceUID
        self.copy_patient_and_study_information(study)
        if report.study and report.study.photos:
            self.SourceInstanceSequence = [_reference_to(*photo) for photo in report.study.photos]
        self.ConversionType = "WSD"
        self.AcquisitionDateTime = None
        self.BurnedInAnnotation = "YES"
        self.DocumentTitle = _title(report, superseded)
        self.ConceptNameCodeSequence = [highdicom.sr.CodedConcept(SCREENING[0], "SCT", SCREENING[1])]
        self.VerificationFlag = "VERIFIED" if signature else "UNVERIFIED"
        self.MIMETypeOfEncapsulatedDocument = "application/pdf"
        self.EncapsulatedDocument = document
        self.EncapsulatedDocumentLength = len(document)


def _uid(*parts: object) -> str:
    return f"2.25.{stable_uuid(*parts).int}"


def _title(report: Report, superseded: bool) -> str:
    parts: list[str] = [report.decision, f"due {report.due}"] if report.due else [report.decision]
    parts.append(f"version {report.signature.version}" if report.signature else "not signed")
    title = f"Diabetic eye screening: {', '.join(parts)}"
    return f"SUPERSEDED. {title}" if superseded else title


def _reference_to(class_uid: str, instance_uid: str) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = class_uid
    reference.ReferencedSOPInstanceUID = instance_uid
    return reference


def _short(text: str | None) -> str:
    """A backslash would split a DICOM value in two."""
    return re.sub(r"[\\\x00-\x1f]", " ", text or "").encode()[:_LONGEST].decode(errors="ignore")


def _own_study(report: Report) -> Dataset:
    subject, study = report.subject, Dataset()
    study.SpecificCharacterSet = "ISO_IR 192"
    # An id that DICOM cannot hold is left out: cut short, it could be another patient's.
    fits = all(_short(part) == (part or "") for part in (subject.id, subject.issuer))
    study.PatientID = subject.id if fits else None
    if fits and subject.issuer:
        study.IssuerOfPatientID = subject.issuer
    study.PatientName = _short(subject.name).replace("=", " ")
    study.PatientBirthDate = subject.birth_date
    study.PatientSex = subject.sex[0].upper() if subject.sex else None
    study.StudyInstanceUID = _uid(report.key, subject.system, subject.id, report.date.isoformat())
    study.StudyDate = report.date
    study.StudyDescription = SCREENING[1]
    return study
