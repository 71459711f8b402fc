"""Sending to real peers, and to scripted ones where a real one cannot be made to fail in that way."""

import base64
import signal
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from clinic_helpers import made_up_clinic
from delivery_helpers import (
    Orthanc,
    emptied,
    program,
    queue_of,
    scripted_archive,
    scripted_record,
    stuck,
    until,
)
from helpers import DEMO, serving
from made_up import MODERATE
from page_helpers import Api
from pydicom import Dataset, uid

from funduscope.clinic.delivery import destination
from funduscope.clinic.delivery.archive import Archive
from funduscope.clinic.delivery.destination import RefusedError, UnavailableError
from funduscope.clinic.delivery.health_record import Credentials, HealthRecord
from funduscope.errors import UsageError

FHIR_SERVER = Path(__file__).parent / "fhir_server"


@pytest.fixture
def orthanc(tmp_path):
    with closing(Orthanc(tmp_path / "orthanc")) as orthanc:
        yield orthanc


@pytest.fixture
def record():
    with scripted_record() as record:
        yield record


@pytest.fixture
def medplum():
    if not (FHIR_SERVER / "node_modules").is_dir():
        pytest.skip("run: npm install --prefix tests/fhir_server")
    with subprocess.Popen([program("node"), FHIR_SERVER / "server.mjs"], stdout=subprocess.PIPE) as process:
        try:
            address = f"http://127.0.0.1:{int(process.stdout.readline())}"
            with httpx2.Client(base_url=address, trust_env=False) as client:
                yield client
        finally:
            process.kill()


def post(health_record):
    with health_record.connected() as send:
        send(b"{}")


def send_all_again(client, kind):
    assert client.call("POST", f"/outbox/{kind}/queue", {"since": "2020-01-01"}) == {"reports": 1}
    emptied(client, kind)


def test_orthanc_keeps_one_object_for_each_signed_version(tmp_path, orthanc):
    orthanc.start()
    with made_up_clinic(tmp_path / "data", destinations=[Archive(orthanc.address)]) as client:
        exam = client.sign(client.screen("17", left=MODERATE, name="Zoë Müller"))
        emptied(client, "dicom")
        send_all_again(client, "dicom")
        client.act(exam, "amend", grader="Grader B", note="New vessels.", left={"grade": 4})
        emptied(client, "dicom")
    first, second = orthanc.stored()
    assert (first.PatientID, first.PatientName, first.VerificationFlag) == ("17", "Zoë Müller", "VERIFIED")
    assert (
        first.EncapsulatedDocument.startswith(b"%PDF") and first.SeriesInstanceUID == second.SeriesInstanceUID
    )
    assert "refer" in first.DocumentTitle and "urgent" in second.DocumentTitle


def test_a_report_outlasts_orthanc_down_then_refusing_then_slow(tmp_path, orthanc, monkeypatch):
    monkeypatch.setattr(destination, "SECONDS_TO_ANSWER", 2)

    def says(words):
        client.call("POST", "/outbox/dicom/retry")
        return words in stuck(client, "dicom")["problem"]

    with made_up_clinic(tmp_path / "data", destinations=[Archive(orthanc.address)]) as client:
        client.sign(client.screen("17"))
        assert says("cannot be reached")
        orthanc.start(knows="ANOTHER")
        until(lambda: says("rejects the connection"))
        orthanc.close()
        orthanc.start()
        orthanc.process.send_signal(signal.SIGSTOP)
        until(lambda: says("did not answer"))
        orthanc.process.send_signal(signal.SIGCONT)
        until(lambda: client.call("POST", "/outbox/dicom/retry") == {"reports": 0})
    assert len(orthanc.stored()) == 1


@pytest.mark.parametrize(
    ("status", "problem"), [(0xA700, "A700 (Refused: Out of Resources)"), (0xB000, None)]
)
def test_an_archives_failure_is_shown_and_its_warning_counts_as_stored(tmp_path, status, problem):
    answer = Dataset()
    answer.Status, answer.ErrorComment = status, "Disk full"
    with (
        scripted_archive(lambda event: answer) as address,
        made_up_clinic(tmp_path, destinations=[Archive(address)]) as client,
    ):
        client.sign(client.screen("17"))
        if problem:
            assert stuck(client, "dicom")["problem"].endswith(f'{problem}. It said: "Disk full"')
        else:
            emptied(client, "dicom")


def test_an_archive_that_takes_no_pdf_is_named_as_such():
    with (
        scripted_archive(lambda event: 0, uid.ExplicitVRBigEndian) as address,
        pytest.raises(UnavailableError, match="does not take Encapsulated PDF"),
        Archive(address).connected(),
    ):
        pass


def test_medplum_keeps_one_record_which_an_amendment_replaces(tmp_path, medplum):
    def only(kind):
        (entry,) = medplum.get(f"/{kind}").json()["entry"]
        return entry["resource"]

    with made_up_clinic(tmp_path, destinations=[HealthRecord(str(medplum.base_url))]) as client:
        exam = client.sign(client.screen("17", left=MODERATE))
        emptied(client, "fhir")
        send_all_again(client, "fhir")
        first = only("DiagnosticReport")
        exam = client.act(exam, "amend", grader="Grader B", note="New vessels.", left={"grade": 4})
        emptied(client, "fhir")
    report, referral = only("DiagnosticReport"), only("ServiceRequest")
    assert (first["status"], report["status"], report["id"]) == ("final", "amended", first["id"])
    assert base64.b64decode(report["presentedForm"][0]["data"]).startswith(b"%PDF")
    assert (referral["priority"], referral["occurrencePeriod"]) == (
        "urgent",
        {"end": exam["assessment"]["due"]},
    )
    assert report["subject"]["reference"] == f"Patient/{only('Patient')['id']}"
    eyes = {f"Observation/{one['resource']['id']}" for one in medplum.get("/Observation").json()["entry"]}
    assert len(eyes) == 2 and eyes == {one["reference"] for one in report["result"]}
    invalid = {
        "resource": {"resourceType": "Observation"},
        "request": {"method": "POST", "url": "Observation"},
    }
    bundle = {"resourceType": "Bundle", "type": "transaction", "entry": [invalid]}
    assert medplum.post("/", json=bundle).status_code == 400  # so it does validate


OUTCOME = {"resourceType": "OperationOutcome", "issue": [{"diagnostics": "No such\npatient."}]}
PARTLY = {"resourceType": "Bundle", "entry": [{"response": {"status": "409", "outcome": OUTCOME}}]}


@pytest.mark.parametrize(
    ("status", "answer", "error", "words"),
    [
        (422, OUTCOME, RefusedError, 'status 422. It said: "No such patient."'),
        (500, "<html>", RefusedError, "status 500.$"),
        (200, PARTLY, RefusedError, "a part of it.*No such patient"),
        (200, "<html>Sign in</html>", UnavailableError, "no FHIR bundle"),
        (401, OUTCOME, UnavailableError, r"credentials \(status 401\).$"),
        (503, OUTCOME, UnavailableError, "busy or down"),
    ],
)
def test_only_a_bundle_of_successes_confirms(record, status, answer, error, words):
    record.status, record.answer = status, answer
    with pytest.raises(error, match=words):
        post(HealthRecord(record.address))


def test_a_health_record_that_stays_silent_is_given_up_on(record, monkeypatch):
    monkeypatch.setattr(destination, "SECONDS_TO_ANSWER", 0.1)
    record.may_answer.clear()
    with pytest.raises(UnavailableError, match="did not answer"):
        post(HealthRecord(record.address))


def test_neither_a_redirect_nor_a_proxy_takes_a_report_elsewhere(record, monkeypatch):
    with scripted_record() as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.address)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        record.status, record.headers = 307, {"Location": elsewhere.address}
        with pytest.raises(UnavailableError, match="redirects"):
            post(HealthRecord(record.address))
    assert len(record.requests) == 1 and elsewhere.requests == []


@pytest.mark.parametrize(
    ("credentials", "header"),
    [
        (Credentials(), None),
        (Credentials("t0ken"), "Bearer t0ken"),
        (Credentials(None, "Aladdin", "open sesame"), "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="),
    ],
)
def test_credentials_are_sent_as_http_wants_them(record, credentials, header):
    post(HealthRecord(record.address, credentials))
    assert record.requests[0][0]["Authorization"] == header


def test_https_needs_a_certificate_that_is_trusted(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=record -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with scripted_record(tls) as record:
        with pytest.raises(UnavailableError, match="certificate is not trusted"):
            post(HealthRecord(record.address))
        post(HealthRecord(record.address, authority=certificate))
    assert len(record.requests) == 1


def test_plain_http_beyond_loopback_must_be_asked_for():
    with pytest.raises(UsageError, match="unencrypted"):
        HealthRecord("http://record.example/fhir")
    assert HealthRecord("http://record.example/fhir/", allow_plain_http=True).address.endswith("/fhir")


@pytest.mark.parametrize(
    "address",
    [
        "record.example/secret",
        "ftp://record.example/secret",
        "https://ann:secret@record.example",
        "https://record.example/?key=secret",
        "https://record.example:secret",
        "https://record..example/secret",
        "https://record.example/a secret",
    ],
)
def test_a_wrong_url_is_refused_without_being_quoted(address):
    with pytest.raises(UsageError, match="--send-fhir") as refusal:
        HealthRecord(address)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "address", ["pacs:104", "PACS@pacs", "PACS@pacs:70000", "SEVENTEEN_LETTERS@pacs:104"]
)
def test_a_wrong_archive_address_is_refused(address):
    with pytest.raises(UsageError, match=r"TITLE@HOST:PORT|AE title"):
        Archive(address)


def test_reports_survive_a_kill_in_the_middle_of_sending(tmp_path, record, orthanc):
    options = (tmp_path / "data", "--send-fhir", record.address, "--send-dicom", orthanc.address)
    record.may_answer.clear()
    with serving(*options) as (address, server), Api(base_url=address, timeout=60, trust_env=False) as client:
        client.sign(client.upload("17_left.jpg", DEMO.read_bytes())["exam"])
        until(lambda: record.requests)
        stuck(client, "dicom")
        server.kill()
    record.may_answer.set()
    orthanc.start()
    with serving(*options) as (address, _), Api(base_url=address, timeout=60, trust_env=False) as client:
        emptied(client, "fhir")
        emptied(client, "dicom")
        assert queue_of(client, "fhir")["sent"] == 1
    (_, first), (_, second) = record.requests
    assert first == second and [one.PatientID for one in orthanc.stored()] == ["17"]
