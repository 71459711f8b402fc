import os
from pathlib import Path

import numpy as np
import pytest
from helpers import DEMO, write_set
from hypothesis import HealthCheck, settings
from PIL import Image

from funduscope import Screener

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["FUNDUSCOPE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def screener():
    return Screener()


@pytest.fixture(scope="session")
def photo():
    """The demo photo at a quarter of its size."""
    return np.asarray(Image.open(DEMO).reduce(4))


@pytest.fixture(scope="session")
def drawn_set(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("drawn"), patients=30)


@pytest.fixture
def sample():
    folder = Path(__file__).parents[2] / "shared" / "data" / "sample"
    if not folder.is_dir():
        pytest.skip("the sample of real photos is not beside this checkout")
    return folder
