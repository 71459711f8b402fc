"""The server on loopback: python benchmarks/server.py PHOTOS"""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from common import FUNDUSCOPE, distinct_copies, table, timed

from funduscope.clinic.store import exams, patients
from funduscope.clinic.store.database import Database
from funduscope.domain.grounds import URGENCY
from funduscope.domain.patient import Patient, PatientId, Person
from funduscope.inference.overlay import COLOURS

CLIENTS, UPLOADS, EXAMS, REVIEWED = 20, 300, 100_000, 8
YEARS = 20
"""Of the patient whose history is timed. All others have one exam, so that there are many to search."""
SECONDS_AN_EXAM = 8
"""That the grader looks at one before going on."""


def spread(seconds: Sequence[float]) -> str:
    times = [1000 * one for one in seconds]
    return f"{statistics.median(times):.0f} ms ({min(times):.0f} to {max(times):.0f}, n = {len(times)})"


def seconds_for(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def fill(data: Path, like: int, count: int = EXAMS) -> int:
    """Made-up exams with a programme's spread of decisions, and the documents of the exam `like`.

    Returns the number of the patient who has come for years.
    """
    with closing(Database(data)) as database, database.transaction() as db:
        exams.get(db, like)
        for number in range(count):
            if number == 0 or number >= YEARS:
                person = Person(name=f"Given{number % 300} Family{number % 7001}")
                record = patients.add(db, Patient(id=PatientId(id=f"F{number:06}"), person=person))
            if number == 0:
                regular = record.number
            decision = "urgent" if number % 50 == 0 else "refer" if number % 4 == 0 else "routine"
            day = f"{2000 + number % YEARS}-{number % 12 + 1:02}-{number % 28 + 1:02}"
            (exam_id,) = db.execute(
                """INSERT INTO exams (uuid, patient_id, date, state, listed, drawn, needs_review,
                decided_urgency, decision, due, reason)
                VALUES (?, ?, ?, 'closed', 1, 0, ?, ?, ?, date(?, '90 days'), 'A reason.') RETURNING id""",
                (str(number), record.number, day, decision != "routine", URGENCY[decision], decision, day),
            ).fetchone()
            db.execute(
                """INSERT INTO assessments
                SELECT ?, history, summary, worded FROM assessments WHERE exam_id = ?""",
                (exam_id, like),
            )
    return regular


@contextmanager
def serving(*options: str | Path) -> Iterator[httpx2.Client]:
    command = [*FUNDUSCOPE, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield httpx2.Client(
                base_url=re.search(r"http://\S+", server.stderr.readline())[0] + "api",
                timeout=120,
                trust_env=False,
                event_hooks={"response": [httpx2.Response.raise_for_status]},
            )
        finally:
            server.terminate()


def upload(client: httpx2.Client, path: Path, **fields: str) -> None:
    client.post("/photos", files={"photo": (path.name, path.read_bytes())}, data=fields)


def review(client: httpx2.Client, paths: Sequence[Path]) -> Iterator[list[str]]:
    """Until the exam, the photo that it rests on and that photo's lesion layers have all arrived."""
    for path in paths:
        upload(client, path, date="2020-01-01")

    def open_exam(exam_id: int) -> None:
        eyes = client.get(f"/exams/{exam_id}").json()["assessment"]["eyes"]
        photo = next(eye["shown_photo"] for eye in eyes if eye["shown_photo"])
        parts = ["picture", *(f"layers/{lesion}.png" for lesion in COLOURS)]
        with ThreadPoolExecutor(len(parts)) as browser:
            list(browser.map(client.get, [f"/photos/{photo}/{part}" for part in parts]))

    opening, signing = [], []
    for line in client.get("/exams").json()["exams"]:
        opening.append(seconds_for(open_exam, line["id"]))
        time.sleep(SECONDS_AN_EXAM)
        signing.append(
            seconds_for(lambda id_: client.post(f"/exams/{id_}/sign", json={"grader": "A"}), line["id"])
        )
    yield ["Review: the first exam's photo and layers", spread(opening[:1])]
    yield ["Review: the next exam's photo and layers", spread(opening[1:])]
    yield ["Signing, with the report composed and kept", spread(signing)]
    printing = [
        seconds_for(client.get, f"/exams/{exam}/report?format=pdf") for exam in range(1, REVIEWED + 1)
    ]
    yield ["A signed report as PDF", spread(printing)]


def uploads(client: httpx2.Client, paths: Sequence[Path], batch_seconds: float) -> Iterator[list[str]]:
    yield [
        "One photo, uploaded and answered",
        spread([seconds_for(upload, client, path) for path in paths[:20]]),
    ]
    before = client.get("/export/photos.csv").text.count("\n")
    with ThreadPoolExecutor(CLIENTS) as pool:
        together = seconds_for(lambda: list(pool.map(lambda path: upload(client, path), paths[20:])))
    lost = UPLOADS + before - client.get("/export/photos.csv").text.count("\n")
    yield [
        f"{CLIENTS} clients, {UPLOADS} photos",
        f"{batch_seconds / together:.0%} of the command's rate, {lost} lost",
    ]


def lists(client: httpx2.Client, regular: int) -> Iterator[list[str]]:
    for work, path in {
        "Worklist (`review`)": "/exams?show=review",
        "Worklist (`all`)": "/exams?show=all",
        "Worklist, searched for part of a name": "/exams?show=all&q=family123",
        "Review list, searched for one letter": "/exams?show=review&q=f",
        "Patients, searched for part of an id": "/patients?q=0123",
        f"A patient's history of {YEARS} years": f"/patients/{regular}",
    }.items():
        yield [f"{work}, among {EXAMS:,} exams", spread([seconds_for(client.get, path) for _ in range(20)])]


def main(photos: Path, scratch: Path) -> None:
    originals = [file.read_bytes() for file in sorted(photos.glob("*.jp*g"))]
    paths = distinct_copies(originals, 2 * REVIEWED + 20 + UPLOADS, scratch / "photos")
    batch_seconds = timed([*FUNDUSCOPE, "grade", *paths[-UPLOADS:], "-o", scratch / "out.csv"])
    with serving("--second-look", "1", "--data", scratch / "data") as client:
        rows = list(review(client, paths[: 2 * REVIEWED]))
        rows += uploads(client, paths[2 * REVIEWED :], batch_seconds)
        rows += lists(client, fill(scratch / "data", like=1))
        table(["Work", "Median (range)"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
