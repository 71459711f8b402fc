"""timm's networks as backbones: whole, at any size, partly frozen, and from a file."""

import pickle

import pytest
import timm
import torch
from helpers import DEMO
from safetensors.torch import load, save_file
from training_helpers import TINY, network, pictures

from funduscope import Screener
from funduscope.datasets.load import load_dataset
from funduscope.errors import RecipeError
from funduscope.training.api import train
from funduscope.training.data.gather import gather
from funduscope.training.export.graph import export
from funduscope.training.networks.backbone import Backbone
from funduscope.training.recipe import load_recipe
from funduscope.training.tasks.build import grading_task


def learning(backbone):
    return [
        name.removeprefix("body.") for name, weight in backbone.named_parameters() if weight.requires_grad
    ]


@pytest.mark.parametrize("name", ["mobilenetv2_100", "efficientnet_b0"])
def test_a_backbone_gives_the_features_of_the_named_network(name):
    assert Backbone(name, pretrained=False, size=32).channels == [1280]
    assert Backbone(f"features_only:{name}", pretrained=False, size=32).channels == [320]


def test_the_screening_network_has_exactly_the_bundled_weights(screener):
    assert (
        network("student").state_dict().keys() == load(screener.model.members["weights.safetensors"]).keys()
    )


def test_freezing_stops_at_the_stage_asked_for():
    backbone = Backbone("resnet18", pretrained=False, size=32)
    backbone.freeze(3)
    assert {name.split(".")[0] for name in learning(backbone.train())} == {"layer3", "layer4"}
    assert (backbone.body.layer2[1].bn2.training, backbone.body.layer3[0].bn1.training) == (False, True)


def test_a_stage_of_a_transformer_is_a_fifth_of_its_blocks():
    backbone = Backbone("test_vit", pretrained=False, size=32)  # it has six
    backbone.freeze(2)
    assert {name[:8] for name in learning(backbone)} == {
        "norm.wei",
        "norm.bia",
        *(f"blocks.{n}" for n in "2345"),
    }
    backbone.freeze(5)
    assert not learning(backbone)


def test_each_earlier_block_learns_more_slowly(drawn_set):
    settings = "backbone=test_vit", "layer_decay=0.5", "learning_rate=1e-4", "head_learning_rate=1e-3"
    recipe = load_recipe("swarm-cnn", [*TINY, *settings])
    task, _ = grading_task(recipe, gather([load_dataset(drawn_set)], recipe))
    rates, body = task.rates(), task.network.backbone.body
    weights = (
        task.network.classify[0].weight,
        body.norm.weight,
        body.blocks[5].attn.qkv.weight,
        body.pos_embed,
    )
    assert [rates[weight] for weight in weights] == pytest.approx([10, 1, 0.5, 0.5**7])


@pytest.mark.parametrize(
    ("name", "size"), [("vit_small_patch14_dinov2", 56), ("swin_tiny_patch4_window7_224", 64)]
)
def test_a_transformer_takes_another_size_than_its_own(name, size):
    plain = network("swarm-cnn", f"backbone={name}", f"preprocessing.size={size}")
    assert plain.trunk(pictures(1, size))["map"].shape[1:] in ((384, 4, 4), (768, 2, 2))
    assert export(plain, [{"image": pictures(1, size)[0].numpy()}], ["grade_logits", "evidence"])


@pytest.mark.parametrize("recipe", ["screening", "retinonet"])
def test_a_transformer_fits_under_other_heads(recipe):
    outputs = network(recipe, "backbone=test_vit", "preprocessing.size=64").eval()(pictures())
    assert outputs["evidence"].shape == (2, 4, 4)


def test_a_transformer_trains_from_a_local_file(drawn_set, tmp_path):
    weights = timm.create_model("test_vit", num_classes=0).state_dict()
    save_file(weights, tmp_path / "vit.safetensors")
    settings = {"backbone": "test_vit", "pretrained": str(tmp_path / "vit.safetensors"), "frozen_stages": 2}
    train(
        drawn_set, "swarm-cnn", tmp_path / "run", settings=settings | {"preprocessing.size": 48, "epochs": 1}
    )
    trained = load((tmp_path / "run/weights.safetensors").read_bytes())
    kept = [
        torch.equal(trained[f"backbone.body.{name}"], weights[name])
        for name in ("blocks.1.attn.qkv.weight", "blocks.2.attn.qkv.weight")
    ]
    assert kept == [True, False]
    screener = Screener(tmp_path / "run")
    assert screener.grade(DEMO).status == "graded"
    assert str(tmp_path) not in screener.card.model_dump_json()


def resnet_weights(name="resnet18"):
    return timm.create_model(name).state_dict()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (lambda: {f"model.{key}": one for key, one in resnet_weights().items()}, "lacks conv1.*has model"),
        (
            lambda: {key: one for key, one in resnet_weights().items() if "bn" not in key},
            "lacks layer1.0.bn1",
        ),
        (lambda: resnet_weights("resnet34"), "also has layer1.2"),
    ],
)
@pytest.mark.parametrize("levels", [1, 3])
def test_a_file_of_other_weights_is_refused(tmp_path, weights, message, levels):
    save_file(weights(), tmp_path / "other.safetensors")
    with pytest.raises(RecipeError, match=message):
        Backbone("resnet18", str(tmp_path / "other.safetensors"), levels, size=32)


def test_a_files_own_head_and_decoder_are_passed_over(tmp_path):
    weights = timm.create_model("test_vit", num_classes=5, global_pool="avg").state_dict()
    others = {"decoder_blocks.0.attn.weight": torch.ones(2, 2), "head.mlp.0.weight": torch.ones(2, 2)}
    torch.save({"model": weights | others}, tmp_path / "vit.pth")
    recipe = load_recipe("swarm-cnn", {"backbone": "test_vit", "pretrained": tmp_path / "vit.pth"})
    backbone = pickle.loads(pickle.dumps(Backbone.of(recipe)))
    assert torch.equal(backbone.body.blocks[5].attn.qkv.weight, weights["blocks.5.attn.qkv.weight"])


def test_weights_come_from_a_named_model_on_the_hub(monkeypatch):
    hub = {"lab/retina": resnet_weights()}
    monkeypatch.setattr(timm.models._builder, "load_state_dict_from_hf", lambda name, **_: dict(hub[name]))
    backbone = Backbone("resnet18", "hf-hub:lab/retina", size=32)
    assert torch.equal(backbone.body.conv1.weight, hub["lab/retina"]["conv1.weight"])
    with pytest.raises(RecipeError, match="give that as pretrained"):
        Backbone("hf-hub:lab/retina", True)


def test_of_a_backbone_with_several_branches_the_last_is_taken():
    assert Backbone("coat_tiny", pretrained=False, size=64).channels == [152]


def test_a_size_that_a_backbone_cannot_take_is_named():
    with pytest.raises(RecipeError, match="16 px"):
        Backbone("densenet121", pretrained=False, size=16)
