"""Which edits make a user's network another method, and which leave it a repeat."""

import importlib
import os
import subprocess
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
import logging
import types

import lab_blocks
import torch
from torch import nn

seed = 0
log = logging.getLogger("lab")
WIDTHS = (16, 32)
ACTIVATION = nn.ReLU
WEIGHTS = torch.tensor([1.0, 7.0])
OPTIONS = types.SimpleNamespace(rate=0.25, fold=0)
convolution = functools.partial(nn.Conv2d, stride=1)

class CONFIG:
    groups = 1
    repeat = 0

class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(context, cells):
        return -cells

reverse = Reversed.apply

@functools.cache
def depth():
    return 4

def pool(cells, by=WEIGHTS):
    return by * reverse(cells).mean(2)  # a remark

def spread(cells):
    return cells.std(2)

POOLS = {"spread": spread}

def made(heads):
    class Network(nn.Module):
        def __init__(self, recipe):
            self.seed, self.heads = recipe.seed, heads
            self.gates = [lab_blocks.Gate() for _ in range(depth())]
            self.layer = nn.Linear(*WIDTHS)
            self.more = ACTIVATION(), nn.Dropout(OPTIONS.rate), convolution(4, 4, 1, groups=CONFIG.groups)
            log.info("Is it wide? %s", recipe.name in {"wide", "broad", "large"})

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
        ("mean(2)", "amax(2)"),
        ("cells.std(2)", "cells.var(2)"),
        ("cells.sigmoid()", "cells.tanh()"),
        ("kernel = 3", "kernel = 5"),
        ("(16, 32)", "(32, 16)"),
        ("return 4", "return 6"),
        ("heads=2", "heads=8"),
        ("nn.ReLU", "nn.GELU"),
        ("7.0", "9.0"),
        ("0.25", "0.5"),
        ("stride=1", "stride=2"),
        ("groups = 1", "groups = 2"),
        ("-cells", "cells"),
        ("Gate(nn.Module)", "Gate(nn.Identity)"),
    ],
)
def test_an_edit_of_what_the_network_uses_shows(code_after, edit):
    assert code_after(*edit) != code_after()


@pytest.mark.parametrize(
    "edit",
    [
        ("seed = 0", "seed = 1"),
        ("repeat = 0", "repeat = 1"),
        ("fold=0", "fold=1"),
        ("spare", "other"),
        ("a remark", "another"),
        ("\nWIDTHS", "\n\n\nWIDTHS"),
    ],
)
def test_an_edit_beside_it_does_not(code_after, edit):
    assert code_after(*edit) == code_after()


def test_another_process_finds_the_same(code_after):
    here = code_after()
    script = (
        "import lab_network as lab, funduscope.training.reached_code as r; print(r.reached_code(lab.Network))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    there = subprocess.check_output(
        [sys.executable, "-c", script], cwd=sys.path[0], env=environment, text=True
    )
    assert there == f"{here}\n"


def test_a_network_without_a_file_is_read_too():
    def typed(size):
        scope = {"__name__": "__main__"}
        exec(f"class Network:\n    def size(self): return {size}", scope)
        return reached_code(scope["Network"])

    assert typed(1) == typed(1) != typed(2)
