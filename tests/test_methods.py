"""Each particular piece of the published methods, on a case with a known answer."""

import copy
import json
import math

import cv2
import numpy as np
import pytest
import timm
import torch
from helpers import DEMO, invoke
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio
from sklearn.decomposition import PCA
from training_helpers import allowing, network, pictures

from funduscope.evaluation.enhancement import distortion
from funduscope.imaging import features
from funduscope.imaging.lesions import find_lesions
from funduscope.imaging.vessels import coye_vessels
from funduscope.training.explain import capsule_plot, grad_cam
from funduscope.training.losses import Focal
from funduscope.training.networks.capsule_ensemble import route, squash
from funduscope.training.networks.cpu_layers import speed_up_on_cpu
from funduscope.training.networks.resnet_pca import principal_components
from funduscope.training.networks.retinonet import Pyramid
from funduscope.training.tasks.boxes import average_precision, box_loss, box_targets, decoded, hits


def test_squash():
    assert squash(torch.tensor([[3.0, 4.0], [0, 0]])).flatten().tolist() == pytest.approx(
        [0.6 * 25 / 26, 0.8 * 25 / 26, 0, 0]
    )


def test_routing_favours_the_class_whose_votes_agree():
    # Two voters. Both vote (1, 0) for the first class; for the second, their votes are opposite.
    primary = torch.tensor([[[[1.0]], [[1.0]]]])
    voting = torch.tensor([[[[1.0, 0]], [[1, 0]]], [[[1, 0]], [[-1, 0]]]])
    assert route(primary, voting, 1)[0].norm(dim=2).flatten().tolist() == pytest.approx([0.5, 0])
    # The first round's capsule has length 0.5, so each voter's logit for it becomes 0.5.
    assert route(primary, voting, 2)[1][0, :, 0, 0].tolist() == pytest.approx([1 / (1 + math.exp(-0.5))] * 2)


def test_routing_equals_routing_with_every_vote_written_out():
    torch.manual_seed(0)
    primary, voting = torch.randn(2, 3, 4, 5), torch.randn(6, 3, 5, 7) / 4
    votes = (primary[:, None] @ voting).flatten(2, 3)
    logits = torch.zeros(votes.shape[:3])
    for _ in range(3):
        capsules = squash((logits.softmax(1)[..., None] * votes).sum(2))
        logits = logits + (votes * capsules[:, :, None]).sum(3)
    assert torch.allclose(route(primary, voting, 3)[0], capsules, atol=1e-5)


@pytest.mark.parametrize("fusion", ["fixed", "dense", "stochastic"])
def test_fusions(fusion):
    ensemble = network(
        "capsule-ensemble", 'backbones=["test_resnet", "test_resnet"]', f"capsules.fusion={fusion}"
    ).eval()
    outputs = ensemble(pictures())
    assert torch.equal(outputs["grade_logits"], ensemble(pictures())["grade_logits"])
    if fusion == "fixed":
        assert torch.allclose(
            outputs["grade_logits"].softmax(1),
            0.6 * outputs["logits_0"].softmax(1) + 0.4 * outputs["logits_1"].softmax(1),
        )
        return
    ensemble.phase, maps = 1, ensemble.trunk(pictures())
    first, second = (ensemble.train().head(maps)["grade_logits"] for _ in range(2))
    assert torch.equal(first, second) == (fusion == "dense")
    first.sum().backward()
    assert {name for name, weight in ensemble.named_parameters() if weight.grad is not None} == {
        "fusion.weight",
        "fusion.bias",
    }


@pytest.mark.parametrize(
    "settings",
    [
        ["backbones=[]"],
        ['backbones=["test_resnet"]'],
        ['backbones=["test_resnet"]', "capsules.enabled=false"],
    ],
)
def test_ablations(settings):
    outputs = network("capsule-ensemble", *settings).eval()(pictures(side=224))
    assert outputs["grade_logits"].shape == (2, 5)
    assert ("class_capsules_0" in outputs) == (len(settings) == 1)


def test_pca_equals_scikit_learns():
    values = np.random.default_rng(0).normal(3, np.geomspace(0.1, 5, 20), (200, 20))
    mean, axes = principal_components(torch.tensor(values).split(64), 0.95)
    expected = PCA(0.95).fit(values)
    assert mean.numpy() == pytest.approx(expected.mean_, abs=1e-5)
    assert np.abs(axes.numpy()) == pytest.approx(np.abs(expected.components_), abs=1e-5)


def test_the_layer_on_the_components_starts_where_fine_tuning_ended():
    graded = network("resnet-pca", "backbone=test_resnet").eval()
    channels = graded.backbone.channels[-1]
    maps = {"map": (3 + torch.randn(200, 3) @ torch.randn(3, channels))[:, :, None, None]}
    before = graded.head(maps)["grade_logits"]
    graded.phase = 1
    graded.begin_phase([maps])
    assert len(graded.classify[0].axes) == 3
    torch.testing.assert_close(graded.head(maps)["grade_logits"], before, atol=1e-4, rtol=0)


def test_focal_loss():
    loss = Focal(focal_gamma=2)(torch.tensor([[0.75, 0.25]]).log(), allowing((0, 0), grades=2))
    assert float(loss) == pytest.approx(-(0.25**2) * math.log(0.75))


def test_only_bars_that_show_a_streams_chances_are_named_by_grade():
    ensemble = network("capsule-ensemble", 'backbones=["test_resnet"]').eval()
    outputs = {name: value[0].detach().numpy() for name, value in ensemble(pictures(1)).items()}
    panels = capsule_plot(outputs, 0, list("abcde")).axes
    (named,) = [axes for axes in panels if "a" in [label.get_text() for label in axes.get_xticklabels()]]
    chances = torch.from_numpy(outputs["grade_logits"]).softmax(0).tolist()
    assert [bar.get_height() for bar in named.patches] == pytest.approx(chances)


def test_a_stream_alone_grades_as_it_does_in_the_ensemble():
    ensemble = network("capsule-ensemble", 'backbones=["test_resnet", "test_efficientnet"]').eval()
    alone = [member(pictures())["grade_logits"] for member in ensemble.members()]
    torch.testing.assert_close(alone, ensemble.member_logits(ensemble(pictures())))


def test_the_pyramid_adds_each_level_to_the_finer_one():
    pyramid = Pyramid([1, 1, 1], 1)
    for layer in pyramid.lateral:
        layer.weight.data.fill_(1), layer.bias.data.zero_()
    levels = pyramid([torch.ones(1, 1, side, side) for side in (28, 14, 7)])
    assert [(level.shape[-1], level.unique().item()) for level in levels] == [(28, 3), (14, 2), (7, 1)]
    assert network("retinonet", "box_weight=1")(pictures(side=224))["boxes"].shape == (2, 4, 28, 28)


def test_lesion_boxes():
    mask = np.zeros((32, 32), np.uint8)
    mask[8:16, 4:20] = 1
    targets = box_targets(mask, 4)
    assert targets[:, 1, 1] == pytest.approx([0.5, 0.5, math.log(2), 0])
    outputs = {"boxes": np.nan_to_num(targets), "box_scores": np.where(np.isnan(targets[0]), -20.0, 20.0)}
    assert decoded(outputs, 32)[0] == pytest.approx([4, 8, 16, 8, 1])
    batch = {name: torch.from_numpy(value)[None] for name, value in outputs.items()}
    marks = torch.from_numpy(mask)[None], torch.tensor([True])
    assert float(box_loss(batch | {"boxes": batch["boxes"] + 3}, *marks)) == pytest.approx(2.5)
    assert float(box_loss(batch | {"box_scores": batch["box_scores"] * 0 - 20}, *marks)) == pytest.approx(20)


def test_a_lesion_is_found_once_and_a_missed_one_counts():
    truth = np.array([[0, 0, 4, 4], [10, 10, 4, 4], [20, 20, 4, 4]])
    found = np.array([[0, 0, 4, 4, 0.9], [0, 1, 4, 4, 0.8], [12, 10, 4, 4, 0.7]])
    assert hits(found, truth, 0.5).tolist() == [True, False, False]
    assert average_precision(found[:, 4], hits(found, truth, 0.3), 3) == pytest.approx((1 + 2 / 3) / 3)


def test_the_lstm_reads_four_steps_of_521():
    assert network("cnn-lstm").lstm.input_size == 521


def test_grad_cam_of_a_linear_head_is_its_class_activation_map():
    plain = network("swarm-cnn", "backbone=test_resnet", "head_width=0").eval()
    cells = plain.trunk(pictures(1, 128))["map"][0].detach()
    maps = torch.einsum("gc,chw->ghw", plain.classify[-1].weight.detach(), cells).relu()
    grade = int(maps.amax((1, 2)).argmax())
    assert grad_cam(plain, {"image": pictures(1, 128)}, grade, side=4) == pytest.approx(
        (maps[grade] / maps[grade].max()).numpy(), abs=1e-4
    )


def test_the_quick_layers_give_torchs_gradients():
    torch.manual_seed(0)
    usual = timm.create_model("mobilenetv3_small_050").double()
    quick, image = copy.deepcopy(usual), torch.randn(2, 3, 70, 70).double()
    speed_up_on_cpu(quick)
    for one in (usual, quick):
        one(image).square().sum().backward()
    assert all(
        torch.allclose(a.grad, b.grad, atol=1e-8)
        for a, b in zip(usual.parameters(), quick.parameters(), strict=True)
    )


@pytest.fixture(scope="module")
def scene():
    """A vessel, a disc, two microaneurysms, a haemorrhage and three exudates."""
    picture = np.full((640, 640, 3), (170, 90, 40), np.uint8)
    vessel = cv2.line(np.zeros((640, 640), np.uint8), (90, 200), (550, 230), 1, 4).astype(bool)
    picture[vessel] = (120, 50, 25)
    dark, bright = (110, 45, 25), (240, 200, 90)
    for centre, radius, colour in [
        ((520, 340), 45, bright),
        ((200, 400), 2, dark),
        ((250, 450), 2, dark),
        ((330, 500), 8, dark),
        *(((x, 330), 4, bright) for x in (150, 200, 250)),
    ]:
        cv2.circle(picture, centre, radius, colour, -1)
    return cv2.copyTo(picture, cv2.circle(np.zeros((640, 640), np.uint8), (320, 320), 315, 1, -1)), vessel


def test_coye_finds_the_vessel_and_morphology_the_lesions(scene):
    picture, vessel = scene
    found = coye_vessels(picture)
    assert found[vessel].mean() > 0.9
    assert found[300:, :450].mean() < 0.01
    named = features.named_features(picture)
    assert [named[f"{kind}_count"] for kind in find_lesions(picture, found)] == [2, 1, 3]
    assert len(named) == features.COUNT == 36
    assert np.isfinite(features.measure(picture * 0)).all()


def test_the_morphological_features():
    mask = np.zeros((20, 20), bool)
    mask[1:3, 1:3] = mask[10:13, 10:14] = True
    assert features.lesion_features("a", mask, 400) == {
        "a_count": 2,
        "a_area": 40,
        "a_mean_size": 8,
        "a_largest": 12,
    }
    bar = np.zeros((20, 200), bool)
    bar[9:12] = True
    assert features.vessel_features(bar, 4000) == pytest.approx(
        {"vessel_area": 150, "vessel_length": 50, "vessel_width": 3}, rel=0.03
    )


def test_the_intensity_features():
    pixels = np.random.default_rng(0).binomial(20, 0.2, (500, 3)).astype(np.uint8)
    green = pixels[:, 1].astype(float)
    expected = [
        *pixels.mean(0),
        green.std(),
        stats.skew(green),
        stats.kurtosis(green, fisher=False),
        stats.entropy(np.bincount(pixels[:, 1]), base=2),
    ]
    assert list(features.intensity_features(pixels).values()) == pytest.approx(expected)


def test_the_texture_features():
    # Stripes two levels apart: neighbours across always differ by 2, and neighbours down never do.
    stripes = np.tile(np.array([0, 16], np.uint8), (16, 8))
    assert list(features.texture_features(stripes, np.ones((16, 16), bool)).values()) == pytest.approx(
        [2, 1, 0.6, 0.5**0.5, 0]
    )


@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("direction", ["horizontal", "vertical", "diagonal"])
def test_the_wavelet_features(level, direction):
    rows, columns = np.indices((32, 32)) // 2 ** (level - 1)
    pattern = {"horizontal": rows, "vertical": columns, "diagonal": rows + columns}[direction] % 2 * 10
    found = features.wavelet_features(pattern, np.ones((32, 32), bool))
    assert found == pytest.approx(
        dict.fromkeys(found, 0) | {f"wavelet_{level}_{direction}": 5 * 2**level}, abs=1e-3
    )


def test_distortion(photo):
    other = cv2.blur(photo, (5, 5))
    assert distortion(photo, other)["psnr"] == pytest.approx(
        peak_signal_noise_ratio(*(cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (photo, other)))
    )
    assert distortion(photo, photo) == pytest.approx({"psnr": np.nan, "ssim": 1, "mse": 0}, nan_ok=True)


def test_enhance_shows_each_stage_and_tests_over_grades(drawn_set, tmp_path):
    invoke("enhance", DEMO, "--pipeline", "retinonet", "-o", tmp_path)
    assert sorted(file.stem for file in (tmp_path / "demo").iterdir()) == [
        "0-field",
        "1-grey",
        "2-grabcut",
        "3-clahe",
        "4-denoise",
        "5-resize",
        "6-clahe",
    ]
    invoke("enhance", drawn_set, "--pipeline", "capsule-ensemble", "-o", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["mse"]["anova_over_grades"]["p"] < 0.05
