"""Have release 0.1.0 write the database that the migration is tested on, and record what its API said.

PYTHONPATH=CHECKOUT_OF_0.1.0/src python tests/released/make_database.py
"""

import hashlib
import io
import json
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi.testclient import TestClient
from funduscope.screening.model_file import BUNDLED
from funduscope.screening.result import Result
from funduscope.server.accounts import Accounts
from funduscope.server.watch import Watch
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

from funduscope.server.app import Settings, create_app

HERE = Path(__file__).parent
DISEASED = Image.open(BUNDLED / "demo.jpg").reduce(6)


def jpeg(picture, comment):
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=80, comment=comment)
    return stream.getvalue()


def two_frames():
    """A blank frame, and then the diseased one, coarsely quantised so that it packs well."""
    frame = np.asarray(DISEASED.reduce(2)) & 0xF8
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = uid.OphthalmicPhotography8BitImageStorage, "2.25.1"
    file.set_pixel_data(np.stack([0 * frame, frame]), "RGB", 8, generate_instance_uid=False)
    file.PatientID, file.IssuerOfPatientID, file.PatientName = "D1", "North", "TEST^ONE"
    file.PatientBirthDate, file.PatientSex, file.ImageLaterality = "19600102", "F", "L"
    file.StudyDate, file.StudyInstanceUID = "20200301", "2.25.2"
    stream = io.BytesIO()
    file.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def fill(client, camera):
    desk = client.app.state.desk

    def upload(name, content, /, **fields):
        reply = client.post("/api/photos", files={"photo": (name, content)}, data=fields)
        return reply.raise_for_status().json()["exam"]["id"]

    def healthy(patient, eye):
        """The demo photo is diseased, so these are drawn and their findings made up."""
        content = jpeg(Image.new("RGB", (64, 64), (170, 80, 40)), f"{patient} {eye}")
        findings = {"status": "graded", "grade": 0, "severity": 0.1, "edema": 0, "p_referable": 0.01}
        result = Result(
            **findings,
            path=f"{patient}_{eye}.jpg",
            patient=patient,
            eye=eye,
            decision="routine",
            reason="No diabetic retinopathy was seen.",
            model=desk.card.label,
            probabilities=(0.95, 0.04, 0.01, 0, 0),
            sha256=hashlib.sha256(content).hexdigest(),
        )
        return desk.clinic.add_photo(content, result, "local user").exam.id

    def change(exam, action, body=None):
        method = "PUT" if action == "history" else "POST"
        client.request(method, f"/api/exams/{exam}/{action}", json=body).raise_for_status()

    amended = upload("17_left.jpg", jpeg(DISEASED, "1"), name="Test Seventeen")
    healthy("17", "right")
    change(amended, "history", {"left": {"acuity": 0.1}, "laser": True})
    change(amended, "sign", {"grader": "Grader A", "note": "First note", "left": {"grade": 2, "edema": 0}})
    change(amended, "amend", {"grader": "Grader B", "note": "New vessels", "left": {"grade": 4, "edema": 2}})

    healthy("18", "left")
    change(healthy("18", "right"), "sign", {"grader": "Grader A"})
    healthy("19", "left")
    change(healthy("19", "right"), "close")

    change(upload("ab12_left.jpg", jpeg(DISEASED, "2")), "close")
    upload("AB12_right.jpg", jpeg(DISEASED.convert("L"), "3"))
    upload("IMG_0001.jpg", jpeg(DISEASED, "4"))
    healthy("anonymous", "left")
    change(healthy("anonymous", "right"), "close")
    change(upload("frames.dcm", two_frames()), "close")

    for name in ("2026-03-04/17_right.jpg", "east/17_left.jpg", "erased_left.jpg"):
        (camera / name).parent.mkdir(exist_ok=True)
        (camera / name).write_bytes(jpeg(DISEASED, name))
    watch = Watch(desk, camera)
    watch.scan()
    watch.scan()
    client.delete("/api/patients?patient=erased").raise_for_status()


with TemporaryDirectory() as scratch:
    data, camera, backup = (Path(scratch, name) for name in ("data", "camera", "backup"))
    camera.mkdir()
    with TestClient(create_app(Settings(data, workers=1, second_look=0)), "http://localhost") as client:
        fill(client, camera)
        lines = client.get("/api/exams?show=all").json()
        said = {
            "worklist": lines,
            "exams": [client.get(f"/api/exams/{line['id']}").json() for line in lines["exams"]],
            "agreement": client.get("/api/agreement").json(),
        }
        database = client.app.state.desk.database
        Accounts(database).set_password("Grader A", "a long password", "local user")
        database.backup(backup, "local user")
        database.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (Path(scratch) / "replies.json").write_text(json.dumps(said))
        with tarfile.open(HERE / "clinic.tar.xz", "w:xz") as archive:
            for name in ("data/funduscope.sqlite", "backup", "replies.json", "camera"):
                archive.add(Path(scratch, name), name)
