"""Moving and removing photos, history, finishing and reopening, and patients' records."""

import clinic_helpers
import pytest
from clinic_helpers import days_ago, flags_of, fundus
from made_up import MODERATE, PROLIFERATIVE, tagged

from funduscope.clinic import exams

client = clinic_helpers.client


def move(client, receipt, status=None, **owner):
    return client.call("PUT", f"/photos/{receipt['photo']['id']}/owner", owner, status=status)


def record(client, exam, status=None, **history):
    return client.call("PATCH", f"/exams/{exam['id']}/history", history, status=status)


@pytest.mark.parametrize("own_name", ["", "Ann"])
def test_a_name_leaves_with_its_photo(client, own_name):
    earlier, exam = client.screen("17", name=own_name, date=days_ago(30)), client.screen("17", name=own_name)
    moved = move(client, client.upload("x.jpg", patient="17", eye="left", name="Bob"), patient="71")
    assert (moved["patient"]["name"], client.again(earlier)["assessment"]["name"]) == (None, own_name or None)
    assert flags_of(client.sign(exam)) == set()
    assert b"Bob" not in client.read(f"/exams/{exam['id']}/report")
    assert [one["id"] for one in client.read("/patients")["patients"]] == ["71", "17"]


def test_a_history_stays_with_its_patient(client):
    receipt = client.upload("17_left.jpg")
    record(client, receipt["exam"], pregnant=True)
    assert not move(client, receipt, patient="18")["assessment"]["history"]["pregnant"]
    assert client.again(receipt["exam"])["assessment"]["history"]["pregnant"]


def test_a_photo_moved_to_a_finished_exam_joins_it(client):
    client.act(client.upload("17_left.jpg")["exam"], "close")
    move(client, client.upload("71_right.jpg"), patient="17")
    assert client.decisions() == [("17", "routine")]


def test_moving_a_photo_keeps_its_due_date(client):
    client.clinic.today = lambda: days_ago(20)
    receipt = client.upload("17_left.jpg", fundus(PROLIFERATIVE))
    client.clinic.today = lambda: days_ago(0)
    assert move(client, receipt, patient="18")["assessment"]["due"] == receipt["exam"]["assessment"]["due"]


def test_a_move_can_be_repeated_and_is_not_undone_by_the_same_upload(client):
    photo = fundus()
    receipt = client.upload("17_left.jpg", photo)
    assert move(client, receipt, patient="18", eye="right") == move(
        client, receipt, patient="18", eye="right"
    )
    assert client.upload("17_left.jpg", photo, status=200)["exam"]["patient"]["id"] == "18"
    assert client.audit() == ["add photo", "assign photo"]


def test_an_eye_or_a_day_can_be_given_alone(client):
    client.upload("17_left.jpg")
    receipt = client.upload("x.jpg", fundus(tags=tagged(day=days_ago(900))), patient="17")
    move(client, receipt, eye="right")
    move(client, receipt, date="2999-01-01", status=422)
    move(client, receipt, today=True)
    assert client.decisions() == [("17", "routine")]


def test_no_photo_enters_or_leaves_a_signed_exam(client):
    exam = client.sign(client.screen("17"))
    move(client, client.upload("18_left.jpg"), patient="17", status=409)
    move(client, {"photo": exam["photos"][0]}, patient="19", status=409)
    client.call("DELETE", "/photos/1", status=409)
    record(client, exam, laser=True, status=409)
    assert client.again(exam) == exam
    assert [one["id"] for one in client.read("/patients")["patients"]] == ["18", "17"]


def test_a_removed_photo_takes_along_what_only_it_had_made(client):
    photo = fundus()
    client.upload("17_left.jpg", photo)
    assert client.call("DELETE", "/photos/1")["exam"] is None
    assert (client.listed(), client.read("/patients")["patients"]) == ([], [])
    assert client.upload("17_left.jpg", photo, status=201)["photo"]["id"] == 2


def test_a_removed_photo_that_shows_disease_is_kept_for_review(client):
    exam = client.screen("17")
    stranger = client.upload("17_left.jpg", fundus(PROLIFERATIVE))["photo"]
    removal = client.call("DELETE", f"/photos/{stranger['id']}")
    assert (removal["exam"]["id"], removal["exam"]["assessment"]["decision"]) == (exam["id"], "routine")
    assert [(line["id"], line["decision"]) for line in client.listed("review")] == [
        (removal["kept"], "urgent")
    ]


def test_a_photo_that_was_taken_out_says_whose_it_was_and_is_erased_only_if_it_names_them(client):
    for name in ("17_left.jpg", "IMG_0001.jpg"):
        photo = client.upload(name, fundus(PROLIFERATIVE), patient="17")["photo"]
        client.call("PATCH", "/patients/1", {"name": "Ann"})
        client.call("DELETE", f"/photos/{photo['id']}")
    assert client.call("DELETE", "/patients/1")["unassigned"] == 1
    (line,) = client.listed()
    assert line["file"] == "IMG_0001.jpg" and "patient 17's exam" in line["unassigned"]


@pytest.mark.parametrize("method", ["PATCH", "PUT"])
def test_two_stations_edits_of_a_history_both_count(client, method):
    exam = client.screen("17")
    for change in ({"symptoms": True}, {"left": {"acuity": "6/60"}}, {"left": {"unavailable": None}}):
        history = client.call(method, f"/exams/{exam['id']}/history", change)["history"]
    assert (history["symptoms"], history["left"]["acuity_written"]) == (True, "6/60")


@pytest.mark.parametrize("acuity", ["6/60", "20/200", "0,3", "HM", "logMAR 1.0", 0.1, 2.7])
def test_poor_acuity_refers_however_it_is_written(client, acuity):
    assert record(client, client.screen("17"), left={"acuity": acuity})["assessment"]["decision"] == "refer"


@pytest.mark.parametrize("acuity", ["2.7", "good", 60, -1])
def test_an_unclear_acuity_is_refused_with_the_ways_to_write_it(client, acuity):
    assert "6/12" in record(client, client.screen("17"), left={"acuity": acuity}, status=422)["detail"]


def test_history_can_come_before_any_photo(client):
    number = client.call("POST", "/patients", {"id": "17"})["number"]
    exam = client.call("POST", f"/patients/{number}/exam")
    assert client.call("POST", f"/patients/{number}/exam") == exam and client.listed() == []
    client.act(exam, "close", status=409)
    record(client, exam, symptoms=True)
    assert client.screen("17")["id"] == exam["id"] and client.decisions() == [("17", "refer")]


def test_finishing_can_be_repeated_and_undone_but_not_done_unseen(client):
    seen_before = client.upload("17_left.jpg")["exam"]
    exam = client.upload("17_left.jpg")["exam"]
    client.act(exam, "close", revision=seen_before["revision"], status=409)
    closed = client.act(exam, "close", revision=exam["revision"])
    assert client.act(exam, "close", revision=exam["revision"]) == closed
    reopened = client.act(exam, "reopen")
    assert [one["assessment"]["decision"] for one in (closed, reopened)] == ["refer", "retake"]


def test_an_exam_left_open_overnight_is_closed_and_referred(client):
    exam = client.upload("17_left.jpg")["exam"]
    client.clinic.today = lambda: days_ago(-1)
    exams.keep_up(client.clinic)
    assert client.decisions() == [("17", "refer")]
    client.act(exam, "reopen", status=409)


def test_a_name_that_was_mistyped_can_be_corrected(client):
    client.upload("17_left.jpg", name="Jon")
    client.upload("17_right.jpg", name="John", ask=True, status=409)
    client.call("PATCH", "/patients/1", {"name": "John"})
    exam = client.upload("17_right.jpg", name="John", ask=True)["exam"]
    assert (exam["assessment"]["name"], exam["assessment"]["decision"], flags_of(exam)) == (
        "John",
        "routine",
        set(),
    )


@pytest.mark.parametrize(("name", "decisions"), [("John", ["routine"]), (None, ["retake", "retake"])])
def test_correcting_a_name_joins_the_records_that_it_had_split_and_clearing_it_does_not(
    client, name, decisions
):
    client.upload("17_left.jpg", name="Jon")
    client.upload("17_right.jpg", name="John")
    client.call("PATCH", "/patients/1", {"name": name})
    assert [line["decision"] for line in client.listed()] == decisions


def test_correcting_a_name_never_joins_two_signed_pasts(client):
    client.sign(client.screen("17", name="Jon"))
    client.sign(client.screen("17", name="John"))
    client.call("PATCH", "/patients/1", {"name": "John"})
    assert len(client.read("/patients")["patients"]) == 2


def test_merging_joins_a_days_exams_and_their_histories(client):
    client.upload("17_left.jpg", name="Jon")
    record(client, client.upload("17_right.jpg", name="John")["exam"], symptoms=True)
    client.call("POST", "/patients/1/merge", {"into": 2}, status=409)
    (line,) = client.call("POST", "/patients/1/merge", {"into": 2, "confirm": True})["exams"]
    exam = client.again(line)
    assert (line["name"], len(exam["photos"]), flags_of(exam)) == ("John", 2, set())
    assert exam["assessment"]["grounds"][0]["code"] == "symptoms"


def test_merging_brings_the_past_to_bear_and_leaves_a_signed_report_as_it_was(client):
    old = client.sign(client.screen("71", left=PROLIFERATIVE, date=days_ago(365)))
    report, exam = client.read(f"/exams/{old['id']}/report"), client.screen("17")
    client.call("POST", "/patients/1/merge", {"into": 2})
    assert "follows_severe" in flags_of(client.again(exam))
    assert client.again(old)["assessment"] == old["assessment"]
    assert client.read(f"/exams/{old['id']}/report") == report


def test_an_id_can_be_corrected_but_not_to_another_patients(client):
    exam, _ = client.screen("71"), client.screen("18")
    client.call("PATCH", "/patients/1", {"id": "18"}, status=409)
    client.call("PATCH", "/patients/1", {"id": "17", "language": "Spanish"})
    exam = client.again(exam)
    assert (exam["assessment"]["patient"], exam["patient"]["language"]) == ("17", "es")


def test_registering_twice_makes_one_record_and_another_person_is_refused(client):
    client.call("POST", "/patients", {"id": "17", "name": "Ann"}, status=201)
    assert client.call("POST", "/patients", {"id": "17", "name": "ann", "sex": "female"}, status=200)["sex"]
    assert "name" in client.call("POST", "/patients", {"id": "17", "name": "Bob"}, status=409)["detail"]
    client.call("POST", "/patients", {"id": "18", "birth_date": "2999-01-01"}, status=422)


@pytest.mark.parametrize(
    ("text", "found"),
    [("maria", ["A-170"]), ("LOPEZ, mar", ["A-170"]), ("17", ["17", "A-170"]), ("%", []), ("' OR 1 --", [])],
)
def test_search_takes_parts_of_an_id_or_a_name(client, text, found):
    client.screen("17")
    client.upload("x.jpg", patient="A-170", name="López^María")
    assert [one["id"] for one in client.read("/patients", q=text)["patients"]] == found
    assert sorted(line["patient"] for line in client.listed(q=text)) == found


def test_a_signed_grade_4_with_laser_carries_forward(client):
    old = client.screen("17", left=MODERATE, date=days_ago(365))
    record(client, old, laser=True)
    client.sign(old, left={"grade": 4})
    assert len(client.read("/patients/1")["carried"]) == 3
    exam = client.screen("17")
    assert flags_of(exam) >= {"follows_laser", "follows_severe", "follows_open_referral"}
    assert (exam["previous"], [line["id"] for line in client.listed("review")]) == (old["id"], [exam["id"]])


def test_signing_an_old_exam_late_reaches_the_exam_after_it(client):
    old, exam = client.screen("17", date=days_ago(365)), client.screen("17")
    client.sign(old, left={"grade": 3})
    assert (exam["to_review"], client.again(exam)["to_review"]) == (False, True)


def test_the_count_of_changes_moves_only_with_a_change(client):
    exam = client.screen("17")
    before = client.read("/changes")
    client.listed(), client.again(exam), client.act(exam, "preview"), record(client, exam, laser=False)
    assert client.read("/changes") == before
    record(client, exam, laser=True)
    assert client.read("/changes")["count"] > before["count"]
