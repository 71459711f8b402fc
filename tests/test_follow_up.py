"""Referrals' steps, the follow-up lists, marks, and a day's letters."""

import csv
import datetime
import io

import pytest
from clinic_helpers import flags_of, fundus, made_up_clinic
from made_up import BORDERLINE, MODERATE, PROLIFERATIVE
from programme_helpers import days_ago, record
from pypdf import PdfReader

LISTS = ("overdue", "referred", "recall", "marked")


@pytest.fixture
def client(tmp_path):
    with made_up_clinic(tmp_path) as client:
        yield client


@pytest.fixture
def overdue(client):
    return client.screen("17", left=MODERATE, date=days_ago(100))


def on(client, show, **parameters):
    return [line["patient"] for line in client.listed(show, **parameters)]


def lists_with_anyone(client):
    return {show for show in LISTS if on(client, show)}


def mark(client, exam, mark):
    return client.call("PUT", f"/patients/{exam['patient']['number']}/mark", {"mark": mark})


def go_ahead(client, days):
    client.clinic.today = lambda: datetime.date.today() + datetime.timedelta(days)


def test_referrals_are_overdue_from_the_day_after_their_date_signed_or_not(client):
    client.screen("on-the-day", left=MODERATE, date=days_ago(90))
    client.screen("late", left=MODERATE, date=days_ago(91))
    client.sign(client.screen("later", left=MODERATE, date=days_ago(200)))
    client.screen("urgent", left=PROLIFERATIVE, date=days_ago(31))
    assert on(client, "overdue") == ["urgent", "later", "late"]
    assert on(client, "referred") == ["urgent", "later", "late", "on-the-day"]
    assert on(client, "recall") == []


def test_a_list_can_be_searched_and_paged(client):
    for patient in ("A17", "A18", "B19"):
        client.screen(patient, left=MODERATE, date=days_ago(100))
    assert on(client, "overdue", q="a1") == ["A17", "A18"]
    assert on(client, "overdue", patient="b19") == ["B19"]
    assert on(client, "overdue", limit=1, offset=1) == ["A18"]
    assert [client.read("/exams", show="overdue", limit=1, offset=at)["total"] for at in (0, 9)] == [3, 3]


def test_only_an_outcome_ends_a_referral(client, overdue):
    for step, date in (("sent", 99), ("booked", 50), ("missed", 50), ("booked", -5), ("attended", 0)):
        record(client, overdue, step, date=days_ago(date))
        assert [line["step"] for line in client.listed("overdue")] == [step]
    record(client, overdue, "outcome", outcome="treated")
    assert not lists_with_anyone(client)
    assert client.audit().count("follow up") == 6


@pytest.mark.parametrize(("recall", "days"), [(None, 180), (days_ago(-30), 30)])
def test_after_an_outcome_the_patient_is_due_again(client, overdue, recall, days):
    record(client, overdue, "outcome", outcome="declined", recall=recall)
    assert not on(client, "recall", by=days_ago(1 - days))
    assert [line["due"] for line in client.listed("recall", by=days_ago(-days))] == [days_ago(-days)]
    assert client.read("/patients/1/follow-up")["next_screening"] == days_ago(-days)


def test_a_struck_out_outcome_opens_the_referral_again_and_stays_in_view(client, overdue):
    (step,) = record(client, overdue, "outcome", outcome="discharged")["steps"]
    other = client.screen("18")
    client.call("DELETE", f"/exams/{other['id']}/referral/{step['id']}", status=404)
    for _ in range(2):
        referral = client.call("DELETE", f"/exams/{overdue['id']}/referral/{step['id']}")
    assert on(client, "overdue") == ["17"]
    assert referral["steps"][0]["struck_out_by"] and referral["progress"] == "Not sent yet."
    assert client.audit().count("strike out") == 1
    (exported,) = csv.DictReader(io.StringIO(client.read("/export/referrals.csv").decode()))
    assert (exported["outcome"], exported["struck_out_by"]) == ("discharged", "local user")


def test_a_step_sent_twice_counts_once_and_a_second_outcome_is_refused(client, overdue):
    for _ in range(2):
        referral = record(client, overdue, "outcome", outcome="treated")
    assert len(referral["steps"]) == 1
    record(client, overdue, "outcome", outcome="declined", status=409)


@pytest.mark.parametrize(
    "step",
    [
        {"step": "sent", "date": days_ago(101)},
        {"step": "attended", "date": days_ago(-1)},
        {"step": "booked"},
        {"step": "booked", "date": "2999-01-01"},
        {"step": "outcome"},
        {"step": "sent", "outcome": "treated"},
        {"step": "outcome", "outcome": "treated", "recall": days_ago(1)},
    ],
)
def test_a_step_that_cannot_be_true_is_refused(client, overdue, step):
    client.act(overdue, "referral", status=422, **step)


def test_only_a_patients_referral_takes_steps(client):
    record(client, client.screen("17"), "sent", status=409)
    record(client, client.upload("IMG_0001.jpg", fundus(MODERATE))["exam"], "sent", status=409)


def test_an_outcome_decides_whether_a_later_exam_follows_an_open_referral(client, overdue):
    later = client.screen("17")
    assert "follows_open_referral" in flags_of(later)
    assert on(client, "overdue") == ["17"]
    (step,) = record(client, overdue, "outcome", outcome="discharged")["steps"]
    assert "follows_open_referral" not in flags_of(client.again(later))
    client.call("DELETE", f"/exams/{overdue['id']}/referral/{step['id']}")
    assert "follows_open_referral" in flags_of(client.again(later))


@pytest.mark.parametrize("grades", [{"grade": 4}, {"edema": 2}])
def test_an_amendment_that_calls_for_more_opens_an_ended_referral(client, overdue, grades):
    client.sign(overdue)
    record(client, overdue, "outcome", outcome="declined")
    client.act(overdue, "amend", grader="B", note="The same on a second look.", left={"grade": 2})
    assert not on(client, "overdue")
    client.act(overdue, "amend", grader="B", note="Worse on a second look.", left=grades)
    assert "open again" in client.listed("overdue")[0]["follow_up"]
    record(client, overdue, "outcome", outcome="declined")
    assert not on(client, "overdue")


def test_a_worse_photo_opens_an_ended_referral(client, overdue):
    record(client, overdue, "outcome", outcome="cancelled")
    client.upload("17_right.jpg", fundus(PROLIFERATIVE), date=days_ago(100))
    assert on(client, "overdue") == ["17"]


def test_a_sent_referral_that_is_amended_away_waits_to_be_cancelled(client, overdue):
    client.sign(overdue)
    record(client, overdue, "sent")
    client.act(overdue, "amend", grader="B", note="Artefacts.", left={"grade": 0})
    assert lists_with_anyone(client) == {"referred"}
    assert "no longer refers" in client.listed("referred")[0]["follow_up"]
    record(client, overdue, "outcome", outcome="cancelled")
    assert not lists_with_anyone(client)
    assert client.read("/patients/1/follow-up")["next_screening"] == days_ago(100 - 365)


def test_a_signed_referral_stands_while_its_exam_is_reopened(client):
    client.upload("17_left.jpg", date=days_ago(100))
    exam = client.sign(client.screen("17", left=PROLIFERATIVE, date=days_ago(100)))
    client.act(exam, "reopen", note="Someone else's photo.")
    client.call("DELETE", f"/photos/{exam['photos'][1]['id']}")
    assert client.again(exam)["assessment"]["decision"] == "routine"
    assert [(line["decision"], line["due"]) for line in client.listed("overdue")] == [
        ("urgent", days_ago(70))
    ]


def test_a_followed_referral_does_not_vanish_with_its_last_photo(client):
    receipt = client.upload("17_left.jpg", fundus(MODERATE), date=days_ago(100))
    record(client, receipt["exam"], "sent")
    client.call("DELETE", f"/photos/{receipt['photo']['id']}", status=409)
    assert on(client, "overdue") == ["17"]


def test_patients_are_due_again_by_their_last_exam_the_most_urgent_first(client):
    client.screen("routine", date=days_ago(400))
    client.screen("today", date=days_ago(365))
    client.screen("tomorrow", date=days_ago(364))
    client.screen("borderline", left=BORDERLINE, date=days_ago(90))
    client.sign(client.screen("again", date=days_ago(30)), outcome="photograph_again")
    for days in (800, 10):
        client.screen("came", date=days_ago(days))
    assert on(client, "recall") == ["again", "borderline", "routine", "today"]


def test_an_exam_that_was_only_begun_meets_no_recall(client):
    client.screen("17", date=days_ago(400))
    client.call("POST", "/patients/1/exam")
    assert on(client, "recall") == ["17"]


def test_a_patient_at_the_camera_is_not_due_again(client):
    client.upload("17_left.jpg")
    assert not lists_with_anyone(client)


def test_the_eye_doctors_day_stands_beside_an_exam_from_before_the_outcome(client, overdue):
    client.screen("17", date=days_ago(50))
    record(client, overdue, "outcome", outcome="discharged", date=days_ago(40), recall=days_ago(1))
    assert on(client, "recall") == ["17"]
    client.screen("17")
    assert not on(client, "recall")


@pytest.mark.parametrize("name", ["moved", "deceased", "hospital_care"])
def test_a_marked_patient_is_not_invited_until_the_mark_is_taken_off(client, name):
    exam = client.screen("17", date=days_ago(400))
    assert mark(client, exam, name)["mark"] == name
    assert lists_with_anyone(client) == {"marked"}
    mark(client, exam, None)
    assert lists_with_anyone(client) == {"recall"}
    assert client.audit().count("mark patient") == 2


@pytest.mark.parametrize(("name", "stays"), [("moved", True), ("hospital_care", True), ("deceased", False)])
def test_only_death_takes_an_open_referral_off_the_list(client, overdue, name, stays):
    mark(client, overdue, name)
    assert bool(on(client, "overdue")) == stays


def test_hospital_care_must_be_marked_anew_each_year(client):
    exam = client.screen("17", date=days_ago(400))
    mark(client, exam, "hospital_care")
    go_ahead(client, 366)
    assert "Under hospital care" in client.listed("recall")[0]["follow_up"]
    mark(client, exam, "hospital_care")
    assert not on(client, "recall")


def test_a_mark_lapses_when_the_patient_comes_for_screening(client):
    mark(client, client.screen("17", date=days_ago(400)), "deceased")
    go_ahead(client, 1)
    client.screen("17", left=MODERATE)
    assert lists_with_anyone(client) == {"referred"}


def test_a_merge_keeps_the_steps_and_the_mark(client):
    kept, merged = (client.screen(patient, left=MODERATE, date=days_ago(100)) for patient in ("17", "71"))
    record(client, merged, "sent")
    mark(client, merged, "moved")
    client.call("POST", "/patients/2/merge", {"into": 1})
    (line,) = client.listed("overdue")
    assert (line["id"], line["step"], line["mark"]) == (kept["id"], "sent", "moved")


def test_erasing_leaves_nothing_of_the_follow_up(client, overdue, tmp_path):
    record(client, overdue, "sent", note="Phoned her sister Quirina")
    mark(client, overdue, "moved")
    client.call("DELETE", "/patients/1")
    assert not lists_with_anyone(client)
    assert not any(b"Quirina" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_list_is_exported_whole_with_text_as_text(client):
    client.screen("17", left=MODERATE, date=days_ago(100), name="=1+1")
    record(client, client.screen("18", left=PROLIFERATIVE, date=days_ago(100)), "sent")
    rows = list(csv.DictReader(io.StringIO(client.read("/follow-up/overdue.csv").decode())))
    assert [(row["patient"], row["name"], row["due"], row["step"]) for row in rows] == [
        ("18", "", days_ago(70), "sent"),
        ("17", "'=1+1", days_ago(10), ""),
    ]
    assert client.audit()[-1] == "export"


def sheets(client, **parameters):
    return [
        page.extract_text() for page in PdfReader(io.BytesIO(client.read("/letters.pdf", **parameters))).pages
    ]


def test_a_days_letters_are_one_file_each_in_its_patients_language(client):
    client.sign(client.screen("A17", date=days_ago(3)))
    client.sign(client.screen("A18", left=MODERATE))
    client.screen("A19", left=MODERATE)
    client.call("PATCH", "/patients/1", {"language": "es"})
    referred, routine = sheets(client)
    assert "A18" in referred and " your " in referred
    assert "A17" in routine and " sus " in routine
    assert client.audit().count("read report") == 2
    client.read("/letters.pdf", date=days_ago(3), status=404)


def test_a_days_letters_hold_last_versions_and_count_those_left_out(client):
    amended, reopened, deceased = (client.sign(client.screen(f"A{number}")) for number in (17, 18, 19))
    client.act(amended, "amend", grader="Grader B", note="New vessels.", left={"grade": 4})
    client.act(reopened, "reopen", note="The wrong eye.")
    mark(client, deceased, "deceased")
    assert client.read("/letters") == {
        "date": days_ago(0),
        "letters": 1,
        "reopened": 1,
        "disputed": 0,
        "deceased": 1,
    }
    (sheet,) = sheets(client)
    assert "Grader B" in sheet
