"""The steps that lower Turi's index, against plain versions."""

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from colorseg_cli.clustering import partition
from colorseg_cli.clustering.partition import squared_gaps
from colorseg_cli.features.histogram import Histogram

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def cloud(random, dimensions):
    return Histogram(random.normal(0, 30, (dimensions, 300)).astype("f"), np.ones(300, "f"))


def labels_of(histogram, centers):
    return twins.squared_distances(histogram.points, centers).argmin(axis=0) + 1


@given(seeds, st.integers(1, 5), st.integers(2, 9))
def test_one_push(random, dimensions, clusters):
    histogram = cloud(random, dimensions)
    centers = histogram.points.T[:clusters].copy()
    labels = labels_of(histogram, centers)
    means = np.array([histogram.points.T[labels == label].mean(axis=0, dtype=float) for label in np.unique(labels)])
    forces = partition.PUSH * (squared_gaps(means).min() / squared_gaps(means)) ** partition.FALLOFF
    turi, _, pushed, _ = partition._round(histogram, centers)
    assert turi == pytest.approx(twins.turi(histogram.points.T, labels), rel=1e-3)
    assert_allclose(pushed, centers + (forces[..., None] * (means[:, None] - means)).sum(axis=1), atol=1e-2)


def test_pushing_lowers_the_index_that_it_reports():
    histogram = cloud(np.random.default_rng(0), 3)
    centers = histogram.points.T[:7].copy()
    turi, pushed = partition.pushed_apart(histogram, centers)
    assert turi == pytest.approx(twins.turi(histogram.points.T, labels_of(histogram, pushed)), rel=1e-3)
    assert turi < 0.8 * twins.turi(histogram.points.T, labels_of(histogram, centers))


def test_only_a_color_beyond_the_least_gap_gets_a_center():
    histogram = Histogram(np.array([[0, 40, 80, 120, 150, 250]], "f"), np.array([9, 9, 9, 9, 1, 1], "f"))
    assert partition.filled(histogram, histogram.points.T[:4].copy()).ravel().tolist() == [0, 40, 80, 120, 250]


def test_merging_by_hand():
    weights, means = np.array([1.0, 5, 3]), np.array([[0.0], [20], [4]])
    gaps = squared_gaps(means)
    assert partition.merge_closest(weights, means, gaps) == (16, 12)
    assert (weights.tolist(), means[0, 0]) == ([4, 5, 0], 3)
    assert partition.merge_closest(weights, means, gaps) == pytest.approx((289, 289 * 20 / 9))
