"""Labeling in tiles, by a network or a perceptron: threads, no-data, memberships and the model file."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from textures import coarse_weave, weave

import colorseg_cli as colorseg
from colorseg_cli.labelers import tiled
from colorseg_cli.reading import raster
from colorseg_cli.support.arrays import spans

PATHS = {"network": ROOT / "tests/stored/v2/network.json", "features": ROOT / "tests/stored/v3/features.json"}


@pytest.fixture(params=PATHS)
def stored(request):
    return colorseg.Model.load(PATHS[request.param])


def streamed(pixels, valid=None, rows=7):
    return replace(raster.Raster.from_array(pixels, valid), stored_rows=rows)


def edited(tmp_path, kind, change):
    document = json.loads(PATHS[kind].read_text())
    change(document)
    (tmp_path / "m.json").write_text(json.dumps(document))
    return colorseg.Model.load(tmp_path / "m.json")


@pytest.mark.parametrize("factor", [1, 2, 8])
def test_tiles_blocks_and_threads_change_nothing(stored, monkeypatch, factor):
    """Equal memberships show that the halo is wide enough, which equal labels alone would not."""
    model = replace(stored, labeler=replace(stored.labeler, factor=factor))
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
    rounding = 2e-6 * (model.labeler.kind == "features")  # BLAS sums in another order for another shape
    assert_allclose(np.vstack([parts.memberships(rows) for rows in spans(len(image), 45)]), memberships, 0, rounding)
    assert (parts.unexplained, parts.suspect) == (whole.unexplained, whole.suspect)
    assert parts.doubt == pytest.approx(whole.doubt, abs=1e-4)


def test_what_lies_under_no_data_has_no_effect(stored):
    image, truth = {"network": weave, "features": coarse_weave}[stored.labeler.kind](9)
    mask = np.indices(truth.shape)[1] < 50
    results = [colorseg.segment(np.where(mask[..., None], image, fill), model=stored, mask=mask) for fill in (0, 255)]
    assert_array_equal(results[0].memberships(), results[1].memberships())
    assert (results[0].labels == truth * mask).mean() > 0.95
    nothing = colorseg.segment(image, model=stored, mask=np.zeros(truth.shape))
    assert (nothing.labels.any(), nothing.unexplained, nothing.suspect) == (False, None, False)


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (17, 2)])
def test_slivers(stored, shape):
    assert colorseg.segment(weave(shape=shape)[0], model=stored).pixels.sum() == np.prod(shape)


def test_memory_does_not_grow_with_the_width(stored, monkeypatch):
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 20_000)
    peaks = []
    for width in (2000, 2000, 8000):
        image = streamed(np.zeros((200, width, 3), np.uint8), rows=1)
        tracemalloc.start()
        stored.labeler.label(image)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_classes_can_be_reordered_and_merged(stored, tmp_path):
    image, _ = weave(9)
    swapped = edited(tmp_path, stored.labeler.kind, lambda d: d["classes"].reverse())
    assert_array_equal(colorseg.segment(image, model=swapped).labels, 3 - colorseg.segment(image, model=stored).labels)
    merged = edited(tmp_path, stored.labeler.kind, lambda d: d["classes"][1].update(name=d["classes"][0]["name"]))
    assert merged.classes == ((stored.names[0], 1, None, None, 0),)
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
        edited(tmp_path, "network", change)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["perceptron"].pop("second"),
        lambda d: d["perceptron"].update(first=d["perceptron"]["second"]),
        lambda d: d["features"].update(outputs=3),
        lambda d: d.update(pretrained={"name": "another", "revision": "0"}),
        lambda d: d["classes"][0].update(min_size=-1),
        lambda d: d["familiar"].update(doubt="NaN"),
    ],
)
def test_a_damaged_perceptron_is_refused(tmp_path, change):
    with pytest.raises(colorseg.ColorsegError, match=r"m\.json"):
        edited(tmp_path, "features", change)
