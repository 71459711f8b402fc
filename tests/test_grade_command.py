import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from helpers import COMMAND, DEMO, encoded, invoke, rows_of, run, variant

import funduscope
from funduscope.api.result import COLUMNS
from funduscope.screening.journal import Journal
from funduscope.screening.worker import CRASHED, Worker


@pytest.fixture
def folder(tmp_path, photo):
    folder = tmp_path / "photos"
    (folder / "sub").mkdir(parents=True)
    for name in ("2_left.JPG", "10_right.png", "sub/no-extension", "=1+1_left.jpg"):
        (folder / name).write_bytes(variant(photo, name))
    (folder / "empty.jpg").touch()
    (folder / "text.png").write_text("no picture")
    (folder / "notes.txt").write_text("clutter")
    (folder / "sub" / "loop").symlink_to(folder)
    (folder / "dangling.jpg").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.jpg")
    return folder


def test_every_photo_gets_one_row_in_order(folder):
    done = run("grade", ".", "-o", "results.csv", cwd=folder)
    rows = rows_of(folder / "results.csv")
    assert done.returncode == 1
    assert "clutter: 1" in done.stderr
    assert tuple(rows[0]) == COLUMNS
    assert [(row["path"], row["status"]) for row in rows] == [
        ("2_left.JPG", "graded"),
        ("10_right.png", "graded"),
        ("'=1+1_left.jpg", "graded"),
        ("dangling.jpg", "unreadable"),
        ("empty.jpg", "unreadable"),
        ("pipe.jpg", "unreadable"),
        ("sub/no-extension", "graded"),
        ("text.png", "unreadable"),
    ]
    assert (rows[0]["patient"], rows[0]["eye"], rows[2]["patient"]) == ("2", "left", "'=1+1")
    assert (rows[4]["grade"], rows[4]["decision"], rows[4]["reason"]) == ("", "retake", "The file is empty.")
    assert not list(folder.glob(".*"))


def test_all_interfaces_and_worker_counts_agree(folder, tmp_path, screener):
    invoke("grade", folder, "-o", tmp_path / "one.json", "--workers", 1, status=1)
    invoke("grade", folder, "-o", tmp_path / "three.jsonl", "--workers", 3, status=1)
    rows = json.loads((tmp_path / "one.json").read_text())
    assert rows == [json.loads(line) for line in (tmp_path / "three.jsonl").read_text().splitlines()]
    paths = [row["path"] for row in rows]
    assert rows == [funduscope.grade(path).row() for path in paths]
    assert rows[::-1] == [result.row() for result in screener.grade_many(reversed(paths))]
    assert sum(rows[0]["probabilities"]) == pytest.approx(1, abs=1e-3)


def test_a_wrong_array_never_stops_a_stream(screener, photo):
    assert [result.status for result in screener.grade_many([photo[..., ::-1], photo, encoded(photo)])] == [
        "unreadable",
        "graded",
        "graded",
    ]


def test_a_name_that_is_no_text_gets_its_row(tmp_path, photo):
    (tmp_path / os.fsdecode(b"caf\xe9_left.jpg")).write_bytes(encoded(photo))
    for per, output in (("photo", "a.json"), ("patient", "b.json")):
        invoke("grade", tmp_path, "--per", per, "-o", tmp_path / output)
        assert json.loads((tmp_path / output).read_text())[0]["decision"] == "urgent"


def test_the_table_shows_names_as_text(tmp_path, photo):
    (tmp_path / "[red]\x1b[2Jx.jpg").write_bytes(encoded(photo))
    assert r"[red]\x1b[2Jx.jpg" in invoke("grade", tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere"],
        [DEMO, "-o", "out.txt"],
        [DEMO, "--resume"],
        [DEMO, "--model", "none.zip"],
        ["."],
        [DEMO, "--policy", "icoo"],
        [DEMO, "--workers", "0"],
    ],
)
def test_a_wrong_call_exits_with_2(tmp_path, arguments):
    done = run("grade", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert "Error" in done.stderr and "Traceback" not in done.stderr


def test_an_input_is_never_overwritten(tmp_path, photo):
    (tmp_path / "eye").mkdir()
    for name in ("eye.jpg", "eye/overlay.jpg", "photo.csv"):
        (tmp_path / name).write_bytes(encoded(photo))
    assert run("grade", "photo.csv", "-o", "photo.csv", cwd=tmp_path).returncode == 2
    assert run("grade", "eye.jpg", "--maps", ".", cwd=tmp_path).returncode == 2
    assert (
        (tmp_path / "photo.csv").read_bytes() == (tmp_path / "eye/overlay.jpg").read_bytes() == encoded(photo)
    )


@pytest.fixture
def many(tmp_path, photo):
    for number in range(60):
        (tmp_path / f"{number}.jpg").write_bytes(variant(photo, number))
    return tmp_path


def wait_for_rows(process, folder, count=5):
    while process.poll() is None:
        with suppress(sqlite3.Error, StopIteration):
            if (
                sqlite3.connect(next(folder.glob(".out*/*.sqlite")))
                .execute("SELECT count(*) FROM results")
                .fetchone()[0]
                >= count
            ):
                return
        time.sleep(0.01)
    pytest.fail("the run ended before it could be broken off")


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGINT, "full disk"])
def test_a_broken_run_resumes_to_the_same_rows(many, photo, fault):
    arguments = ["grade", many, "-o", many / "out.csv", "--workers", "1"]
    if fault == "full disk":
        done = run(
            *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
        )
        assert (done.returncode, "--resume" in done.stderr) == (3, True)
    else:
        process = subprocess.Popen(
            [*COMMAND, *arguments], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        wait_for_rows(process, many)
        process.send_signal(fault)
        assert process.wait(60) != 0
    assert not (many / "out.csv").exists()
    (many / "0.jpg").write_bytes(encoded(photo[..., 1]))  # the camera has reused a name
    assert "earlier run: 0." not in invoke(*arguments, "--resume")
    invoke("grade", many, "-o", many / "unbroken.csv")
    assert rows_of(many / "out.csv") == rows_of(many / "unbroken.csv")
    assert rows_of(many / "out.csv")[0]["status"] == "not_fundus"
    assert not list(many.glob(".*"))


def test_resuming_with_another_model_reuses_nothing(tmp_path, screener):
    with suppress(KeyboardInterrupt), Journal(tmp_path, "model a", resume=False) as journal:
        journal.keep(screener.networks.examine(DEMO), None)
        raise KeyboardInterrupt
    assert Journal(tmp_path, "model a", resume=True).find(DEMO, None)
    assert not Journal(tmp_path, "model b", resume=True).find(DEMO, None)


class Deadly:
    """Ends the process that receives it, as a crashing decoder would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_dying_worker_costs_one_row_at_most(screener):
    assert [
        result.reason == CRASHED for result in screener.grade_many([DEMO, Deadly(), DEMO], workers=1)
    ] == [False, True, False]
    worker = Worker(screener.model)
    worker.examine(DEMO, False)
    worker.process.kill()
    assert worker.examine(DEMO, False).findings.status == "graded"
    worker.close()


def test_telemetry_is_off_before_the_runtime_loads_and_torch_never_loads(tmp_path):
    """The spy runs in every Python process, and notes the switch at the moment of the import."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def spy(event, arguments):\n"
        "    if event == 'import' and arguments[0] in ('onnxruntime', 'torch'):\n"
        f"        with open({str(tmp_path / 'seen')!r}, 'a') as file:\n"
        "            print(os.getpid(), arguments[0], os.environ.get('ORT_DISABLE_TELEMETRY'), file=file)\n"
        "sys.addaudithook(spy)\n"
    )
    script = (
        f"import funduscope as f; p = {str(DEMO)!r}; f.grade(p); list(f.Screener().grade_many([p] * 9, "
        "workers=2))"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "ORT_DISABLE_TELEMETRY": "0",
    }
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    seen = [line.split() for line in (tmp_path / "seen").read_text().splitlines()]
    assert len({process for process, _, _ in seen}) == 3
    assert {(module, switch) for _, module, switch in seen} == {("onnxruntime", "1")}
    assert done.stdout == done.stderr == b""


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "funduscope", "--help"], capture_output=True, text=True
    )
    assert "grade" in done.stdout
    assert not any(f" {module}\n" in done.stderr for module in ("numpy", "pydantic", "cv2"))
