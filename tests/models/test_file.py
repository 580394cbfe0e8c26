"""The model file and its versions."""

import json

import numpy as np
import pytest
from helpers import ROOT, load, scene
from numpy.testing import assert_array_equal
from textures import coarse_weave, weave

import colorseg_cli as colorseg
from colorseg_cli.models.document import is_edited, read_document, read_raw_document

STORED = ROOT / "tests/stored"
IMAGE, PARTS = scene(noise=4)


def test_version_1_is_migrated(tmp_path):
    path = STORED / "v1/model.json"
    assert read_raw_document(path) == json.loads(path.read_text())
    assert (read_document(path)["version"], read_document(path)["labeler"]) == (3, "prototypes")
    colorseg.Model.load(path).save(tmp_path / "again.json")
    for model in map(colorseg.Model.load, (path, tmp_path / "again.json")):
        assert model.classes == tuple((name, 1, None, None, 0) for name in ("blue", "red", "green"))
        result = colorseg.segment(load(STORED / "v1/in/a.png"), model=model)
        assert_array_equal(result.labels, load(STORED / "v1/out/labels/a.png"))


def test_an_edit_to_version_1_still_shows(tmp_path):
    (tmp_path / "edited.json").write_text((STORED / "v1/model.json").read_text().replace('"blue"', '"sky"'))
    assert (is_edited(STORED / "v1/model.json"), is_edited(tmp_path / "edited.json")) == (False, True)


@pytest.mark.parametrize("palette", [np.int64([-5, 0, 700]), np.uint8([(0, 0, 0), (0, 0, 255), (0, 255, 0)])])
def test_classes_keep_their_truth_values(tmp_path, palette):
    model = colorseg.fit([IMAGE], truths=[palette[PARTS - 1]], clusters=3)
    model.save(tmp_path / "m.json")
    assert colorseg.Model.load(tmp_path / "m.json").classes == model.classes
    written = [entry["value"] for entry in read_document(tmp_path / "m.json")["classes"]]
    assert written == (["-5", "0", "700"] if palette.ndim == 1 else ["0", "#0000ff", "#00ff00"])


def test_without_truth_there_are_no_values_and_without_a_model_no_verdict():
    assert {each.value for each in colorseg.fit([IMAGE], clusters=3).classes} == {None}


@pytest.mark.parametrize(("kind", "example"), [("prototypes", scene(9, noise=4)), ("network", weave(9))])
def test_version_2_opens(kind, example):
    """`stored/v2` was written by release 2.0. Never regenerate it."""
    path, (image, truth) = STORED / f"v2/{kind}.json", example
    model = colorseg.Model.load(path)
    result = colorseg.segment(image, model=model)
    assert (model.labeler.kind, model.classes[1].value, is_edited(path), result.suspect) == (kind, "2", False, False)
    assert (result.labels == truth).mean() > 0.97
    written, stored = json.loads(model.to_json()), read_document(path)
    assert {**written, "settings": None} == {**stored, "settings": None}


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("v2/prototypes", scene(9, noise=25)[0]),
        ("v2/network", weave(9)[0]),
        ("v3/prototypes", scene(9, noise=25)[0]),
        ("v3/features", coarse_weave(9)[0]),
    ],
)
def test_stored_models_label_as_their_release_did(name, image):
    model = colorseg.Model.load(STORED / f"{name}.json")
    assert_array_equal(colorseg.segment(image, model=model).labels, load(STORED / f"{name}.labels.png"))


def test_version_3_has_least_sizes_and_a_limit_on_doubt():
    old, new = (colorseg.Model.load(STORED / f"v{version}/prototypes.json") for version in (2, 3))
    assert (old.classes[0].min_size, old.familiarity.doubt) == (0, 1)
    assert (new.classes[0].min_size, new.familiarity.doubt < 0.2) == (2, True)


def test_version_1_doubts_what_lies_far_from_crowded_prototypes(tmp_path):
    """Its radii alone are so wide that they explain any light."""
    image = load(ROOT / "sample_images/scenes/leaf1.png")
    document = json.loads(colorseg.fit([image], clusters=64, radius=100).to_json())
    del document["labeler"], document["familiar"]
    (tmp_path / "m.json").write_text(json.dumps({**document, "version": 1}))
    model, warm = colorseg.Model.load(tmp_path / "m.json"), (image * [1.2, 1, 0.8]).clip(0, 255).astype(np.uint8)
    assert [colorseg.segment(each, model=model).suspect for each in (image, warm)] == [False, True]
