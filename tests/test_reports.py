"""Reports as HTML and PDF, and a batch's folder."""

import hashlib
import io
import json
import re
import shutil
import subprocess

import pydicom
import pytest
import typst
from helpers import encoded, invoke, rows_of, variant
from pypdf import PdfReader
from report_cases import JPEG, assessed, patient, report_of, sheets_of, shot, signed

from funduscope.domain.flags import Flag
from funduscope.reports import pdf
from funduscope.reports.folder import write_reports
from funduscope.reports.formats import MissingFontError, load_format
from funduscope.reports.report import Report

FORMATS = ["html", "pdf", "fhir", "dicom"]
MARKUP = '<img src=x> #read("/x") *a* \\ $'
SEVERE = assessed(shot("right", 3, 2), shot("left", None), shot(None))
needs_noto = pytest.mark.skipif(
    "Noto Sans Devanagari" not in typst.Fonts().families(), reason="the Noto fonts are not installed"
)


def read(report, format, **options):
    data = load_format(format).write(report, **options)
    if format == "dicom":
        data = pydicom.dcmread(io.BytesIO(data)).EncapsulatedDocument
    return data.decode() if format in ("html", "fhir") else " ".join(sheets_of(data))


@pytest.fixture
def without_system_fonts(monkeypatch):
    fonts = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(pdf, "_fonts", lambda: fonts)
    monkeypatch.setattr(pdf, "_has_font", pdf._has_font.__wrapped__)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("signature", "says"), [(None, "Not signed"), (signed(2), "amendment 1")])
def test_every_format_says_what_it_is_and_who_signed(format, signature, says):
    text = read(report_of(SEVERE, signature=signature), format)
    for part in ("not a diagnosis", "are not screened for", says, "Zoë Иванова", "2026-04-03", "test 1"):
        assert part in text


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_borderline(format):
    text = read(report_of(assessed(shot("right", 1, risk="borderline"), shot("left"))), format)
    assert "Borderline. A grader should look" in text and "Too close to call" in text


@pytest.mark.parametrize("format", FORMATS)
def test_a_superseded_version_says_so(format):
    report = report_of(signature=signed())
    assert "Superseded" in read(report, format, superseded=True)
    assert "Superseded" not in read(report, format)


@pytest.mark.parametrize("format", FORMATS)
def test_a_kept_report_gives_the_same_file(format):
    report, write = report_of(SEVERE, signature=signed()), load_format(format).write
    assert write(Report.model_validate_json(report.model_dump_json())) == write(report)


def test_names_and_notes_stay_text():
    report = report_of(assessed(patient=patient(name=MARKUP)), signature=signed(1, MARKUP, MARKUP))
    assert "<img src=x>" not in read(report, "html")
    assert read(report, "pdf", letter="doctor").count(MARKUP) == 4  # name, footer, note and signature


@pytest.mark.parametrize("language", ["en", "es", pytest.param("hi", marks=needs_noto)])
def test_each_letter_fits_one_sheet(language):
    report = report_of(assessed(shot("right", 4, 2), shot("left", 2)), signature=signed(), language=language)
    assert len(sheets_of(pdf.write(report))) == 2


def test_every_sheet_names_the_patient_and_says_that_it_is_superseded():
    sheets = sheets_of(pdf.write(report_of(SEVERE, signature=signed(note="A line.\n" * 90)), superseded=True))
    assert len(sheets) > 3
    assert all(
        "Patient 17 · Exam of 2026-03-04 · Zoë Иванова" in one and "Superseded" in one for one in sheets
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_every_sheet_that_a_browser_prints_names_the_patient():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(read(report_of(SEVERE, signature=signed(note="A line.\n" * 90)), "html"))
        sheets = sheets_of(page.pdf())
    assert len(sheets) > 3 and all("Patient 17" in one for one in sheets)


def test_only_the_character_without_a_font_is_coded():
    text = read(report_of(assessed(patient=patient(name="Иванова \U0010fff0 Zoë"))), "pdf")
    assert "Иванова [U+10FFF0] Zoë" in text and "written as codes" in text


def test_many_letters_are_one_file_with_a_sheet_for_each_patient():
    people = [patient("1"), patient("2", "X\U0010fff0"), patient("3", language="es")]
    reports = [report_of(assessed(patient=one), signature=signed()) for one in people]
    sheets = sheets_of(pdf.write_many(reports))
    assert [re.search(r"(Patient|Paciente) \d ·", one)[0] for one in sheets] == [
        "Patient 1 ·",
        "Patient 2 ·",
        "Paciente 3 ·",
    ]
    assert ["written as codes" in one for one in sheets] == [False, True, False]
    assert all(one.endswith("1 / 1") for one in sheets)


def test_among_many_letters_each_has_its_own_photos():
    reports = [report_of(assessed(shot("left", grade))) for grade in (0, 3)]
    pages = PdfReader(io.BytesIO(pdf.write_many(reports, "doctor"))).pages
    assert [page.images[0].image.getpixel((5, 5))[0] > 100 for page in pages] == [True, False]


@needs_noto
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_hindi_is_shaped():
    """Unshaped, the three characters of क्ष would stand side by side, much wider than their one glyph."""
    document = pdf.write(report_of(assessed(patient=patient(name="क्ष कष")), language="hi"), "patient")
    boxes = subprocess.run(
        ["pdftotext", "-bbox", "-", "-"], input=document, capture_output=True
    ).stdout.decode()
    widths = {
        word: float(end) - float(start)
        for start, end, word in re.findall(r'xMin="(.*?)".*xMax="(.*?)".*>(.*)<', boxes)
    }
    assert widths["क्ष"] < 0.75 * widths["कष"]


def test_without_its_font_a_hindi_pdf_is_refused_and_the_batch_goes_on(tmp_path, without_system_fonts):
    exams = [assessed(patient=patient("1", language="hi")), assessed(patient=patient("2", "राम"))]
    with pytest.raises(MissingFontError, match=r"fonts-noto-core.*left out: 1"):
        write_reports(exams, load_format("pdf"), tmp_path)
    first, second = rows_of(tmp_path / "worklist.csv")
    assert first["report"] == "" and "[U+0930]" in sheets_of((tmp_path / second["report"]).read_bytes())[0]


def test_the_worklist_has_the_released_columns_and_every_flag(tmp_path):
    exams = [
        assessed(patient=patient("1"), flags=[Flag(code="name_gives_other_eye")]),
        assessed(shot("right", 1, risk="borderline"), shot("left"), patient=patient("2")),
        assessed(shot("right", 2), shot("left"), patient=patient("3")),
    ]
    write_reports(exams, load_format("html"), tmp_path, language="es")
    rows = rows_of(tmp_path / "worklist.csv")
    released = "patient name decision due grade edema p_referable reason notes report path model"
    assert " ".join(rows[0]).startswith(released)
    assert [row["decision"] for row in rows] == ["refer", "borderline", "routine"]
    assert "file name" in rows[2]["notes"] and re.fullmatch(r"1-[0-9a-f]{8}\.html", rows[2]["report"])
    assert '<span class="tag borderline">Dudoso</span>' in (tmp_path / "worklist.html").read_text("utf-8")


def test_no_two_exams_share_a_file_and_an_added_photo_keeps_its_name(tmp_path):
    def write(*exams):
        return write_reports(exams, load_format("fhir"), tmp_path)

    conflict = [Flag(code="conflict", detail="name")]
    ann, bob = (assessed(patient=patient(name=name), flags=conflict) for name in ("Ann", "Bob"))
    assert len({*write(ann, bob, assessed(patient=patient(issuer="b")))}) == 3
    assert write(bob) != write(ann)
    assert write(assessed(shot("left", path="a/17_OS.jpg"))) != write(
        assessed(shot("left", path="b/17_OS.jpg"))
    )
    assert write(assessed(shot("left"))) == write(assessed())


def test_a_file_that_changed_since_grading_is_not_shown(tmp_path):
    file = tmp_path / "IMG_1.jpg"
    exam = assessed(shot("left", path=str(file), sha256=hashlib.sha256(JPEG).hexdigest()))
    for content, is_shown in ((JPEG, True), (JPEG + b"another", False)):
        file.write_bytes(content)
        (page,) = write_reports([exam], load_format("html"), tmp_path)
        assert ("<img" in page.read_text("utf-8")) == is_shown


def test_the_command_writes_private_reports_the_most_urgent_first(tmp_path, photo):
    (tmp_path / "=a_left.jpg").write_bytes(encoded(photo[..., 1]))
    (tmp_path / "b_left.jpg").write_bytes(variant(photo, 1))
    for format in ("dicom", "fhir"):  # the first run's reports lie in the input folder, and are no input
        invoke(
            "report", tmp_path, "--format", format, "--language", "es", "--workers", 1, "-o", tmp_path / "out"
        )
    rows = rows_of(tmp_path / "out/worklist.csv")
    assert [row["patient"] for row in rows] == ["b", "'=a"]
    files = [tmp_path / "out" / row["report"] for row in rows]
    assert all(file.stat().st_mode & 0o077 == 0 for file in files)
    assert "Derivar" in json.loads(files[0].read_bytes())["entry"][0]["resource"]["conclusion"]
