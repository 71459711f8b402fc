"""Accounts, sessions, roles and the brake on guessing."""

import mimetypes
import re
import sqlite3
from contextlib import closing

import pytest
from clinic_helpers import made_up_app
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from funduscope.cli import app
from funduscope.clinic import passwords, sessions
from funduscope.clinic.accounts import Accounts
from funduscope.clinic.passwords import PasswordCheck, TooManyGuessesError
from funduscope.clinic.roles import User
from funduscope.clinic.sessions import Sessions
from funduscope.clinic.store.backups import back_up, restore
from funduscope.clinic.store.database import FILE, Database
from funduscope.clinic.store.migrations import APPLICATION_ID, v1_first
from funduscope.errors import StoreError
from funduscope.server.settings import Address

PASSWORD = "a long password"
BROWSER = {"Sec-Fetch-Site": "same-origin"}
MINUTE = 60


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def _cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "COST", 16)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def accounts(tmp_path):
    accounts = Accounts(Database(tmp_path))
    for role in ("administrator", "grader", "operator"):
        accounts.set_password(role, PASSWORD, "test", role)
    return accounts


def connect(folder, **settings):
    return TestClient(made_up_app(folder, **settings), base_url="http://localhost")


@pytest.fixture
def client(accounts, tmp_path):
    return connect(tmp_path)


def sign_in(client, name="grader", password=PASSWORD):
    return client.post("/api/session", json={"name": name, "password": password}, headers=BROWSER)


def who(client, **options):
    answer = client.get("/api/session", **options)
    return answer.json()["account"] if answer.is_success else answer.status_code


def command(*arguments, data):
    outcome = CliRunner().invoke(
        app, ["account", *arguments, "--data", str(data)], PASSWORD, catch_exceptions=False
    )
    return outcome.output


def test_a_clinic_without_accounts_needs_no_sign_in(tmp_path):
    assert connect(tmp_path).get("/api/session").json()["role"] == "administrator"


def test_a_stranger_gets_the_page_and_no_data(client):
    assert client.get("/").status_code == client.get("/main.js").status_code == 200
    for path in ("/api/exams", "/openapi.json", "/api/photos/1/picture", "/screens/%2e%2e/api/exams"):
        assert client.get(path).status_code == 401


def test_every_route_of_the_api_needs_a_role(client, monkeypatch):
    sign_in(client)
    paths = client.get("/openapi.json").json()["paths"]
    monkeypatch.setattr(User, "may_act_as", lambda user, role: False)
    with client:
        open_to_all = {
            (method, path)
            for path, methods in paths.items()
            for method in methods
            if (method, path) != ("delete", "/api/session")
            and client.request(method, re.sub(r"{\w+}", "1", path)).status_code != 403
        }
    assert open_to_all == {("post", "/api/session")}


@pytest.mark.parametrize(
    ("role", "method", "path"),
    [
        ("operator", "POST", "/api/exams/1/sign"),
        ("operator", "POST", "/api/exams/1/amend"),
        ("grader", "DELETE", "/api/patients?patient=17"),
        ("grader", "GET", "/api/export/exams.csv"),
    ],
)
def test_a_lesser_role_is_refused(client, role, method, path):
    assert client.request(method, path, auth=(role, PASSWORD)).status_code == 403


def test_a_session_lasts_from_sign_in_to_sign_out(client):
    cookie = sign_in(client).headers["set-cookie"]
    assert who(client) == "grader"
    client.delete("/api/session")
    assert who(client, headers={"Cookie": cookie.partition(";")[0]}) == 401


def test_the_cookie_is_hidden_from_scripts_and_other_sites_and_ends_with_the_browser(client):
    flags = sign_in(client).headers["set-cookie"].split("; ")[1:]
    assert sorted(flags) == ["HttpOnly", "Path=/", "SameSite=strict"]


def test_behind_a_proxy_the_cookie_needs_tls(accounts, tmp_path):
    assert "Secure" in sign_in(connect(tmp_path, address=Address(proxy=True))).headers["set-cookie"]


def test_a_session_outlasts_a_restart(client, tmp_path):
    sign_in(client)
    restarted = connect(tmp_path)
    restarted.cookies = client.cookies
    assert who(restarted) == "grader"


def test_the_database_holds_no_password_and_no_token(client, tmp_path):
    (token,) = sign_in(client).cookies.values()
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        stored = "".join(db.iterdump())
    assert "'sign in'" in stored and token not in stored and PASSWORD not in stored


def test_a_wrong_name_and_a_wrong_password_get_one_answer(client):
    wrong_name, wrong_password = sign_in(client, name="nobody"), sign_in(client, password="wrong")
    assert (wrong_name.status_code, wrong_name.json()) == (401, wrong_password.json())


def test_a_script_is_asked_for_basic_credentials_and_let_in_by_them(client):
    assert client.get("/api/session").headers["www-authenticate"].startswith("Basic")
    assert who(client, auth=("grader", PASSWORD)) == "grader"
    assert (
        who(client, auth=("grader", "wrong"))
        == who(client, headers={"Authorization": "Basic é".encode()})
        == 401
    )


@pytest.mark.parametrize("browser", [BROWSER, {"User-Agent": "Mozilla/5.0 (KHTML, like Gecko) Safari/605"}])
def test_a_browser_is_neither_asked_for_basic_credentials_nor_let_in_by_them(client, browser):
    answer = client.get("/api/session", auth=("grader", PASSWORD), headers=browser)
    assert answer.status_code == 401 and "www-authenticate" not in answer.headers


def test_a_new_password_ends_sessions_and_the_old_password(client, accounts):
    sign_in(client)
    accounts.set_password("grader", "another password", "test")
    assert who(client) == who(client, auth=("grader", PASSWORD)) == 401


def test_a_user_changes_their_own_password_only_with_the_present_one(client):
    sign_in(client)
    change = {"old": "wrong", "new": "another password"}
    assert client.put("/api/session/password", json=change).status_code == 403
    assert client.put("/api/session/password", json=change | {"old": PASSWORD}).status_code == 204
    assert who(client) == 401
    assert sign_in(client, password="another password").json()["role"] == "grader"


def test_a_removed_account_leaves_no_session_for_its_successor(client, accounts):
    sign_in(client)
    accounts.remove("grader", "test")
    assert who(client) == 401
    accounts.set_password("grader", PASSWORD, "test")
    assert who(client) == 401


def test_a_password_that_changes_during_sign_in_opens_no_session(accounts):
    checked = accounts.all()[0]
    accounts.set_password(checked.name, "another password", "test")
    with pytest.raises(StoreError, match="just been changed"):
        Sessions(accounts.database).begin(checked)


def test_a_new_role_holds_in_an_open_session(client, accounts):
    sign_in(client)
    accounts.set_role("grader", "operator", "test")
    assert client.get("/api/session").json()["acts_as"] == ["operator"]


def test_a_session_ends_when_only_its_page_has_used_it_for_half_an_hour(accounts, clock):
    open_sessions = Sessions(accounts.database, clock)
    token = open_sessions.begin(accounts.all()[0])
    clock.now += 29 * MINUTE
    assert open_sessions.user_of(token, counts_as_use=False) == User("administrator", "administrator")
    clock.now += 2 * MINUTE
    assert open_sessions.user_of(token) is None


def test_a_session_in_use_ends_after_twelve_hours(accounts, clock):
    open_sessions = Sessions(accounts.database, clock)
    token, began = open_sessions.begin(accounts.all()[0]), clock.now
    while open_sessions.user_of(token):
        clock.now += 20 * MINUTE
    assert clock.now - began == sessions.LONGEST_SESSION + 20 * MINUTE


def test_five_wrong_passwords_make_even_the_right_one_wait(client):
    assert who(client, auth=("grader", PASSWORD)) == "grader"
    assert {sign_in(client, password=f"guess {number}").status_code for number in range(5)} == {401}
    assert 0 < int(sign_in(client).headers["retry-after"]) <= 15
    assert who(client, auth=("grader", PASSWORD)) == 429
    assert sign_in(client, name="operator").is_success


@pytest.fixture
def braked(accounts, clock):
    """A check of passwords after twenty guesses for `grader` from the address `near`."""
    check = PasswordCheck(accounts.database, clock)
    for number in range(20):
        clock.now += 5 * MINUTE
        check.account_for("grader", f"guess {number}", "near")
    return check


def test_the_wait_grows_to_five_minutes_and_ends(braked, clock):
    clock.now += 5 * MINUTE - 1
    with pytest.raises(TooManyGuessesError, match="in 1 second"):
        braked.account_for("grader", PASSWORD, "near")
    clock.now += 1
    assert braked.account_for("grader", PASSWORD, "near")


def test_guesses_from_one_address_hold_up_no_other(braked):
    assert braked.account_for("grader", PASSWORD, "far")


def test_a_new_password_ends_the_wait(braked, accounts):
    accounts.set_password("grader", "another password", "test")
    assert braked.account_for("grader", "another password", "near")


def test_a_script_that_repeats_an_old_password_holds_up_nobody(client):
    assert {who(client, auth=("grader", "an old password")) for _ in range(8)} == {401}
    assert sign_in(client).is_success


def test_the_first_account_is_the_administrator_and_later_ones_are_operators(tmp_path):
    for arguments in (["a"], ["b"], ["c", "--role", "grader"], ["c"]):
        command(*arguments, data=tmp_path)
    assert command(data=tmp_path) == "a: administrator\nb: operator\nc: grader\n"


def test_a_role_can_change_without_the_password(client, tmp_path):
    sign_in(client, "operator")
    assert "has the grader role" in command("operator", "--role", "grader", "--keep-password", data=tmp_path)
    assert client.get("/api/session").json()["role"] == "grader"


def test_sign_in_goes_off_only_when_asked_and_with_no_account_left(tmp_path):
    command("a", data=tmp_path)
    with pytest.raises(StoreError, match="remove them first"):
        command("--turn-off-sign-in", data=tmp_path)
    assert "Sign-in stays on" in command("a", "--remove", data=tmp_path)
    client = connect(tmp_path)
    assert who(client) == 401
    command("--turn-off-sign-in", data=tmp_path)
    assert who(client) is None


def test_an_account_of_the_first_release_keeps_its_password_and_all_rights(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE)) as db, db:
        db.executescript(
            f"{v1_first.SCHEMA} PRAGMA user_version = 1; PRAGMA application_id = {APPLICATION_ID}"
        )
        db.execute("INSERT INTO accounts VALUES ('old', ?)", (passwords.hash_password(PASSWORD),))
    client = connect(tmp_path)
    assert who(client) == 401
    assert sign_in(client, "old").json()["role"] == "administrator"


def test_a_restore_brings_back_no_session_and_no_removed_account(tmp_path):
    with closing(Database(tmp_path / "data")) as database:
        accounts = Accounts(database)
        token = Sessions(database).begin(accounts.set_password("a", PASSWORD, "test"))
        back_up(database, tmp_path / "backup", "test")
        accounts.remove("a", "test")
    assert restore(tmp_path / "data", tmp_path / "backup", "test").sign_in
    assert Accounts(Database(tmp_path / "data")).all() == []
    restore(tmp_path / "new", tmp_path / "backup", "test")
    assert Sessions(Database(tmp_path / "new")).user_of(token) is None


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(client, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/styles/base.css").headers["content-type"].startswith("text/css")
