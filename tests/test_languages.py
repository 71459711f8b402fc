"""Catalogues, and the clinic's settings."""

import re
import subprocess
import sys
from typing import get_args

import pytest
from helpers import invoke
from report_cases import DAY, assessed, patient, report_of, shot, signed, text_of

from funduscope.domain.flags import ClinicalCode, FilingCode, Flag
from funduscope.domain.grounds import Ground, GroundCode
from funduscope.errors import UsageError
from funduscope.reports.catalogues import SHIPPED, english_messages, read_catalogue
from funduscope.reports.compose import translated
from funduscope.reports.settings import load_clinic
from funduscope.reports.wording import flag_sentence, ground_sentence

UNREVIEWED = "written by a language model"
REFERRED = assessed(shot("right", 2), shot("left"))
SEE_A_DOCTOR = 'msgid "Please see an eye doctor by {date}"\n'


def clinic_with(folder, settings="", **catalogues):
    (folder / "own").mkdir(exist_ok=True)
    for code, text in catalogues.items():
        (folder / "own" / f"{code}.po").write_bytes(text if isinstance(text, bytes) else text.encode())
    (folder / "clinic.toml").write_text(f'[clinic]\ntranslations = "own"\n{settings}', encoding="utf-8")
    return load_clinic(folder / "clinic.toml")


@pytest.mark.parametrize("code", ["es", "hi"])
def test_every_message_is_translated_with_its_placeholders(code):
    translations = read_catalogue(SHIPPED / f"{code}.po")
    assert set(translations) == set(english_messages())
    for english, translation in translations.items():
        assert sorted(re.findall(r"{.*?}", english)) == sorted(re.findall(r"{.*?}", translation))
    assert "Model-written and unreviewed" in (SHIPPED / f"{code}.po").read_text("utf-8")


def test_every_ground_and_flag_has_a_sentence_in_the_catalogues():
    hindi = load_clinic().language_named("hi")
    given = {"grade": 2, "date": DAY, "sentence": "दर्ज"}
    grounds = [Ground(code=code, decision="refer", acuity=3, **given) for code in get_args(GroundCode)]
    details = {"other_finding": {"finding": "myopia"}, "conflict": {"detail": "name"}}
    codes = get_args(ClinicalCode) + get_args(FilingCode)
    flags = [Flag(code=code, **given, **details.get(code, {})) for code in codes]
    for sentence in [ground_sentence(one, hindi) for one in grounds] + [
        flag_sentence(one, hindi) for one in flags
    ]:
        assert sentence and not re.search("[a-z]", sentence)


def test_no_english_is_left_in_a_hindi_report():
    exam = assessed(shot("right", 3, 2, other=("myopia",)), shot("left", None), patient=patient(name=None))
    text = text_of(report_of(exam, language="hi", signature=signed(2, "क ख")))
    for untranslated in (r"This translation.*?reviewed it", exam.policy, "test 1"):
        text = re.sub(untranslated, "", text)
    assert not re.search("[a-z]", text)


@pytest.mark.parametrize(
    ("language", "date"),
    [("es", "2 de junio de 2026"), ("es-MX", "2 de junio de 2026"), ("Hindi", "2 जून 2026")],
)
def test_the_patient_reads_their_language_and_the_doctor_the_clinics(language, date):
    report = report_of(assessed(shot("right", 2), shot("left"), patient=patient(language=language)))
    assert date in report.for_patient.headline and UNREVIEWED in text_of(report, "patient")
    assert "2 June 2026" in report.for_doctor.headline and UNREVIEWED not in text_of(report, "doctor")


def test_a_language_that_is_asked_for_holds_for_both_letters():
    report = report_of(assessed(patient=patient(language="hi")), language="es")
    assert (report.for_patient.language, report.for_doctor.language) == ("es", "es")
    with pytest.raises(UsageError, match="Choose from en, es, hi"):
        report_of(language="fr")


def test_a_patient_without_a_catalogue_gets_the_clinics_language_and_the_doctor_is_told(tmp_path):
    report = report_of(
        assessed(patient=patient(language="ta")), clinic=clinic_with(tmp_path, 'language = "es"')
    )
    assert report.for_patient.language == "es" and "idioma del paciente (ta)" in text_of(report, "doctor")


def test_a_translated_copy_changes_the_patients_letter_alone():
    kept = report_of(REFERRED, signature=signed())
    copy = translated(kept, REFERRED, load_clinic(), "es")
    assert "Firmado por A. Grader" in copy.for_patient.signed
    assert copy.replace(for_patient=kept.for_patient) == kept


def test_a_clinics_sentence_replaces_the_shipped_one_and_the_rest_stay(tmp_path):
    clinic = clinic_with(
        tmp_path, 'reviewed = ["es"]', es="\ufeff" + SEE_A_DOCTOR + 'msgstr "Vaya el {date}"\r\n'
    )
    text = text_of(report_of(REFERRED, clinic=clinic, language="es"))
    assert "Vaya el 2 de junio de 2026" in text and "Ojo derecho" in text and UNREVIEWED not in text


@pytest.mark.parametrize("entry", [SEE_A_DOCTOR + 'msgstr ""', f'#, fuzzy\n{SEE_A_DOCTOR}msgstr "Non"', ""])
def test_what_a_new_language_lacks_is_printed_in_english(tmp_path, entry):
    clinic = clinic_with(tmp_path, fr=f'msgid "Right eye"\nmsgstr "Œil droit"\n\n{entry}')
    text = text_of(report_of(REFERRED, clinic=clinic, language="fr"), "patient")
    assert "Œil droit" in text and "Please see an eye doctor by 2 juin 2026" in text


@pytest.mark.parametrize(
    ("catalogue", "cause"),
    [
        (SEE_A_DOCTOR + 'msgstr "Vaya pronto"', "line 1 must have the same {placeholders}"),
        (SEE_A_DOCTOR + 'msgstr "Vaya el {fecha}"', "placeholders"),
        (SEE_A_DOCTOR + 'msgstr "Vaya el {date"', "placeholders"),
        (SEE_A_DOCTOR + 'msgstr "Vaya el {date.__class__}"', "placeholders"),
        (SEE_A_DOCTOR + 'msgstr "Vaya el {date:.1}"', "placeholders"),
        (SEE_A_DOCTOR + 'msgstr "Vaya el {date}.', "broken at line 2"),
        ((SEE_A_DOCTOR + 'msgstr "Aquí {date}"').encode("cp1252"), "UTF-8"),
    ],
)
def test_a_catalogue_that_could_garble_a_letter_is_refused_with_the_settings(tmp_path, catalogue, cause):
    with pytest.raises(UsageError, match=re.escape(cause)) as refusal:
        clinic_with(tmp_path, es=catalogue)
    assert "es.po" in str(refusal.value)


def test_the_command_starts_a_catalogue_and_keeps_edits(tmp_path):
    total, file = len(english_messages()), tmp_path / "own/fr.po"
    assert f"English: {total}." in " ".join(invoke("catalogue", "fr", "-o", file.parent).split())
    edited = file.read_text("utf-8").replace('"Right eye"\nmsgstr ""', '"Right eye"\nmsgstr "Œil droit"')
    file.write_text(edited.replace('msgid "Left eye"\nmsgstr ""\n', ""), "utf-8")
    assert f"English: {total - 1}." in " ".join(invoke("catalogue", "fr", "-o", file.parent).split())
    assert 'msgid "Left eye"' in file.read_text("utf-8")
    assert clinic_with(tmp_path).language_named("fr").say("Right eye") == "Œil droit"


def test_letters_name_the_clinic_and_where_to_go(tmp_path):
    clinic = clinic_with(tmp_path, 'name = "Mill Road"\nrefer_to = "Ward 4"\nurgent_to = "Casualty"\n[serve]')

    def place(grade):
        return report_of(assessed(shot("right", grade), shot("left")), clinic=clinic).for_patient.sections[0]

    assert [place(grade).address for grade in (0, 2, 4)] == ["Mill Road", "Ward 4", "Casualty"]
    assert "Mill Road" in text_of(report_of(clinic=clinic), "doctor")
    assert "Ask the clinic" in text_of(report_of(REFERRED), "patient")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('[clinic]\nadress = "x"', "clinic.adress"),
        ('name = "x"', "belongs under [clinic]"),
        ("[clinic", "not valid TOML"),
        ("format = 2", "newer"),
        ('[clinic]\nlanguage = "xx"', "no letters in the language 'xx'"),
        ('[clinic]\ntranslations = "gone"', "no folder"),
        ('[clinic]\npatient_system = "our ids"', "clinic.patient_system"),
    ],
)
def test_a_slip_in_the_settings_is_named(tmp_path, settings, cause):
    (tmp_path / "clinic.toml").write_text(settings)
    with pytest.raises(UsageError, match=re.escape(cause)):
        load_clinic(tmp_path / "clinic.toml")


def test_an_english_reason_does_not_load_babel():
    code = "import sys, funduscope.reports.tables; sys.exit('babel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
