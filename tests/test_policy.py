"""Policy files, and acuity as it is written."""

from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from funduscope.domain.acuity import parse_acuity
from funduscope.domain.history import EyeHistory
from funduscope.errors import PolicyError, UsageError
from funduscope.referral.policy import load_policy

ICO = files("funduscope.referral").joinpath("policies/ico-high.toml").read_text()
FIRST_VERSION = """
format = 1
name = "Our own"
rules = [
    { decision = "routine", days = 365 },
    { grade = 3, decision = "refer", days = 60 },
    { grade = 4, decision = "urgent", days = 7 },
    { edema = 2, decision = "refer", days = 30 },
]
suspected = { decision = "refer", days = 90 }
suspected_urgent = { decision = "urgent", days = 7 }
ungradable = { decision = "refer", days = 90 }
"""


def loaded(tmp_path, text):
    (tmp_path / "own.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_policy(str(tmp_path / "own.toml"))


def test_a_policy_without_a_borderline_key_takes_90_days(tmp_path):
    assert loaded(tmp_path, FIRST_VERSION).borderline.days == 90
    assert loaded(tmp_path, FIRST_VERSION + "borderline = { days = 45 }").borderline.days == 45


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"urgent", days = 30 },', '"routine", days = 30 },', "grade 4 must"),
        ("grade = 1", "grade = 0", "grade 1 needs"),
        ("grade = 4,", "grade = 4, acuity = 0.5,", "grade 4 needs"),
        ("days = 180", "day = 180", "rules.1"),
        (
            "suspected =",
            'borderline = { decision = "routine", days = 9 }\nsuspected =',
            "borderline.decision",
        ),
    ],
)
def test_an_unsafe_or_incomplete_policy_is_refused(tmp_path, old, new, cause):
    with pytest.raises(PolicyError, match=cause):
        loaded(tmp_path, ICO.replace(old, new))


@given(st.integers(0, 800), st.integers(0, 12), st.binary(max_size=3))
def test_any_policy_file_is_safe_or_refused(tmp_path, place, cut, junk):
    try:
        policy = loaded(tmp_path, ICO.encode()[:place] + junk + ICO.encode()[place + cut :])
    except PolicyError as error:
        assert "own.toml" in str(error)
    else:
        assert any(rule.decision != "routine" for rule in policy.matching(4, None))


@pytest.mark.parametrize(
    ("written", "decimal"),
    [
        *(("6/60", 0.1), ("20/200", 0.1), ("6 / 7,5", 0.8), ("6/12-2", 0.5), ("6/6p", 1), ("3/60", 0.05)),
        *(("0,3", 0.3), (".5", 0.5), ("1.0", 1), ("85 letters", 1)),
        *(("logMAR 1.0", 0.1), ("0.3 LogMAR", 0.5), ("logMAR -0.1", 1.26), ("logMAR 2.7", 0)),
        *(("HM", 0), ("cf", 0), ("CF at 1 m", 0), ("NPL", 0), ("no light perception", 0)),
    ],
)
def test_acuity_as_the_clinic_writes_it(written, decimal):
    assert parse_acuity(written) == pytest.approx(decimal)


@pytest.mark.parametrize("written", ["2.7", "60", "-0.1", "6/0", "60/6", "12-Jun", "good", "nan", "1e9"])
def test_what_is_no_acuity_raises_a_question_about_the_unit(written):
    with pytest.raises(UsageError, match="Which unit"):
        parse_acuity(written)


@given(st.text("0123456789./,-+ logMARletrs", max_size=12))
def test_any_text_is_a_possible_acuity_or_refused(written):
    try:
        assert 0 <= parse_acuity(written) <= 2
    except UsageError as error:
        assert repr(written) in str(error)


def test_a_history_keeps_the_acuity_as_it_was_typed():
    history = EyeHistory.model_validate_json('{"acuity": "6/60"}')
    assert (history.acuity, history.acuity_written) == (0.1, "6/60")
    assert EyeHistory.model_validate_json(history.model_dump_json()) == history


def test_a_changed_acuity_loses_the_old_text():
    assert EyeHistory(acuity="6/60").replace(acuity=1.0).acuity_written is None
