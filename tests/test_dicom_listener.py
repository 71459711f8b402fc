"""Photos by C-STORE, with DCMTK as the camera."""

import io
import itertools
import logging
import socket
import sqlite3
import subprocess
from contextlib import ExitStack

import numpy as np
import pydicom
import pytest
from clinic_helpers import MadeUpPool, made_up_app, made_up_clinic
from delivery_helpers import dcmtk, program
from helpers import dicom, drawn_eye, saved
from made_up import HEALTHY
from pydicom import uid

from funduscope.clinic.store import photos
from funduscope.clinic.store.database import StorageError
from funduscope.domain.findings import Findings
from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.read import read_photo
from funduscope.inference.networks import Examined
from funduscope.server import dicom_listener
from funduscope.server.settings import DicomPort, NamedCamera

SUCCESS = "Received Store Response (Success)"
EYE = drawn_eye(0, 0)


class ReadingPool(MadeUpPool):
    """It decodes each file, and calls it healthy."""

    def examine(self, source, maps=False):
        try:
            self.last = read_photo(source)
        except PhotoError as error:
            return Examined(Findings.unreadable(str(error), self.label))
        return Examined(HEALTHY.replace(model=self.label), self.last.tags)


@pytest.fixture
def listen(tmp_path):
    """Starts a clinic with these named cameras. `client.camera` is the camera's."""

    def listen(*cameras, **settings):
        port = DicomPort(0, cameras=cameras)
        client = stack.enter_context(made_up_clinic(tmp_path / "data", ReadingPool(), dicom=port, **settings))
        client.port = client.app.state.dicom_port
        client.camera = lambda *arguments, **titles: (
            dcmtk("storescu", client.port, *arguments, **titles).stdout
        )
        return client

    with ExitStack() as stack:
        yield listen


@pytest.fixture
def shot(tmp_path):
    """Writes a DICOM photo, and gives its path."""
    numbers = itertools.count()

    def shot(without=(), **tags):
        file = dicom(EYE, **{"PatientID": "17", "PatientName": "Doe^Jane", "ImageLaterality": "L"} | tags)
        for keyword in without:
            delattr(file, keyword)
        path = tmp_path / f"{next(numbers)}.dcm"
        path.write_bytes(saved(file))
        return path

    return shot


def photos_of(client):
    return [photo for line in client.listed() for photo in client.again(line)["photos"]]


def last_arrival(client):
    return client.read("/arrivals")["photos"][0]


def test_it_is_off_by_default(tmp_path):
    with made_up_clinic(tmp_path) as client:
        assert client.app.state.dicom_port is None and not client.read("/status")["watching"]


def test_it_answers_an_echo_under_its_own_title_only(listen):
    client = listen()
    assert dcmtk("echoscu", client.port).returncode == 0
    assert "Called AE Title Not Recognized" in dcmtk("echoscu", client.port, called="PACS").stdout


def test_both_eyes_make_one_exam_and_show_on_the_operators_screen(listen, shot):
    client = listen()
    assert client.camera("-R", shot(), shot(ImageLaterality="R")).count(SUCCESS) == 2
    assert client.decisions() == [("17", "routine")]
    assert client.read("/status")["watching"]
    assert (last_arrival(client)["patient"], last_arrival(client)["eye"]) == ("17", "right")


@pytest.mark.parametrize(
    ("converter", "proposal", "syntax"),
    [
        ("dcmconv +ti", "-xi", uid.ImplicitVRLittleEndian),
        ("dcmconv +tb", "-xb", uid.ExplicitVRBigEndian),
        ("dcmcjpeg +eb", "-xy", uid.JPEGBaseline8Bit),
        ("dcmcjpeg +e1", "-xs", uid.JPEGLosslessSV1),
        ("dcmcjpls", "-xt", uid.JPEGLSLossless),
        ("dcmcrle", "-xr", uid.RLELossless),
    ],
)
def test_a_photo_is_kept_in_the_form_that_the_camera_offers_first(listen, shot, converter, proposal, syntax):
    client, file, (name, *options) = listen(), shot(), converter.split()
    subprocess.run([program(name), *options, file, file], check=True)
    assert SUCCESS in client.camera("-R", "--combine", proposal, file)
    with client.clinic.database.transaction(write=False) as db:
        kept = pydicom.dcmread(io.BytesIO(photos.original(db, 1)))
    assert kept.file_meta.TransferSyntaxUID == syntax and kept.PixelData == pydicom.dcmread(file).PixelData
    assert np.abs(client.clinic.pool.last.pixels.astype(int) - EYE).mean() < 5


def test_a_photo_is_taken_in_once_by_whichever_way_it_comes(listen, shot):
    client, file = listen(), shot()
    assert client.camera("-R", file, file).count(SUCCESS) == 2
    assert SUCCESS in client.camera("-R", "-xi", file)
    assert client.upload("export.dcm", file.read_bytes())["duplicate"]
    assert len(photos_of(client)) == 1


def test_a_camera_that_uses_a_uid_twice_loses_no_photo(listen, shot):
    client, same = listen(), {"SOPInstanceUID": "2.25.1"}
    another_picture = shot(**same, PixelData=drawn_eye(1, 0).tobytes())
    client.camera("-R", shot(**same), another_picture, shot(**same, PatientID="18"))
    assert len(photos_of(client)) == 3


def test_an_erased_patients_photo_is_dropped_with_a_warning(listen, shot):
    client, file = listen(), shot()
    client.upload("export.dcm", file.read_bytes())
    client.call("DELETE", "/patients?patient=17")
    assert "Warning: ElementsDiscarded" in client.camera("-R", file)
    assert client.read("/patients")["patients"] == [] and "17" not in last_arrival(client)["file"]


@pytest.mark.parametrize(
    "tags",
    [
        {"SOPClassUID": uid.EncapsulatedPDFStorage},
        {"SOPClassUID": uid.OphthalmicTomographyImageStorage},
        {"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "DOC"},
        {"without": ["PixelData"]},
    ],
)
def test_what_is_no_photo_is_not_acknowledged_and_makes_no_patient(listen, shot, tags):
    client = listen()
    assert client.camera("-R", "--no-halt", shot(**tags, PatientID="99"), shot()).count(SUCCESS) == 1
    assert [one["id"] for one in client.read("/patients")["patients"]] == ["17"]


def test_a_photo_that_the_disk_does_not_take_is_refused_and_can_be_sent_again(listen, shot, monkeypatch):
    def full(*_):
        raise StorageError(client.clinic.database.file, sqlite3.SQLITE_FULL)

    client, file = listen(), shot()
    with monkeypatch.context() as patch:
        patch.setattr(photos, "add", full)
        assert "Refused: OutOfResources" in client.camera("-R", file)
    assert "the disk is full" in last_arrival(client)["sentence"] and client.listed() == []
    assert SUCCESS in client.camera("-R", file)


def test_a_photo_past_the_limit_is_broken_off(listen, shot, monkeypatch):
    monkeypatch.setattr(dicom_listener, "MAX_UPLOAD", 5000)
    client = listen()
    assert SUCCESS not in client.camera("-R", "--max-send-pdu", "4096", shot())
    assert client.listed() == [] and "limit" in last_arrival(client)["sentence"]


def test_beyond_loopback_cameras_must_be_named(tmp_path):
    with pytest.raises(UsageError, match="--dicom-camera"):
        made_up_app(tmp_path, dicom=DicomPort(0, "0.0.0.0"))


def test_a_port_that_is_taken_gives_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match="cannot be used"):
        made_up_app(tmp_path, dicom=DicomPort(taken.getsockname()[1]))


def test_only_a_named_camera_at_its_address_may_send(listen, shot, caplog):
    client = listen(
        NamedCamera(title="HERE", address="127.0.0.1"), NamedCamera(title="FAR", address="192.0.2.7")
    )
    for title in ("STRANGER", "FAR", "STRANGER"):
        assert "Calling AE Title Not Recognized" in client.camera("-R", shot(), title=title)
    assert client.listed() == [] and "'STRANGER' at 127.0.0.1 was turned away" in caplog.text
    assert [one["file"] for one in client.read("/arrivals")["photos"]] == ["FAR", "STRANGER"]
    assert SUCCESS in client.camera("-R", shot(), title="HERE")


@pytest.mark.parametrize(
    ("cameras", "make", "origin"),
    [
        ([NamedCamera(title="CAMERA", name="Room 2", site="East")], "Acme", ("East", "Room 2")),
        ([NamedCamera(title="CAMERA")], "Acme", ("Main", "CAMERA")),
        ([NamedCamera(title="CAMERA", forwards=True)], "Acme", ("Main", "Acme")),
        ([], "Acme", ("Main", "Acme")),
        ([], "", ("Main", "CAMERA")),
    ],
)
def test_the_camera_and_its_site_are_recorded(listen, shot, cameras, make, origin):
    client = listen(*cameras, site="Main")
    client.camera("-R", shot(Manufacturer=make))
    assert [(photo["site"], photo["camera"]) for photo in photos_of(client)] == [origin]


def test_the_patient_on_a_screen_is_not_lent_to_a_photo_that_names_nobody(listen, shot):
    client = listen()
    number = client.call("POST", "/patients", {"id": "18"})["number"]
    client.call("PUT", "/stations/one", {"patient": number})
    client.camera("-R", shot(PatientID="", PatientName=""))
    assert [line["patient"] for line in client.listed()] == [None]


def test_no_log_or_warning_holds_a_patients_details(listen, shot, caplog, recwarn):
    with pydicom.config.disable_value_validation():
        files = [
            shot(PatientID="MRN4711", PatientName="Doe" * 30, without=gone) for gone in ([], ["PixelData"])
        ]
    client = listen()
    recwarn.clear()
    caplog.set_level(logging.DEBUG)
    client.camera("-R", "--no-halt", *files)
    assert last_arrival(client)["file"] == "CAMERA, patient MRN4711"
    written = caplog.text + "".join(str(warning.message) for warning in recwarn)
    assert "Doe" not in written and "MRN4711" not in written
    assert not [line for line in caplog.records if line.name.startswith("pynetdicom")]


def test_a_stalled_camera_does_not_keep_the_server_from_stopping(tmp_path):
    with made_up_clinic(tmp_path, dicom=DicomPort(0)) as client:
        stalled = socket.create_connection(("127.0.0.1", client.app.state.dicom_port), timeout=20)
        stalled.sendall(b"\1\0\0\0\1\0")  # the start of a request, whose 256 bytes never come
        dcmtk("echoscu", client.app.state.dicom_port)
    with stalled:
        assert stalled.recv(1) == b""
