"""Tables as spreadsheets save them, as rows of text by column."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from funduscope.errors import DatasetError

MAX_BYTES = 200_000_000
SPREADSHEETS = (".xlsx", ".xls", ".xlsm", ".ods")
TABLES = (".csv", ".tsv", *SPREADSHEETS)
_HEADER_WITHIN = 50

HEADERS = {
    "image": (
        *(
            "image",
            "image_path",
            "img_path",
            "path",
            "filepath",
            "file_path",
            "filename",
            "file_name",
            "file",
        ),
        *("image_name", "image_file", "photo", "img", "left_fundus", "id_code", "image_id", "image_no", "id"),
    ),
    "grade": (
        *("grade", "diagnosis", "level", "label", "class", "dr", "dr_grade", "dr_level", "retinopathy"),
        *("retinopathy_grade", "adjudicated_dr_grade", "icdr"),
    ),
    "edema": ("edema", "oedema", "edema_risk", "risk_of_macular_edema", "risk_of_macular_oedema"),
    "patient": ("patient", "patient_id", "subject", "subject_id"),
    "eye": ("eye", "laterality", "side"),
    "acuity": ("acuity", "visual_acuity", "va"),
    "symptoms": ("symptoms", "symptom", "visual_symptoms"),
    "laser": ("laser", "earlier_laser", "previous_laser", "prior_laser"),
    "pregnant": ("pregnant", "pregnancy"),
    "split": ("split", "subset", "partition"),
}
"""Our name for a column, and the headers that mean it."""

Grid: TypeAlias = list[list[str]]


@dataclass(frozen=True)
class Row:
    """The cells of one row, by header in lower case with underscores, and by our own column names."""

    file: Path
    number: int
    cells: dict[str, str]

    def get(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, cause: str) -> DatasetError:
        return DatasetError(f"{self.file}, row {self.number}: {cause}")


def normal(text: str) -> str:
    """`Retinopathy grade ` and `retinopathy_grade` are one word."""
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")


def read_text(file: Path) -> str:
    try:
        text = _read_bytes(file).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DatasetError(
            f"{file}, row {line}: the text is not UTF-8. Save it as 'CSV UTF-8' or .xlsx."
        ) from error
    return text


def _read_bytes(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise DatasetError(
                f"{file} is larger than {MAX_BYTES // 10**6} MB, which is the limit for a table."
            )
        return file.read_bytes()
    except OSError as error:
        raise DatasetError(f"{file} cannot be opened: {str(error.strerror).lower()}.") from error


def read_table(file: Path) -> list[Row]:
    """The rows below the header, which is the first row with an image column and some other one."""
    grids = list(_sheets(file) if file.suffix.lower() in SPREADSHEETS else _separated(file))
    found = [(grid, start) for grid in grids if (start := _header_row(grid)) is not None]
    if not found:
        raise DatasetError(
            f"{file} has no header row with an 'image' column and a 'grade' or 'patient' column."
        )
    if len(found) > 1:
        raise DatasetError(f"{file} holds more than one table of photos; keep one sheet and one separator.")
    grid, start = found[0]
    header = [normal(cell) for cell in grid[start]]
    meaning = _meanings(Row(file, start + 1, {}), header)
    rows = []
    for number, cells in enumerate(grid[start + 1 :], start + 2):
        if not any(cells) or (cells[:1] == grid[start][:1] and cells == grid[start]):
            continue
        named = {name: cell for name, cell in zip(header, cells + [""] * len(header), strict=False) if name}
        row = Row(file, number, named | {ours: named[theirs] for ours, theirs in meaning.items()})
        if "\n" in row.get("image") + row.get("patient") + row.get("grade"):
            raise row.error("a quote is never closed.")
        if any(cells[len(header) :]):
            raise row.error(
                "it has more cells than the header; put quotes around text that holds the separator."
            )
        rows.append(row)
    return rows


def _header_row(grid: Grid) -> int | None:
    others = {name for ours, names in HEADERS.items() if ours != "image" for name in names}
    others |= {"left_diagnostic_keywords", "x_coordinate"}
    for index, cells in enumerate(grid[:_HEADER_WITHIN]):
        names = {normal(cell) for cell in cells}
        if names & set(HEADERS["image"]) and names & others:
            return index
    return None


def _meanings(row: Row, header: list[str]) -> dict[str, str]:
    """Which header stands for each of our columns."""
    meaning = {}
    for ours, names in HEADERS.items():
        present = [name for name in names if name in header]
        if not present:
            continue
        if header.count(present[0]) > 1:
            raise row.error(f"two columns are headed {present[0]!r}.")
        if len(present) > 1 and ours not in ("image", present[0]):
            raise row.error(
                f"both {present[0]!r} and {present[1]!r} could be the {ours}; head one of them {ours!r}."
            )
        meaning[ours] = present[0]
    return meaning


def _separated(file: Path) -> Iterator[Grid]:
    """The file as read with each separator that gives it a header."""
    text = read_text(file)

    def lines(separator: str) -> Iterator[list[str]]:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                yield [_cell(cell) for cell in cells]
        except csv.Error as error:
            raise DatasetError(f"{file}, row {reader.line_num}: a quote is never closed.") from error

    for separator in ",;\t|":
        if _header_row(list(islice(lines(separator), _HEADER_WITHIN))) is not None:
            yield list(lines(separator))


def _sheets(file: Path) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_read_bytes(file)))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            yield [[_cell(value) for value in row] for row in rows]
    except CalamineError as error:
        raise DatasetError(f"{file} is damaged, or is no spreadsheet.") from error


def _cell(value: object) -> str:
    """A spreadsheet keeps 17 as 17.0, and a quote before `=` keeps text from being a formula."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text
