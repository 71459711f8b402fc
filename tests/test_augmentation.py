"""Each change to a training picture, against a case with a known answer."""

import cv2
import numpy as np
import pytest
import torch
from helpers import DEMO, drawn_eye, encoded
from PIL import Image

from funduscope.training.augment.batch import TRANSFORMS, augment_batch
from funduscope.training.augment.panel import draw_panel
from funduscope.training.augment.pictures import draw_affine
from funduscope.training.augment.transforms.blur import blur
from funduscope.training.augment.transforms.dust import dust
from funduscope.training.augment.transforms.jpeg import jpeg
from funduscope.training.augment.transforms.move import move
from funduscope.training.augment.transforms.saturation import saturation
from funduscope.training.networks.inputs import as_planes
from funduscope.training.recipe import Augment, load_recipe

EYE = drawn_eye(0, grade=2, side=104)
PLANES = as_planes(torch.from_numpy(EYE)[None])
STILL = torch.eye(2, 3).expand(8, 2, 3)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def as_picture(planes):
    return planes[0].permute(1, 2, 0).numpy()


def test_a_move_is_opencvs():
    affine = draw_affine(Augment(rotation=180, shift=0.1, shear=0.1, zoom=0.2), 104, np.random.default_rng(0))
    moved = as_picture(move(PLANES, torch.from_numpy(affine)[None]))
    expected, inside = cv2.warpAffine(EYE, affine, (104, 104), flags=cv2.INTER_CUBIC), moved.any(2)
    assert inside.mean() > 0.4
    assert np.abs(moved - expected)[inside].mean() < 0.5


def test_blur_is_gaussian():
    expected = cv2.GaussianBlur(EYE.astype(np.float32), (9, 9), 1.2, borderType=cv2.BORDER_REPLICATE)
    assert as_picture(blur(PLANES, 1.2, 1.2)) == pytest.approx(expected, abs=0.01)


def test_no_saturation_is_grey():
    grey = cv2.cvtColor(EYE, cv2.COLOR_RGB2GRAY)
    assert as_picture(saturation(PLANES, 0, 0))[..., 2] == pytest.approx(grey, abs=0.6)


@pytest.mark.parametrize("quality", [55, 90])
def test_jpeg_loses_about_what_the_real_one_does(quality):
    real = cv2.imdecode(np.frombuffer(encoded(EYE, quality=quality), np.uint8), cv2.IMREAD_COLOR_RGB)
    ours = as_picture(jpeg(PLANES, quality, quality)).clip(0, 255)
    assert np.abs(ours - EYE).mean() == pytest.approx(np.abs(real.astype(int) - EYE).mean(), rel=0.2)


def test_dust_dims_all_colours_alike():
    ratios = dust(torch.tensor([180.0, 90, 40]).view(1, 3, 1, 1).expand(4, 3, 512, 512), reflections=0)
    assert ratios[:, 0].min() < 175
    assert torch.allclose(ratios[:, 0], 2 * ratios[:, 1])


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_change_reaches_its_share_of_a_batch_and_leaves_the_surround_black(name):
    images = torch.from_numpy(EYE).expand(8, -1, -1, -1)
    changed = augment_batch(images, STILL, Augment(**{name: 0.5}))
    gaps = (changed.int() - images)[:, 30:70].abs().flatten(1).amax(1)
    assert (gaps > 0).sum() in (3, 4)  # one may be too faint to change a byte
    assert not changed[images.amax(3) == 0].any()


def test_augmentation_never_leaves_the_batchs_device():
    images = torch.from_numpy(EYE).expand(8, -1, -1, -1).to("meta")
    settings = Augment(brightness=0.1, **dict.fromkeys(TRANSFORMS, 1))
    assert augment_batch(images, STILL.to("meta"), settings).is_meta


def test_the_panel_has_a_row_for_each_photo(tmp_path):
    draw_panel([DEMO, DEMO], load_recipe("swarm-cnn", ["preprocessing.size=64"]), 3, tmp_path)
    assert Image.open(tmp_path / "augmented.png").size == (4 * 450, 2 * 480)
    assert (tmp_path / "augmented.pdf").exists()
