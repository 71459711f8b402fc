import datetime
import io
import shutil
import subprocess

import numpy as np
import pydicom
import pytest
from helpers import dicom, saved
from report_cases import assessed, patient, report_of, shot, signed

from funduscope.imaging.read import read_photo
from funduscope.reports.formats import load_format

STUDY = {
    "SpecificCharacterSet": "ISO_IR 100",
    "PatientName": "MÜLLER^ÉVA^^DR",
    "PatientID": "17",
    "IssuerOfPatientID": "NORTH",
    "PatientBirthDate": "19600229",
    "PatientSex": "F",
    "PatientAge": "066Y",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
    "StudyDate": "",
    "StudyTime": "101500",
    "StudyID": "S1",
    "StudyDescription": "Fundus",
    "AccessionNumber": "A-42",
    "ReferringPhysicianName": "BROWN^J",
}
OWNER = patient(name="Eva Muller", issuer="North")
needs_validators = pytest.mark.skipif(not shutil.which("dcentvfy"), reason="dicom3tools is not installed")


def photo_file(**changes):
    series = {"SeriesInstanceUID": "1.2.826.0.1.3680043.8.498.2", "Modality": "OP", "SeriesNumber": 1}
    return saved(dicom(np.full((40, 40, 3), (170, 80, 40), np.uint8), **STUDY | series | changes))


def report_file(files, who=OWNER, signature=None, **options):
    photos = [shot("left", 2, tags=read_photo(file).tags) for file in files]
    return load_format("dicom").write(
        report_of(assessed(*photos, patient=who), signature=signature), **options
    )


def opened(data):
    return pydicom.dcmread(io.BytesIO(data))


def errors(tool, folder, *files):
    paths = [folder / f"{index}.dcm" for index in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)
    said = subprocess.run([tool, *paths], capture_output=True, text=True, errors="replace").stderr
    return [line for line in said.splitlines() if "Error" in line]


def test_a_report_repeats_its_studys_tags_and_names_its_photos():
    photo = photo_file()
    report = opened(report_file([photo]))
    assert {keyword: str(report[keyword].value) for keyword in STUDY} == STUDY
    assert report.SourceInstanceSequence[0].ReferencedSOPInstanceUID == opened(photo).SOPInstanceUID


@needs_validators
@pytest.mark.parametrize("signature", [None, signed()])
def test_the_validators_accept_it_alone_and_beside_its_photo(tmp_path, signature):
    photo = photo_file()
    report = report_file([photo], signature=signature)
    assert opened(report).VerificationFlag == ("VERIFIED" if signature else "UNVERIFIED")
    assert errors("dciodvfy", tmp_path, report) == []
    assert errors("dcentvfy", tmp_path, photo, report) == []
    assert errors("dcentvfy", tmp_path, photo_file(PatientName="OTHER^NAME"), report)


@needs_validators
def test_the_validators_accept_a_study_of_its_own_in_all_versions(tmp_path):
    who = patient(birth_date=datetime.date(1960, 2, 29), sex="female")
    versions = [report_file([], who, signature) for signature in (None, signed(1), signed(2))]
    assert errors("dciodvfy", tmp_path, versions[2]) == [] and errors("dcentvfy", tmp_path, *versions) == []
    report = opened(versions[2])
    assert (report.PatientName, report.PatientBirthDate, report.PatientSex) == (
        "Zoë Иванова",
        "19600229",
        "F",
    )


@pytest.mark.parametrize("who", [patient("18", "Bob", issuer="North"), patient("17", "Bob", issuer="South")])
def test_after_refiling_it_joins_no_study_of_another_patient(who):
    data = report_file([photo_file()], who)
    report = opened(data)
    assert (report.PatientID, report.IssuerOfPatientID, report.PatientName) == (
        who.id.id,
        who.id.issuer,
        "Bob",
    )
    assert not any(STUDY[key].encode() in data for key in ("StudyInstanceUID", "AccessionNumber"))


def test_of_two_studies_it_joins_the_patients_own():
    stranger = photo_file(PatientID="99", StudyInstanceUID="1.2.826.0.1.3680043.8.498.9")
    report = opened(report_file([stranger, photo_file()]))
    assert report.StudyInstanceUID == STUDY["StudyInstanceUID"] and len(report.SourceInstanceSequence) == 1


def test_each_different_file_has_its_own_uid():
    files = [
        report_file([], signature=signed(1)),
        report_file([], signature=signed(1), superseded=True),
        report_file([], signature=signed(1), letter="patient"),
        report_file([], signature=signed(2)),
    ]
    assert len({opened(file).SOPInstanceUID for file in files}) == 4
    assert opened(files[1]).DocumentTitle.startswith("SUPERSEDED")


def test_an_id_that_dicom_cannot_hold_is_never_cut_short():
    assert opened(report_file([], patient("1" * 65))).PatientID == ""


def test_a_malformed_name_is_repeated_without_a_warning_that_quotes_it(recwarn):
    with pydicom.config.disable_value_validation():
        photo = photo_file(PatientName="SECRET" * 20)
    assert b"SECRET" * 20 in report_file([photo], patient(name="SECRET" * 20, issuer="North"))
    assert not any("SECRET" in str(warning.message) for warning in recwarn)
