"""The feature kernels against their plain twins."""

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from colorseg_cli.features.histogram import Histogram
from colorseg_cli.features.median import median_filtered
from colorseg_cli.features.projection import project, quantize, srgb_to_lab
from colorseg_cli.features.sample import draw_sample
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


def test_lab_and_quantization():
    rgb = np.vstack([np.random.default_rng(5).uniform(0, 255, (5000, 3)), np.arange(256)[:, None].repeat(3, axis=1)])
    planes = rgb.T.astype(np.float32, order="C")
    levels, wide = np.empty(rgb.size, np.uint8), 2 * planes - 100
    quantize(*wide, levels)
    assert_array_equal(levels.reshape(-1, 3), np.floor(wide.T.clip(0, 255) + 0.5))
    srgb_to_lab(*planes)
    assert_allclose(planes, twins.lab(rgb), atol=0.02)


@given(seeds, st.integers(1, 9), st.integers(1, 9), st.integers(1, 3), st.sampled_from([0, 0.3]))
def test_median(random, height, width, radius, gaps):
    pixels, valid = random.integers(0, 256, (height, width, 2), np.uint8), random.random((height, width)) >= gaps
    filtered = median_filtered(Raster.from_array(pixels, valid), radius).whole().pixels
    assert_array_equal(filtered[valid], twins.median(pixels, valid, radius)[valid])


@pytest.mark.parametrize("period", [2, 8, 64, 512])
def test_no_stripes_hide_from_the_sample(period):
    stripes = (np.arange(512 * 512) % period < period // 2).astype(np.uint8).reshape(512, 512)
    assert draw_sample(Raster.from_array(stripes), 4096).pixels.mean() == pytest.approx(0.5, abs=0.03)
