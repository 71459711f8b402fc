"""What a label table's bytes, headers and values mean."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funduscope.datasets.dataset import Example
from funduscope.datasets.headers import IMAGE, Vocabulary
from funduscope.datasets.load import load_dataset
from funduscope.datasets.table import read_table
from funduscope.domain.scales import first_referable, grade_names, parse_scale
from funduscope.errors import DatasetError


def load(folder, table=None, description=None, photos=("a.jpg", "b.jpg"), **options):
    for name in photos:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    for name, text in (("labels.csv", table), ("dataset.toml", description)):
        if text:
            (folder / name).write_text(text, "utf-8")
    return load_dataset(folder, **options)


@given(
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    name=st.sampled_from(["José Muñoz", "Müller", "Ñ", "O’Neil", "Çelik – 2", "plain"]),
    rows=st.sampled_from([1, 3, 200]),
)
def test_each_of_excels_encodings_gives_the_same_text(tmp_path, encoding, name, rows):
    (tmp_path / "t.csv").write_bytes(("image,patient\n" + f"a.jpg,{name}\n" * rows).encode(encoding))
    assert {row.get("patient") for row in read_table(tmp_path / "t.csv")} == {name}


def test_excels_unicode_text_is_found_in_a_folder(tmp_path):
    (tmp_path / "labels.txt").write_text("image\tgrade\r\na.jpg\t3\r\n", "utf-16")
    (tmp_path / "README.txt").write_text("Photos of March")
    assert [example.grade for example in load(tmp_path).examples] == [3]


@pytest.mark.parametrize(("written", "file"), [("a\u00a0b", "a b"), ("a b", "a\u00a0b"), ("a\u00a0b",) * 2])
def test_a_no_break_space_is_a_space(tmp_path, written, file):
    table = f"image,patient,grade\n{written},\u00a0Ann\u00a0Lee,2\u00a0"
    (example,) = load(tmp_path, table, photos=[f"{file}.jpg"]).examples
    assert (example.patient, example.grade) == ("Ann Lee", 2)


def test_a_vocabulary_names_its_columns_and_the_unused_ones(tmp_path):
    vocabulary = Vocabulary({"image": IMAGE, "acuity": ("acuity", "bcva")}, "a photo and an acuity")
    (tmp_path / "t.csv").write_text("File,BCVA (logMAR),Home town\na.jpg,0.3,Lyon")
    table = read_table(tmp_path / "t.csv", vocabulary)
    assert (table.rows[0].get("acuity"), table.rows[0].headers["acuity"]) == ("0.3", "BCVA (logMAR)")
    assert table.unused == ("Home town",)


@pytest.mark.parametrize(
    ("cells", "grade", "grade_range"),
    [
        ("1-3,", None, (1, 3)),
        (",1 to 3", None, (1, 3)),
        ("1–3,2-4", None, (2, 3)),
        ("2,1-3", 2, None),
        (",4", 4, None),
        ("0-4,", None, None),
    ],
)
def test_a_grade_may_be_a_range(tmp_path, cells, grade, grade_range):
    (example,) = load(tmp_path, f"image,grade,grade_range\na,{cells}").examples
    assert (example.grade, example.grade_range) == (grade, grade_range)


@pytest.mark.parametrize(
    ("cells", "message"),
    [("3-1,", "lower end first"), ("4,1-3", "outside"), ("1-5,", "no valid"), ("01-Mar,", "into a date")],
)
def test_a_wrong_range_is_refused(tmp_path, cells, message):
    with pytest.raises(DatasetError, match=f"row 2: .*{message}"):
        load(tmp_path, f"image,grade,grade_range\na,{cells}")


@pytest.mark.parametrize(
    ("labels", "referable", "sight_threatening", "urgent"),
    [
        ({"grade_range": (0, 1)}, False, False, False),
        ({"grade_range": (1, 3)}, None, None, False),
        ({"grade_range": (2, 4)}, True, None, None),
        ({"grade_range": (1, 4), "edema": 2}, True, True, None),
        ({"grade": 1, "edema_range": (1, 2)}, None, None, False),
        ({"grade": 1, "edema_range": (0, 1)}, False, False, False),
        ({"grade": 4}, True, True, True),
        ({"grade": 1, "scale": "binary"}, True, None, None),
        ({}, None, None, None),
    ],
)
def test_what_a_label_settles(labels, referable, sight_threatening, urgent):
    one = Example(Path("a.jpg"), "set", **labels)
    assert (one.referable, one.sight_threatening, one.urgent) == (referable, sight_threatening, urgent)


def test_a_set_may_label_other_findings_alone(tmp_path):
    dataset = load(tmp_path / "laser", "image,laser,AMD\na,1,\nb,no,yes")
    assert [one.other for one in dataset.examples] == [
        {"laser": True},
        {"laser": False, "macular_degeneration": True},
    ]
    assert "Jiang" in dataset.terms and not dataset.mismatches()


def test_a_findings_column_that_is_not_yes_or_no_is_named_and_not_used(tmp_path):
    dataset = load(tmp_path, "image,grade,cataract\na,2,dense\nb,0,no")
    assert not any(one.other for one in dataset.examples)
    assert "'dense' is neither yes nor no" in dataset.mismatches()[0]


def test_odirs_keywords_give_other_findings(tmp_path):
    table = (
        "ID,Left-Fundus,Right-Fundus,Left-Diagnostic Keywords,Right-Diagnostic Keywords\n"
        "5,a.jpg,b.jpg,diabetic retinopathy，laser spot,low image quality"
    )
    left, right = load(tmp_path, table).examples
    assert (left.grade_range, left.other["laser"], left.other["glaucoma"]) == ((1, 4), True, False)
    assert not right.is_labelled


@pytest.mark.parametrize(
    "table", ["image,label\na,0\nb,1", "image,grade\na,1.0\nb,", "id_code,diagnosis\na,0\nb,1"]
)
def test_labels_of_0_and_1_get_a_question(tmp_path, table):
    with pytest.raises(DatasetError, match="referable, or mild"):
        load(tmp_path, table)


def test_class_folders_0_and_1_get_a_question(tmp_path):
    with pytest.raises(DatasetError, match="referable, or mild"):
        load(tmp_path, photos=["0/a.jpg", "1/b.jpg"])


@pytest.mark.parametrize(
    ("table", "description", "scale"),
    [
        ("image,referable\na,0\nb,1", None, "binary"),
        ("image,Referable (Y/N)\na,N\nb,Y", None, "binary"),
        ("image,Referable （Y/N）\na,N\nb,Y", None, "binary"),
        ("image,label\na,non-referable\nb,referable", None, "binary"),
        ("image,label\na,0\nb,1", 'scale = "binary"', "binary"),
        ("image,label\na,0\nb,1", 'scale = "icdr"', "icdr"),
        ("image,ICDR\na,0\nb,1", None, "icdr"),
        ("image,label\na,none\nb,mild", None, "icdr"),
    ],
)
def test_the_ways_to_say_what_0_and_1_mean(tmp_path, table, description, scale):
    dataset = load(tmp_path, table, description)
    assert (dataset.scale, [one.grade for one in dataset.examples]) == (scale, [0, 1])
    assert dataset.examples[1].referable == (scale == "binary")


@pytest.mark.parametrize(
    ("scale", "labels", "grades"),
    [("R0,R1,R2|R3A", ("r2", "R3A"), [2, 3]), ("R0,R1,R2|R3A", "23", [2, 3]), ("1,2|3,4", "23", [1, 2])],
)
def test_a_scale_of_ones_own(tmp_path, scale, labels, grades):
    dataset = load(tmp_path, "image,grade\na,{}\nb,{}".format(*labels), scale=scale)
    assert [one.grade for one in dataset.examples] == grades
    assert [one.referable for one in dataset.examples] == [False, True]


@given(st.lists(st.text("abc12+", min_size=1), min_size=2, max_size=10, unique=True), st.integers(0, 8))
def test_a_scales_spelling_holds_its_grades_and_where_referral_begins(names, place):
    first = 1 + place % (len(names) - 1)
    scale = parse_scale(f"{' ,'.join(names[:first])}|{','.join(names[first:])} ")
    assert (grade_names(scale), first_referable(scale), parse_scale(scale)) == (tuple(names), first, scale)


@pytest.mark.parametrize("scale", ["a, b, c", "a | a", "| a, b", "a | b | c", "etdrs"])
def test_a_scale_must_say_where_referral_begins(tmp_path, scale):
    with pytest.raises(DatasetError, match="is no scale"):
        load(tmp_path, "image,grade\na,0", f'scale = "{scale}"')


def test_numbered_class_folders_are_explained_by_the_line_that_the_message_gives(tmp_path):
    photos = ["1 - No DR/a.jpg", "3 - Moderate/b.jpg"]
    with pytest.raises(DatasetError, match=r"dataset\.toml") as refusal:
        load(tmp_path, photos=photos)
    line = str(refusal.value).partition("such as: ")[2]
    assert [one.grade for one in load(tmp_path, None, line, photos).examples] == [0, 2]


def test_once_some_labels_are_explained_all_must_be(tmp_path):
    with pytest.raises(DatasetError, match="row 3: '2' is not among"):
        load(tmp_path, "image,grade\na,1\nb,2", "grades = {1 = 0}")


def test_a_description_may_lie_apart_from_its_data(tmp_path):
    load(tmp_path / "set", "image,grade\na,2\nb,0")
    (tmp_path / "mine.toml").write_text('data = "set"\nterms = "CC0"\ngrades = {0 = "none", 2 = "1-3"}')
    dataset = load_dataset(tmp_path / "mine.toml")
    assert (dataset.terms, [one.possible_grades for one in dataset.examples]) == ("CC0", [(1, 3), (0, 0)])


def test_a_dataframe_is_read_like_its_table(tmp_path):
    saved = load(tmp_path, "image,patient,grade\na.jpg,7,2\nb.jpg,,")
    frame = pd.read_csv(tmp_path / "labels.csv").assign(image=[tmp_path / "a.jpg", tmp_path / "b.jpg"])
    read = load_dataset(frame.set_index("image"))
    assert [(one.path, one.patient, one.grade) for one in read.examples] == [
        (one.path, one.patient, one.grade) for one in saved.examples
    ]


def test_a_zip_is_read_like_its_folder(tmp_path):
    load(tmp_path / "set", "image,grade\na,0\nb,1", 'scale = "icdr"')
    dataset = load_dataset(shutil.make_archive(tmp_path / "labels", "zip", tmp_path / "set"))
    assert (dataset.name, [one.grade for one in dataset.examples]) == ("labels", [0, 1])


def test_a_damaged_zip_is_named(tmp_path):
    (tmp_path / "labels.zip").write_bytes(b"PK")
    with pytest.raises(DatasetError, match=r"labels\.zip cannot be unpacked"):
        load_dataset(tmp_path / "labels.zip")


def test_a_name_outside_the_tables_folder_is_found_however_its_accents_are_stored(tmp_path):
    photo = tmp_path / "photos" / "Jose\u0301.JPG"
    dataset = load(
        tmp_path / "set", f"image,grade\n{photo.parent}/Jos\u00e9,2.0e+00", photos=[photo, "a.jpg"]
    )
    assert [(one.path, one.grade) for one in dataset.examples] == [(photo, 2)]


def test_an_ids_letter_case_does_not_part_a_patient(tmp_path):
    one, other = load(tmp_path, "image,patient,grade\na,ab12,2\nb,AB12,0").examples
    assert one.group == other.group


def test_dates_that_cannot_be_read_are_named(tmp_path):
    dataset = load(tmp_path, "image,grade,date\na,2,2026-03-04\nb,0,46085")
    assert [str(one.date) for one in dataset.examples] == ["2026-03-04", "None"]
    assert "'46085'" in dataset.mismatches()[0]
