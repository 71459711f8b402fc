import datetime
import io
import json
import shutil
import subprocess

import pydicom
import pytest
from fhirclient.models.bundle import Bundle
from helpers import encoded, invoke, result, rows_of, variant
from pypdf import PdfReader

from funduscope.referral.exam import assess
from funduscope.referral.policy import load_policy
from funduscope.reports.formats import load_format
from funduscope.reports.patient import Report, Signature

NASTY = '<img src=x> #read("/x") *a* \\ $'


def report(photo, name="Zoë Иванова", version=0):
    photos = [result("right", 3, 2, name=name, study="1.2.3"), result("left", None), result(None)]
    signature = (
        Signature(
            grader=NASTY, time=datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC), version=version, note=NASTY
        )
        if version
        else None
    )
    return Report(
        assess(photos, load_policy(), datetime.date(2026, 1, 1)), {"right": encoded(photo)}, signature, "key"
    )


def pdf_text(data):
    (page,) = PdfReader(io.BytesIO(data)).pages
    assert len(page.images) == 1
    return " ".join(page.extract_text().split())


@pytest.mark.parametrize("format", ["html", "pdf", "fhir", "dicom"])
def test_every_report_says_what_it_is_and_who_signed(photo, format):
    for version, signed in ((0, "Not signed"), (2, "amendment 1")):
        data = load_format(format).write(report(photo, version=version))
        if format == "dicom":
            data = pydicom.dcmread(io.BytesIO(data)).EncapsulatedDocument
        text = data.decode() if format in ("html", "fhir") else pdf_text(data)
        for part in (
            "not a diagnosis",
            "are not screened for",
            signed,
            "Zoë Иванова",
            "2026-01-31",
            "test 1",
        ):
            assert part in text


def test_names_and_notes_stay_text(photo):
    assert "<img src=x>" not in load_format("html").write(report(photo, NASTY, 1)).decode()
    assert pdf_text(load_format("pdf").write(report(photo, NASTY, 1))).count(NASTY) == 3


def test_a_character_without_a_font_is_never_an_empty_box(photo):
    assert "[U+10FFF0]" in pdf_text(load_format("pdf").write(report(photo, "A\U0010fff0")))


@pytest.mark.parametrize(("version", "status"), [(0, "preliminary"), (1, "final"), (2, "amended")])
def test_fhir_is_valid_r4(photo, version, status):
    content = json.loads(load_format("fhir").write(report(photo, version=version)))
    entries = {entry.fullUrl: entry.resource for entry in Bundle(content, strict=True).entry}
    (diagnostic,) = [one for one in entries.values() if one.resource_type == "DiagnosticReport"]
    _, left, _ = observations = [entries[reference.reference] for reference in diagnostic.result]
    assert {diagnostic.status, *(one.status for one in observations)} == {status}
    assert observations[0].valueCodeableConcept.coding[0].code == "LA18646-2"
    assert left.valueCodeableConcept is None and left.dataAbsentReason
    assert entries[left.device.reference].version[0].value == "test 1"
    assert bool(diagnostic.conclusionCode) == bool(version)
    assert "312912001" not in json.dumps(content)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_dicom_passes_an_independent_validator(photo, tmp_path):
    (tmp_path / "report.dcm").write_bytes(load_format("dicom").write(report(photo, version=1)))
    said = subprocess.run(
        ["dciodvfy", tmp_path / "report.dcm"], capture_output=True, text=True, errors="replace"
    ).stderr
    assert "EncapsulatedPDF" in said and "Error" not in said, said
    file = pydicom.dcmread(tmp_path / "report.dcm")
    assert (file.PatientID, file.StudyInstanceUID, file.VerificationFlag) == ("17", "1.2.3", "VERIFIED")


def test_the_worklist_puts_the_most_urgent_first(tmp_path, photo):
    (tmp_path / "=a_left.jpg").write_bytes(encoded(photo[..., 1]))
    (tmp_path / "b_left.jpg").write_bytes(variant(photo, 1))
    for _ in range(2):  # the first run's reports lie in the input folder, and are no input
        invoke("report", tmp_path, "--format", "dicom", "-o", tmp_path / "out")
    rows = rows_of(tmp_path / "out/worklist.csv")
    assert [(row["patient"], row["decision"]) for row in rows] == [("b", "urgent"), ("'=a", "refer")]
    assert all((tmp_path / "out" / row["report"]).stat().st_mode & 0o077 == 0 for row in rows)
