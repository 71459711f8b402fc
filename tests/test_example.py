import runpy
import sys
from pathlib import Path

from helpers import rows_of

EXAMPLE = Path(__file__).parents[1] / "examples" / "own_network.py"


def test_the_example_goes_from_ones_own_network_to_a_paired_table(drawn_set, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(drawn_set), str(tmp_path)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    bundled, mine = rows_of(tmp_path / "comparison" / "comparison.csv")
    assert (bundled["run"], mine["run"], mine["left_out"]) == ("bundled", "mine", "0")
    assert 0 < float(mine["accuracy_p"]) <= 1 and float(mine["size_mb"]) < 0.1
    assert "Differences from the first" in capsys.readouterr().out


def test_the_example_is_under_40_lines():
    assert len(EXAMPLE.read_text().splitlines()) < 40
