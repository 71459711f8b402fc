"""A patient's report as a DICOM Encapsulated PDF, which is how eye clinics' archives hold reports."""

import io
import re
import uuid
from typing import Any

from pydicom import Dataset, FileMetaDataset, uid

from funduscope.imaging.formats import OWN_MARK
from funduscope.reports import pdf
from funduscope.reports.fhir import SCREENING
from funduscope.reports.patient import Report

_LONGEST = 64


def _uid(*parts: object) -> str:
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)).int}"


def _short(text: str | None) -> str:
    """A backslash would split a DICOM value in two."""
    return (
        re.sub(r"[\\\x00-\x1f]", " ", text or "").encode(errors="replace")[:_LONGEST].decode(errors="ignore")
    )


def _dataset(values: Any) -> Dataset:
    dataset = Dataset()
    dataset.update(values)
    return dataset


def write(report: Report) -> bytes:
    """It joins the study of the photos, if they came as DICOM."""
    exam, signature = report.exam, report.signature
    studies = [
        photo.study
        for eye in exam.eyes
        for photo in eye.photos
        if photo.study and uid.UID(photo.study).is_valid
    ]
    document = pdf.write(report)
    title = _dataset(
        {
            "CodeValue": SCREENING,
            "CodingSchemeDesignator": "LN",
            "CodeMeaning": "Diabetic retinopathy screening",
        }
    )
    unknown = dict.fromkeys(
        (
            "PatientBirthDate",
            "PatientSex",
            "StudyTime",
            "StudyID",
            "AccessionNumber",
            "ReferringPhysicianName",
            "ContentTime",
            "AcquisitionDateTime",
        ),
        "",
    )
    file = _dataset(
        unknown
        | {
            "SpecificCharacterSet": "ISO_IR 192",
            "SOPClassUID": uid.EncapsulatedPDFStorage,
            "SOPInstanceUID": _uid(report.key, report.wording()),
            "StudyInstanceUID": studies[0] if studies else _uid(report.key, "study"),
            "SeriesInstanceUID": _uid(report.key, "series"),
            # An id that DICOM cannot hold is left out: cut short, it could be another patient's.
            "PatientID": exam.patient if _short(exam.patient) == exam.patient else "",
            "PatientName": _short(exam.name).replace("=", " "),
            "StudyDate": f"{exam.date:%Y%m%d}",
            "ContentDate": f"{signature.time if signature else exam.date:%Y%m%d}",
            "Modality": "DOC",
            "SeriesNumber": 900,
            "InstanceNumber": signature.version if signature else 0,
            "Manufacturer": "Funduscope",
            "SoftwareVersions": _short(exam.model),
            "ConversionType": "WSD",
            "BurnedInAnnotation": "YES",
            "DocumentTitle": f"Diabetic eye screening: {report.wording()['headline']}",
            "ConceptNameCodeSequence": [title],
            "VerificationFlag": "VERIFIED" if signature else "UNVERIFIED",
            "MIMETypeOfEncapsulatedDocument": "application/pdf",
            "EncapsulatedDocument": document,
            "EncapsulatedDocumentLength": len(document),
        }
    )
    file.preamble = OWN_MARK.ljust(128, b"\0")
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    stream = io.BytesIO()
    file.save_as(stream, enforce_file_format=True)
    return stream.getvalue()
