"""An evaluation or a comparison replaces an earlier one, and nothing else."""

import pandas as pd
import pytest

from funduscope import Comparison, Evaluation, compare, evaluate
from funduscope.errors import UsageError

LABELS = pd.DataFrame({"image": [f"photo{number}.jpg" for number in range(10)], "grade": [0, 1, 2, 3, 4] * 2})
SAID = LABELS.assign(grade=[0, 1, 2, 3, 0] * 2)


@pytest.fixture
def no_plots(monkeypatch):
    for result in (Evaluation, Comparison):
        monkeypatch.setattr(result, "plots", lambda self: {})


def evaluated(folder):
    return evaluate(LABELS, output=folder, predictions=SAID)


def compared(folder):
    return compare([SAID], folder, labels=LABELS)


@pytest.mark.parametrize(
    ("write", "name"),
    [
        *((evaluated, name) for name in ("metrics.json", "report.html", "plots/roc.pdf")),
        *((compared, name) for name in ("comparison.csv", "comparison.tex", "roc.pdf")),
    ],
)
def test_another_programs_file_is_kept(tmp_path, write, name):
    (tmp_path / "plots").mkdir()
    (tmp_path / name).write_text('{"qwk": 0.9}')
    for attempt in (write, write(None).save):
        with pytest.raises(UsageError, match="would be overwritten"):
            attempt(tmp_path)
    assert (tmp_path / name).read_text() == '{"qwk": 0.9}'


@pytest.mark.usefixtures("no_plots")
@pytest.mark.parametrize(("write", "plot"), [(evaluated, "plots/roc.png"), (compared, "roc.png")])
def test_an_earlier_result_is_replaced_with_its_plots(tmp_path, write, plot):
    write(tmp_path)
    (tmp_path / "plots").mkdir(exist_ok=True)
    (tmp_path / plot).write_text("stale")
    write(tmp_path)
    assert not (tmp_path / plot).exists()


@pytest.mark.usefixtures("no_plots")
def test_an_input_is_kept_even_among_earlier_results(tmp_path):
    evaluated(tmp_path), compared(tmp_path)
    with pytest.raises(UsageError, match="is an input"):
        evaluate(LABELS, output=tmp_path, predictions=tmp_path / "predictions.csv")
    SAID.to_csv(tmp_path / "repeats.csv", index=False)
    with pytest.raises(UsageError, match="is an input"):
        compare({"theirs": tmp_path / "repeats.csv"}, tmp_path, labels=LABELS)


@pytest.mark.usefixtures("no_plots")
@pytest.mark.parametrize("part", [".", "stream-1", "out-of-fold"])
def test_a_runs_own_report_is_kept(tmp_path, part):
    evaluated(tmp_path / part)
    (tmp_path / "run.json").write_text('{"format": 2}')
    with pytest.raises(UsageError, match="a run's own report"):
        evaluated(tmp_path / part)
    evaluated(tmp_path / "on-another-set")


def test_each_of_many_runs_has_its_own_colour_and_its_name_in_the_legend():
    scored = SAID.assign(p_referable=SAID["grade"] / 4)
    plots = compare({f"_run{number}": scored for number in range(15)}, labels=LABELS).plots()
    curves = plots["roc"].axes[0].lines[1:]
    bars = [container[0] for container in plots["bars"].axes[0].containers]
    assert len({tuple(one.get_color()) for one in curves}) == len({one.get_facecolor() for one in bars}) == 15
    assert len(plots["roc"].legends[0].texts) == len(plots["bars"].legends[0].texts) == 15
