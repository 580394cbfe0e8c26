"""Smoothing and patch sizes."""

import tracemalloc

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import ndimage

from colorseg_cli.spatial import majority, patches


@st.composite
def label_maps(draw):
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    shape, grain = (draw(st.integers(1, 40)), draw(st.integers(1, 12))), draw(st.integers(1, 2))
    labels = random.integers(draw(st.integers(0, 1)), draw(st.integers(2, 6)), shape, np.uint16)
    return labels.repeat(grain, axis=0).repeat(grain, axis=1)


def weighted_majority(labels, radius, weights):
    result = labels.copy()
    for y, x in np.argwhere(labels):
        square = labels[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
        votes = [np.sum(square == label) + (label == labels[y, x]) / 2 for label in range(1, len(weights) + 1)]
        result[y, x] = 1 + np.argmax(np.multiply(votes, weights))
    return result


@pytest.mark.parametrize("few", [0, majority.FEW])
@given(label_maps(), st.integers(1, 4), st.sampled_from([1, 1 << 18]), st.permutations([0.25, 0.5, 1, 1, 3]))
def test_majority(few, labels, radius, block_pixels, weights):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("colorseg_cli.reading.raster.BLOCK_PIXELS", block_pixels)
        patch.setattr(majority, "FEW", few)
        assert_array_equal(majority.smoothed(labels, radius), twins.majority(labels, radius))
        assert_array_equal(majority.smoothed(labels, radius, weights), weighted_majority(labels, radius, weights))


def test_smoothing_needs_no_memory_for_each_label_in_each_column():
    strip = np.arange(1, 60_001, dtype=np.uint16).repeat(5)[None]
    majority.smoothed(strip[:, -10:].copy(), 2)  # compiles
    tracemalloc.start()
    smoothed = majority.smoothed(strip, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(smoothed, strip)
    assert peak < 20 * strip.nbytes


@given(label_maps(), st.integers(2, 12), st.sampled_from([1, 1 << 22]))
def test_the_sieve_leaves_only_large_or_lonely_patches_also_across_windows(labels, size, window):
    sieved = labels.copy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patches, "WINDOW_PIXELS", window)
        patches.sieve(sieved, size)
    assert_array_equal(sieved == 0, labels == 0)
    for mask in twins.patches(sieved):
        assert mask.sum() >= size or not sieved[ndimage.binary_dilation(mask) & ~mask].any()
    for mask in twins.patches(labels):
        assert mask.sum() < size or (sieved[mask] == labels[mask]).all()


def test_a_speck_joins_its_largest_neighbor():
    labels = np.array([[1, 1, 1, 3, 2, 2, 2, 2, 0, 3]], np.uint16)
    patches.sieve(labels, 2)
    assert labels.tolist() == [[1, 1, 1, 2, 2, 2, 2, 2, 0, 3]]


@given(label_maps())
def test_connecting_leaves_one_patch_for_each_label(labels):
    connected = labels.copy()
    count = patches.connect(connected, int(labels.max()))
    assert_array_equal(connected == 0, labels == 0)
    assert len(list(twins.patches(connected))) == len(np.unique(connected[connected > 0]))
    assert set(labels.ravel()) <= set(connected.ravel())
    assert connected.max() == count
