"""Worker processes, and what they tell their parent."""

import io
from contextlib import closing

import numpy as np
import pytest
from helpers import DEMO, drawn_eye
from PIL import Image

from funduscope.imaging.formats import OWN_MARK
from funduscope.imaging.write import as_png
from funduscope.inference import notices
from funduscope.inference.networks import Networks
from funduscope.inference.runtime import onnxruntime
from funduscope.screening import launch
from funduscope.screening.pool import Processes

CUDA = "CUDAExecutionProvider"


@pytest.fixture(autouse=True)
def _nothing_said_yet(monkeypatch):
    monkeypatch.setattr(notices, "_said", [])


def test_a_pool_takes_over_the_workers_that_were_started_ahead(screener):
    launch.start_ahead(1)
    (early,) = launch._started
    with closing(Processes(screener.model, 1)) as pool:
        assert pool.examine(DEMO) == screener.networks.examine(DEMO)
    assert early.poll() is not None


def test_the_cpu_build_says_nothing_of_a_gpu(screener, caplog):
    Networks(screener.model).examine(DEMO)
    assert not caplog.records


@pytest.mark.parametrize("raises", [True, False], ids=["no card", "no libraries"])
def test_a_gpu_that_cannot_be_used_is_reported_once(screener, monkeypatch, caplog, raises):
    expected, real = screener.networks.examine(DEMO), onnxruntime.InferenceSession

    def session(graph, options, providers, **rest):
        if raises and CUDA in providers:
            raise RuntimeError("CUDA failure 100: no CUDA-capable device is detected")
        return real(graph, options, providers[-1:], **rest)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    assert Networks(screener.model).examine(DEMO) == expected
    assert len(caplog.messages) == 1
    assert "GPU cannot be used" in caplog.text


def test_a_gpu_build_under_the_cpu_build_is_reported(screener, monkeypatch, caplog, tmp_path):
    (tmp_path / "capi").mkdir()
    (tmp_path / "capi" / "libonnxruntime_providers_cuda.so").touch()
    monkeypatch.setattr(onnxruntime, "__file__", str(tmp_path / "__init__.py"))
    Networks(screener.model).examine(DEMO)
    assert "installed over onnxruntime-gpu" in caplog.text


def test_several_workers_report_their_gpu_once(screener, monkeypatch, caplog, tmp_path):
    pretence = f"import onnxruntime\nonnxruntime.get_available_providers = lambda: [{CUDA!r}]"
    (tmp_path / "sitecustomize.py").write_text(pretence)
    monkeypatch.syspath_prepend(tmp_path)
    with closing(Processes(screener.model, 2)) as pool:
        assert [pool.examine(DEMO).findings.status for _ in range(3)] == ["graded"] * 3
    assert len(caplog.messages) == 1
    assert "GPU cannot be used" in caplog.text


@pytest.mark.parametrize("pixels", [drawn_eye(1)[:90], drawn_eye(1)[:, ::3, 0], drawn_eye(1)[80:81, :, 1]])
def test_a_png_holds_its_pixels_and_the_mark(pixels):
    data = as_png(pixels)
    Image.open(io.BytesIO(data)).verify()
    assert (np.asarray(Image.open(io.BytesIO(data))) == pixels).all()
    assert OWN_MARK in data[:100]
