"""The table that `--patients` names."""

import datetime

import pandas as pd
import pytest
from made_up import HEALTHY, LAST_YEAR, MODERATE, filed

from funduscope.errors import DatasetError
from funduscope.referral.policy import load_policy
from funduscope.screening.folders import Batch
from funduscope.screening.inputs import find_photos

POLICY = load_policy()


@pytest.fixture
def screen(tmp_path):
    """Screens healthy photos with a table; gives the exams, and what was passed over."""

    def screen(table, names=("17_OS.jpg", "17_OD.jpg"), diseased=(), encoding="utf-8"):
        for name in names:
            (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "photos" / name).touch()
        if isinstance(table, str):
            (tmp_path / "who.csv").write_text(table, encoding)
            table = tmp_path / "who.csv"
        batch = Batch(find_photos([tmp_path / "photos" / name for name in names]), patients=table)
        photos = [
            filed(str(path), MODERATE if path.name in diseased else HEALTHY, identifier=batch.identifier)
            for path in batch.photos
        ]
        return batch.assess(photos, POLICY), list(batch.passed_over(photos))

    return screen


@pytest.mark.parametrize(
    ("header", "value", "decision"),
    [
        ("BCVA", "6/60", "refer"),
        ("BCVA", "6/6", "routine"),
        ("Visual acuity (Snellen)", "20/200", "refer"),
        ("VA", "CF", "refer"),
        ("VA", "N/A", "routine"),
        ("VA", "1.0", "routine"),
        ("VA (logMAR)", "1.0", "refer"),
        ("logMAR", "2.7", "refer"),
        ("logMAR BCVA", "0", "routine"),
        ("VA (ETDRS letters)", "35", "refer"),
        ("VA (OD)", "0,3", "refer"),
        ("Left eye acuity", "HM", "refer"),
        ("Pregnant (Y/N)", "Y", "refer"),
        ("Pregnant (Y/N)", "N", "routine"),
        ("Laser treatment", "yes", "refer"),
        ("Symptoms", "TRUE", "refer"),
    ],
)
def test_history_under_the_clinics_own_headers(screen, header, value, decision):
    (exam,), notes = screen(f"File;MRN;{header}\n17_OS;17;{value}\n17_OD;17;")
    assert (exam.decision, notes) == (decision, [])


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("VA", "2.7", "Which unit"),
        ("VA", "0.0", "logMAR"),
        ("VA", "12-Jun", "Which unit"),
        ("Pregnant", "maybe", "no valid pregnant"),
        ("Date", "04/03/2026", "2026-03-04 or 2026-04-03"),
        ("Date", "soon", "no date"),
    ],
)
def test_an_unclear_value_is_refused_with_its_row(screen, column, value, cause):
    with pytest.raises(DatasetError, match=f"row 2: .*{cause}"):
        screen(f"image,patient,{column}\n17_OS,17,{value}")


def test_an_acuity_is_that_of_its_rows_eye(screen):
    (exam,), _ = screen("image,eye,acuity\n17_OS,L,6/60\n17_OD,R,6/6")
    assert (exam.history.left.acuity_written, exam.history.right.acuity) == ("6/60", 1)


def test_unused_columns_and_rows_are_named(screen):
    _, notes = screen("image,patient,HbA1c,Ward\n17_OS,17,7,B\nlost,8,6,B")
    assert notes == [
        "1 row of the table matches no photo: row 3",
        "Columns of the table that are not used: HbA1c, Ward.",
    ]


def test_a_row_whose_photo_is_lost_still_gives_its_history(screen):
    (exam,), _ = screen("image,patient,pregnant\nlost,17,yes")
    assert exam.decision == "refer"


def test_a_table_of_patients_needs_no_image_column(screen):
    (exam,), notes = screen("MRN,Name,Language,Date,Symptoms\n17,Ana,Spanish,2025-06-01,yes\n18,Bob,,,")
    assert (exam.decision, exam.exam.date) == ("refer", LAST_YEAR)
    assert (exam.exam.patient.person.name, exam.exam.patient.language) == ("Ana", "es")
    assert notes == ["1 row of the table matches no photo: row 3"]


def test_a_date_column_keeps_visits_apart(screen):
    exams, _ = screen("image,patient,date\n17_OS,17,2025-06-01\n17_OD,17,2026-03-04")
    assert [(str(one.exam.date), one.decision) for one in exams] == [
        ("2025-06-01", "refer"),
        ("2026-03-04", "refer"),
    ]


@pytest.mark.parametrize(("other", "month"), [("25/03/2026", 3), ("03/25/2026", 4)])
def test_other_dates_show_which_comes_first(screen, other, month):
    exams, _ = screen(f"image,date\n17_OS,04/03/2026\n17_OD,{other}")
    assert exams[0].exam.date.month == month


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_no_break_space_makes_no_other_name(screen, encoding):
    (exam,), _ = screen("image,patient,name\n17_OS,17,José Ruiz\n17_OD,17,José\xa0Ruiz", encoding=encoding)
    assert (exam.needs_review, exam.exam.patient.person.name) == (False, "José Ruiz")


def test_an_id_that_a_spreadsheet_rounded_joins_nobody(screen):
    exams, _ = screen("image,patient,eye\na,1.23457E+11,L\nb,1.23457E+11,R", ["a.jpg", "b.jpg"])
    assert [one.exam.patient for one in exams] == [None, None]


def test_a_table_may_map_the_cameras_numbers_to_the_clinics(screen):
    (exam,), _ = screen("image,patient\n17_OS,A-9\n17_OD,A-9")
    assert (exam.exam.patient.id.id, exam.needs_review) == ("A-9", False)


def test_a_row_that_gives_a_file_to_another_of_its_patients_is_a_conflict(screen):
    names = "17_OS.jpg", "18_OD.jpg", "18_OS.jpg"
    exams, _ = screen("image,patient\n17_OS,17\n18_OD,17\n18_OS,18", names)
    assert [(one.decision, one.exam.patient is None) for one in exams] == [
        ("refer", False),
        ("refer", True),
        ("refer", False),
    ]


def test_a_diseased_photo_that_the_table_forgot_still_counts(screen):
    names = "17_OS.jpg", "17_OD.jpg", "17_OS (2).jpg"
    exams, _ = screen("image,patient\n17_OS,A-9\n17_OD,A-9", names, diseased=names[2:])
    assert exams[0].decision == "refer"


def test_one_photo_under_two_patients_is_refused(screen):
    with pytest.raises(DatasetError, match="row 3: an earlier row"):
        screen("image,patient\n17_OS,17\n17_OS,18")


def test_an_absent_eye(screen):
    (exam,), _ = screen("patient,absent eye\n17,left", ["17_OD.jpg"])
    assert exam.decision == "routine"


def test_a_data_frame_is_a_table(screen):
    frame = pd.DataFrame(
        {"image": ["17_OS", "17_OD"], "MRN": 17, "VA": [0.1, None], "date": datetime.datetime(2025, 6, 1)}
    )
    (exam,), _ = screen(frame)
    assert (exam.decision, exam.exam.date) == ("refer", LAST_YEAR)


TWO_CLINICS = ["north/17_OS.jpg", "south/17_OS.jpg"]


def test_a_row_that_fits_two_patients_names_and_clears_neither(screen):
    exams, _ = screen("MRN,Name,absent eye\n17,Ann,right", TWO_CLINICS)
    assert [(one.decision, one.exam.patient.person.name) for one in exams] == [("refer", None)] * 2


def test_a_row_that_fits_two_patients_refers_both_with_a_flag(screen):
    exams, _ = screen("MRN,Symptoms\n17,yes", TWO_CLINICS)
    assert [(one.history.symptoms, one.flags[0].code) for one in exams] == [(True, "history_of_several")] * 2


def test_an_issuer_says_whose_row_it_is(screen):
    north, south = screen("MRN,Issuer,Pregnant\n17,north,yes", TWO_CLINICS)[0]
    assert (north.history.pregnant, south.history.pregnant, south.flags) == (True, False, ())


def test_rows_of_two_people_under_one_id_name_and_clear_nobody(screen):
    (exam,), _ = screen("MRN,Name,absent eye\n17,Ann,right\n17,Bob,", ["17_OS.jpg"])
    assert (exam.decision, exam.exam.patient.person.name, exam.flags[0].code) == ("refer", None, "conflict")


def test_laser_carries_forward_though_only_its_own_row_has_a_name(screen):
    names = [f"{day}/17_{eye}.jpg" for day in ("2025-06-01", "2026-03-04") for eye in ("OS", "OD")]
    exams, _ = screen("MRN,Name,Date,Laser\n17,Ann,2025-06-01,yes\n17,,2026-03-04,", names)
    assert [one.decision for one in exams] == ["refer", "refer"]
