"""Which edits make a user's network another method, and which leave it a repeat."""

import importlib
import sys

import pytest

from funduscope.training.reached_code import reached_code

FILES = {
    "lab_blocks": """
from torch import nn

class Gate(nn.Module):
    kernel = 3

    def forward(self, cells):
        return cells.sigmoid()

def unused():
    return "spare"
""",
    "lab_network": """
import functools

import lab_blocks
import torch
from torch import nn

seed = 0
WIDTHS = (16, 32)

@functools.cache
def depth():
    return 4

def pool(cells):
    return cells.mean(2)

def spread(cells):
    return cells.std(2)

POOLS = {"spread": spread}

def made(heads):
    class Network(nn.Module):
        def __init__(self, recipe):
            self.seed, self.heads = recipe.seed, heads
            self.gates = [lab_blocks.Gate() for _ in range(depth())]
            self.layer = nn.Linear(*WIDTHS)

        @torch.no_grad()
        def forward(self, cells):
            return pool(cells) + POOLS["spread"](cells)

    return Network

Network = made(heads=2)
""",
}


@pytest.fixture
def code_after(tmp_path_factory, monkeypatch):
    def code_after(old="", new=""):
        assert old in "".join(FILES.values())
        folder = tmp_path_factory.mktemp("lab")
        for name, text in FILES.items():
            (folder / f"{name}.py").write_text(text.replace(old, new))
        monkeypatch.syspath_prepend(folder)
        code = reached_code(importlib.import_module("lab_network").Network)
        for name in FILES:
            del sys.modules[name]
        return code

    return code_after


@pytest.mark.parametrize(
    "edit",
    [
        ("cells.mean(2)", "cells.amax(2)"),
        ("cells.std(2)", "cells.var(2)"),
        ("cells.sigmoid()", "cells.tanh()"),
        ("kernel = 3", "kernel = 5"),
        ("(16, 32)", "(32, 16)"),
        ("return 4", "return 6"),
        ("heads=2", "heads=8"),
    ],
)
def test_an_edit_of_what_the_network_uses_shows(code_after, edit):
    assert code_after(*edit) != code_after()


@pytest.mark.parametrize("edit", [("seed = 0", "seed = 1"), ("spare", "other"), ("\nWIDTHS", "\n\n\nWIDTHS")])
def test_an_edit_beside_it_does_not(code_after, edit):
    assert code_after(*edit) == code_after()


def test_libraries_are_left_out(code_after):
    defined = [text.partition("def ")[2].partition("(")[0] for text in code_after() if "def " in text]
    assert sorted(defined) == ["__init__", "depth", "forward", "forward", "pool", "spread"]
