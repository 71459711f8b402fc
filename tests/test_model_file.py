import json
import zipfile

import numpy as np
import onnx
import pytest
from helpers import DEMO
from hypothesis import given
from hypothesis import strategies as st

from funduscope import Screener
from funduscope.errors import ModelError
from funduscope.inference import model_file
from funduscope.inference.model_file import BUNDLED, CALIBRATED_ON, MAPS, OPTIONAL, ModelFile, photo_key
from funduscope.inference.runtime import Session


def rewritten(path, model, card=None, **members):
    content = model.card.model_dump(mode="json") | (card or {})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("card.json", json.dumps(content))
        for name in ("grader", "gate", "maps"):
            if members.get(name, b"") is not None:
                archive.writestr(f"{name}.onnx", members.get(name, b"x"))
    return path


def test_a_model_survives_saving(screener, tmp_path):
    screener.model.save(tmp_path / "model.zip")
    assert ModelFile.open(tmp_path).digest() == screener.model.digest()


def test_the_photos_that_calibration_used_are_remembered(screener, tmp_path):
    keys = {photo_key(digit * 64) for digit in "ab"}
    members = {**screener.model.members, CALIBRATED_ON: b"".join(keys)}
    ModelFile(screener.card, members).save(tmp_path / "model.zip")
    assert ModelFile.open(tmp_path).calibrated_on() == keys
    assert screener.model.without(CALIBRATED_ON).calibrated_on() == set()


def test_members_can_be_left_unread(screener):
    assert ModelFile.open(without=(*OPTIONAL, MAPS)) == screener.model.without(*OPTIONAL, MAPS)


def test_each_bad_model_file_gets_its_own_sentence(screener, tmp_path, monkeypatch):
    data, path = (BUNDLED / "model.zip").read_bytes(), tmp_path / "bad.zip"
    for broken in (data[: len(data) // 2], data[:500_000] + b"damage" + data[500_006:], b""):
        path.write_bytes(broken)
        with pytest.raises(ModelError, match="damaged"):
            Screener(path)
    for changes, cause in (
        ({"card": {"format": 99}}, "newer"),
        ({"gate": None}, "gate.onnx"),
        (
            {"card": {"preprocessing": {"size": 64, "steps": [{"name": "clahe", "version": 9}]}}},
            "no version 9",
        ),
        ({}, "damaged"),
    ):
        with pytest.raises(ModelError, match=cause):
            Screener(rewritten(path, screener.model, **changes)).grade(DEMO)
    with pytest.raises(ModelError, match="damaged"):
        list(Screener(path).grade_many([DEMO, DEMO]))
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with pytest.raises(ModelError, match="limit"):
        Screener()


def test_external_weights_are_never_loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tensor = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1000])
    weights = [onnx.numpy_helper.from_array(np.ones(1000, np.float32), "w")]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["w"], ["y"])], "g", [], [tensor], weights)
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    assert Session(model.SerializeToString(), "grader").outputs == ["y"]
    onnx.save(model, "graph.onnx", save_as_external_data=True, location="outside.bin")
    with pytest.raises(ModelError, match="outside the model file"):
        Session((tmp_path / "graph.onnx").read_bytes(), "grader")


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["size", "steps", "name", "refer"]), inner)
    ),
    max_leaves=5,
)


@given(
    st.sampled_from(
        ["format", "scale", "preprocessing", "calibration", "thresholds", "gate", "maps", "figures"]
    ),
    JSON,
)
def test_any_card_opens_or_is_refused(screener, tmp_path, key, value):
    try:
        card = ModelFile.open(rewritten(tmp_path / "fuzzed.zip", screener.model, {key: value})).card
    except ModelError as error:
        assert "\n" not in str(error)
    else:
        assert card.grades == 5
