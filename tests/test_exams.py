"""From photos to exams: nobody is cleared by an old photo or a stranger's."""

import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import (
    BLURRED,
    BORDERLINE,
    DISC_CENTRED,
    HEALTHY,
    LAST_YEAR,
    MODERATE,
    PROLIFERATIVE,
    TODAY,
    filed,
    tagged,
)

from funduscope.domain.history import History
from funduscope.domain.patient import PatientId, Person
from funduscope.domain.statements import Statement
from funduscope.domain.tags import DicomIdentity
from funduscope.referral.policy import load_policy
from funduscope.screening.exams import into_exams
from funduscope.screening.folders import Batch
from funduscope.screening.inputs import Inputs

POLICY = load_policy()
HEALTHY_17 = [filed("17_OS.jpg"), filed("17_OD.jpg")]
FINDINGS = st.sampled_from([HEALTHY, HEALTHY, BORDERLINE, MODERATE, PROLIFERATIVE, BLURRED, DISC_CENTRED])
EYES = st.sampled_from(["left", "right"])


def screened(*photos, day=None):
    return Batch(Inputs([Path("any")], 0)).assess(photos, POLICY, day)


def decisions(*photos, day=None):
    return [(one.exam.date, one.decision) for one in screened(*photos, day=day)]


def flags(assessment):
    return [flag.code for flag in assessment.flags]


def both_eyes(findings=HEALTHY, patient="17", **tags):
    return [filed(f"{eye}.dcm", findings, tagged(patient, eye=eye, **tags)) for eye in ("left", "right")]


@pytest.mark.parametrize(
    ("folder", "tags", "stated"),
    [("", tagged(day=LAST_YEAR), None), ("2025-06-01/", None, None), ("", None, Statement(date=LAST_YEAR))],
    ids=["tags", "folder", "table"],
)
def test_last_years_photos_do_not_clear_todays(folder, tags, stated):
    old = [filed(f"{folder}17_{eye}.jpg", HEALTHY, tags, stated) for eye in ("OS", "OD")]
    new = [filed(f"17_{eye} (2).jpg", BLURRED) for eye in ("OS", "OD")]
    assert decisions(*old, *new) == [(LAST_YEAR, "routine"), (TODAY, "refer")]


def test_old_files_that_were_copied_into_todays_folder_clear_nobody():
    copies = [filed(f"{day}/17_{eye}.jpg", content=eye) for day in (LAST_YEAR, TODAY) for eye in ("OS", "OD")]
    assert decisions(*copies) == [(LAST_YEAR, "routine"), (TODAY, "refer")]


def test_two_eyes_of_different_days_are_two_exams():
    right, left = tagged("17", eye="right", day=LAST_YEAR), tagged("17", eye="left", day=TODAY)
    assert decisions(filed("a", tags=right), filed("b", tags=left)) == [
        (LAST_YEAR, "refer"),
        (TODAY, "refer"),
    ]


def test_an_exam_says_that_its_missing_eye_has_another_day():
    right, _ = screened(filed("17_OD.jpg"), filed("2025-06-01/17_OS.jpg"))
    assert (right.flags[0].code, right.flags[0].eye, right.flags[0].date) == ("other_day", "left", LAST_YEAR)


def test_a_given_day_corrects_a_cameras_clock():
    (assessment,) = screened(*both_eyes(day=datetime.date(2012, 1, 1)), day=LAST_YEAR)
    assert (assessment.exam.date, assessment.decision, assessment.flags) == (LAST_YEAR, "routine", ())


@pytest.mark.parametrize("second_day", [TODAY, None])
def test_a_given_day_never_joins_two_visits(second_day):
    photos = [*both_eyes(day=LAST_YEAR), *both_eyes(BLURRED, day=second_day)]
    assert decisions(*photos, day=TODAY) == [(LAST_YEAR, "routine"), (TODAY, "refer")]


@pytest.mark.parametrize("day", [datetime.date(1900, 1, 1), datetime.date(9999, 12, 31)])
def test_an_impossible_given_day_is_passed_over(day):
    (assessment,) = screened(*HEALTHY_17, day=day)
    assert (assessment.exam.date, flags(assessment)) == (TODAY, ["date_passed_over"])


def test_an_exam_sees_the_patients_earlier_ones_in_the_batch():
    now, _ = screened(*both_eyes(), *both_eyes(MODERATE, day=LAST_YEAR))
    assert set(flags(now)) == {"follows_open_referral", "grade_jump"}


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("12345_20260304_101500_L", "12345_20260304_101630_R"),
        ("12345_OS_20260304", "12345_OD_20260304"),
        ("17_OS_002", "17_OD_001"),
        ("17OS", "OD_17"),
        ("0003_OI_f_1", "0003_OD_f_2"),
        ("ab12_L", "AB12_R"),
    ],
)
def test_these_are_both_eyes_of_one_patient(left, right):
    (assessment,) = screened(filed(f"{left}.jpg"), filed(f"{right}.jpg"))
    assert not assessment.needs_review


@pytest.mark.parametrize("nobody", ["anonymous", "04-03-2026", "DSC_0001", "1.23457E+11"])
def test_photos_of_nobody_stay_alone(nobody):
    exams = screened(filed(f"{nobody}_L.jpg"), filed(f"{nobody}_R.jpg"))
    assert [(one.exam.patient, one.decision) for one in exams] == [(None, "refer")] * 2


def test_one_id_of_two_issuers_is_two_people():
    north, south = screened(*both_eyes(issuer="North"), *both_eyes(PROLIFERATIVE, issuer="South"))
    assert (north.needs_review, south.decision) == (False, "urgent")


def test_one_name_in_two_folders_is_two_people():
    assert decisions(filed("a/17_OS.jpg"), filed("b/17_OD.jpg")) == [(TODAY, "refer")] * 2


@pytest.mark.parametrize(
    ("detail", "values"),
    [("name", ("Ann", "Bob")), ("birth_date", ("1960-01-02", "1970-01-02")), ("sex", ("female", "male"))],
)
def test_two_descriptions_under_one_id_are_kept_apart_and_both_flagged(detail, values):
    left, right = both_eyes(**{detail: values[0]})[0], both_eyes(**{detail: values[1]})[1]
    exams = screened(left, right)
    assert [one.decision for one in exams] == ["refer", "refer"]
    assert all(detail in [flag.detail for flag in one.flags] for one in exams)


def test_a_photo_without_a_name_joins_the_only_named_person():
    (assessment,) = screened(both_eyes(name="Doe^Jane")[0], filed("17_OD.jpg"))
    assert (assessment.decision, assessment.exam.patient.person.name) == ("routine", "Doe^Jane")


def test_a_photo_without_a_name_clears_neither_of_two_people():
    photos = both_eyes(name="Ann")[0], both_eyes(name="Bob")[0], filed("17_OD.jpg")
    assert decisions(*photos) == [(TODAY, "refer")] * 3


def test_a_strangers_past_does_not_carry_over():
    ann, _ = screened(*both_eyes(name="Ann"), *both_eyes(MODERATE, name="Bob", day=LAST_YEAR))
    assert flags(ann) == ["conflict"]


@pytest.mark.parametrize(
    "path",
    [
        *("17_2_OS.jpg", "17_macula_OS.jpg", "Copy of 17_OS.jpg", "17_extra.jpg", "17.jpg", "17b_OS.jpg"),
        *(
            "17_OS_again please.jpg",
            "17/IMG_0001.jpg",
            "retakes/17_OS.jpg",
            "retake_17_OS.jpg",
            "OS_17_x.jpg",
        ),
    ],
)
def test_a_diseased_photo_that_may_be_the_patients_stops_routine(path):
    assert screened(*HEALTHY_17, filed(path, PROLIFERATIVE))[0].decision == "urgent"


@pytest.mark.parametrize("path", ["170_OS.jpg", "117_OS.jpg", "5_17_OS.jpg", "IMG_17.jpg", "5_OS_17.jpg"])
def test_these_are_not_17s(path):
    assert not screened(*HEALTHY_17, filed(path, PROLIFERATIVE))[0].needs_review


@pytest.mark.parametrize(("folder", "decision"), [("a/retakes", "urgent"), ("ab", "routine")])
def test_a_subfolders_photo_may_be_of_its_folders_patient(folder, decision):
    photos = filed("a/17_OS.jpg"), filed("a/17_OD.jpg"), filed(f"{folder}/17_OS.jpg", PROLIFERATIVE)
    assert screened(*photos)[0].decision == decision


def test_a_rounded_number_is_not_patient_1s():
    photos = filed("1_OS.jpg"), filed("1_OD.jpg"), filed("1.23457E+11_OS.jpg", PROLIFERATIVE)
    assert not screened(*photos)[0].needs_review


def test_a_healthy_photo_that_is_kept_apart_only_flags_both():
    own, stray = screened(*HEALTHY_17, filed("17_2_OS.jpg"))
    assert (own.decision, flags(own), flags(stray)) == ("routine", ["kept_apart"], ["kept_apart"])


def test_a_photo_in_conflict_counts_against_both_patients():
    disputed = filed("a.dcm", MODERATE, tagged("18"), Statement(patient=PatientId(id="17")))
    exams = screened(*HEALTHY_17, *both_eyes(patient="18"), disputed)
    assert [(one.decision, "kept_apart" in flags(one)) for one in exams] == [("refer", True)] * 3


def test_the_same_photo_under_two_patients_flags_both():
    exams = screened(filed("17_OS.jpg", content="a"), filed("18_OS.jpg", content="a"), filed("19_OS.jpg"))
    assert ["same_photo" in flags(one) for one in exams] == [True, True, False]


def test_a_report_never_joins_the_study_of_another_patient():
    tags = tagged("18").replace(dicom=DicomIdentity(study_uid="1.2"))
    moved = Statement(patient=PatientId(id="17"), confirmed=True)
    own, refiled = into_exams([filed("a", tags=tags), filed("a", tags=tags, stated=moved)])
    assert (own.study.study_uid, refiled.study) == ("1.2", None)


def test_a_report_never_joins_the_study_of_another_person_under_the_same_id():
    tags = tagged("17", name="Bob").replace(dicom=DicomIdentity(study_uid="1.2"))
    anns = Statement(patient=PatientId(id="17"), person=Person(name="Ann"), confirmed=True)
    assert into_exams([filed("a", tags=tags, stated=anns)])[0].study is None


def test_a_row_goes_to_the_one_of_two_people_whom_it_names():
    row = Statement(patient=PatientId(id="17"), person=Person(name="Ann"), history=History(pregnant=True))
    ann, bob = into_exams([*both_eyes(name="Ann"), *both_eyes(name="Bob")], [row])
    assert (ann.history.pregnant, bob.history.pregnant) == (True, False)


PHOTOS = st.lists(
    st.tuples(
        st.sampled_from(["17_OS", "17_OD", "17_OS", "17_OD", "18_OS", "17_2_OS", "a/17_OD", "IMG_1"]),
        FINDINGS,
        st.builds(
            tagged, day=st.sampled_from([None, LAST_YEAR]), name=st.sampled_from([None, "A", "A B", "C"])
        ),
    ).map(lambda parts: filed(f"{parts[0]}.jpg", *parts[1:])),
    max_size=8,
)


@given(PHOTOS, st.randoms())
def test_the_order_of_photos_changes_no_decision(photos, random):
    def by_photo(some):
        return {
            photo.sha256: (one.decision, one.due, one.exam.patient, set(one.flags))
            for one in screened(*some)
            for photo in one.exam.photos
        }

    assert by_photo(photos) == by_photo(random.sample(photos, len(photos)))


@given(
    st.lists(st.tuples(EYES, FINDINGS), min_size=1, max_size=4),
    st.lists(EYES, min_size=1, max_size=3),
    st.sampled_from(
        [
            {"day": LAST_YEAR},
            {"patient": "18"},
            {"patient": "017"},
            {"issuer": "H"},
            {"name": "Bob"},
            {"sex": "male"},
        ]
    ),
)
def test_a_photo_of_another_day_or_person_never_turns_an_exam_routine(own, eyes, difference):
    ann = {"patient": "17", "name": "Ann", "sex": "female", "day": TODAY}
    photos = [filed(f"{n}", findings, tagged(eye=eye, **ann)) for n, (eye, findings) in enumerate(own)]
    others = [filed("other", HEALTHY, tagged(eye=eye, **ann | difference)) for eye in eyes]
    assert screened(*photos, *others)[0].decision == screened(*photos)[0].decision
