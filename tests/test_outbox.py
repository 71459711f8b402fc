"""What is sent, and when. The destinations themselves have their own tests."""

import errno
import itertools
import threading
import time
from contextlib import contextmanager

import pytest
from clinic_helpers import made_up_clinic
from delivery_helpers import emptied, queue_of, stuck, until
from made_up import MODERATE, PROLIFERATIVE

from funduscope.clinic.accounts import Accounts
from funduscope.clinic.delivery.courier import Courier
from funduscope.clinic.delivery.destination import RefusedError, UnavailableError
from funduscope.clinic.store import backups, outbox


class MadeUpDestination:
    """Keeps each report's patient and version. `connecting` and `sending` run at those moments."""

    def __init__(self, kind="fhir", address="https://record.example"):
        self.kind, self.address, self.received, self.connections = kind, address, [], 0
        self.connecting = self.sending = lambda: None

    def write(self, report):
        return report.subject.id, report.signature.version

    @contextmanager
    def connected(self):
        self.connections += 1
        self.connecting()
        yield self._send

    def _send(self, content):
        self.sending()
        self.received.append(content)

    def hang_up(self):
        pass


def down():
    raise UnavailableError("It is down.")


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def once(destination, moment, action):
    def act():
        setattr(destination, moment, lambda: None)
        action()

    setattr(destination, moment, act)


@contextmanager
def by_hand(data, destination, **settings):
    """A clinic in which reports go only at `client.deliver()`."""
    with made_up_clinic(data, **settings) as client:
        client.clinic.destinations = {destination.kind: destination.address}
        client.deliver = Courier(client.clinic, destination).deliver
        yield client


def amend(client, exam):
    return client.act(exam, "amend", grader="Grader B", note="A second look.", left={"grade": 2})


@pytest.fixture
def record():
    return MadeUpDestination()


@pytest.fixture
def client(tmp_path, record):
    with by_hand(tmp_path / "data", record) as client:
        yield client


@pytest.fixture
def later(monkeypatch):
    """Moves the clock by so many seconds."""

    def later(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return later


def test_only_a_signed_exam_is_sent_and_only_once(client, record):
    client.screen("17")
    client.sign(client.screen("18"))
    client.deliver()
    client.deliver()
    assert record.received == [("18", 1)]
    assert client.audit().count("send report") == 1


def test_without_a_destination_nothing_is_queued_even_for_later(tmp_path, record):
    with made_up_clinic(tmp_path) as client:
        client.sign(client.screen("17"))
        assert client.read("/outbox") == {"destinations": []}
        client.call("POST", "/outbox/fhir/queue", {"since": "2020-01-01"}, status=409)
    with by_hand(tmp_path, record) as client:
        client.deliver()
    assert record.connections == 0


def test_a_signature_that_cannot_be_queued_is_not_made(client, monkeypatch):
    exam = client.screen("17")
    monkeypatch.setattr(outbox, "queue", full_disk)
    client.sign(exam, status=503)
    assert client.again(exam)["signatures"] == []


def test_the_first_retry_comes_within_a_minute_and_the_pauses_grow_to_a_limit(client, record, later):
    record.connecting = down
    client.sign(client.screen("17"))
    tries = []
    for second in range(0, 3600, 5):
        before = record.connections
        client.deliver()
        if record.connections > before:
            tries.append(second)
        later(5)
    pauses = [after - before for before, after in itertools.pairwise(tries)]
    assert pauses[0] < 60 and pauses == sorted(pauses) and pauses[-2:] == [pytest.approx(900, abs=30)] * 2


def test_a_clock_that_was_set_back_delays_nothing(client, record, later):
    once(record, "connecting", down)
    client.sign(client.screen("17"))
    client.deliver()
    later(-86400)
    client.deliver()
    assert record.received == [("17", 1)]


def test_one_try_finds_a_destination_down_for_all_and_one_success_frees_all(client, record):
    once(record, "connecting", down)
    for patient in ("17", "18"):
        client.sign(client.screen(patient))
    client.deliver()
    assert record.connections == 1
    assert [one["problem"] for one in queue_of(client, "fhir")["deliveries"]] == ["It is down."] * 2
    client.sign(client.screen("19"))
    client.deliver()
    assert sorted(record.received) == [("17", 1), ("18", 1), ("19", 1)]


def test_the_most_urgent_goes_first(client, record):
    client.sign(client.screen("17"))
    client.sign(client.screen("18", left=PROLIFERATIVE))
    client.deliver()
    assert record.received == [("18", 1), ("17", 1)]


@pytest.mark.parametrize("error", [RefusedError("No Jane Doe here."), KeyError("Jane Doe")])
def test_a_report_that_fails_holds_up_no_other_and_is_not_logged(client, record, caplog, error):
    def fail():
        raise error

    once(record, "sending", fail)
    for patient in ("17", "18"):
        client.sign(client.screen(patient))
    client.deliver()
    assert record.received == [("18", 1)]
    assert "did not reach" in caplog.text and "Jane" not in caplog.text
    client.call("POST", f"/outbox/fhir/{stuck(client, 'fhir')['id']}/retry")
    client.deliver()
    assert record.received == [("18", 1), ("17", 1)]


def test_a_sending_that_cannot_be_recorded_is_not_repeated_at_once(client, record, monkeypatch):
    client.sign(client.screen("17"))
    monkeypatch.setattr(outbox, "mark_sent", full_disk)
    with pytest.raises(OSError, match="No space"):
        client.deliver()
    client.deliver()
    assert record.received == [("17", 1)] and queue_of(client, "fhir")["unsent"] == 1


def test_an_amendment_takes_the_place_of_a_version_that_waits(client, record):
    amend(client, client.sign(client.screen("17")))
    client.deliver()
    assert record.received == [("17", 2)]


@pytest.mark.parametrize(("moment", "versions"), [("connecting", [2]), ("sending", [1, 2])])
def test_an_amendment_during_a_try_is_sent_last(client, record, moment, versions):
    exam = client.sign(client.screen("17"))
    once(record, moment, lambda: amend(client, exam))
    client.deliver()
    assert [version for _, version in record.received] == versions


def test_an_erased_exam_is_not_sent_even_if_its_try_has_begun(client, record):
    for patient in ("17", "18"):
        client.sign(client.screen(patient))
    client.call("DELETE", "/patients?patient=18")
    once(record, "connecting", lambda: client.call("DELETE", "/patients?patient=17"))
    client.deliver()
    assert record.received == [] and queue_of(client, "fhir")["unsent"] == 0


def test_a_reopened_exam_waits_for_its_next_signature(client, record):
    exam = client.sign(client.screen("17"))
    once(record, "connecting", lambda: client.act(exam, "reopen", note="Wrong photo."))
    client.deliver()
    assert record.received == [] and stuck(client, "fhir")["hold"] == "reopened"
    client.sign(exam, note="It was right.")
    client.deliver()
    assert record.received == [("17", 2)]


def read_blind_as_proliferative(client):
    task = client.call("POST", "/blind/next", {"grader": "Another"})["task"]["task"]
    client.call("POST", f"/blind/{task}", {"grader": "Another", "left": {"grade": 4}, "right": {"grade": 0}})


def test_an_all_clear_that_a_blind_reading_disputes_waits_for_an_amendment(tmp_path, record):
    with by_hand(tmp_path, record, blind=1) as client:
        exam = client.sign(client.screen("17"))
        once(record, "connecting", lambda: read_blind_as_proliferative(client))
        client.deliver()
        assert record.received == [] and stuck(client, "fhir")["hold"] == "disputed"
        amend(client, exam)
        client.deliver()
        assert record.received == [("17", 2)]


def test_a_referral_goes_though_a_blind_reading_calls_it_urgent(tmp_path, record):
    with by_hand(tmp_path, record, blind=1) as client:
        client.sign(client.screen("17", left=MODERATE))
        read_blind_as_proliferative(client)
        client.deliver()
        assert client.listed("review")[0]["disputed"] and record.received == [("17", 1)]


def test_a_report_does_not_go_under_an_id_that_was_corrected(client, record):
    exam = client.sign(client.screen("17"))
    client.call("PATCH", f"/patients/{exam['patient']['number']}", {"id": "71"})
    client.deliver()
    assert "id has changed" in stuck(client, "fhir")["problem"]
    amend(client, exam)
    client.deliver()
    assert record.received == [("71", 2)]


def test_what_waits_goes_to_another_address_only_when_released(tmp_path, record):
    with by_hand(tmp_path, MadeUpDestination(address="https://trial.example")) as client:
        client.sign(client.screen("17"))
    with by_hand(tmp_path, record) as client:
        client.sign(client.screen("18"))
        client.call("POST", "/outbox/fhir/retry")
        client.deliver()
        assert record.received == [("18", 1)] and "trial.example" in stuck(client, "fhir")["problem"]
        assert client.call("POST", "/outbox/fhir/release") == {"reports": 1}
        client.deliver()
    assert record.received == [("18", 1), ("17", 1)]


def test_an_amendment_that_missed_its_destination_is_shown(tmp_path, record):
    with by_hand(tmp_path, record) as client:
        exam = client.sign(client.screen("17"))
        client.deliver()
    with made_up_clinic(tmp_path) as client:
        amend(client, exam)
        assert stuck(client, "fhir")["hold"] == "no_destination"
    with by_hand(tmp_path, record) as client:
        client.call("POST", "/outbox/fhir/release")
        client.deliver()
    assert record.received == [("17", 1), ("17", 2)]


def test_earlier_reports_can_be_queued_and_one_can_be_given_up(tmp_path, record):
    with made_up_clinic(tmp_path) as client:
        for patient in ("17", "18"):
            client.sign(client.screen(patient))
        client.screen("19")
    with by_hand(tmp_path, record) as client:
        counts = [
            client.call("POST", "/outbox/fhir/queue", {"since": day})["reports"]
            for day in ("9999-12-30", "2020-01-01", "2020-01-01")
        ]
        first = queue_of(client, "fhir")["deliveries"][0]
        client.call("DELETE", f"/outbox/fhir/{first['id']}")
        client.call("DELETE", f"/outbox/fhir/{first['id']}", status=404)
        client.deliver()
    assert counts == [0, 2, 0] and record.received == [("18", 1)]


def test_an_operator_may_retry_but_not_release_queue_or_give_up(client):
    Accounts(client.clinic.database).set_password("ann", "a long password", "test", "operator")
    client.auth = ("ann", "a long password")
    client.call("POST", "/outbox/fhir/retry")
    client.call("POST", "/outbox/fhir/release", status=403)
    client.call("POST", "/outbox/fhir/queue", {"since": "2020-01-01"}, status=403)
    client.call("DELETE", "/outbox/fhir/1", status=403)


@pytest.fixture
def backup(tmp_path, record):
    """Of three waiting reports. Since then, 17's was amended and sent, and 18's was sent."""
    with by_hand(tmp_path / "data", record) as client:
        exams = [client.sign(client.screen(patient)) for patient in ("17", "18", "19")]
        backups.back_up(client.clinic.database, tmp_path / "backup", "test")
        client.act(exams[2], "reopen", note="To keep it waiting.")
        amend(client, exams[0])
        client.deliver()
    assert sorted(record.received) == [("17", 2), ("18", 1)]
    record.received.clear()
    return tmp_path / "backup"


def test_a_restore_never_lets_an_older_version_follow_a_newer(tmp_path, record, backup):
    backups.restore(tmp_path / "data", backup, "test")
    with by_hand(tmp_path / "data", record) as client:
        client.deliver()
        assert record.received == [("19", 1)]
        outdated = stuck(client, "fhir")
        assert (outdated["patient"], outdated["hold"]) == ("17", "outdated")
        client.call("POST", "/outbox/fhir/release")
        client.call("POST", "/outbox/fhir/queue", {"since": "2020-01-01"})
        client.deliver()
        assert ("17", 1) not in record.received
        amend(client, {"id": outdated["exam"]})
        client.deliver()
    assert record.received[-1] == ("17", 2)


def test_a_backup_that_is_restored_elsewhere_sends_nothing_by_itself(tmp_path, record, backup):
    backups.restore(tmp_path / "elsewhere", backup, "test")
    with by_hand(tmp_path / "elsewhere", record) as client:
        client.deliver()
        assert record.received == [] and queue_of(client, "fhir")["to_release"] == 3


def test_a_slow_destination_holds_up_neither_the_other_nor_signing(tmp_path, record):
    archive, answered = MadeUpDestination("dicom", "PACS@archive.example:104"), threading.Event()
    archive.sending = answered.wait
    with made_up_clinic(tmp_path, destinations=[archive, record]) as client:
        client.sign(client.screen("17"))
        until(lambda: archive.connections)
        client.sign(client.screen("18"))
        emptied(client, "fhir")
        assert len(record.received) == 2 and archive.received == []
        answered.set()
        emptied(client, "dicom")


def test_two_servers_on_one_database_send_a_report_once(tmp_path, record):
    record.sending = lambda: time.sleep(1)
    with (
        made_up_clinic(tmp_path, destinations=[record]) as client,
        made_up_clinic(tmp_path, destinations=[record]),
    ):
        client.sign(client.screen("17"))
        emptied(client, "fhir")
    assert record.received == [("17", 1)]
