"""`screen` takes a DataFrame of photos."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import variant

import funduscope


@pytest.fixture
def photos(tmp_path, photo, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.jpg", "b.jpg", "unlisted.jpg"):
        Path(name).write_bytes(variant(photo, name))
    return pd.DataFrame({"image": ["a.jpg", "b.jpg"], "patient": "7", "eye": ["L", "R"]})


def test_its_columns_say_whose_the_photos_are(photos):
    screening = funduscope.screen(photos.set_index("image"), workers=1)
    assert screening.photos[["patient", "eye"]].to_numpy().tolist() == [["7", "left"], ["7", "right"]]


def test_it_may_only_list_them(photos):
    listed = photos[["image"]].assign(grade=0)
    assert len(funduscope.screen(listed, workers=1).photos) == 2
    assert funduscope.screen(listed, patients=photos, workers=1).patients["patient"].tolist() == ["7"]


def test_it_needs_images_and_one_word_on_the_patients(photos):
    with pytest.raises(funduscope.FunduscopeError, match="no 'image' column"):
        funduscope.screen(photos.drop(columns="image"))
    with pytest.raises(funduscope.FunduscopeError, match="merge them"):
        funduscope.screen(photos, patients=photos)
