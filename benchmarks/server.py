"""The server on loopback: python benchmarks/server.py PHOTOS"""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from common import FUNDUSCOPE, distinct_copies, table, timed

from funduscope.clinic.store.database import Database
from funduscope.referral.exam import Exam
from funduscope.reports.formats import load_format
from funduscope.reports.patient import Report

CLIENTS, UPLOADS, EXAMS = 20, 300, 100_000


def latency(work: Callable[[int], object], n: int) -> str:
    times = []
    for number in range(n):
        began = time.perf_counter()
        work(number)
        times.append(1000 * (time.perf_counter() - began))
    return f"{statistics.median(times):.0f} ms ({min(times):.0f} to {max(times):.0f}, n = {n})"


def fill(data: Path) -> None:
    """Rows of made-up exams, with the spread of decisions of a programme."""
    with Database(data).transaction() as db:
        for number in range(EXAMS):
            patient = db.execute(
                "INSERT INTO patients VALUES (NULL, ?, 'Name')", (f"filler {number}",)
            ).lastrowid
            urgency, decision = (
                (3, "urgent") if number % 50 == 0 else (2, "refer") if number % 4 == 0 else (0, "routine")
            )
            db.execute(
                "INSERT INTO exams (uuid, patient_id, date, state, drawn, to_review, urgency, "
                "decision, due, reason) "
                "VALUES ('', ?, '2026-01-01', 'closed', 0, ?, ?, ?, date('2026-01-01', ?), 'A reason.')",
                (patient, urgency > 0, urgency, decision, f"{number % 365} days"),
            )


def main(photos: Path, scratch: Path) -> None:
    paths = distinct_copies(
        [file.read_bytes() for file in sorted(photos.glob("*.jp*g"))], UPLOADS + 20, scratch / "photos"
    )
    batch = timed([*FUNDUSCOPE, "grade", *paths[20:], "-o", scratch / "out.csv"])
    fill(scratch / "data")
    server = subprocess.Popen(
        [*FUNDUSCOPE, "serve", "--port", "0", "--data", scratch / "data"], stderr=subprocess.PIPE, text=True
    )
    try:
        client = httpx2.Client(
            base_url=re.search(r"http://\S+", server.stderr.readline())[0], timeout=60, trust_env=False
        )
        client.get("/api/status")

        def upload(number: int) -> dict:
            return (
                client.post("/api/photos", files={"photo": (paths[number].name, paths[number].read_bytes())})
                .raise_for_status()
                .json()
            )

        rows = [["One photo, uploaded and answered", latency(upload, 20)]]
        began = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            receipts = list(pool.map(upload, range(20, len(paths))))
        together = time.perf_counter() - began
        stored = client.get("/api/export/photos.csv").text.count("\n") - 1
        rows.append(
            [
                f"{CLIENTS} clients, {UPLOADS} photos",
                f"{batch / together:.0%} of the command's rate, {len(paths) - stored} lost",
            ]
        )
        for show in ("review", "all"):
            worklist = latency(
                lambda _, show=show: client.get(f"/api/exams?show={show}").raise_for_status(), 20
            )
            rows.append([f"Worklist (`{show}`) of {EXAMS:,} exams", worklist])
        overlay = client.get("/api/photos/1/layers/overlay.jpg").content
        report = Report(
            Exam.model_validate(receipts[-1]["exam"]["assessment"]), {"left": overlay, "right": overlay}
        )
        rows.append(
            ["A patient's PDF, beyond its maps", latency(lambda _: load_format("pdf").write(report), 5)]
        )
        table(["Work", "Median (range)"], rows)
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
