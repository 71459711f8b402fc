"""Whatever people do in whatever order, no request breaks and no stored decision is out of date."""

import random

import pytest
from clinic_helpers import days_ago, fundus, made_up_clinic
from made_up import BLURRED, HEALTHY, MODERATE, PROLIFERATIVE, tagged

from funduscope.clinic.assessing import exam_of
from funduscope.clinic.store import exams
from funduscope.clinic.wording import word_assessment
from funduscope.referral.assess import assess

IDS = ("17", "18", "17_2")


def do_something(client, chance, photos):
    def one(*choices):
        return chance.choice(choices)

    lines = client.listed() or [{"id": 1, "patient_number": 1}]
    exam, patient, other = (
        f"/exams/{one(*lines)['id']}",
        *(one(*lines)["patient_number"] or 1 for _ in "ab"),
    )
    photo, eye = f"/photos/{chance.randint(1, len(photos) + 1)}", one("left", "right")
    if chance.random() < 0.4:
        tags = one(
            None, None, tagged(day=days_ago(400)), tagged(one(*IDS), one("", "North"), name=one("Ann", "Bob"))
        )
        photos.append(fundus(one(HEALTHY, HEALTHY, BLURRED, MODERATE, PROLIFERATIVE), tags))
        name = one(f"{one(*IDS)}_{eye}.jpg", f"{one(*IDS)}_{eye}.jpg", "Copy of 17 macula.jpg")
        typed = one({}, {}, {"patient": one(*IDS)}, {"ask": "1"}, {"patient_number": patient, "confirm": "1"})
        return client.post("/api/photos", files={"photo": (name, one(photos[-1], one(*photos)))}, data=typed)
    signing = {"grader": "A", "note": "Why", eye: {"grade": one(0, 4, None)}}
    method, path, body = one(
        ("PUT", f"{photo}/owner", one({"patient": one(*IDS)}, {"patient_number": patient}, {"eye": eye})),
        ("PUT", f"{photo}/owner", {"today": True}),
        ("DELETE", photo, None),
        ("PATCH", f"{exam}/history", {one("laser", "symptoms"): one(True, False)}),
        ("POST", f"{exam}/close", None),
        ("POST", f"{exam}/reopen", {"note": "Why"}),
        ("POST", f"{exam}/{one('sign', 'sign', 'amend')}", signing),
        ("PATCH", f"/patients/{patient}", one({"name": one("Ann", "Bob", None)}, {"id": one(*IDS)})),
        ("POST", f"/patients/{patient}/merge", {"into": other, "confirm": True}),
        one(("DELETE", f"/patients/{patient}", None), ("GET", f"{exam}/report", None)),
    )
    return client.request(method, f"/api{path}", json=body)


@pytest.mark.parametrize("seed", range(3))
def test_every_unsigned_exam_says_what_a_fresh_assessment_would(tmp_path, seed):
    chance, photos = random.Random(seed), []
    with made_up_clinic(tmp_path) as client:
        for _ in range(60):
            reply = do_something(client, chance, photos)
            assert reply.status_code < 500
            lines = [line for line in client.listed() if line["state"] != "signed"]
            with client.clinic.database.transaction(write=False) as db:
                for line in lines:
                    fresh = assess(exam_of(db, exams.get(db, line["id"])), client.clinic.policy)
                    assert exams.assessment_of(db, line["id"]) == word_assessment(fresh), reply.request
