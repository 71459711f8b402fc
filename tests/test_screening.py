"""Real files, from a folder to their patients' decisions."""

import json

import pandas as pd
import pytest
from helpers import DEMO, dicom, encoded, invoke, rows_of, saved, variant
from PIL import ExifTags, Image

import funduscope
from funduscope.errors import UsageError
from funduscope.screening.output import claimed


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def patients_in(folder, *options):
    said = invoke("grade", folder, "--per", "patient", "--workers", 1, "-o", folder / "out.csv", *options)
    return rows_of(folder / "out.csv"), said


def test_photos_merge_only_on_evidence(tmp_path, photo):
    names = "a/17_left.jpg", "a/17-OD-2.jpg", "b/17_left.jpg", "b/x.jpg", "b/y.jpg"
    write(tmp_path, {name: variant(photo, name) for name in names})
    for folder, eye in ("aL", "bR"):
        write(tmp_path / folder, {"scan.dcm": saved(dicom(photo, PatientID="17", ImageLaterality=eye))})
    rows, said = patients_in(tmp_path, "--date", "2026-01-01")
    assert [(row["issuer"], row["patient"], row["photos"]) for row in rows] == [
        ("a", "17", "2"),
        ("", "17", "2"),
        ("b", "17", "1"),
        ("", "", "1"),
        ("", "", "1"),
    ]
    assert {row["due"] for row in rows} == {"2026-01-31"}
    assert "2 photos could not be assigned" in said


def test_each_file_gives_its_own_day(tmp_path, photo):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:06:01 10:15:00"
    days = {"AcquisitionDate": "99991231", "StudyDate": "20200301"}
    files = {
        "17_OS.jpg": encoded(photo, exif=exif),
        "2025-06-01/17_OS.jpg": encoded(photo),
        "scan.dcm": saved(dicom(photo, PatientID="17", ImageLaterality="L", **days)),
    }
    rows, _ = patients_in(write(tmp_path, files))
    assert [row["date"] for row in rows] == ["2024-06-01", "2025-06-01", "2020-03-01"]
    assert "9999" in rows[2]["notes"]


def test_the_summary_names_what_a_table_left_unused(tmp_path, photo):
    table = b"File;MRN;Side;Ward\nx;007;OS;B\nlost;8;L;B"
    rows, said = patients_in(
        write(tmp_path, {"x.jpg": encoded(photo), "who.csv": table}), "--patients", tmp_path / "who.csv"
    )
    assert [row["patient"] for row in rows] == ["007"]
    assert "row 3" in said and "not used: Ward" in said


def test_the_terminal_shows_an_exam_with_its_notes(tmp_path, photo):
    said = invoke("grade", write(tmp_path, {"x.jpg": encoded(photo)}), "--per", "patient")
    assert "x.jpg)" in said and "Notes: " in said


def test_a_named_file_that_is_no_photo_makes_no_patient(tmp_path, photo):
    write(tmp_path, {"17_left.jpg": encoded(photo), "._17_left.jpg": b"\0\x05\x16\x07"})
    invoke("grade", *tmp_path.iterdir(), "--per", "patient", "-o", tmp_path / "out.json")
    assert [row["patient"] for row in json.loads((tmp_path / "out.json").read_text())] == ["17"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r1/labels.csv", b"image,grade\n17_left,0\n"),
        ("beside.csv", b"image,grade\n17_left,0\n"),
        ("checked.csv", b"path,status,p_referable,decision,my_grade\na,graded,0.1,routine,2\n"),
        ("r1/metrics.json", b'{"format": 1}'),
    ],
)
def test_a_table_that_is_no_result_is_never_overwritten(tmp_path, photo, name, content):
    write(tmp_path, {"r1/17_left.jpg": encoded(photo), name: content})
    with pytest.raises(UsageError, match="other than results"):
        invoke("grade", tmp_path / "r1", "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.jsonl"])
def test_earlier_results_are_replaced(tmp_path, photo, name):
    write(tmp_path, {"17_left.jpg": encoded(photo)})
    invoke("grade", tmp_path, "--per", "patient", "-o", tmp_path / name)
    invoke("grade", tmp_path, "-o", tmp_path / name)
    assert "notes" not in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    ("command", "output", "file"), [("grade", "out.csv", "out.csv"), ("report", "out", "out/worklist.csv")]
)
def test_a_second_run_to_one_output_is_refused(tmp_path, command, output, file):
    with claimed(tmp_path / file) as folder:
        with pytest.raises(UsageError, match="Another run"):
            invoke(command, DEMO, "-o", tmp_path / output)
        assert folder.is_dir()
    assert not folder.exists()


def test_a_report_is_in_the_language_of_the_table_or_of_the_option(tmp_path, photo):
    write(tmp_path, {"17_left.jpg": encoded(photo), "who.csv": b"patient,language\n17,es"})

    def page(*options):
        arguments = "--patients", tmp_path / "who.csv", "--letter", "patient", *options
        invoke("report", tmp_path / "17_left.jpg", "-o", tmp_path / "out", *arguments)
        return (tmp_path / "out" / rows_of(tmp_path / "out/worklist.csv")[0]["report"]).read_text()

    assert 'lang="es"' in page()
    assert 'lang="hi"' in page("--language", "hi")


def test_python_screens_a_folder_as_the_command_does(tmp_path, photo):
    write(tmp_path, {name: variant(photo, name) for name in ("a.jpg", "b.jpg")})
    table = pd.DataFrame({"image": ["a", "b"], "MRN": "<b>7", "eye": ["L", "R"], "Ward": "B"})
    table.to_csv(tmp_path / "who.csv", index=False)
    screening = funduscope.screen(tmp_path, patients=table, workers=1)
    (row,), _ = patients_in(tmp_path, "--patients", tmp_path / "who.csv")
    shared = ["patient", "decision", "due", "reason"]
    assert screening.patients[shared].to_dict("records") == [{name: row[name] for name in shared}]
    assert (len(screening.eyes), len(screening.photos)) == (2, 2)
    assert "&lt;b&gt;7" in screening._repr_html_() and "Ward" in repr(screening)
