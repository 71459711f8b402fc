"""Which patient, eye and day an uploaded photo is filed under."""

import datetime
from concurrent.futures import ThreadPoolExecutor

import clinic_helpers
import pytest
from clinic_helpers import days_ago, flags_of, fundus, made_up_clinic
from made_up import BLURRED, BORDERLINE, HEALTHY, PROLIFERATIVE, seen, tagged

from funduscope.domain.tags import Camera, Tags

client = clinic_helpers.client
BORN = datetime.date(1960, 1, 2)


def test_last_years_photos_do_not_clear_todays(client):
    for eye in ("OS", "OD"):
        client.upload(f"17_{eye}.jpg", fundus(tags=tagged(day=days_ago(365))))
        today = client.upload(f"17_{eye} (2).jpg", fundus(BLURRED))["exam"]
    client.act(today, "close")
    assert [(line["date"], line["decision"]) for line in client.listed()] == [
        (str(days_ago(0)), "refer"),
        (str(days_ago(365)), "routine"),
    ]


@pytest.mark.parametrize("day", [datetime.date(1900, 1, 1), datetime.date(9999, 12, 31)])
def test_an_impossible_day_is_passed_over(client, day):
    exam = client.upload("17_left.jpg", fundus(tags=tagged(day=day)))["exam"]
    assert exam["assessment"]["date"] == str(days_ago(0)) and "date_passed_over" in flags_of(exam)


def test_the_operator_is_asked_about_an_old_day_and_can_confirm_today(client):
    photo = fundus(tags=tagged(day=days_ago(900)))
    assert client.upload("17_left.jpg", photo, status=409, ask=True)["question"]["conflicts"] == ["date"]
    assert client.listed() == []
    exam = client.upload("17_left.jpg", photo, ask=True, today=True)["exam"]
    assert (exam["assessment"]["date"], exam["state"]) == (str(days_ago(0)), "open")


def test_case_does_not_count_in_an_id_and_leading_zeros_do(client):
    for patient, eye in (("ab12", "left"), (" AB12 ", "right"), ("0ab12", "left")):
        client.upload("x.jpg", patient=patient, eye=eye)
    assert client.decisions() == [("ab12", "routine"), ("0ab12", "retake")]


@pytest.mark.parametrize(
    "other", [{"issuer": "South"}, {"birth_date": BORN}, {"sex": "male"}, {"name": "Bob"}]
)
def test_two_people_under_one_id_do_not_clear_each_other(client, other):
    first = {"issuer": "North", "birth_date": BORN.replace(year=1970), "sex": "female", "name": "Ann"}
    client.upload("a.dcm", fundus(tags=tagged("17", eye="left", **first)))
    client.upload("b.dcm", fundus(tags=tagged("17", eye="right", **first | other)))
    assert client.decisions() == [("17", "retake")] * 2
    assert [("conflict" in flags_of(client.again(line))) for line in client.listed()] == [
        "issuer" not in other
    ] * 2


@pytest.mark.parametrize("placeholder", ["anonymous", "04-03-2026", "DSC_0001", "1.23457E+11"])
def test_a_placeholder_names_nobody_by_any_route(client, placeholder):
    client.upload("a.jpg", patient=placeholder, eye="left")
    exam = client.upload(f"{placeholder}_right.jpg")["exam"]
    assert [line["patient"] for line in client.listed()] == [None, None]
    assert "patient's id" in exam["unassigned"]
    client.call("POST", "/patients", {"id": placeholder}, status=422)
    client.call("PUT", "/photos/1/owner", {"patient": placeholder, "eye": "left"}, status=422)


@pytest.mark.parametrize("stray", ["17_2_OS.jpg", "Copy of 17_OS.jpg"])
def test_an_urgent_photo_that_may_be_the_patients_keeps_them_from_routine(client, stray):
    exam = client.screen("17")
    photo = client.upload(stray, fundus(PROLIFERATIVE))["photo"]
    assert client.again(exam)["assessment"]["decision"] == "urgent"
    client.call("PUT", f"/photos/{photo['id']}/owner", {"patient": "18", "eye": "left"})
    assert (client.again(exam)["assessment"]["decision"], client.again(exam)["to_review"]) == (
        "routine",
        False,
    )


@pytest.mark.parametrize(
    ("name", "tags", "conflict"),
    [
        ("18_left.jpg", None, "patient"),
        ("17_right.jpg", None, "eye"),
        ("a.dcm", tagged("18"), "patient"),
        ("a.dcm", tagged("17", name="Roe^Bob"), "name"),
        ("a.dcm", tagged("17", birth_date=BORN), "birth_date"),
    ],
)
def test_at_the_camera_a_conflict_is_a_question_that_the_operator_settles(client, name, tags, conflict):
    record = client.call("POST", "/patients", {"id": "17", "name": "Ann Doe", "birth_date": "1970-01-01"})
    photo, chosen = fundus(tags=tags), {"patient_number": record["number"], "eye": "left", "ask": True}
    assert client.upload(name, photo, status=409, **chosen)["question"]["conflicts"] == [conflict]
    assert client.listed() == []
    exam = client.upload(name, photo, status=201, confirm=True, **chosen)["exam"]
    assert exam["patient"] == {key: record[key] for key in exam["patient"]} | {"last_exam": str(days_ago(0))}
    assert (exam["photos"][0]["result"]["eye"], flags_of(exam)) == ("left", set())


def test_confirming_overrules_a_record_only_for_a_patient_who_was_named(client):
    client.upload("17_left.jpg", name="Ann")
    client.upload("a.dcm", fundus(tags=tagged("17", eye="right", name="Bob")), confirm=True)
    assert client.decisions() == [("17", "retake")] * 2


def test_with_nobody_to_ask_a_conflict_keeps_the_photo_apart_and_flags_both(client):
    exams = client.screen("17"), client.screen("18")
    apart = client.upload("18_left.jpg", patient="17")["exam"]
    assert (apart["patient"], apart["unassigned"]) == (
        None,
        "The file's name gives the patient as 18, not 17.",
    )
    assert [flags_of(client.again(exam)) for exam in exams] == [{"kept_apart"}] * 2
    assert [(line["file"], line["unassigned"]) for line in client.listed("unassigned")] == [
        ("18_left.jpg", apart["unassigned"])
    ]


def test_a_photo_fills_a_gap_in_the_record_and_never_renames(client):
    client.upload("a.dcm", fundus(tags=tagged("17", eye="left", name="Doe^Jane")))
    later = fundus(tags=tagged("17", eye="right", name="Jane Mary Doe", birth_date=BORN))
    patient = client.upload("b.dcm", later)["exam"]["patient"]
    assert (patient["number"], patient["name"], patient["birth_date"]) == (1, "Jane Doe", str(BORN))


def test_a_registered_patient_is_known_by_the_issuer_of_their_photos(client):
    number = client.call("POST", "/patients", {"id": "17"})["number"]
    client.upload("a.dcm", fundus(tags=tagged("17", "North", "left")), patient_number=number)
    client.upload("b.dcm", fundus(tags=tagged("17", "North", "right")))
    assert client.decisions() == [("17", "routine")]


def test_a_past_under_the_same_id_with_an_issuer_puts_the_exam_before_a_grader(client):
    client.upload("a.dcm", fundus(PROLIFERATIVE, tagged("17", "North", "left", days_ago(365))))
    exam = client.screen("17")
    assert (exam["assessment"]["decision"], exam["to_review"]) == ("routine", True)


def test_the_same_photo_sent_four_times_at_once_is_stored_once(client):
    photo = fundus()
    with ThreadPoolExecutor(4) as pool:
        receipts = list(pool.map(lambda _: client.upload("17_left.jpg", photo), range(4)))
    assert sorted(receipt["duplicate"] for receipt in receipts) == [False, True, True, True]
    assert {receipt["photo"]["id"] for receipt in receipts} == {1}


def test_a_repeat_may_tell_the_patient_that_the_first_sending_lacked(client):
    photo = fundus()
    client.upload("unnamed.jpg", photo, status=201)
    assert client.upload("17_left.jpg", photo, status=200)["photo"]["result"]["eye"] == "left"
    assert client.decisions() == [("17", "retake")]


def test_one_photo_under_two_patients_is_a_question_or_flags_both(client):
    photo = fundus()
    first = client.upload("17_left.jpg", photo)["exam"]
    assert "patient 17" in client.upload("x.jpg", photo, status=409, patient="18", ask=True)["detail"]
    second = client.upload("18_left.jpg", photo, status=201)["exam"]
    assert flags_of(client.again(first)) == flags_of(second) == {"same_photo"}


def test_the_second_eye_joins_a_finished_exam(client):
    client.act(client.upload("17_left.jpg")["exam"], "close")
    client.upload("17_right.jpg")
    assert client.decisions() == [("17", "routine")]


def test_the_third_blurred_try_is_referred_and_asks_for_no_more(client):
    receipts = [client.upload("17_left.jpg", fundus(BLURRED)) for _ in range(3)]
    eyes = [receipt["exam"]["assessment"]["eyes"][1] for receipt in receipts]
    assert [receipt["retake"] for receipt in receipts] == [True, True, False]
    assert [(eye["headline"], bool(eye["advice"])) for eye in eyes[1:]] == [
        ("Take again", True),
        ("Now referred", False),
    ]


def test_the_chosen_folder_gives_a_day_and_only_those_below_it_an_issuer(client):
    for path in (
        "Monday/17_left.jpg",
        "Tuesday/17_right.jpg",
        "Van 2020-03-04/17_left.jpg",
        "x/east/17_left.jpg",
    ):
        client.upload(path.rpartition("/")[2], path=path)
    assert [(line["issuer"], line["date"]) for line in reversed(client.listed(newest=True))] == [
        (None, str(days_ago(0))),
        (None, "2020-03-04"),
        ("east", str(days_ago(0))),
    ]
    assert (
        client.upload("x.jpg", patient="east/17", eye="right")["exam"]["assessment"]["decision"] == "routine"
    )


def test_each_photo_records_its_site_and_camera(tmp_path):
    with made_up_clinic(tmp_path, site="Town", camera="Old one") as client:
        client.upload("17_left.jpg")
        client.upload("17_left.jpg", fundus(tags=Tags(camera=Camera(make="Acme", model="R1"))))
        exam = client.upload("17_left.jpg", site="Van", camera="Handheld")["exam"]
    assert [(photo["site"], photo["camera"]) for photo in exam["photos"]] == [
        ("Town", "Old one"),
        ("Town", "Acme R1"),
        ("Van", "Handheld"),
    ]


@pytest.mark.parametrize("content", [b"", b"no picture", b"%PDF-1.7"])
def test_what_is_no_photo_makes_no_patient(client, content):
    client.upload("17_left.jpg", content, status=422)
    assert client.read("/patients")["patients"] == []


@pytest.mark.parametrize(
    ("findings", "listed"),
    [(HEALTHY, False), (BORDERLINE, True), (seen(0, "low", other=("glaucoma",)), True)],
)
def test_borderline_and_other_findings_go_to_review(client, findings, listed):
    client.screen("17", left=findings)
    assert len(client.listed("review")) == listed


@pytest.mark.parametrize(("share", "least", "most"), [(0.5, 2, 28), (1, 30, 30)])
def test_a_share_of_routine_exams_gets_a_second_look(tmp_path, share, least, most):
    with made_up_clinic(tmp_path, second_look=share) as client:
        for patient in range(30):
            client.screen(patient + 1)
        lines = client.listed("review")
    assert least <= len(lines) <= most and all(line["second_look"] for line in lines)
