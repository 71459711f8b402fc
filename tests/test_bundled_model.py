"""What the bundled model must do on real photos."""

import json

import cv2
import numpy as np
import pytest
from helpers import DEMO, encoded, invoke, rows_of
from PIL import Image

from funduscope.inference.model_file import BUNDLED

SPOILED = {
    "blurred": lambda p: cv2.GaussianBlur(p, (0, 0), len(p) / 70),
    "dark": lambda p: p // 10,
    "burnt out": lambda p: cv2.convertScaleAbs(p, alpha=6),
    "hazy": lambda p: np.where(p.max(2, keepdims=True) > 20, p // 6 + 150, 0).astype(np.uint8),
}


def test_the_card_is_complete(screener):
    card = screener.card
    assert (BUNDLED / "model.zip").stat().st_size < 25e6
    assert card.calibration and card.maps and card.figures
    assert "no approved medical device" in card.notice
    assert any("Non-commercial" in one.terms for one in card.training_sets)


def test_no_referable_sample_photo_is_routine(screener, sample):
    labels = rows_of(sample / "labels.csv")
    results = list(screener.grade_many(sample / row["image"] for row in labels))
    assert {result.status for result in results} == {"graded"}
    assert all(result.referred for result, row in zip(results, labels, strict=True) if int(row["grade"]) >= 2)
    assert any(result.decision == "routine" for result in results)


@pytest.mark.parametrize("fault", SPOILED)
def test_a_spoiled_photo_is_not_graded(screener, photo, fault):
    found = screener.grade(SPOILED[fault](photo))
    assert (found.status, found.grade, found.edema) == ("ungradable", None, None)
    assert found.decision != "routine"
    assert found.severity is not None and found.p_referable is not None


def test_no_spoiled_diseased_sample_is_routine(screener, sample):
    for row in rows_of(sample / "labels.csv"):
        pixels = np.asarray(Image.open(sample / row["image"]).reduce(4))
        if int(row["grade"]) >= 2:
            assert "routine" not in {screener.grade(spoil(pixels)).decision for spoil in SPOILED.values()}


def test_other_pictures_are_not_graded(screener, photo):
    page = cv2.putText(np.full((600, 400, 3), 255, np.uint8), "Referral letter", (20, 80), 0, 1, (0, 0, 0), 2)
    letter = page.copy()
    for line in range(120, 560, 24):
        cv2.putText(letter, "Please see this patient about both eyes.", (20, line), 0, 0.5, (0, 0, 0))
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    for picture in (letter, noise, photo[..., 1]):
        found = screener.grade(encoded(picture))
        assert (found.status, found.decision, found.severity) == ("not_fundus", "retake", None)
    for flat in (page, np.zeros((300, 300, 3), np.uint8), np.full((1, 1, 3), 200, np.uint8), photo[:1]):
        assert screener.grade(flat).grade is None


def test_maps_match_the_photo_as_displayed_and_change_no_result(photo, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for folder, data in (
        ("a", encoded(photo, "PNG")),
        ("b", encoded(np.rot90(photo).copy(), "PNG", exif=exif)),
    ):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "eye.png").write_bytes(data)
    invoke("grade", tmp_path, "--maps", tmp_path / "maps", "-o", tmp_path / "with.json")
    invoke("grade", tmp_path, "-o", tmp_path / "without.json")  # the maps now lie in the input folder
    mapped, plain = (json.loads((tmp_path / name).read_text()) for name in ("with.json", "without.json"))
    assert [{key: row[key] for key in plain[0]} for row in mapped] == plain
    assert mapped[0]["maps"] != mapped[1]["maps"]
    assert mapped[0]["disc"] == mapped[1]["disc"]
    for folder in (tmp_path / "maps").iterdir():
        assert len(list(folder.iterdir())) == 8
        assert {Image.open(file).size for file in folder.iterdir()} == {photo.shape[1::-1]}
        assert Image.open(folder / "disc.png").getpixel(tuple(mapped[0]["disc"])) > 127
    assert mapped[0]["lesions"]["hard_exudates"] > 0


def test_the_demo_writes_a_report(tmp_path):
    assert "Report:" in invoke("demo", "-o", tmp_path)
    page = next(tmp_path.glob("demo-*.html")).read_text()
    assert "data:image/jpeg" in page and "Porwal" in page and str(DEMO) not in page
