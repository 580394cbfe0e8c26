"""The feature kernels against their plain twins."""

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from colorseg_cli.features.display import Display
from colorseg_cli.features.histogram import Histogram
from colorseg_cli.features.levels import Levels
from colorseg_cli.features.median import median_filtered
from colorseg_cli.features.sample import draw_sample
from colorseg_cli.features.space import project, srgb_to_lab
from colorseg_cli.reading.raster import Raster

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def cloud(random, dimensions=3, size=200, spread=20):
    return Histogram(
        random.normal(0, spread, (dimensions, size)).astype(np.float32), random.integers(1, 50, size).astype(np.float32)
    )


@given(seeds, st.integers(1, 12), st.integers(8, 300))
def test_binning_keeps_weight_and_mean(random, dimensions, max_bins):
    histogram = cloud(random, dimensions, 1000)
    binned = histogram.binned(max_bins)
    assert 0 < binned.size <= max_bins
    assert binned.weights.sum() == histogram.weights.sum()
    assert_allclose(
        np.average(binned.points, 1, binned.weights), np.average(histogram.points, 1, histogram.weights), atol=1e-3
    )


@given(seeds, st.integers(1, 8))
def test_few_colors_are_counted_exactly_also_across_blocks(random, dimensions):
    points = random.integers(-1, 1, (dimensions, 500)).astype(np.float32)
    parts = [Histogram(part.copy(), np.ones(250, np.float32)).binned(256) for part in np.hsplit(points, 2)]
    binned = Histogram.pooled(parts).binned(256)
    colors, counts = np.unique(points.T, axis=0, return_counts=True)
    assert sorted(zip(binned.points.T.tolist(), binned.weights, strict=True)) == list(
        zip(colors.tolist(), counts, strict=True)
    )


@pytest.mark.parametrize("bands", [1, 3, 5])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_projection(bands, dtype):
    random = np.random.default_rng(4)
    pixels, affine = (
        random.integers(0, 256, (333, bands)).astype(dtype),
        random.normal(size=(bands, bands + 1)).astype(np.float32),
    )
    affine[:, :-1] *= 1 if bands == 3 else np.eye(bands)
    assert_allclose(project(pixels, affine), affine[:, :-1] @ pixels.T + affine[:, -1:], atol=1e-3)


def test_lab():
    rgb = np.vstack([np.random.default_rng(5).uniform(0, 255, (5000, 3)), np.arange(256)[:, None].repeat(3, axis=1)])
    planes = rgb.T.astype(np.float32, order="C")
    srgb_to_lab(*planes)
    assert_allclose(planes, twins.lab(rgb), atol=0.02)


@pytest.mark.parametrize(("count", "bands"), [(3, (0, 1, 2)), (1, (0, 0, 0)), (6, (4, 3, 1))])
@pytest.mark.parametrize("alike", [True, False])
def test_showing(count, bands, alike):
    pixels = np.random.default_rng(6).integers(0, 2000, (333, count), np.uint16)
    black, gain = 100.0 + np.arange(count) * (not alike), np.full(count, 0.25)
    expected = np.floor(((pixels - black) * gain).clip(0, 255) + 0.5)[:, bands]
    assert_array_equal(Display(Levels(tuple(black.tolist()), tuple(gain.tolist()))).srgb(pixels), expected)


@pytest.mark.parametrize("shape", [(1, 1), (2, 30), (30, 1), (9, 11)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_median_of_five(shape, dtype):
    pixels = np.random.default_rng(7).integers(0, np.iinfo(dtype).max, (*shape, 3), dtype)
    filtered = median_filtered(Raster.from_array(pixels), 2).whole().pixels
    assert_array_equal(filtered, twins.median(pixels, np.ones(shape, bool), 2))


@pytest.mark.parametrize("width", [7, 300, 70_000])
def test_a_sample_knows_a_neighbor_with_data_of_each_pixel(width, monkeypatch):
    places = np.dstack(np.mgrid[: 600_000 // width, :width]).astype(np.float32)
    valid = np.random.default_rng(8).random(places.shape[:2]) < 0.8
    raster = Raster.from_array(places, valid)
    sample = draw_sample(raster, 4096, paired=True)
    assert_array_equal(sample.pixels, draw_sample(raster, 4096).pixels)
    for block_pixels in (width, 1 << 30):
        monkeypatch.setattr("colorseg_cli.reading.raster.BLOCK_PIXELS", max(block_pixels, 999))
        assert_array_equal(draw_sample(raster, 4096, paired=True).neighbors, sample.neighbors)
    assert valid[tuple(sample.neighbors.T.astype(int))].all()
    steps = {tuple(step) for step in (sample.neighbors - sample.pixels).tolist()}
    assert steps - {(0, -1)} == {(0, 0), (0, 1), (1, 1), (1, 0), (1, -1)}


@given(seeds, st.integers(1, 9), st.integers(1, 9), st.integers(1, 3), st.sampled_from([0, 0.3]))
def test_median(random, height, width, radius, gaps):
    pixels, valid = random.integers(0, 256, (height, width, 2), np.uint8), random.random((height, width)) >= gaps
    filtered = median_filtered(Raster.from_array(pixels, valid), radius).whole().pixels
    assert_array_equal(filtered[valid], twins.median(pixels, valid, radius)[valid])


@pytest.mark.parametrize("period", [2, 8, 64, 512])
def test_no_stripes_hide_from_the_sample(period):
    stripes = (np.arange(512 * 512) % period < period // 2).astype(np.uint8).reshape(512, 512)
    assert draw_sample(Raster.from_array(stripes), 4096).pixels.mean() == pytest.approx(0.5, abs=0.03)
