import numpy as np
import pytest
from helpers import invoke, rows_of, write_set
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import f_oneway

from funduscope.evaluation.anova import anova_table
from funduscope.imaging.preprocessing import prepare
from funduscope.training.recipe import recipe_preprocessing


@given(st.lists(st.lists(st.integers(0, 20), min_size=1, max_size=8), min_size=2, max_size=5))
def test_the_anova_table_equals_scipys_test(groups):
    assume(any(len(set(group)) > 1 for group in groups))
    between, _, total = anova_table([np.array(group, float) for group in groups])
    values = np.concatenate(groups)
    assert (between["f"], between["p"]) == pytest.approx(tuple(f_oneway(*groups)), abs=1e-6)
    assert total["sum_of_squares"] == pytest.approx(len(values) * values.var())


def test_groups_without_spread_have_no_anova():
    assert anova_table([np.ones(1), np.zeros(1)]) == anova_table([np.arange(3.0)]) == []


def test_enhance_gives_the_papers_tables_and_figures(tmp_path):
    out = tmp_path / "out"
    invoke("enhance", write_set(tmp_path, 3), "--pipeline", "cnn-lstm", "--no-pictures", "-o", out)
    first = list(rows_of(out / "features.csv")[0].values())
    fed = prepare(tmp_path / "0_left.png", recipe_preprocessing("cnn-lstm")).inputs["features"]
    assert np.array(first[2:-1], float) == pytest.approx(fed.ravel(), rel=1e-5) and fed.size == 36
    assert [row["df"] for row in rows_of(out / "anova.csv") if row["measure"] == "ssim"] == ["2", "3", "5"]
    assert Image.open(out / "stages.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)
    assert (out / "distributions.pdf").read_bytes().startswith(b"%PDF")
    assert not any(path.is_dir() for path in out.iterdir())
