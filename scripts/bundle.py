"""A model file from a student's bare weights: python scripts/bundle.py WEIGHTS LABELS START PARTS OUT

WEIGHTS is a safetensors file of a `student` that was trained outside a run folder, on every `train` row
in LABELS (from label_tables.py), beginning with the model START. PARTS is the model whose gate and maps
the new one gets.
"""

import sys
from dataclasses import replace
from pathlib import Path

from label_tables import RULES
from safetensors.torch import load_file

from funduscope import Screener
from funduscope.datasets.duplicates import find_duplicates
from funduscope.datasets.load import load_datasets
from funduscope.datasets.splits import families
from funduscope.domain.scales import grade_names
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.predictions import predict
from funduscope.inference.card import Figure
from funduscope.inference.model_file import GATE, MAPS, TRAINED_ON, ModelFile, photo_key
from funduscope.training.data.cache import Cached, fill_cache
from funduscope.training.data.gather import Data
from funduscope.training.export.model import Grader, as_model
from funduscope.training.networks.base import build_network
from funduscope.training.recipe import load_recipe
from funduscope.training.run import card_figures

OUTPUTS = ("grade_logits", "edema_logits", "other_logits", "evidence")
GRADED_SETS = ("deepdrid", "aptos", "eyepacs", "odir", "idrid")


def not_held_out(photos: list[Cached]) -> set[int]:
    """Places of the photos that share a patient or a look-alike with one of an earlier split."""
    prints = [photo.inputs(["fingerprint"])["fingerprint"] for photo in photos]
    alike = find_duplicates([photo.digest for photo in photos], prints)
    rank = [("train", "val", "test").index(photo.example.split) for photo in photos]
    groups = families([photo.example for photo in photos], alike)
    return {place for group in groups for place in group if rank[place] > min(rank[one] for one in group)}


def figures(model: ModelFile, test: list[Cached]) -> tuple[Figure, ...]:
    graded = [one.example for one in test if one.example.dataset in GRADED_SETS]
    sets = predict([one for one in graded if one.grade is not None], Screener(model)).groupby("dataset")
    return card_figures({name: summarise(photos, grade_names("icdr")) for name, photos in sets}, "test")


def main(weights: Path, labels: Path, start: Path, parts: Path, out: Path) -> None:
    recipe = load_recipe("student").changed({"name": "screening", "version": "3"})
    network = build_network(recipe.changed({"pretrained": False}), 5)
    network.load_state_dict(load_file(weights))
    datasets = load_datasets([labels / name for name in RULES])
    photos = list(fill_cache([one for dataset in datasets for one in dataset.examples], recipe.preprocessing))
    partners = not_held_out(photos)
    for place in sorted(partners):
        print("Left out:", photos[place].example.split, photos[place].example.path, file=sys.stderr)
    kept = [photo for place, photo in enumerate(photos) if place not in partners]
    trained_on = [photo for photo in kept if photo.example.split == "train"]
    model = as_model(Grader(network, recipe, Data(datasets, kept, [], []), trained_on, OUTPUTS))

    # The partners count as trained on, so that no evaluation takes them for unseen.
    seen = model.trained_on() | ModelFile.open(start).trained_on()
    seen |= {photo_key(photos[place].digest) for place in partners}
    model = replace(model, members={**model.members, TRAINED_ON: b"".join(sorted(seen))})
    donor = ModelFile.open(parts)
    model = model.with_part(GATE, donor.members[GATE], donor.card.gate)
    model = model.with_part(MAPS, donor.members[MAPS], donor.card.maps)
    test = [photo for photo in kept if photo.example.split == "test"]
    replace(model, card=model.card.replace(figures=figures(model, test))).save(out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
