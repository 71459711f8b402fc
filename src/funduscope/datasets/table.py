"""Tables as spreadsheets save them, as rows of text by column."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import charset_normalizer

from funduscope.datasets.headers import LABEL_VOCABULARY, Vocabulary
from funduscope.domain.patient import fold
from funduscope.errors import DatasetError

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 200_000_000
SPREADSHEETS = (".xlsx", ".xls", ".xlsm", ".ods")
TABLES = (".csv", ".tsv", *SPREADSHEETS)
_HEADER_WITHIN = 50
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What Excel calls "CSV UTF-8", "Unicode text" and "CSV". A few names are too little to tell more apart."""
_INVISIBLE = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2007": " ", "\u200b": "", "\ufeff": ""})

Grid: TypeAlias = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Row:
    """The cells of one row, by header in lower case with underscores, and by our own column names."""

    file: Path
    number: int
    cells: dict[str, str]
    headers: Mapping[str, str] = field(default_factory=dict)
    """How the table heads each of our columns, as written: `Acuity (logMAR)` states a unit."""

    def get(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> DatasetError:
        """A row without a number is a photo in a class folder."""
        place = f"{self.file}, row {self.number}" if self.number else self.file / self.get("image")
        return DatasetError(f"{place}: {cause}")


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    unused: tuple[str, ...]
    """The headers, as written, that the vocabulary has no use for."""

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


def normal(text: str) -> str:
    """`Retinopathy grade ` and `retinopathy_grade` are one word."""
    return re.sub(r"[\W_]+", "_", fold(text)).strip("_")


def read_text(file: Path) -> str:
    match = charset_normalizer.from_bytes(_read_bytes(file), cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise DatasetError(f"{file} holds no text that can be read. Save it as 'CSV UTF-8' or .xlsx.")
    return str(match)


def first_text(file: Path) -> str:
    """Enough of a file to know it by. Nothing, for a spreadsheet or a file that is no text."""
    try:
        return "" if file.suffix.lower() in SPREADSHEETS else read_text(file)[:2000]
    except DatasetError:
        return ""


def is_table(file: Path) -> bool:
    """By its name. A `.txt` counts if its first line holds a tab, as Excel's "Unicode text" does."""
    suffix = file.suffix.lower()
    return suffix in TABLES or (suffix == ".txt" and "\t" in first_text(file).partition("\n")[0])


def _read_bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise DatasetError(
                f"{file} is larger than {MAX_BYTES // 10**6} MB, which is the limit for a table."
            )
        return file.read_bytes()
    except OSError as error:
        raise DatasetError(f"{file} cannot be opened: {str(error.strerror).lower()}.") from error


def read_table(file: Path, vocabulary: Vocabulary = LABEL_VOCABULARY) -> Table:
    """The rows below the header, which is the first row with a key column and one more that is known.

    Args:
        file: Text with any usual separator, or a spreadsheet.
        vocabulary: The columns to look for. Others are kept under their own headers.
    """
    grids = _sheets(file) if file.suffix.lower() in SPREADSHEETS else _separated(file, vocabulary)
    return _table_in(list(grids), file, vocabulary)


def frame_table(frame: "pd.DataFrame", vocabulary: Vocabulary = LABEL_VOCABULARY) -> Table:
    """A DataFrame, read as the table that it would save. An index counts as a column if it has a name."""
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame.columns)
    values = frame.astype(object).where(frame.notna(), "").to_numpy()
    grid = [[cell_text(value) for value in row] for row in (frame.columns, *values)]
    return _table_in([grid], Path("DataFrame"), vocabulary)


def _table_in(grids: Sequence[Grid], file: Path, vocabulary: Vocabulary) -> Table:
    """The one table among these grids of cells. `file` is what messages call it."""
    found = [(grid, start) for grid in grids if (start := _header_row(grid, vocabulary)) is not None]
    if not found:
        raise DatasetError(f"{file} has no header row with {vocabulary.wanted}.")
    if len(found) > 1:
        raise DatasetError(f"{file} holds more than one table of photos; keep one sheet and one separator.")
    grid, start = found[0]
    written = grid[start]
    header = [normal(cell) for cell in written]
    places = _places(Row(file, start + 1, {}), written, vocabulary)
    headers = {ours: written[place] for ours, place in places.items()}
    rows = []
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        if not any(cells) or cells == written:
            continue
        padded = [*cells, *[""] * len(header)]
        named = {name: cell for name, cell in zip(header, padded, strict=False) if name}
        row = Row(file, number, named | {ours: padded[place] for ours, place in places.items()}, headers)
        if "\n" in row.get("image") + row.get("patient") + row.get("grade"):
            raise row.error("a quote is never closed.")
        if any(cells[len(header) :]):
            raise row.error(
                "it has more cells than the header; put quotes around text that holds the separator."
            )
        rows.append(row)
    unused = (cell for place, cell in enumerate(written) if cell and place not in places.values())
    return Table(rows, tuple(unused))


def _words(written: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """A remark in brackets does not count, as in `Pregnant (Y/N)`, unless the whole header is known."""
    whole = [normal(cell) for cell in written]
    bare = [normal(re.sub(r"[(\[].*", "", fold(cell))) for cell in written]
    return [
        word if word in vocabulary.words or short in whole else short
        for word, short in zip(whole, bare, strict=True)
    ]


def _header_row(grid: Grid, vocabulary: Vocabulary) -> int | None:
    for index, cells in enumerate(grid[:_HEADER_WITHIN]):
        words = set(_words(cells, vocabulary))
        columns = {ours for ours, names in vocabulary.headers.items() if words.intersection(names)}
        if len(columns) > 1 and columns.intersection(vocabulary.keys):
            return index
    return None


def _places(row: Row, written: Sequence[str], vocabulary: Vocabulary) -> dict[str, int]:
    """Where each of our columns stands."""
    words, places = _words(written, vocabulary), {}
    for ours, names in vocabulary.headers.items():
        present = [name for name in names if name in words]
        if not present:
            continue
        if words.count(present[0]) > 1:
            raise row.error(f"two columns are headed {present[0]!r}.")
        if len(present) > 1 and ours not in ("image", present[0]):
            raise row.error(
                f"both {present[0]!r} and {present[1]!r} could be the {ours}; head one of them {ours!r}."
            )
        places[ours] = words.index(present[0])
    return places


def _separated(file: Path, vocabulary: Vocabulary) -> Iterator[Grid]:
    """The file as read with each separator that gives it a header."""
    text = read_text(file)

    def lines(separator: str) -> Iterator[list[str]]:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                yield [cell_text(cell) for cell in cells]
        except csv.Error as error:
            raise DatasetError(f"{file}, row {reader.line_num}: a quote is never closed.") from error

    for separator in ",;\t|":
        if _header_row(list(islice(lines(separator), _HEADER_WITHIN)), vocabulary) is not None:
            yield list(lines(separator))


def _sheets(file: Path) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_read_bytes(file)))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield [[cell_text(value) for value in row] for row in rows]
    except CalamineError as error:
        raise DatasetError(f"{file} is damaged, or is no spreadsheet.") from error


def cell_text(value: object) -> str:
    """A spreadsheet keeps 17 as 17.0, and a quote before `=` keeps text from being a formula."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    text = unicodedata.normalize("NFC", text).translate(_INVISIBLE).strip()
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
