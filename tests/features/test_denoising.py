"""The bilateral filter and its vote against their plain twins, and what `landcover` keeps with them."""

import numpy as np
import pytest
from helpers import scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import colorseg_cli as colorseg
from colorseg_cli.features import bilateral
from colorseg_cli.reading.raster import Raster

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
FOREST, SOIL = (300, 500, 350, 3000, 1400), (900, 1100, 1300, 2200, 2800)


def around(values):
    """Add two last axes with the 5×5 values around each, and 0 beyond the edge."""
    return sliding_window_view(np.pad(values, [(2, 2), (2, 2), (0, 0)][: values.ndim]), (5, 5), axis=(0, 1))


def likeness(pixels, cutoffs):
    units = pixels / np.array(cutoffs)
    return (1 - np.square(around(units) - units[..., None, None]).sum(axis=2).clip(0, 1) ** 2) ** 2


def plain_vote(labels, weights):
    votes = np.array([((around(labels) == label) * weights).sum(axis=(2, 3)) for label in (1, 2, 3)])
    blocks = [ndimage.binary_opening(labels == label, np.ones((3, 3))) for label in (1, 2, 3)]
    return np.where(np.any([labels == 0, *blocks], axis=0), labels, 1 + votes.argmax(axis=0))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@given(seeds, st.sampled_from([1, 3, 45]), st.sampled_from([1, 6, 260]), st.integers(1, 5), st.sampled_from([0, 0.3]))
def test_the_filter(dtype, random, height, width, bands, gaps):
    pixels = random.integers(0, 30, (height, width, bands)) + 99 * (random.random((height, width, 1)) < 0.2)
    valid = random.random((height, width)) >= gaps
    result = bilateral.denoised(Raster.from_array(pixels.astype(dtype), valid))
    weights = (likeness(pixels, bilateral.CUTOFF * np.array(result.noise)) * around(valid))[valid, None]
    expected = (weights * around(pixels)[valid]).sum(axis=(2, 3)) / weights.sum(axis=(2, 3))
    assert_allclose(result.whole().pixels[valid], expected, atol=0.501 if dtype == np.uint8 else 0.001)


def test_the_noise_is_that_of_each_band_whatever_the_edges():
    pixels = np.random.default_rng(0).normal(0, (1, 40), (200, 200, 2))
    noise = bilateral.noise_of(Raster.from_array(pixels))
    assert_allclose(noise, np.array([1, 40]) * np.sqrt(2 * 2 * np.log(2)), rtol=0.05)  # the median of a χ²
    pixels[100:] += (10, 400)
    assert_allclose(bilateral.noise_of(Raster.from_array(pixels)), noise, rtol=0.05)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e15])
def test_an_image_without_noise_stays_as_it_is(scale):
    pixels = np.float32(scale) * np.arange(36, dtype="f").reshape(3, 4, 3).repeat(9, axis=0).repeat(9, axis=1)
    assert_array_equal(bilateral.denoised(Raster.from_array(pixels)).whole().pixels, pixels)


@given(seeds, st.sampled_from([1, 4, 150]), st.integers(1, 12), st.integers(1, 3))
def test_the_vote(random, height, width, grain):
    labels = random.integers(0, 4, (height, width), np.uint16).repeat(grain, axis=0).repeat(grain, axis=1)
    labels = np.where(random.random(labels.shape) < 0.1, np.uint16(2), labels)
    pixels = random.normal(0, 2, (*labels.shape, 3)).astype("f")
    weights = bilateral.LEAST_VOTE + likeness(pixels, bilateral.VOTE_CUTOFF * np.array([1, 2, 1]))
    assert_array_equal(bilateral.voted(labels, pixels, (1, 2, 1)), plain_vote(plain_vote(labels, weights), weights))


@pytest.mark.parametrize("space", ["bands", "ijk"])
def test_blocks_leave_no_trace(monkeypatch, space):
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 200, (200, 50, 3)), 1).astype(np.uint8)
    whole = colorseg.segment(image, denoise=True, clusters=5, space=space, radius=9)
    monkeypatch.setattr("colorseg_cli.reading.raster.BLOCK_PIXELS", 1)
    cut = colorseg.segment(image, denoise=True, clusters=5, space=space, radius=9)
    assert_array_equal(cut.labels, whole.labels)
    assert cut.unexplained == whole.unexplained > 0


@pytest.mark.parametrize("taught", [False, True])
def test_landcover_keeps_clearings_and_tracks_and_drops_lone_pixels(taught):
    truth = np.ones((100, 120), np.uint8)
    truth[:, 90:] = truth[80] = 2
    for side in range(2, 7):
        truth[20 : 20 + side, 12 * side : 13 * side] = 2
    seen = truth.copy()
    seen[50, 10:80:10] = 2
    image = np.random.default_rng(0).normal(np.array([FOREST, SOIL])[seen - 1], 80).clip(1).astype(np.uint16)
    settings = colorseg.load_settings("landcover", clusters=2)
    how = {"model": colorseg.fit([image], settings, truths=[truth])} if taught else {"settings": settings}
    assert colorseg.evaluate(colorseg.segment(image, **how), truth)["accuracy"] == 1


def test_a_model_labels_a_place_alike_whatever_happens_elsewhere(tmp_path):
    image, parts = scene(noise=90)
    colorseg.fit([image], colorseg.load_settings("landcover"), truths=[parts]).save(tmp_path / "model.json")
    model, later = colorseg.Model.load(tmp_path / "model.json"), image.copy()
    later[:, :60] = later[0, 0]
    before, after = (colorseg.segment(each, model=model).labels[:, 70:] for each in (image, later))
    assert_array_equal(before, after)
