"""The follow-up lists and the quality report among 100,000 exams: python benchmarks/programme.py"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from common import table
from server import EXAMS, fill, seconds_for, serving, spread, upload

from funduscope.clinic.store.database import Database
from funduscope.inference.model_file import BUNDLED

REPEATS = 10
_PICK = "(id * 2654435761 % 1000003)"
"""A number for each exam that has nothing to do with its decision or its day."""
_A_PROGRAMME = f"""
UPDATE exams SET patient_id = patient_id - 1 WHERE id > 100 AND {_PICK} % 2;
INSERT INTO photos (exam_id, eye, sha256, received, content, site, camera)
    SELECT id, value, id || value, date, (SELECT content FROM photos WHERE id = 1),
        'Site ' || ({_PICK} % 10), 'Camera ' || ({_PICK} % 20)
    FROM exams, (SELECT 'left' AS value UNION SELECT 'right') WHERE id > 1;
UPDATE exams SET state = 'signed', versions = 1 WHERE id > 1 AND (decision != 'routine' OR {_PICK} % 10 = 0);
INSERT INTO signatures
    SELECT id, 1, 'Grader ' || ({_PICK} % 11), datetime(date, ({_PICK} % 13) || ' days'), '', worded, worded
    FROM exams JOIN assessments ON exam_id = id WHERE versions;
UPDATE exams SET blind = iif(id > 1 AND {_PICK} % 10 = 1, 'done', NULL);
INSERT INTO readings (exam_id, kind, grader, time, content, photos, request)
    SELECT id, 'signed', '', date, '', '', '' FROM exams WHERE versions
    UNION ALL SELECT id, 'first', 'Grader ' || ({_PICK} % 7), date, '', '', ''
    FROM exams WHERE blind = 'done';
INSERT INTO eye_grades
    SELECT id, value, {_PICK} % 4, 0, {_PICK} % 4 + ({_PICK} % 7 = 0), 0,
        iif({_PICK} % 4 > 1, 'refer', 'routine')
    FROM readings, (SELECT 'left' AS value UNION SELECT 'right');
UPDATE exams SET has_outcome = 1 WHERE id > 1 AND decision != 'routine' AND {_PICK} % 5;
INSERT INTO referral_steps (exam_id, step, date, outcome, recall, note, who, time, urgency, due)
    SELECT id, value, date(date, ({_PICK} % 120) || ' days'), iif(value = 'outcome', 'treated', NULL),
        iif(value = 'outcome', date(date, '1 year'), NULL), '', '', date, urgency, due
    FROM exams, (SELECT 'sent' AS value UNION ALL VALUES ('booked'), ('attended'), ('outcome'))
    WHERE id > 1 AND decision != 'routine' AND (has_outcome OR value = 'sent');
INSERT INTO patient_marks SELECT id, 'moved', date('now') FROM patients WHERE {_PICK} % 20 = 0;
"""
"""Patients who come twice, 10 sites, 20 cameras, 11 graders, and four in five referrals ended."""


def timings(client: httpx2.Client) -> Iterator[list[str]]:
    def timed(path: str) -> str:
        return spread([seconds_for(client.get, path) for _ in range(REPEATS)])

    for show in ("overdue", "referred", "recall", "marked"):
        total = client.get(f"/exams?show={show}").json()["total"]
        yield [f"`{show}`, the first 100 of {total:,}", timed(f"/exams?show={show}")]
        yield [f"`{show}`, all as CSV", timed(f"/follow-up/{show}.csv")]
    yield ["A patient's follow-up", timed("/patients/2/follow-up")]
    yield ["The cameras", timed("/cameras")]
    yield ["The quality report of all exams, as HTML", timed("/quality.html")]
    yield ["The same as CSV", timed("/quality.csv")]
    yield ["The same for one year, as HTML", timed("/quality.html?first=2012-01-01&last=2012-12-31")]


def main(data: Path) -> None:
    with serving("--workers", "1", "--data", data) as client:
        upload(client, BUNDLED / "demo.jpg", patient="17", eye="left")
        fill(data, like=1)
        with closing(Database(data)) as database, database.transaction() as db:
            for statement in _A_PROGRAMME.split(";"):
                db.execute(statement)
        table([f"Among {EXAMS:,} exams", "Median (range)"], timings(client))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
