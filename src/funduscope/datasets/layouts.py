"""Public sets as they are downloaded. Each reader gives rows in our own columns, and where to look."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from funduscope.datasets import odir
from funduscope.datasets.labels import SPLITS
from funduscope.datasets.table import SPREADSHEETS, Row, first_text, read_table, read_text
from funduscope.domain.scales import Scale

TERMS = {
    "idrid": "CC BY 4.0; Porwal et al. 2018",
    "deepdrid": "CC BY-SA 4.0; Liu et al. 2022",
    "odir": "Research use; ODIR-2019",
    "eyepacs": "Kaggle 2015 competition rules; EyePACS; quality labels by Fu et al. 2019",
    "aptos": "Non-commercial; APTOS 2019",
    "hei": "Non-commercial research; HEI-MED, Giancardo et al. 2012",
    "diaretdb0": "Academic use; Kauppi et al.",
    "mexico": "No licence stated; Hughes Cano, Olivares Pinto and Thébault",
    "laser": "Research use; Jiang et al. 2021",
    "ophtha": "Research use; e-ophtha, Decencière et al. 2013",
}


@dataclass(frozen=True)
class Part:
    """The rows of one table, and the folder that holds their photos."""

    rows: list[Row]
    root: Path
    prefer: str = ""
    loosely: bool = False

    @cached_property
    def has_splits(self) -> bool:
        return any(row.get("split") for row in self.rows)


def _with(row: Row, **cells: str) -> Row:
    return replace(row, cells=row.cells | cells)


def _odir(row: Row) -> Iterator[Row]:
    for eye in ("left", "right"):
        cells = odir.labels_of(row.get(f"{eye}_diagnostic_keywords"))
        yield _with(row, image=row.get(f"{eye}_fundus"), patient=row.get("id"), eye=eye, **cells)


def own_columns(rows: list[Row]) -> list[Row]:
    """Translate the columns that only one public set has. A lone `referable` is the grade."""
    columns = rows[0].cells if rows else {}
    if "left_diagnostic_keywords" in columns:
        return [eye for row in rows for eye in _odir(row)]
    if "left_eye_dr_level" in columns:  # DeepDRiD; its patient_DR_Level is not the photo's grade
        grades = [row.get("left_eye_dr_level") or row.get("right_eye_dr_level") for row in rows]
        return [_with(row, grade=_without_five(grade)) for row, grade in zip(rows, grades, strict=True)]
    if "adjudicated_dme" in columns:  # Messidor-2 marks referable edema, which is risk 2
        return [_with(row, edema=re.sub("^1", "2", row.get("adjudicated_dme"))) for row in rows]
    if "referable" in columns and not columns.keys() & {"grade", "grade_range"}:
        return [_with(row, grade=row.get("referable")) for row in rows]
    return rows


def _without_five(grade: str) -> str:
    """DDR and DeepDRiD write 5 for ungradable."""
    return "" if grade in ("5", "5.0") else grade


def _ddr_rows(file: Path) -> list[Row]:
    lines = [
        (number, line.strip()) for number, line in enumerate(read_text(file).splitlines(), 1) if line.strip()
    ]
    cells = [(number, [*line.rsplit(None, 1), "missing"]) for number, line in lines]
    return [
        Row(file, number, {"image": words[0], "grade": _without_five(words[1])}) for number, words in cells
    ]


def _split_in(name: str) -> str:
    return next((split for word, split in SPLITS.items() if word in name.lower()), "test")


def _table_rows(file: Path) -> list[Row]:
    return own_columns(read_table(file).rows)


@dataclass(frozen=True)
class Layout:
    name: str
    tables: str
    """A pattern for the names of its label files, in lower case."""
    header: str
    """Text that such a file holds near its start; spreadsheets are known by name alone."""
    part: Callable[[Path], Part]
    scale: Scale | None = "icdr"
    """None where copies with other labels go by the same names, so that the labels must tell."""

    def holds(self, file: Path) -> bool:
        if not re.fullmatch(self.tables, file.name.lower()):
            return False
        return file.suffix.lower() in SPREADSHEETS or bool(re.search(self.header, first_text(file).lower()))

    def read(self, files: list[Path]) -> list[Part]:
        """Where a set comes as several tables, their names tell the split."""
        if self.name == "odir":  # the two files hold the same labels
            files = files[-1:]
        parts = [self.part(file) for file in files]
        if len(parts) == 1 or self.name == "messidor":
            return parts
        return [
            replace(
                part,
                rows=[_with(row, split=row.get("split") or _split_in(row.file.name)) for row in part.rows],
            )
            for part in parts
        ]


def _idrid(file: Path) -> Part:
    folder = "b. Testing Set" if _split_in(file.name) == "test" else "a. Training Set"
    return Part(_table_rows(file), file.absolute().parent.parent / "1. Original Images" / folder)


def _beside(file: Path) -> Part:
    return Part(_table_rows(file), file.parent, _split_in(file.name), loosely=True)


LAYOUTS = (
    Layout("idrid", r".*disease grading_(training|testing) labels\.csv", "", _idrid),
    Layout("aptos", r"train\.csv", "id_code", _beside, None),
    Layout("eyepacs", r"(trainlabels|retinopathy_solution)\.csv", "level", _beside, None),
    Layout("deepdrid", r".*\.csv", "left_eye_dr_level", _beside),
    Layout(
        "odir",
        r"full_df\.csv|data\.xlsx",
        "keywords",
        lambda file: Part(_table_rows(file), file.parent, "preprocessed"),
    ),
    Layout("messidor", r"annotation.base\d+\.xlsx?", "", _beside, "messidor"),
    Layout("messidor-2", r"messidor_data\.csv", "adjudicated", _beside),
    Layout(
        "ddr",
        r"(train|valid|test)\.txt",
        r"^\S+ [0-5]\s",
        lambda file: Part(_ddr_rows(file), file.parent, file.stem.lower()),
    ),
)
