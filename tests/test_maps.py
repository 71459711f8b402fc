"""Which marks an eye gets, and the steps that train the maps and the gate."""

import numpy as np
import pytest
import torch
from helpers import drawn_eye

from funduscope.datasets.masks import LESIONS
from funduscope.errors import ModelError
from funduscope.inference.card import Maps
from funduscope.inference.maps import outline_lesions
from funduscope.inference.runtime import Session
from funduscope.training.export.graph import export
from funduscope.training.tasks.gate.views import partial_view
from funduscope.training.tasks.maps.network import SIZE, MapsNetwork
from funduscope.training.tasks.maps.quantise import quantise_first
from funduscope.training.tasks.maps.reload import load_graph
from funduscope.training.tasks.maps.thresholds import sure_thresholds

THRESHOLDS = dict.fromkeys(LESIONS, 0.3)
SETTINGS = Maps(size=64, thresholds=THRESHOLDS, sure=dict.fromkeys(LESIONS, 0.8))


def counts(settings, microaneurysm, exudate):
    maps = {kind: np.zeros((64, 64), np.uint8) for kind in LESIONS}
    maps["microaneurysms"][5:8, 5:8], maps["hard_exudates"][30:34, 30:34] = microaneurysm, exudate
    return [len(found) for found in outline_lesions(maps, settings).values()]


def test_faint_spots_alone_give_no_mark():
    assert counts(SETTINGS, 120, 190) == [0, 0, 0, 0]


def test_beside_a_sure_lesion_faint_ones_are_marked_too():
    assert counts(SETTINGS, 120, 230) == [1, 0, 1, 0]


def test_an_older_models_maps_mark_as_they_did():
    assert counts(Maps(size=64, thresholds=THRESHOLDS), 120, 190) == [1, 0, 1, 0]


def test_healthy_eyes_set_how_sure_a_lesion_must_be():
    peaks = np.random.default_rng(0).uniform(0.3, [0.9, 0.6, 0.5, 0.5], (400, 4))
    sure = sure_thresholds([peaks[:100], peaks[100:]], THRESHOLDS)
    assert (peaks < list(sure.values())).all(1).mean() == pytest.approx(0.9, abs=0.03)
    assert sure["microaneurysms"] > 0.85 > 0.6 > sure["haemorrhages"]


def test_the_bundled_maps_leave_healthy_eyes_clean_and_mark_diseased_ones(screener, sample):
    def marks(number):
        return sum(screener.networks.examine(sample / f"IDRiD_{number}.jpg", maps=256).marks.lesions.values())

    assert [marks(number) for number in ("139", "149", "175")] == [0, 0, 0]
    assert marks("008") > 10


def test_exported_maps_can_be_loaded_again_and_run_in_8_bits():
    torch.manual_seed(0)
    inputs = {"image": drawn_eye(0, grade=3, side=SIZE)}
    network = MapsNetwork(pretrained=False)
    for weight in network.parameters():  # as after training, no two are equal
        weight.detach().add_(0.01 * torch.randn_like(weight))
    graph = export(network, [inputs], ["details", "disc", "landmark_logits"])
    expected, again = Session(graph, "maps")(inputs)["details"], MapsNetwork(pretrained=False)
    load_graph(again, graph)
    with torch.no_grad():
        reloaded = again(torch.from_numpy(inputs["image"])[None])["details"][0].numpy()
    small = quantise_first(graph, [inputs])
    assert np.abs(reloaded - expected).max() < 1e-4 < expected.std()
    assert np.abs(Session(small, "maps")(inputs)["details"] - expected).max() < 0.02
    assert len(small) < len(graph)
    with pytest.raises(ModelError, match="8 bits"):
        load_graph(again, small)


def test_a_partial_view_is_called_whole_only_if_it_shows_both_landmarks():
    landmarks, random = np.array([[-0.6, 0], [0.05, 0.05]]), np.random.default_rng(0)
    (disc_x, disc_y), (fovea_x, fovea_y) = ((landmarks + 1) * 50).astype(int)
    views = [partial_view(np.full((100, 100, 3), 99, np.uint8), landmarks, random) for _ in range(200)]
    assert {lost for _, lost in views} == {True, False, None}
    for view, lost in views:
        assert view[fovea_y, fovea_x].any() or lost is not False
        assert view[disc_y, disc_x].any() or lost is not False
