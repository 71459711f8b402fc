"""From an exam to its decision."""

import datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import (
    BLURRED,
    BLURRED_WITH_DISEASE,
    BORDERLINE,
    DISC_CENTRED,
    HEALTHY,
    LAST_YEAR,
    MILD,
    MODERATE,
    PROLIFERATIVE,
    SEVERE,
    TODAY,
    UNREADABLE,
    filed,
    seen,
    tagged,
)

from funduscope.domain.exam import EarlierExam, Exam
from funduscope.domain.grounds import URGENCY
from funduscope.domain.history import History
from funduscope.domain.patient import Patient, PatientId
from funduscope.domain.scales import OTHER_FINDINGS
from funduscope.domain.statements import GraderOutcome, Reading
from funduscope.referral.assess import assess
from funduscope.referral.photo import photo_ground
from funduscope.referral.policy import Policy, load_policy, policy_names

POLICIES = {name: load_policy(name) for name in policy_names()}
MAYBE_PROLIFERATIVE = seen(3, "urgent")
LASERED = seen(0, "low", other=("laser",))
FINDINGS = st.sampled_from(
    [
        *(HEALTHY, MILD, BORDERLINE, MODERATE, SEVERE, PROLIFERATIVE, MAYBE_PROLIFERATIVE, LASERED),
        *(BLURRED, BLURRED_WITH_DISEASE, DISC_CENTRED, UNREADABLE),
    ]
)


def assessed(*left, right=(HEALTHY,), unknown=(), policy="ico-high", **fields):
    """Patient 17's exam of today. The right eye is healthy, unless it is given."""
    names = {"17_OD": right, "17_OS": left, "17": unknown}
    photos = [
        filed(f"{name} ({number}).jpg", findings)
        for name, some in names.items()
        for number, findings in enumerate(some)
    ]
    exam = Exam(**{"patient": Patient(id=PatientId(id="17")), "date": TODAY, "photos": photos, **fields})
    return assess(exam, POLICIES[policy] if isinstance(policy, str) else policy)


def outcome(*left, **options):
    assessment = assessed(*left, **options)
    return assessment.decision, assessment.days


def read(**left):
    return [Reading(left=left)]


def codes(things):
    return [thing.code for thing in things]


def earlier(**fields):
    return [EarlierExam(**{"date": LAST_YEAR, "decision": "routine", "signed": True, **fields})]


# The policy's table


@pytest.mark.parametrize(
    ("policy", "days", "edema_days"),
    [
        ("ico-high", [365, 180, 90, 90, 30], 30),
        ("ico-low", [365, 365, 180, 90, 30], 30),
        ("ada", [365, 365, 90, 0, 0], 0),
        ("england", [365, 365, 91, 91, 14], 91),
    ],
)
def test_the_tables(policy, days, edema_days):
    found = [outcome(one, policy=policy) for one in (HEALTHY, MILD, MODERATE, SEVERE, PROLIFERATIVE)]
    assert [interval for _, interval in found] == days
    assert [decision == "routine" for decision, _ in found] == [True, True, False, False, False]
    assert found[4][0] == "urgent"
    assert outcome(seen(2, "referable", edema=2), policy=policy)[1] == edema_days


def test_the_due_date_counts_from_the_exam():
    assert assessed(MODERATE).due == datetime.date(2026, 8, 30)


def test_the_english_grades():
    eyes = assessed(seen(3, "referable", edema=2), policy="england").eyes
    assert [eye.label for eye in eyes] == ["R0M0", "R2M1"]


def test_in_england_exudates_away_from_the_fovea_are_m0():
    assessment = assessed(seen(1, "referable", edema=1), policy="england")
    assert (assessment.decision, assessment.eye("left").label) == ("routine", "R1M0")


@pytest.mark.parametrize(
    ("findings", "acuity", "decision", "label"),
    [
        (MILD, "6/12", "refer", "R1M1"),
        (MILD, "logMAR 0.3", "refer", "R1M1"),
        (MILD, "6/9", "routine", "R1M0"),
        (HEALTHY, "6/12", "routine", "R0M0"),
    ],
)
def test_in_england_a_lesion_with_6_12_or_worse_is_m1(findings, acuity, decision, label):
    assessment = assessed(findings, policy="england", history={"left": {"acuity": acuity}})
    assert (assessment.decision, assessment.eye("left").label) == (decision, label)


def test_the_shortest_interval_wins_across_photos():
    assert outcome(SEVERE, seen(2, "referable", edema=2)) == ("refer", 30)


def test_a_referral_from_probability_alone_has_its_own_interval():
    assert outcome(seen(0, "referable")) == ("refer", 90)
    assert outcome(MAYBE_PROLIFERATIVE) == ("urgent", 30)


def test_a_table_makes_a_referred_photo_routine_only_by_naming_its_grade():
    def policy(*rules):
        referring = [
            {"grade": 3, "decision": "refer", "days": 90},
            {"edema": 2, "decision": "refer", "days": 9},
        ]
        urgent = {"grade": 4, "decision": "urgent", "days": 9}
        fields = dict(POLICIES["ico-high"]) | {"rules": [*rules, *referring, urgent]}
        return Policy(**fields)

    any_grade = {"decision": "routine", "days": 365}
    assert outcome(MODERATE, policy=policy(any_grade)) == ("refer", 90)
    assert outcome(seen(1, "referable", edema=1), policy=policy(any_grade)) == ("refer", 90)
    assert outcome(MODERATE, policy=policy(any_grade, any_grade | {"grade": 2})) == ("routine", 365)


def test_mild_exudates_never_hide_likely_referable_disease():
    assert outcome(seen(1, "referable", edema=1, chance=0.6), policy="england") == ("refer", 91)


def test_on_another_scale_only_the_zone_counts():
    assert outcome(seen(3, "low", scale="A, B, C, D | E")) == ("routine", 365)
    assert outcome(seen(1, "referable", edema=None, scale="binary")) == ("refer", 90)


def test_all_grounds_are_kept_with_the_strongest_first():
    history = {"left": {"acuity": "6/60"}, "symptoms": True, "laser": True, "pregnant": True}
    grounds = assessed(SEVERE, history=history).grounds
    assert codes(grounds) == ["symptoms", "pregnant", "grade", "poor_acuity", "laser", "grade"]


# Borderline, laser scars and other findings


def test_a_borderline_eye_is_photographed_again_in_90_days():
    assert photo_ground(BORDERLINE).decision == "borderline"
    assert outcome(BORDERLINE) == outcome(BORDERLINE, HEALTHY) == ("borderline", 90)


def test_borderline_gives_way_to_a_retake_and_to_a_referral():
    assert outcome(BORDERLINE, right=[BLURRED], closed=False) == ("retake", None)
    assert outcome(BORDERLINE, right=[MODERATE]) == ("refer", 90)


def test_a_graders_grade_settles_borderline_and_a_bare_signature_does_not():
    assert outcome(BORDERLINE, readings=read(grade=0)) == ("routine", 365)
    assert outcome(BORDERLINE, readings=[Reading()]) == ("borderline", 90)


def test_laser_scars_refer_until_a_grader_denies_them():
    assert photo_ground(LASERED).decision == "refer"
    assert outcome(LASERED) == outcome(LASERED, readings=read(grade=1)) == ("refer", 90)
    assert outcome(LASERED, readings=read(laser_scars=False)) == ("routine", 365)


@pytest.mark.parametrize("finding", sorted(set(OTHER_FINDINGS) - {"laser"}))
def test_another_finding_calls_for_review_and_leaves_the_decision(finding):
    assessment = assessed(seen(0, "low", other=(finding,)))
    assert (assessment.decision, assessment.grade, assessment.needs_review) == ("routine", 0, True)
    assert [(flag.finding, flag.eye) for flag in assessment.flags] == [(finding, "left")]


# What clears an eye, and when retakes end


def test_routine_needs_both_eyes():
    assert outcome(HEALTHY) == ("routine", 365)
    assert outcome(closed=False) == ("retake", None)
    assert outcome() == outcome(unknown=[HEALTHY]) == ("refer", 90)


def test_a_photo_of_an_unknown_eye_can_refer_and_its_blur_costs_nothing():
    assert outcome(HEALTHY, unknown=[PROLIFERATIVE]) == ("urgent", 30)
    assert outcome(HEALTHY, unknown=[BLURRED]) == ("routine", 365)


def test_an_ungradable_photo_with_clear_disease_refers_despite_a_better_one():
    assert outcome(BLURRED_WITH_DISEASE, HEALTHY, closed=False) == ("refer", 90)


@pytest.mark.parametrize("limit", ["off_centre", "thumbnail"])
def test_a_limited_view_can_refer_but_never_clears(limit):
    healthy = seen(0, "low", limits=(limit,))
    assert assessed(healthy, closed=False).eye("left").advice.cause == limit
    assert outcome(healthy) == outcome(healthy, readings=read(grade=0)) == ("refer", 90)
    assert outcome(seen(4, "urgent", limits=(limit,)), closed=False) == ("urgent", 30)


def test_second_fields_beside_a_clearing_photo_are_normal():
    assessment = assessed(*[DISC_CENTRED] * 3, BLURRED, HEALTHY, closed=False)
    assert (assessment.decision, assessment.flags, assessment.eye("left").advice) == ("routine", (), None)


def test_retakes_end_after_three_attempts_or_when_the_exam_is_closed():
    assert outcome(BLURRED, BLURRED, closed=False) == ("retake", None)
    assert outcome(BLURRED, BLURRED, HEALTHY, closed=False) == ("routine", 365)
    assert outcome(BLURRED, BLURRED, BLURRED, closed=False) == outcome(BLURRED) == ("refer", 90)


def test_a_fourth_attempt_does_not_cancel_the_referral_but_a_grader_can():
    assert outcome(BLURRED, BLURRED, BLURRED, HEALTHY) == ("refer", 90)
    assert outcome(BLURRED, BLURRED, BLURRED, HEALTHY, readings=read(grade=0)) == ("routine", 365)


def test_copies_of_one_file_are_one_attempt():
    copies = [filed(f"17_OS ({number}).jpg", BLURRED, content="same") for number in range(3)]
    assert outcome(photos=[filed("17_OD.jpg"), *copies], closed=False) == ("retake", None)


def test_a_photo_of_another_day_can_refer_but_not_clear():
    def with_old(findings):
        return assessed(photos=[filed("17_OD.jpg"), filed("17_OS.jpg", findings, tagged(day=LAST_YEAR))])

    assert (with_old(HEALTHY).decision, codes(with_old(HEALTHY).flags)) == ("refer", ["other_day"])
    assert with_old(PROLIFERATIVE).decision == "urgent"


def test_an_absent_eye_needs_no_photo_but_its_photo_counts():
    history = {"left": {"unavailable": "absent", "acuity": "NPL"}}
    assert outcome(history=history) == ("routine", 365)
    photographed = assessed(SEVERE, history=history)
    assert (photographed.decision, codes(photographed.flags)) == ("refer", ["absent_eye_photographed"])


def test_two_absent_eyes_clear_nobody():
    absent = {"unavailable": "absent"}
    assert outcome(right=[], history={"left": absent, "right": absent}) == ("refer", 90)


def test_an_eye_that_cannot_be_photographed_is_referred_at_once():
    assert outcome(history={"left": {"unavailable": "cannot_photograph"}}, closed=False) == ("refer", 90)


def test_doubts_about_a_photo_are_flagged():
    flags = assessed(seen(0, "low", apparent_eye="right"), UNREADABLE, unknown=[HEALTHY]).flags
    assert codes(flags) == ["looks_like_other_eye", "unreadable", "no_eye"]


def test_an_acuity_too_high_to_be_decimal_refers():
    assert outcome(HEALTHY, history={"left": {"acuity": 2.7}}) == ("refer", 90)


# Grading


def test_a_grader_replaces_the_models_grade():
    assert outcome(PROLIFERATIVE, readings=read(grade=1)) == ("routine", 180)
    assert outcome(BLURRED, readings=read(grade=0)) == ("routine", 365)


def test_a_grade_without_a_photo_clears_nothing():
    assert outcome(readings=read(grade=0)) == outcome(UNREADABLE, readings=read(grade=0)) == ("refer", 90)


def test_edema_that_is_left_out_stays():
    edema = seen(2, "referable", edema=2)
    assert outcome(edema, readings=read(grade=1)) == ("refer", 30)
    assert outcome(edema, readings=read(grade=1, edema=0)) == ("routine", 180)


def test_an_amendment_keeps_what_it_leaves_out():
    left = assessed(HEALTHY, readings=[*read(grade=3, edema=2), *read(grade=2)]).eye("left")
    assert (left.grade, left.edema) == (2, 2)


@pytest.mark.parametrize("policy", POLICIES)
def test_choosing_the_models_grade_keeps_its_decision(policy):
    by_model = outcome(MAYBE_PROLIFERATIVE, policy=policy)
    assert outcome(MAYBE_PROLIFERATIVE, policy=policy, readings=read(grade=3)) == by_model
    assert by_model[0] == "urgent"


def test_edema_that_a_grader_denies_stands_in_no_ground():
    left = assessed(seen(3, "urgent", edema=2), readings=read(edema=0)).eye("left")
    assert (left.decision, {ground.edema for ground in left.grounds}) == ("urgent", {0})


def test_a_grader_who_cannot_tell_keeps_the_models_referral():
    assert outcome(PROLIFERATIVE, readings=read(grade="ungradable")) == ("urgent", 30)


def test_an_eye_called_ungradable_says_nothing_else():
    left = assessed(seen(0, "referable"), readings=read(grade="ungradable")).eye("left")
    assert (left.status, left.grade, left.edema, left.p_referable) == ("ungradable", None, None, None)
    assert all(ground.grade is None for ground in left.grounds)


def test_a_grader_can_grade_a_photo_of_an_unknown_eye():
    assert outcome(HEALTHY, unknown=[MODERATE], readings=[Reading(unknown={"grade": 0})]) == ("routine", 365)


@pytest.mark.parametrize(
    ("findings", "chosen", "expected"),
    [
        (HEALTHY, "refer", ("refer", 30)),
        (HEALTHY, "refer_today", ("urgent", 0)),
        (BLURRED, "photograph_again", ("retake", 30)),
        (BORDERLINE, "photograph_again", ("retake", 30)),
        (MODERATE, "photograph_again", ("refer", 30)),
        (seen(4, "urgent", other=("laser",)), "treated_stable", ("routine", 180)),
        (seen(4, "urgent", edema=2), "treated_stable", ("refer", 30)),
        (BLURRED, "treated_stable", ("refer", 90)),
    ],
)
def test_a_graders_outcome(findings, chosen, expected):
    assert outcome(findings, readings=[Reading(outcome=chosen)]) == expected


def test_an_outcome_stays_until_it_is_taken_back():
    referred = Reading(outcome="refer")
    assert outcome(HEALTHY, readings=[referred, Reading()])[0] == "refer"
    assert outcome(HEALTHY, readings=[referred, Reading(outcome="as_graded")])[0] == "routine"


@pytest.mark.parametrize("chosen", get_args(GraderOutcome))
def test_no_outcome_answers_symptoms(chosen):
    assert assessed(HEALTHY, history={"symptoms": True}, readings=[Reading(outcome=chosen)]).referred


# Earlier exams


def test_laser_and_a_signed_grade_of_4_carry_forward():
    past = assessed(PROLIFERATIVE, date=LAST_YEAR, history={"laser": True}).as_earlier(signed=True)
    now = assessed(HEALTHY, earlier=[past])
    assert (now.decision, set(codes(now.deciding_grounds))) == ("refer", {"laser", "earlier_severe"})
    assert codes(now.flags) == ["follows_laser", "follows_open_referral", "follows_severe", "grade_jump"]


def test_treated_and_stable_answers_what_carries_forward():
    past = earlier(grades={"left": 4}, laser=True)
    assert outcome(HEALTHY, earlier=past, readings=[Reading(outcome="treated_stable")]) == ("routine", 180)


def test_an_unsigned_grade_does_not_carry_forward():
    assert outcome(HEALTHY, earlier=earlier(grades={"left": 4}, signed=False))[0] == "routine"


def test_laser_scars_carry_forward_once_signed():
    assert [assessed(LASERED).as_earlier(signed=signed).laser for signed in (False, True)] == [False, True]


def test_an_absent_eye_carries_forward_and_is_reviewed():
    now = assessed(earlier=earlier(absent=["left"]))
    assert (now.decision, codes(now.flags)) == ("routine", ["follows_absent_eye"])


def test_an_eye_that_was_graded_since_is_not_absent():
    past = [*earlier(absent=["left"]), *earlier(date=datetime.date(2026, 1, 1), grades={"left": 0})]
    assert outcome(earlier=past) == ("refer", 90)


def test_a_referral_is_reviewed_until_it_has_an_outcome():
    assert assessed(HEALTHY, earlier=earlier(decision="refer")).needs_review
    assert not assessed(HEALTHY, earlier=earlier(decision="refer", has_outcome=True)).needs_review


def test_two_grades_from_the_last_exam_are_reviewed():
    assert codes(assessed(HEALTHY, earlier=earlier(grades={"left": 2})).flags) == ["grade_jump"]
    assert not assessed(MILD, earlier=earlier(grades={"left": 2})).flags


def test_nothing_carries_backward():
    later = earlier(date=datetime.date(2026, 7, 1), decision="urgent", grades={"left": 4}, laser=True)
    assert not assessed(HEALTHY, earlier=later).needs_review


# Properties


@given(st.lists(FINDINGS, max_size=4), FINDINGS, st.sampled_from(policy_names()))
def test_a_later_photo_never_cancels_a_referral_for_disease(photos, later, policy):
    before = assessed(HEALTHY, *photos, policy=policy, closed=False)
    after = assessed(HEALTHY, *photos, later, policy=policy, closed=False)
    assert URGENCY[after.decision] >= URGENCY[before.decision] and after.days <= before.days


@given(st.lists(FINDINGS, max_size=4), st.sampled_from(policy_names()))
def test_an_exam_with_a_referred_photo_is_referred(photos, policy):
    if any(photo_ground(findings).decision in ("refer", "urgent") for findings in photos):
        assert assessed(*photos, policy=policy, closed=False).referred


@given(
    st.lists(FINDINGS, max_size=4),
    st.floats(0, 3),
    st.fixed_dictionaries(dict.fromkeys(("symptoms", "laser", "pregnant"), st.booleans())),
)
def test_history_only_makes_a_decision_more_urgent(photos, acuity, ticks):
    before, after = assessed(*photos), assessed(*photos, history=History(left={"acuity": acuity}, **ticks))
    assert URGENCY[after.decision] >= URGENCY[before.decision] and after.days <= before.days
    if any(ticks.values()) or acuity < 0.5:
        assert after.referred
