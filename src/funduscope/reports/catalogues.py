"""Gettext catalogues: those that are shipped, and a clinic's own on top of them.

They are read as `.po` text, so there is nothing to compile. A catalogue that could garble a letter is
refused whole. One that only lacks sentences is used, and the gaps are filled from the shipped one or in
English.
"""

import ast
import io
import re
import string
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog
from babel.messages.pofile import PoFileError, read_po, write_po

from funduscope.errors import UsageError
from funduscope.files import write_file
from funduscope.reports.language import Language

SHIPPED = Path(__file__).parent / "locales"
_LINE = re.compile(r'(#.*|((msgctxt|msgid|msgstr) +)?"([^"\\]|\\.)*")?')
_UNFILLED_HEADERS = rb'"(Report-Msgid-Bugs-To|PO.*-Date|Last-Translator|Language-Team|Generated-By): .*\n'
_HEADER = """\
# Funduscope's letters and reports. Translate each msgid into its msgstr, and keep every {placeholder}.
# A msgstr that is left empty is printed in English."""


def locale_of(code: str) -> Locale:
    try:
        return Locale.parse(code.replace("-", "_"))
    except (ValueError, UnknownLocaleError) as error:
        raise UsageError(f"{code!r} is not a language's code, such as fr or pt_BR.") from error


def placeholders(text: str) -> set[tuple[str, str | None, str | None]]:
    """Each with its format, so that a translation can ask for nothing that the English does not."""
    return {(name, *rest) for _, name, *rest in string.Formatter().parse(text) if name is not None}  # type: ignore[misc]


def _keeps_placeholders(english: str, translated: str) -> bool:
    try:
        return placeholders(english) == placeholders(translated)
    except ValueError:  # a lone brace
        return False


def _parse(file: Path) -> Catalog:
    try:
        lines = file.read_text("utf-8-sig").splitlines()
        for number, line in enumerate(lines, 1):
            if not _LINE.fullmatch(line.strip()):  # Babel would drop a letter for each missing quote
                raise UsageError(f"The catalogue {file} is broken at line {number}; check its quotes.")
        return read_po(lines, abort_invalid=True)
    except UsageError:
        raise
    except (OSError, ValueError, LookupError, PoFileError) as error:
        raise UsageError(f"The catalogue {file} cannot be read as a .po file in UTF-8: {error}.") from error


def read_catalogue(file: Path) -> dict[str, str]:
    """The finished translations, by their English text. Empty and fuzzy ones are left out."""
    translations = {}
    for entry in _parse(file):
        english, translated = str(entry.id), str(entry.string or "")
        if not english or not translated.strip() or entry.fuzzy:
            continue
        if not _keeps_placeholders(english, translated):
            raise UsageError(
                f"In the catalogue {file}, the translation at line {entry.lineno} must have the same "
                "{placeholders} as its English text."
            )
        translations[english] = translated
    return translations


def _read_folder(folder: Path) -> dict[str, dict[str, str]]:
    return {str(locale_of(file.stem)): read_catalogue(file) for file in sorted(folder.glob("[!.]*.po"))}


@cache
def _shipped() -> dict[str, dict[str, str]]:
    return _read_folder(SHIPPED)


def load_languages(folder: Path | None = None, reviewed: Collection[str] = ()) -> dict[str, Language]:
    """Every language that letters can be written in, by its code.

    Args:
        folder: A clinic's catalogues. `es_MX.po` is laid over `es.po`, and that over the shipped one.
        reviewed: The languages whose translations a person has checked.
    """
    shipped, own = _shipped(), _read_folder(folder) if folder else {}
    languages = {}
    for code in dict.fromkeys(["en", *shipped, *own]):
        base = locale_of(code).language
        translations = shipped.get(base, {}) | own.get(base, {}) | own.get(code, {})
        languages[code] = Language(code, translations, unreviewed=base in shipped and code not in reviewed)
    return languages


def english_messages() -> list[str]:
    """Every text that is given to `say` or `message` in this package. Babel's own search skips f-strings."""
    found = []
    for file in sorted(Path(__file__).parent.glob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            match node:
                case ast.Call(
                    func=ast.Name(id="say" | "message") | ast.Attribute(attr="say"),
                    args=[ast.Constant(value=str(text))],
                ):
                    found.append((file.name, node.lineno, text))
    return list(dict.fromkeys(text for _, _, text in sorted(found)))


def editable_catalogue(language: Language, edited: Catalog | None = None) -> bytes:
    """A `.po` file of every message, with the translations so far. Nothing that was `edited` is lost."""
    origin = "\n# Model-written and unreviewed: no person has checked these translations."
    catalog = edited or Catalog(
        language.code,
        header_comment=_HEADER + (origin if language.unreviewed else ""),
        project="Funduscope",
        version="letters",
        fuzzy=False,
    )
    for text in english_messages():
        if text not in catalog:
            catalog.add(text, language.translations.get(text, ""))
    stream = io.BytesIO()
    write_po(stream, catalog, width=110)
    return re.sub(_UNFILLED_HEADERS, b"", stream.getvalue())


def write_catalogue(code: str, folder: Path) -> tuple[Path, int]:
    """Start a clinic's catalogue, or add new messages to it. Gives the file, and how many it lacks."""
    name = str(locale_of(code))
    file = folder / f"{name}.po"
    languages = load_languages(folder)
    known = languages.get(name) or languages.get(locale_of(code).language) or Language()
    edited = _parse(file) if file.exists() else None
    write_file(file, editable_catalogue(replace(known, code=name), edited))
    return file, sum(text not in known.translations for text in english_messages())
