import json
import sys
from collections import defaultdict
from pathlib import Path, PurePath

import numpy as np
import openpyxl
import pytest
import xlwt
from helpers import drawn_eye, encoded, invoke, write_set
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from funduscope.datasets.dataset import Example
from funduscope.datasets.load import load_dataset, load_datasets
from funduscope.datasets.names import parse_name
from funduscope.datasets.splits import assign_splits, find_leaks
from funduscope.errors import DatasetError

CLEAN = "image,patient,grade\nimg/007.jpg,007,2\nimg/b.JPG,7,0\n"
EXPECTED = [("007.jpg", "007", 2), ("b.JPG", "7", 0)]


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def read(root, content, name="labels.csv"):
    lay_out(root, {"img/007.jpg": "", "img/b.JPG": "", **({name: content} if content else {})})
    return [
        (example.path.name, example.patient, example.grade) for example in load_dataset(root / name).examples
    ]


@given(
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    start=st.sampled_from(["", "\ufeff", "Screening, 2026\n\n", "sep=;\n"]),
    header=st.sampled_from([["image", "patient", "grade"], [" Image Name", "Patient ID ", "DIAGNOSIS"]]),
    first=st.sampled_from(
        ["img/007.jpg", "img\\007.jpg", "007", "7", "./img/007.JPG", "C:\\old\\img\\007.jpg"]
    ),
    two=st.sampled_from(["2", "2.0", " 2 ", "Moderate", "moderate NPDR", '"2,0"']),
    padding=st.integers(0, 3),
)
def test_a_table_as_spreadsheets_save_it(tmp_path, separator, ending, start, header, first, two, padding):
    rows = [header, [first, "007", two], ["", "", ""], ["b", "7", "No DR"]]
    text = start + ending.join(separator.join([""] * (padding // 3) + row + [""] * padding) for row in rows)
    assert read(tmp_path, text) == EXPECTED


def write_xls(path, rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for (row, column), value in np.ndenumerate(np.array(rows, object)):
        sheet.write(row, column, value)
    book.save(path)


def test_spreadsheets(tmp_path):
    rows = [["Title", "", ""], ["image", "patient", "grade"], [7, "007", 2.0], ["b.jpg", 7, 0]]
    book = openpyxl.Workbook()
    book.create_sheet("labels")
    for row in rows:
        book["labels"].append(row)
    book.save(tmp_path / "labels.xlsx")
    write_xls(tmp_path / "labels.xls", rows)
    assert read(tmp_path, None, "labels.xlsx") == read(tmp_path, None, "labels.xls") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",2", ",Moderat"), "row 2: 'Moderat' is no valid grade. Did you mean 'moderate'"),
        (CLEAN.replace(",2", ",2.5"), "row 2"),
        (CLEAN.replace(",2", ",-1"), "row 2"),
        (CLEAN.replace(",2", ",5"), "row 2"),
        (CLEAN.replace(",2", ",?"), "row 2"),
        (CLEAN + "img/b.JPG,7,3\n", "row 4: .* earlier row"),
        (CLEAN + "c,Smith, J,3\n", "row 4: .* more cells"),
        (CLEAN.replace("007,2", '"007,2'), "quote"),
        ("image,level,label\nb,1,2\n", "row 1: both"),
        ("image,grade,split\nb,1,train\n7,1,\n", "row 3: its split is empty"),
        ("a,b\n1,2\n", "no header"),
    ],
)
def test_an_ambiguous_table_names_file_row_and_cause(tmp_path, content, message):
    with pytest.raises(DatasetError, match=rf"labels\.csv.*{message}"):
        read(tmp_path, content)


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    with pytest.raises(DatasetError, match="could be"):
        read(lay_out(tmp_path, {"other/b.png": ""}), "image,grade\nb,1\n")


def test_rows_and_files_that_do_not_match_are_named(tmp_path):
    dataset = load_dataset(
        lay_out(tmp_path, {"l.csv": "image,grade\na.jpg,0\nlost/a.jpg,2\n", "a.jpg": "", "spare.jpg": ""})
    )
    assert dataset.rows_without_file == ("l.csv, row 3: lost/a.jpg",)
    assert dataset.files_without_row == (tmp_path / "spare.jpg",)


@given(st.text(',;\t"\n\r\0 \\/.b702imagegrade', max_size=40))
def test_any_table_is_read_or_refused(tmp_path, text):
    try:
        assert all(
            grade in (None, 0, 1, 2, 3, 4) for _, _, grade in read(tmp_path, f"image,grade\nb,2\n{text}")
        )
    except DatasetError as error:
        assert "labels.csv" in str(error)


IDRID = "B. Disease Grading/{}/{}"
LAYOUTS = {
    "aptos": (
        {
            "train.csv": "id_code,diagnosis\n1e5,3",
            "sample_submission.csv": "id_code,diagnosis\nt,0",
            "train_images/1e5.png": "",
            "test_images/t.png": "",
        },
        [(3, None, None, None)],
    ),
    "eyepacs": (
        {
            "trainLabels.csv": "image,level\n10_left,1",
            "retinopathy_solution.csv": "image,level,Usage\n1_right,4,Public",
            "train/10_left.jpeg": "",
            "test/1_right.jpeg": "",
        },
        [(4, None, "1", "test"), (1, None, "10", "train")],
    ),
    "idrid": (
        {
            IDRID.format(
                "2. Groundtruths", "a. IDRiD_Disease Grading_Training Labels.csv"
            ): "Image name,Retinopathy grade,Risk of macular edema ,,\nIDRiD_001,3,2,,",
            IDRID.format(
                "2. Groundtruths", "b. IDRiD_Disease Grading_Testing Labels.csv"
            ): "Image name,Retinopathy grade,Risk of macular edema \nIDRiD_001,4,0",
            IDRID.format("1. Original Images", "a. Training Set/IDRiD_001.jpg"): "",
            IDRID.format("1. Original Images", "b. Testing Set/IDRiD_001.jpg"): "",
        },
        [(3, 2, None, "train"), (4, 0, None, "test")],
    ),
    "odir": (
        {
            "full_df.csv": (
                "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords\n5,"
                "5_left.jpg,5_right.jpg,cataract,laser spot，moderate non proliferative retinopathy"
            ),
            "preprocessed_images/5_left.jpg": "",
            "preprocessed_images/5_right.jpg": "",
            "Training Images/5_left.jpg": "",
        },
        [(None, None, "5", None), (2, None, "5", None)],
    ),
    "deepdrid": (
        {
            "regular-fundus-training.csv": (
                "patient_id,image_id,image_path,left_eye_DR_Level,right_eye_DR_Level,patient_DR_Level\n"
                "265,265_l1,\\regular-fundus-training\\265\\265_l1.jpg,1,,4"
            ),
            "Images/265/265_l1.jpg": "",
        },
        [(1, None, "265", None)],
    ),
    "messidor-2": (
        {
            "messidor_data.csv": (
                "image_id,adjudicated_dr_grade,adjudicated_dme,adjudicated_gradable\na.jpg,2,1,1\nb.png,,,0"
            ),
            "IMAGES/a.JPG": "",
            "IMAGES/b.png": "",
        },
        [(2, 2, None, None), (None, None, None, None)],
    ),
    "ddr": (
        {"train.txt": "a.jpg 5\n", "valid.txt": "a.jpg 2\n", "train/a.jpg": "", "valid/a.jpg": ""},
        [(None, None, None, "train"), (2, None, None, "val")],
    ),
    "class folders": (
        {"train/No_DR/1_left.png": "", "test/4/x.png": "", "train/No_DR/._1_left.png": ""},
        [(4, None, None, "test"), (0, None, "1", "train")],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_public_layouts(tmp_path, name):
    files, expected = LAYOUTS[name]
    dataset = load_dataset(lay_out(tmp_path, files))
    assert [(one.grade, one.edema, one.patient, one.split) for one in dataset.examples] == expected
    assert len({one.path for one in dataset.examples}) == len(expected)


def test_a_models_results_are_never_taken_for_labels(tmp_path):
    lay_out(
        tmp_path, {"3/a.jpg": "", "results.csv": "path,grade,p_referable,decision\n3/a.jpg,0,0.1,routine"}
    )
    assert load_dataset(tmp_path).examples[0].grade == 3
    with pytest.raises(DatasetError, match="no labels"):
        load_dataset(tmp_path / "results.csv")


@pytest.mark.parametrize("nobody", ["anonymous", "N/A", "?", "000000", "None"])
def test_a_placeholder_is_no_patient(tmp_path, nobody):
    assert read(tmp_path, f"image,patient,grade\nb,{nobody},2") == [("b.JPG", None, 2)]


def test_messidor_has_its_own_scale(tmp_path):
    lay_out(tmp_path, {"Base11/a.tif": ""})
    write_xls(
        tmp_path / "Annotation_Base11.xls",
        [["Image name", "Retinopathy grade", "Risk of macular edema "], ["a.tif", 3, 1]],
    )
    dataset = load_dataset(tmp_path)
    assert (dataset.scale, dataset.examples[0].grade, dataset.examples[0].edema) == ("messidor", 3, 1)


def test_patients_of_two_sets_never_merge(tmp_path):
    tables = [
        lay_out(tmp_path / site / "set", {"l.csv": "image,patient,grade\na.jpg,1,0", "a.jpg": ""})
        for site in "ab"
    ]
    assert len({dataset.examples[0].group for dataset in load_datasets(tables)}) == 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("17_left.jpeg", ("17", "left")),
        ("17-OS-2.png", ("17", "left")),
        ("265_l1.jpg", ("265", "left")),
        ("A 007 OD (2).JPG", ("A 007", "right")),
        ("IMG_left.jpg", (None, "left")),
        ("2026-03-04_right.jpg", (None, "right")),
        ("IDRiD_003.jpg", (None, None)),
        ("CR2_OD_001.jpg", (None, "right")),
        ("17_left - Copy.jpg", ("17", "left")),
        ("carol.jpg", (None, None)),
    ],
)
def test_file_names(name, expected):
    assert parse_name(PurePath(name)) == expected


@given(st.text(max_size=30))
def test_a_patient_is_always_a_part_of_the_name(name):
    path = PurePath(f"{name}_left.jpg")
    patient, _ = parse_name(path)
    assert patient is None or patient in " ".join(path.name.split())


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 4)), min_size=1, max_size=80), st.data())
def test_splits_never_part_a_patient_or_twins(photos, data):
    examples = [
        Example(Path(f"{index}.jpg"), "set", grade, patient=str(patient))
        for index, (patient, grade) in enumerate(photos)
    ]
    duplicates = data.draw(st.lists(st.tuples(*[st.integers(0, len(photos) - 1)] * 2), max_size=4))
    split = assign_splits(examples, duplicates, seed=0)
    places = defaultdict(set)
    for example in split:
        places[example.patient].add(example.split)
    assert all(len(found) == 1 and None not in found for found in places.values())
    assert all(split[one].split == split[other].split for one, other in duplicates)
    assert not find_leaks(split, duplicates)
    assert set(assign_splits(examples[::-1], [], seed=0)) == set(assign_splits(examples, [], seed=0))


def test_splits_are_stratified():
    split = assign_splits(
        [Example(Path(f"{index}.jpg"), "set", index % 5) for index in range(500)], [], seed=0
    )
    for grade in range(5):
        counts = [
            sum((one.grade, one.split) == (grade, name) for one in split) for name in ("train", "val", "test")
        ]
        assert counts == pytest.approx([70, 15, 15], abs=1)


def test_audit_without_matplotlib_says_how_to_install_it(tmp_path, monkeypatch):
    table = write_set(tmp_path, 5)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install ".[evaluate]"' in invoke("audit", table, "-o", tmp_path / "audit")


def test_audit_finds_copies_twins_and_leaks(tmp_path):
    table = write_set(tmp_path, 5)
    assert "Leaks: 0" in invoke("audit", table)
    duplicate = Image.fromarray(drawn_eye([0, 1, 0], 1)[:, ::-1]).resize((300, 300))
    rows = [
        "0_left.png,0,0,train",
        "copy.png,a,3,train",
        "1_left.png,1,1,train",
        "duplicate.jpg,b,1,test",
        "2_left.png,2,2,val",
        "2_right.png,2,2,test",
    ]
    lay_out(
        tmp_path,
        {
            "copy.png": (tmp_path / "0_left.png").read_bytes(),
            "duplicate.jpg": encoded(duplicate),
            "labels.csv": "\n".join(["image,patient,grade,split", *rows]),
        },
    )
    invoke("audit", table, "-o", tmp_path, status=1)
    problems = json.loads((tmp_path / "audit.json").read_text())["problems"]
    assert [
        len(problems[kind]) for kind in ("exact_duplicates", "near_duplicates", "conflicting_labels", "leaks")
    ] == [1, 1, 1, 2]
    assert (tmp_path / "sizes.pdf").exists() and (tmp_path / "classes.png").exists()
