"""Labeling with a network: tiles, threads, no-data, memberships and the model file."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from textures import weave

import colorseg_cli as colorseg
from colorseg_cli.labelers import tiled
from colorseg_cli.labelers.network import training
from colorseg_cli.labelers.network.training import favoring_rare, rebalanced
from colorseg_cli.reading import raster
from colorseg_cli.support.arrays import spans

PATH = ROOT / "tests/stored/v2/network.json"
MODEL = colorseg.Model.load(PATH)


def streamed(pixels, valid=None, rows=7):
    return replace(raster.Raster.from_array(pixels, valid), stored_rows=rows)


def edited(tmp_path, change):
    document = json.loads(PATH.read_text())
    change(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    return colorseg.Model.load(tmp_path / "m.json")


@pytest.mark.parametrize("factor", [1, 2, 8])
def test_tiles_blocks_and_threads_change_nothing(monkeypatch, factor):
    """Equal memberships show that the halo is wide enough, which equal labels alone would not."""
    model = replace(MODEL, labeler=replace(MODEL.labeler, factor=factor))
    shape = (261, 275) if factor < 8 else (9, 301)
    image = weave(shape=shape)[0].repeat(factor, 0).repeat(factor, 1)[1:, 1:]
    valid = np.random.default_rng(0).random(image.shape[:2]) > 0.01
    valid[20:50, 30:90] = False
    whole = colorseg.segment(raster.Raster.from_array(image, valid), model=model)
    memberships = whole.memberships()
    assert_allclose(memberships.sum(axis=2), valid, atol=1e-5)
    assert_array_equal(whole.labels, valid * (memberships.argmax(axis=2) + 1))

    monkeypatch.setattr(tiled, "TILE", 128)
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 5000)
    parts = colorseg.segment(streamed(image, valid), model=model, threads=3)
    assert_array_equal(parts.labels, whole.labels)
    assert_array_equal(np.vstack([parts.memberships(rows) for rows in spans(len(image), 45)]), memberships)
    assert (parts.unexplained, parts.suspect) == (whole.unexplained, whole.suspect)


def test_what_lies_under_no_data_has_no_effect():
    image, truth = weave(9)
    mask = np.arange(64) < np.full((48, 1), 50)
    results = [colorseg.segment(np.where(mask[..., None], image, fill), model=MODEL, mask=mask) for fill in (0, 255)]
    assert_array_equal(results[0].memberships(), results[1].memberships())
    assert (results[0].labels == truth * mask).mean() > 0.95
    nothing = colorseg.segment(image, model=MODEL, mask=np.zeros((48, 64)))
    assert (nothing.labels.any(), nothing.unexplained, nothing.suspect) == (False, None, False)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (17, 2)])
def test_slivers(shape):
    assert colorseg.segment(weave(shape=shape)[0], model=MODEL).pixels.sum() == np.prod(shape)


def test_memory_does_not_grow_with_the_width(monkeypatch):
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 20_000)
    peaks = []
    for width in (2000, 2000, 8000):
        image = streamed(np.zeros((200, width, 3), np.uint8), rows=1)
        tracemalloc.start()
        MODEL.labeler.label(image)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_a_large_image_gives_windows_of_every_class():
    labels = np.ones((1000, 1000), np.uint8)
    labels[900, 10] = 2
    image = raster.Raster.from_array(np.zeros((1000, 1000, 3), np.uint8))
    cut = training.cut_examples(image, labels, MODEL.labeler.encoder, 1, 3 * training.WINDOW**2)
    assert len(cut) == 3
    assert {label for example in cut for label in example.anchors} == {1, 2}


def test_classes_can_be_reordered_and_merged(tmp_path):
    image, _ = weave(9)
    swapped = edited(tmp_path, lambda d: d["classes"].reverse())
    assert_array_equal(colorseg.segment(image, model=swapped).labels, 3 - colorseg.segment(image, model=MODEL).labels)
    merged = edited(tmp_path, lambda d: d["classes"][1].update(name="stripes"))
    assert merged.classes == (("stripes", 1, None, None, 0),)
    assert_allclose(colorseg.segment(image, model=merged).memberships(), 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["layers"].pop(),
        lambda d: d["layers"][3].update(bias="AAAA"),
        lambda d: d["layers"][0].update(weights="not base 64"),
        lambda d: d["network"].update(factor=0),
        lambda d: d["network"].update(outputs=10**9),
        lambda d: d["network"].update(relative=not d["network"]["relative"]),
        lambda d: d["network"]["levels"]["gain"].pop(),
        lambda d: d["classes"].pop(),
        lambda d: d["familiar"].update(landmarks=[[1.0]]),
        lambda d: d.update(familiar=None),
        lambda d: d.update(labeler="forest"),
    ],
)
def test_a_damaged_network_is_refused(tmp_path, change):
    with pytest.raises(colorseg.ColorsegError, match=r"m\.json"):
        edited(tmp_path, change)


def test_strokes_that_favor_a_rare_class_are_corrected():
    image, truth = weave(9)
    strokes = np.zeros_like(truth)
    for label in (1, 2):
        strokes.flat[np.flatnonzero(truth == label)[:200]] = label
    network = MODEL.labeler
    cut = training.cut_examples(raster.Raster.from_array(image), strokes, network.encoder, 1, 10_000)
    shifts = rebalanced(network.layers, network.encoder, cut)[-1].bias - network.layers[-1].bias
    assert_allclose(shifts, np.log(2 * np.bincount(truth.ravel())[1:] / truth.size).repeat(4), atol=0.05)


@pytest.mark.parametrize(("rare_rows", "favor"), [(24, 0), (16, 0.277), (1, 0.5)])
def test_a_rare_class_gets_a_bounded_head_start(rare_rows, favor):
    labels, network = np.ones((48, 64), np.uint8), MODEL.labeler
    labels[:rare_rows] = 2
    cut = training.cut_examples(raster.Raster.from_array(weave()[0]), labels, network.encoder, 1, 10_000)
    shifts = favoring_rare(network.layers, cut)[-1].bias - network.layers[-1].bias
    assert_allclose(shifts, np.repeat([0, favor], 4), atol=1e-3)
