"""What the two letters say."""

import datetime
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from report_cases import OUTLINED, POLICY, assessed, patient, report_of, shot, signed, text_of

from funduscope.domain.exam import EarlierExam
from funduscope.domain.flags import Flag
from funduscope.domain.history import EyeHistory, History
from funduscope.domain.statements import EyeReading, Reading
from funduscope.errors import PhotoError
from funduscope.referral.policy import Rule
from funduscope.reports.report import Report
from funduscope.reports.wording import reason

DISEASE = "changes that diabetes may have caused"
LAST_YEAR = datetime.date(2025, 3, 1)


def to_patient(*photos, **fields):
    return text_of(report_of(assessed(*photos, **fields)), "patient")


def to_doctor(*photos, **fields):
    return text_of(report_of(assessed(*photos, **fields)), "doctor")


@pytest.mark.parametrize(
    ("history", "why"),
    [
        (History(symptoms=True), "problems with your sight"),
        (History(pregnant=True), "You are pregnant"),
        (History(laser=True), "You have had laser treatment"),
        (History(left=EyeHistory(acuity="6/60")), "Your sight test"),
    ],
)
def test_a_referral_for_the_history_speaks_of_that_and_not_of_disease(history, why):
    overruled = Reading(right=EyeReading(grade=0, edema=0), left=EyeReading(grade=0, edema=0))
    text = to_patient(shot("right", 3, 2), shot("left", 2), history=history, readings=[overruled])
    assert why in text and "see an eye doctor by" in text
    assert DISEASE not in text and "may show changes" not in text


@pytest.mark.parametrize(
    ("photo", "says"),
    [
        (shot("left", 2), DISEASE),
        (shot("left", 4), "as soon as you can, and by 3 April 2026"),
        (shot("left", 1), "slight changes from diabetes, which need no treatment now"),
        (shot("left", 0, risk="referable"), "may show changes"),
        (shot("left", None, risk="referable"), "may show changes"),
        (shot("left", None), "do not have a clear photo of each eye"),
        (shot("left", 0, limits=("off_centre",)), "could not see this eye well enough"),
        (shot("left", 0, risk="borderline"), "Please come for new photos by 2 June 2026"),
        (shot("left", 0, other=("laser",)), "may show scars from laser"),
    ],
)
def test_the_patient_is_told_what_the_eye_showed(photo, says):
    text = to_patient(shot("right"), photo)
    assert says in text
    assert text.count("No sign of damage") == 1  # of the right eye alone
    assert (DISEASE in text) == ((photo.findings.grade or 0) >= 2)


@pytest.mark.parametrize(
    ("outcome", "says"),
    [
        ("refer", "for another reason"),
        ("refer_today", "see an eye doctor today"),
        ("photograph_again", "has asked for new ones"),
    ],
)
def test_the_patient_is_told_the_graders_outcome(outcome, says):
    text = to_patient(readings=[Reading(outcome=outcome)])
    assert says in text and DISEASE not in text


def test_a_treated_eye_is_called_neither_healthy_nor_in_danger():
    text = to_patient(shot("right", 4), shot("left", 3), readings=[Reading(outcome="treated_stable")])
    assert text.count("Treated before, and stable now") == 2
    assert "no sign of damage" not in text.lower() and DISEASE not in text


def test_an_eye_once_signed_as_severe_is_never_called_healthy():
    earlier = EarlierExam(date=LAST_YEAR, decision="urgent", signed=True, grades={"left": 4})
    text = to_patient(earlier=[earlier])
    assert "Left eye An earlier exam found serious changes" in text


def test_a_policy_that_refers_mild_disease_does_not_make_it_dangerous():
    policy = POLICY.replace(rules=(*POLICY.rules, Rule(grade=1, decision="refer", days=90)))
    text = to_patient(shot("right", 1), shot("left"), policy=policy)
    assert "need a closer look" in text and DISEASE not in text


def test_a_routine_letter_does_not_cancel_an_open_referral():
    text = to_patient(earlier=[EarlierExam(date=LAST_YEAR, decision="refer")])
    assert "After your exam of 1 March 2025" in text and "please still go" in text


def test_a_patient_with_one_eye_is_not_told_of_both():
    text = to_patient(shot("right"), history=History(left=EyeHistory(unavailable="absent")))
    assert "next screening" in text and "both eyes" not in text and "Left eye Recorded as absent" in text


def test_the_doctor_gets_every_ground_and_the_history():
    history = History(right=EyeHistory(acuity="6/60"), symptoms=True, laser=True, pregnant=True)
    text = to_doctor(shot("right", 3), shot("left", 1), history=history)
    for part in (
        "Right eye: Severe diabetic retinopathy.",
        "Left eye: Mild diabetic retinopathy was seen.",
        "Right eye: Visual acuity is reduced.",
        "Visual acuity 6/60",
        "Visual acuity Not recorded",
        "reports visual symptoms",
        "has had laser treatment",
        "is pregnant",
        "Visual symptoms: yes · Earlier laser treatment: yes · Pregnancy: yes",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("photo", "reading"),
    [
        (shot("left", None), None),
        (shot("left", 0), "ungradable"),
        (shot("left", 0, risk="referable"), "ungradable"),
        (shot("left", 3, 2), "ungradable"),
    ],
)
def test_an_ungradable_eye_gets_one_statement(photo, reading):
    report = report_of(
        assessed(shot("right", 2, 1), photo, readings=[Reading(left=EyeReading(grade=reading))])
    )
    left = report.for_doctor.eyes[1]
    assert (left.statement, left.facts) == ("Could not be graded", (("Visual acuity", "Not recorded"),))
    assert report.pictures[left.figures[0].picture] != OUTLINED
    for claim in ("no hard exudates", "No diabetic retinopathy", "likeliest", "No sign of damage"):
        assert claim not in text_of(report)


def test_a_healthy_patients_report_speaks_of_both_eyes_and_has_no_internal_notes():
    text = text_of(report_of(assessed(flags=[Flag(code="name_gives_other_eye"), Flag(code="no_eye")])))
    assert "Both eyes: No diabetic retinopathy was seen." in text and "photos of both eyes" in text
    assert "Right eye:" not in text and "file" not in text and "assigned" not in text


def test_a_doubt_of_whose_photos_these_are_stands_until_someone_signs():
    doubtful = assessed(flags=[Flag(code="same_photo")])
    assert "yet to confirm" in text_of(report_of(doubtful), "doctor")
    assert "yet to confirm" not in text_of(report_of(doubtful, signature=signed()))


def test_the_graders_note_is_for_the_doctor_alone():
    report = report_of(signature=signed(note="Poor attender."))
    assert "Poor attender." in text_of(report, "doctor")
    assert "Poor attender." not in text_of(report, "patient")


def test_other_findings_are_signs_and_leave_the_result_alone():
    photos = shot("right", other=("glaucoma", "cataract")), shot("left")
    assert "Signs of glaucoma and cataract." in to_doctor(*photos)
    assert "None named; not ruled out" in to_doctor(*photos)
    assert "possible signs of glaucoma and cataract" in to_patient(*photos)
    assert "Your next screening" in to_patient(*photos)


def test_what_was_not_screened_for_depends_on_the_model():
    older = text_of(report_of(assessed(shot("right", other=None), shot("left", other=None))))
    assert older.count("are not screened for.") == 2 and "Other conditions Not assessed" in older
    assert text_of(report_of()).count("misses many: if it names none, one may still be there") == 2


def test_maps_are_made_only_for_an_eye_with_disease():
    asked = []
    report = report_of(
        assessed(shot("right"), shot("left", 3, frame=1)),
        overlay=lambda file, frame, side: asked.append(frame) or OUTLINED,
    )
    assert asked == [1]
    assert (
        report.for_doctor.eyes[1].figures[0].caption
        == "Left eye · frame 2 · lesions outlined by the software"
    )


def test_the_frame_that_was_graded_is_shown():
    frames, file = [Image.new("RGB", (80, 80), colour) for colour in ("#b05020", "#2050b0")], io.BytesIO()
    frames[0].save(file, "TIFF", save_all=True, append_images=frames[1:])
    report = report_of(assessed(shot("left", 3, frame=1)), original=lambda _: file.getvalue(), overlay=None)
    red, _, blue = np.asarray(Image.open(io.BytesIO(report.pictures[0])))[0, 0]
    assert blue > red


def test_the_doctor_gets_every_photo_the_worst_first():
    report = report_of(assessed(shot("left", None), shot("left", 3), shot("right")))
    assert [figure.caption for figure in report.for_doctor.eyes[1].figures] == [
        "Left eye · photo 1 of 2 · lesions outlined by the software",
        "Left eye · photo 2 of 2",
    ]


def test_a_picture_that_cannot_be_drawn_does_not_stop_the_report():
    def crash(*_):
        raise PhotoError("It died.")

    text = text_of(report_of(assessed(shot("left", 4)), overlay=crash))
    assert "Refer urgently" in text and "the photo cannot be shown" in text and "Outlines" not in text


def test_a_photo_of_nobody_is_named_by_its_file_whatever_its_bytes():
    report = report_of(assessed(shot(None, 2, path="/home/ann/x\udcff.jpg"), patient=None))
    assert "Not assigned (x\\udcff.jpg)" in text_of(report) and "/home/ann" not in report.model_dump_json()


def test_disease_in_a_photo_of_no_stated_eye_is_not_laid_on_either():
    photos = shot("right"), shot("left"), shot(None, 2)
    assert "Eye not stated: Moderate diabetic retinopathy." in to_doctor(*photos)
    assert "Eye not stated Changes that an eye doctor needs to see" in to_patient(*photos)


def test_a_dicom_name_is_written_as_people_do():
    assert "Name Jane Doe" in to_patient(patient=patient(name="Doe^Jane"))


photos = st.lists(
    st.builds(
        shot,
        st.sampled_from(["right", "left", None]),
        st.none() | st.integers(0, 4),
        st.integers(0, 2),
        risk=st.sampled_from([None, "referable", "urgent"]),
        other=st.sampled_from([None, (), ("laser",), ("glaucoma",)]),
        limits=st.sampled_from([(), ("thumbnail",)]),
    ),
    min_size=1,
    max_size=4,
)
eye_readings = st.builds(
    EyeReading, grade=st.sampled_from([None, 0, 1, 3, "ungradable"]), edema=st.sampled_from([None, 0, 2])
)
outcomes = st.sampled_from([None, "refer", "refer_today", "photograph_again", "treated_stable"])


@given(photos, st.builds(Reading, right=eye_readings, left=eye_readings, outcome=outcomes), st.booleans())
def test_any_exam_gives_letters_that_agree_with_its_decision_and_can_be_kept(photos, reading, closed):
    assessment = assessed(*photos, readings=[reading], closed=closed)
    report = report_of(assessment)
    assert ("see an eye doctor" in report.for_patient.headline) == assessment.referred
    assert report.for_patient.summary and report.for_doctor.summary
    for told, shown, eye in zip(
        report.for_patient.eyes[:2], report.for_doctor.eyes, assessment.eyes, strict=False
    ):
        if told.statement.startswith("No sign"):
            assert (eye.grade, eye.edema or 0) == (0, 0)
            assert all(report.pictures[figure.picture] != OUTLINED for figure in shown.figures)
    assert Report.model_validate_json(report.model_dump_json()) == report


def test_a_grade_is_said_once_where_proliferative_disease_is_suspected():
    exam = assessed(shot("right"), shot("left", 3, risk="urgent"))
    assert reason(exam).count("Severe diabetic retinopathy") == 1
    assert reason(exam.eye("left")).count("Severe diabetic retinopathy") == 1
    assert "cannot be ruled out" in reason(exam)
