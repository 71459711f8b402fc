"""The referral rules."""

import datetime

import pytest
from helpers import dicom, encoded, invoke, result, rows_of, saved, variant
from hypothesis import given
from hypothesis import strategies as st

from funduscope.domain.history import EyeHistory, History
from funduscope.domain.result import URGENCY
from funduscope.errors import PolicyError
from funduscope.referral import policy as policies
from funduscope.referral.doubts import SAME_PHOTO
from funduscope.referral.exam import Grading, assess
from funduscope.referral.policy import load_policy, policy_names
from funduscope.screening.grouping import KEPT_APART, into_exams
from funduscope.screening.identity import Identifier

DAY = datetime.date(2026, 1, 1)
ICO = load_policy()
RIGHT = result("right")
PHOTOS = st.builds(
    result,
    eye=st.sampled_from(["left", "right", None]),
    grade=st.none() | st.integers(0, 4),
    edema=st.integers(0, 2),
)


def outcome(*photos, policy=ICO, **options):
    exam = assess(photos, policy, DAY, **options)
    assert exam.due == (None if exam.days is None else DAY + datetime.timedelta(exam.days))
    return exam.decision, exam.days


@pytest.mark.parametrize(
    ("name", "days", "edema_days"),
    [
        ("ico-high", [365, 180, 90, 90, 30], 30),
        ("ico-low", [365, 365, 180, 90, 30], 30),
        ("ada", [365, 365, 90, 0, 0], 0),
        ("england", [365, 365, 91, 91, 14], 91),
    ],
)
def test_the_tables(name, days, edema_days):
    found = [outcome(RIGHT, result(grade=grade), policy=load_policy(name)) for grade in range(5)]
    assert [interval for _, interval in found] == days
    assert [decision == "routine" for decision, _ in found] == [True, True, False, False, False]
    assert found[4][0] == "urgent"
    assert outcome(RIGHT, result(grade=2, edema=2), policy=load_policy(name))[1] == edema_days


def test_the_english_grades():
    assert [
        eye.code for eye in assess([RIGHT, result(grade=3, edema=2)], load_policy("england"), DAY).eyes
    ] == ["R0M0", "R2M1"]


def test_the_shortest_interval_wins_across_photos():
    assert outcome(RIGHT, result(grade=3), result(grade=2, edema=2)) == ("refer", 30)


def test_a_referral_from_probability_alone_has_its_own_interval():
    assert outcome(RIGHT, result(decision="refer")) == ("refer", 90)
    assert outcome(RIGHT, result(grade=3, decision="urgent")) == ("urgent", 30)


def test_an_ungradable_photo_with_clear_disease_refers_despite_a_better_one():
    assert outcome(RIGHT, result(grade=None, decision="refer"), result(), closed=False) == ("refer", 90)


def test_routine_needs_both_eyes():
    assert outcome(RIGHT, result()) == ("routine", 365)
    assert outcome(RIGHT, closed=False) == ("retake", None)
    assert outcome(RIGHT) == outcome(RIGHT, result(eye=None)) == ("refer", 90)
    assert outcome(RIGHT, result(), result(eye=None, grade=4)) == ("urgent", 30)


def test_retakes_end():
    bad = result(grade=None)
    assert outcome(RIGHT, bad, bad, closed=False) == ("retake", None)
    assert outcome(RIGHT, bad, bad, result(), closed=False, live=True) == ("routine", 365)
    assert outcome(RIGHT, bad, bad, bad, closed=False) == outcome(RIGHT, bad) == ("refer", 90)
    assert outcome(RIGHT, bad, bad, bad, result(), closed=False, live=True) == ("refer", 90)


def test_an_eye_that_is_absent_or_cannot_be_photographed():
    absent = EyeHistory(unavailable="absent")
    assert outcome(RIGHT, history=History(left=absent)) == ("routine", 365)
    assert outcome(RIGHT, result(grade=3), history=History(left=absent))[0] == "refer"
    assert (
        outcome(RIGHT, history=History(left=EyeHistory(unavailable="cannot_photograph")), closed=False)[0]
        == "refer"
    )
    assert outcome(history=History(left=absent, right=absent))[0] == "refer"


def test_a_grader_replaces_the_models_finding():
    assert outcome(RIGHT, result(grade=4), gradings={"left": Grading(grade=1, edema=0)}) == ("routine", 180)
    assert outcome(RIGHT, result(), gradings={"left": Grading(grade=None)}) == ("refer", 90)


@given(st.lists(PHOTOS, max_size=5), PHOTOS, st.sampled_from(policy_names()))
def test_a_later_photo_never_cancels_a_referral(photos, later, name):
    before, after = (
        outcome(*some, policy=load_policy(name), closed=False, live=True)
        for some in (photos, [*photos, later])
    )
    if before[0] in ("refer", "urgent"):
        assert URGENCY[after[0]] >= URGENCY[before[0]] and after[1] <= before[1]


@given(
    st.lists(PHOTOS, max_size=4),
    st.builds(
        History,
        left=st.builds(EyeHistory, acuity=st.floats(0, 2)),
        symptoms=st.booleans(),
        laser=st.booleans(),
        pregnant=st.booleans(),
    ),
)
def test_history_only_makes_a_decision_more_urgent(photos, history):
    before, after = outcome(*photos), outcome(*photos, history=history)
    assert URGENCY[after[0]] >= URGENCY[before[0]] and after[1] <= before[1]
    if history.symptoms or history.laser or history.pregnant or history.left.acuity < 0.5:
        assert after[0] != "routine"


def test_a_grader_who_cannot_tell_keeps_the_models_referral():
    assert outcome(RIGHT, result(grade=4), gradings={"left": Grading(grade=None)}) == ("urgent", 30)


def test_a_photo_of_an_unknown_eye_always_counts():
    clear = dict.fromkeys(("left", "right"), Grading(grade=0))
    assert outcome(RIGHT, result(), result(None, 1)) == ("routine", 180)
    assert outcome(RIGHT, result(), result(None, 4), gradings=clear) == ("urgent", 30)


def test_strangers_and_old_visits_clear_nobody():
    assert outcome(result("right", name="A"), result(name="B"))[0] == "refer"
    old, new = (
        result(taken=DAY.replace(year=2024)),
        [result("right", taken=DAY), result(grade=None, taken=DAY)],
    )
    assert [(exam.decision, exam.notes) for exam in into_exams([old, *new], ICO)] == [
        ("refer", (KEPT_APART,))
    ] * 2


def test_a_stray_photo_is_noted_on_the_exam_that_it_may_belong_to():
    assert (
        KEPT_APART
        in into_exams([RIGHT, result(), result(patient=None, grade=4, path="17_extra.jpg")], ICO)[0].notes
    )


@pytest.mark.parametrize(
    ("column", "value", "decision"),
    [
        ("Pregnancy", "yes", "refer"),
        ("Visual acuity", "CF", "refer"),
        ("VA", "6/6", "routine"),
        ("VA", "N/A", "routine"),
    ],
)
def test_history_from_a_table(tmp_path, column, value, decision):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "who.csv").write_text(f"image,patient,{column}\na,17,{value}")
    identifier = Identifier(table=tmp_path / "who.csv", files=[tmp_path / "a.jpg"])
    assert (
        into_exams([RIGHT, result(path=str(tmp_path / "a.jpg"))], ICO, identifier=identifier)[0].decision
        == decision
    )


def test_doubts_are_noted():
    exams = into_exams(
        [
            result(sha256="a", apparent_eye="right"),
            result(patient="18", sha256="a"),
            result(patient="19", sha256="b"),
        ],
        ICO,
    )
    assert [SAME_PHOTO in exam.notes for exam in exams] == [True, True, False]
    assert "looks like a right eye" in exams[0].notes[1]


def test_an_unsafe_or_incomplete_policy_is_refused(tmp_path):
    text = (policies._SHIPPED / "ico-high.toml").read_text()
    for old, new, cause in (
        ('"urgent", days = 30 },', '"routine", days = 30 },', "grade 4 must"),
        ("grade = 1", "grade = 0", "grade 1 needs"),
        ("days = 180", "day = 180", "rules.1"),
    ):
        (tmp_path / "own.toml").write_text(text.replace(old, new))
        with pytest.raises(PolicyError, match=cause):
            load_policy(str(tmp_path / "own.toml"))


@given(st.integers(0, 800), st.integers(0, 12), st.binary(max_size=3))
def test_any_policy_file_is_safe_or_refused(tmp_path, place, cut, junk):
    text = (policies._SHIPPED / "ico-high.toml").read_bytes()
    (tmp_path / "own.toml").write_bytes(text[:place] + junk + text[place + cut :])
    try:
        assert outcome(RIGHT, result(grade=4), policy=load_policy(str(tmp_path / "own.toml")))[0] != "routine"
    except PolicyError as error:
        assert "own.toml" in str(error)


def test_photos_merge_only_on_evidence(tmp_path, photo):
    files = {
        name: variant(photo, name)
        for name in ("a/17_left.jpg", "a/17-OD-2.jpg", "b/17_left.jpg", "b/x.jpg", "b/y.jpg")
    }
    files |= {
        f"{folder}/scan.dcm": saved(dicom(photo, PatientID="17", ImageLaterality=eye))
        for folder, eye in ("aL", "bR")
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    said = invoke("grade", tmp_path, "--per", "patient", "--date", "2026-01-01", "-o", tmp_path / "out.csv")
    assert [(row["patient"], row["photos"], row["due"]) for row in rows_of(tmp_path / "out.csv")] == [
        (patient, count, "2026-01-31")
        for patient, count in (("17", "2"), ("17", "2"), ("17", "1"), ("", "1"), ("", "1"))
    ]
    assert "2 photos could not be assigned" in said
    invoke("grade", tmp_path, "--pattern", r"(?P<patient>\w)/17_(?P<eye>left)", "-o", tmp_path / "out.csv")
    assert [row["patient"] for row in rows_of(tmp_path / "out.csv")] == ["", "a", "17", "b", "17", "", ""]


def test_a_table_assigns_photos_and_a_conflict_assigns_nobody(tmp_path, photo):
    (tmp_path / "x.jpg").write_bytes(encoded(photo))
    (tmp_path / "y.dcm").write_bytes(saved(dicom(photo, PatientID="other")))
    (tmp_path / "who.csv").write_text("File;Patient ID;Side;Acuity\nx;007;OS;6/12\ny;007;OD;\nlost;8;L;")
    said = invoke(
        "grade", tmp_path, "--patients", tmp_path / "who.csv", "--per", "eye", "-o", tmp_path / "out.csv"
    )
    assert [(row["patient"], row["eye"], row["status"]) for row in rows_of(tmp_path / "out.csv")] == [
        ("007", "right", "missing"),
        ("007", "left", "graded"),
        ("", "", "graded"),
    ]
    assert "row 4" in said
