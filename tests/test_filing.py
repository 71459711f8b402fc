"""Whose photo it is, of which eye and of which day."""

import datetime
import io
import pickle

import numpy as np
import pytest
from helpers import dicom, encoded, saved
from hypothesis import given
from hypothesis import strategies as st
from made_up import LAST_YEAR, TODAY, filed, tagged
from PIL import ExifTags, Image
from pydicom import Dataset, config, dcmread

from funduscope.domain.patient import PatientId, Person, display_name
from funduscope.domain.statements import Statement
from funduscope.domain.tags import Tags
from funduscope.imaging.read import read_photo
from funduscope.imaging.tags import patient_and_study
from funduscope.screening.identity import Identifier

MARCH_4 = datetime.date(2026, 3, 4)
PIXELS = np.full((8, 8, 3), (170, 80, 40), np.uint8)


def typed(patient="17", **fields):
    return Statement(patient=PatientId.read(patient), **fields)


def owner(photo):
    return photo.filing.patient and str(photo.filing.patient), photo.eye


def tags_of(**tags):
    with config.disable_value_validation():
        return read_photo(saved(dicom(PIXELS, **tags))).tags


# Ids and names


def test_case_and_surrounding_spaces_do_not_count_and_leading_zeros_do():
    assert PatientId(id=" ab12\xa0") == PatientId(id="AB12")
    assert PatientId(id="007") != PatientId(id="7")
    assert PatientId(id="17", issuer="A") != PatientId(id="17", issuer="B")


@pytest.mark.parametrize(
    "text",
    [
        *("", " ", "anonymous", "Anonymized", "ANON^ANON", "N/A", "unknown", "0000", "-"),
        *(
            "2026-03-04",
            "04-03-2026",
            "20260304",
            "4 Mar 2026",
            "DSC_0001",
            "IMG_0042",
            "1.23457E+11",
            "1,2E+11",
        ),
    ],
)
def test_a_placeholder_names_nobody_by_any_route(text):
    by_pattern = Identifier(r"^(?P<patient>.*)_(?P<eye>OD)")
    assert PatientId.read(text) is None
    assert filed(f"{text}_OD.jpg", identifier=by_pattern).filing.patient is None
    assert tags_of(PatientID=text).patient is None
    assert "/" in text or owner(filed(f"{text}_OD.jpg")) == (None, "right")


@pytest.mark.parametrize("text", ["17", "007", "A^17", "anon17", "12345678", "Nancy", "1E5", "P-0001"])
def test_an_id_is_kept_as_written(text):
    assert PatientId.read(text).id == text


@pytest.mark.parametrize("name", ["Doe^Jane", "DOE, JANE", "Jane\xa0Doe", "Doe^Jane^Mary^^", "Jané Doe"])
def test_these_are_one_name(name):
    assert not Person(name=name).differences(Person(name="Jane Doe"))


def test_another_name_birth_date_or_sex_is_a_difference_and_an_unknown_one_is_not():
    jane = Person(name="Jane Doe", birth_date="1960-01-02", sex="female")
    john = Person(name="Doe^John", birth_date="1960-02-01", sex="male")
    assert (jane.differences(john), jane.differences(Person())) == (("name", "birth_date", "sex"), ())


def test_a_dicom_name_is_shown_given_name_first():
    assert [display_name(name) for name in ("Doe^Jane^M", "Jane Doe")] == ["Jane M Doe", "Jane Doe"]


# File names and folders


@pytest.mark.parametrize(
    ("name", "patient", "eye"),
    [
        ("17_left", "17", "left"),
        ("17-OS-2", "17", "left"),
        ("265_l1", "265", "left"),
        ("17_OS (2)", "17", "left"),
        ("17_OS - Copy", "17", "left"),
        ("17\xa0OS", "17", "left"),
        ("17_macula_OS", "17", "left"),
        ("12345_20260304_101500_L", "12345", "left"),
        ("20260304_12345_R", "12345", "right"),
        ("12345_OD_20260304", "12345", "right"),
        ("17_OD_001", "17", "right"),
        ("17OD", "17", "right"),
        ("OD_17", "17", "right"),
        ("0003_OI_f_1", "0003", "left"),
        ("Le_Van_OD", "Le_Van", "right"),
        ("left", None, "left"),
        ("Copy of 17_OS", None, "left"),
        ("left_1", None, "left"),
        ("OD_001", None, "right"),
        ("IMG_left", None, "left"),
        ("CR2_OD_001", None, "right"),
        ("IMG_20260304_101500_L", None, "left"),
        ("clinic_20260304_101500_L", None, "left"),
        ("clinic_OD_0042", None, "right"),
        ("17_OD_OS", None, None),
        ("17_extra", None, None),
        ("Carlos", None, None),
    ],
)
def test_a_file_name(name, patient, eye):
    assert owner(filed(f"{name}.jpg")) == (patient, eye)


@pytest.mark.parametrize(
    ("path", "patient"),
    [
        ("north/17_OS.jpg", "north/17"),
        ("2026-03-04/17_OS.jpg", "17"),
        ("20260304/17_OS.jpg", "17"),
        ("2026/03/04/17_OS.jpg", "17"),
        ("north/2026.03.04/17_OS.jpg", "north/17"),
        ("2026-03-04 north/17_OS.jpg", "north/17"),
        ("4 March 2026/17_OS.jpg", "17"),
    ],
)
def test_a_dated_folder_is_the_day_and_any_other_an_issuer(path, patient):
    filing = filed(path).filing
    assert (str(filing.patient), filing.date) == (patient, MARCH_4 if "2026" in path else TODAY)


def test_the_folder_that_was_given_is_no_issuer_but_may_be_the_day(tmp_path):
    root = tmp_path / "2026-03-04"
    filing = filed(str(root / "17_OS.jpg"), identifier=Identifier(root=root)).filing
    assert (str(filing.patient), filing.date) == ("17", MARCH_4)


@given(st.text("17ODSL_-. ()/20263", max_size=30))
def test_any_path_gives_a_patient_that_stands_in_it_or_none(path):
    patient = filed(f"{path}.jpg").filing.patient
    assert patient is None or set(patient.id) <= set(path)


# Days


def test_the_day_comes_from_a_person_then_the_tags_then_the_path():
    path, tags = "2026-03-04/17_OS.jpg", tagged(day=LAST_YEAR)
    assert filed(path, tags=tags, stated=Statement(date=TODAY)).filing.date == TODAY
    assert filed(path, tags=tags).filing.date == LAST_YEAR
    assert filed("2025-01-01/17_OS_20260304.jpg").filing.date == MARCH_4


@pytest.mark.parametrize("day", ["1900-01-01", "1970-01-01", "2000-01-01", "2026-06-02", "9999-12-31"])
def test_a_placeholder_or_a_future_day_is_passed_over_with_a_flag(day):
    filing = filed("17_OS.jpg", tags=Tags(dates=[day, LAST_YEAR])).filing
    assert filing.date == LAST_YEAR
    assert [(flag.code, str(flag.date)) for flag in filing.flags] == [("date_passed_over", day)]


@pytest.mark.parametrize(
    ("folder", "day", "flags"),
    [("04-03-2026", MARCH_4, ["date_ambiguous"]), ("03-25-2026", datetime.date(2026, 3, 25), [])],
)
def test_a_date_that_reads_two_ways_is_taken_day_first_with_a_flag(folder, day, flags):
    filing = filed(f"{folder}/17_OS.jpg").filing
    assert (filing.date, [flag.code for flag in filing.flags]) == (day, flags)


# Conflicts


@pytest.mark.parametrize(
    ("path", "tags", "stated", "detail"),
    [
        ("18_left.jpg", None, typed(), "patient"),
        ("a.dcm", tagged("18"), typed(), "patient"),
        ("17_left.jpg", None, typed(eye="right"), "eye"),
        ("a.dcm", tagged("17", eye="left"), typed(eye="right"), "eye"),
        ("a.dcm", tagged("17", name="Bob"), typed(person={"name": "Ann"}), "name"),
    ],
)
def test_a_file_that_contradicts_what_was_typed_is_kept_apart(path, tags, stated, detail):
    filing = filed(path, tags=tags, stated=stated).filing
    assert (filing.patient, [conflict.detail for conflict in filing.conflicts]) == (None, [detail])
    assert PatientId(id="17") in filing.candidates


@pytest.mark.parametrize("path", ["IMG_0001.jpg", "17_2_OS.jpg", "north/17_OS.jpg", "DSC_0001_L.jpg"])
def test_these_names_do_not_contradict_17(path):
    assert owner(filed(path, stated=typed(eye="left"))) == ("17", "left")


def test_a_typed_id_takes_the_issuer_of_the_tags():
    assert owner(filed("a.dcm", tags=tagged("17", "H"), stated=typed())) == ("H/17", None)


def test_a_person_can_overrule_the_file_whose_name_then_stays_behind():
    photo = filed("18_OS.dcm", tags=tagged("18", name="Bob"), stated=typed(eye="right", confirmed=True))
    assert (owner(photo), photo.filing.person.name, photo.filing.candidates) == (("17", "right"), None, ())


def test_tags_overrule_a_name_that_gives_the_other_eye_with_a_flag():
    photo = filed("17_OS.dcm", tags=tagged("17", eye="right"))
    assert (photo.eye, [flag.code for flag in photo.filing.flags]) == ("right", ["name_gives_other_eye"])


def test_a_pattern_replaces_the_usual_names_and_never_overrules_tags():
    identifier = Identifier(r"(?P<patient>\d+)/(?P<eye>OD|OS)")
    assert owner(filed("17/OD/5_x.jpg", identifier=identifier)) == ("17", "right")
    assert owner(filed("18_OS.jpg", identifier=identifier)) == (None, "left")
    assert filed("17/OD/a.dcm", tags=tagged("18"), identifier=identifier).filing.patient is None


# Tags


def test_a_dicom_photo_keeps_its_identity():
    tags = tags_of(
        PatientID="A^007",
        IssuerOfPatientID="North",
        PatientName="TEST^ONE",
        PatientBirthDate="19600102",
        PatientSex="F",
        StudyInstanceUID="1.2.3",
        SeriesInstanceUID="1.2.3.4",
    )
    assert (tags.patient.id, tags.patient.issuer) == ("A^007", "North")
    assert tags.person == Person(name="TEST^ONE", birth_date="1960-01-02", sex="female")
    assert (tags.dicom.study_uid, tags.dicom.series_uid) == ("1.2.3", "1.2.3.4")
    assert b"pydicom" not in pickle.dumps(tags)


@pytest.mark.parametrize("characters", ["ISO_IR 100", "ISO_IR 192"])
def test_patient_and_study_tags_come_back_exactly(characters):
    other_id = Dataset()
    other_id.PatientID = "Ü-1"
    given = {
        "SpecificCharacterSet": characters,
        "PatientName": "Müller^Jörg",
        "PatientWeight": "70",
        "OtherPatientIDsSequence": [other_id],
        "AccessionNumber": "A1",
        "StudyDate": "",
    }
    content = saved(dicom(PIXELS, **given))
    kept = Tags.model_validate_json(read_photo(content).tags.model_dump_json())
    repeated, original = patient_and_study(kept.dicom), dcmread(io.BytesIO(content))
    assert {element.keyword for element in repeated} == set(given)
    assert all(element == original[element.tag] for element in repeated)
    assert str(repeated.PatientWeight) == "70"


def test_dicom_days_in_their_order():
    tags = tags_of(
        StudyDate="20200304",
        AcquisitionDate="19000101",
        ContentDate="2020.03.02",
        AcquisitionDateTime="20200301101500.5+0100",
    )
    assert list(map(str, tags.dates)) == ["2020-03-01", "2020-03-02", "1900-01-01", "2020-03-04"]


@pytest.mark.parametrize(
    ("tags", "eye", "both"),
    [
        ({"ImageLaterality": "L", "Laterality": "R"}, "left", False),
        ({"ImageLaterality": "", "Laterality": "R"}, "right", False),
        ({"ImageLaterality": "B", "Laterality": "R"}, None, True),
    ],
)
def test_dicom_laterality(tags, eye, both):
    assert (tags_of(**tags).eye, tags_of(**tags).both_eyes) == (eye, both)


def test_dicom_gives_camera_and_site():
    camera = tags_of(
        Manufacturer="Acme", ManufacturerModelName="F1", DeviceSerialNumber="9", InstitutionName="North"
    ).camera
    assert (camera.label, camera.site) == ("Acme F1 9", "North")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_exif_gives_the_day_of_photography_and_the_camera(format):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Acme", ExifTags.Base.DateTime: "2026:05:05 10:00:00"})
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2025:06:01 10:15:00"
    tags = read_photo(encoded(PIXELS, format, exif=exif)).tags
    assert (tags.dates[0], tags.camera.label) == (LAST_YEAR, "Acme")


def test_an_unset_exif_clock_gives_no_day():
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = "0000:00:00 00:00:00"
    assert read_photo(encoded(PIXELS, exif=exif)).tags.dates == ()
