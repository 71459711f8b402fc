"""A recipe's keys, and the recipes and runs of format 1."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
import tomli_w
import torch
from helpers import DEMO, invoke
from training_helpers import TINY, options

from funduscope.errors import RecipeError
from funduscope.inference.model_file import ModelFile
from funduscope.training.recipe import load_recipe, recipe_names

FOREIGN = {
    "backbones": [],
    "mirror": False,
    "canonical": False,
    "pca_variance": 0.95,
    "capsules": {"enabled": True, "kinds": 32},
    "pasting": 0.0,
    "edema_weight": 0.0,
    "box_weight": 0.0,
}
"""Keys that every stored recipe of format 1 has, and the network `plain` never read."""


def test_recipes_name_the_nearest_valid_key(tmp_path):
    assert all(load_recipe(name).name == name for name in recipe_names())
    (tmp_path / "mine.toml").write_text(load_recipe("retinonet").as_toml().replace("zoom", "zom"))
    for name, settings, hint in (
        ("retinonet", ["epoch=3"], "'epochs'"),
        ("retinanet", [], "'retinonet'"),
        (str(tmp_path / "mine.toml"), [], "'augment.zoom'"),
        ("retinonet", ["epochs=0"], "epochs"),
        ("retinonet", ["search.dropot={low=0, high=1}"], "'dropout'"),
    ):
        with pytest.raises(RecipeError, match=hint):
            load_recipe(name, settings)


@pytest.mark.parametrize(
    ("recipe", "setting"),
    [
        ("retinonet", "mirror=true"),
        ("retinonet", "drop_path=0.1"),
        ("swarm-cnn", "edema_weight=1"),
        ("swarm-cnn", "capsules.routing=2"),
        ("swarm-cnn", "preprocessing.features=1"),
        ("capsule-ensemble", "backbone=resnet50"),
        ("screening", "head_width=64"),
        ("student", "pasting=0.25"),
        ("student", "blend=0.2"),
        ("swarm-cnn", "frozen_views=2"),
        ("swarm-cnn", "plateau_patience=3"),
        ("cnn-lstm", "layer_decay=0.8"),
        ("fine-tune", "canonical=true"),
        ("capsule-ensemble", "capsules={enabled=false, routing=2}"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(recipe, setting):
    with pytest.raises(RecipeError):
        load_recipe(recipe, [setting])


def test_an_idle_key_is_refused_in_a_persons_file_but_not_in_a_runs(tmp_path):
    (tmp_path / "stored.toml").write_text(load_recipe("student").as_toml())
    assert load_recipe(tmp_path / "stored.toml").blend
    (tmp_path / "own.toml").write_text(
        'network="plain"\nbackbone="a"\nepochs=1\nlearning_rate=1\nfrozen_views=2\npreprocessing.size=64'
    )
    assert load_recipe(tmp_path / "own.toml", {"frozen_stages": 5}).frozen_views == 2
    with pytest.raises(RecipeError, match="frozen_views does nothing"):
        load_recipe(tmp_path / "own.toml")


def test_another_network_keeps_the_keys_that_it_shares():
    plain = load_recipe("cnn-lstm", ["network=plain"])
    assert (plain.backbone, plain.preprocessing.features) == ("resnet50", None)
    assert "edema_weight" not in plain.model_dump()


def test_the_first_releases_settings_are_still_taken():
    recipe = load_recipe("student", ["pasting=0", "augment.wear=0.5", "focal_gamma=2", "highest_refer=0.2"])
    assert (recipe.augment.blur, recipe.focal_gamma, recipe.highest_refer) == (0.15, 2, 0.2)


def test_a_recipes_preprocessing_is_read_without_torch():
    code = (
        "import sys; from funduscope.training.recipe import recipe_preprocessing as read; "
        "print(read('retinonet', ['preprocessing.size=96']).size, 'torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "96 False\n"


def test_a_run_of_format_1_opens_and_goes_on_with_its_shortened_backbone(drawn_set, tmp_path):
    run, settings = tmp_path / "run", options(*TINY, "epochs=1", "backbone=test_efficientnet")
    training = "train", drawn_set, "--recipe", "swarm-cnn", *settings
    invoke(*training, "--set", "backbone=features_only:test_efficientnet", "-o", run)
    record, model = json.loads((run / "run.json").read_text()), ModelFile.open(run)
    old = {key: value for key, value in record["recipe"].items() if value is not None and key != "loss"}
    old |= FOREIGN | {
        "backbone": "test_efficientnet",
        "preprocessing": {"size": 64, "steps": [{"name": "min_max"}]},
    }
    (run / "run.json").write_text(json.dumps(record | {"format": 1, "recipe": old}))
    (run / "recipe.toml").write_text(tomli_w.dumps(old))
    replace(model, card=model.card.model_copy(update={"recipe": old})).save(run / "model.zip")

    assert load_recipe(run / "recipe.toml").backbone == "test_efficientnet"
    invoke("explain", run, DEMO, "-o", tmp_path / "why")
    invoke(*training, "--set", f"start_from='{run}'", "-o", tmp_path / "next")
    assert ModelFile.open(tmp_path / "next").card.recipe["backbone"] == "features_only:test_efficientnet"
    invoke(*training, "--resume", "-o", run)
    assert torch.load(run / "checkpoints/phase-1/last.ckpt")["history"][-1]["epoch"] == 1
