"""The boundary F-measure: its parts against independent libraries, and its counts by hand."""

import numpy as np
import pytest
from helpers import load, rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import io, sparse, spatial
from skimage.morphology import thin

from colorseg_cli.reading.truth.labelmap import LabelMap
from colorseg_cli.scoring.boundary_f import BoundaryCounts, TrueBoundaries, thin_boundary
from colorseg_cli.scoring.pixel_matching import Targets

SEEDS, SHAPES = st.integers(0, 1000), st.tuples(st.integers(1, 40), st.integers(1, 40))


def stripes(*edges, valid=None):
    """A map whose tolerance is 3.75 pixels. Each of its boundaries has 300 pixels."""
    return LabelMap.from_array(np.tile(np.digitize(np.arange(400), edges), (300, 1)), valid)


@given(SEEDS, SHAPES, st.integers(1, 5))
def test_the_thin_boundary_is_scikit_images(seed, shape, cell):
    ids = np.random.default_rng(seed).integers(0, 6, shape, np.int32).repeat(cell, 0).repeat(cell, 1)
    padded = np.pad(ids, ((0, 1), (0, 1)), "edge")
    ring = np.array([padded[:-1, :-1], padded[:-1, 1:], padded[1:, 1:], padded[1:, :-1]])
    following = np.roll(ring, 1, axis=0)
    on = ((ring != following) & (ring * following > 0)).any(axis=0)
    assert_array_equal(thin_boundary(ids), np.flatnonzero(thin(on)))


@given(SEEDS, SHAPES | st.just((5, 300)), st.floats(0, 12) | st.floats(30, 70), st.floats(0, 0.6))
def test_the_matching_is_valid_and_as_large_as_scipys(seed, shape, reach, density):
    random = np.random.default_rng(seed)
    slope = np.linspace(0, density, shape[1])  # the two sets crowd at opposite sides, so that chains are long
    sources, targets = (random.random(shape) < chances for chances in (slope, slope[::-1]))
    near = spatial.distance.cdist(np.argwhere(targets), np.argwhere(sources)) <= reach
    partners = Targets(np.flatnonzero(targets), shape, reach).match(np.flatnonzero(sources))
    matched = np.flatnonzero(partners >= 0)
    assert near[matched, partners[matched]].all()
    most = (sparse.csgraph.maximum_bipartite_matching(sparse.csr_array(near)) >= 0).sum()
    assert len(set(partners[matched])) == len(matched) == most


@pytest.mark.parametrize(
    ("result", "truths", "expected"),
    [
        ((103,), [(100,)], (300, 300, 300, 300)),
        ((104,), [(100,)], (0, 300, 0, 300)),
        ((98, 102), [(100,)], (300, 300, 300, 600)),
        ((100, 200, 300), [(100,), (100, 200, 250)], (900, 1200, 600, 900)),
        ((), [(100,)], (0, 300, 0, 0)),
    ],
)
def test_counts(result, truths, expected):
    assert TrueBoundaries([stripes(*edges) for edges in truths]).count(stripes(*result)) == expected


def test_scores_come_from_pooled_counts():
    assert list(BoundaryCounts.pooled([(1, 2, 1, 1), (1, 6, 1, 3)]).scores().values()) == [1 / 4, 1 / 2, 1 / 3]
    assert list(BoundaryCounts(0, 5, 0, 0).scores().values()) == [0, None, 0]
    assert list(BoundaryCounts.pooled([]).scores().values()) == [None, None, None]


def test_leaving_out_a_missed_boundary_does_not_help_a_result():
    left = np.tile(np.arange(400) < 199, (300, 1))
    assert TrueBoundaries([stripes(100, 200)]).count(stripes(100, valid=left)) == (300, 600, 300, 300)


def test_what_is_drawn_on_ignored_truth_matches_nothing():
    left = np.tile(np.arange(400) < 101, (300, 1))
    assert TrueBoundaries([stripes(100, valid=left)]).count(stripes(50, 102, 300)) == (0, 300, 0, 300)


def test_the_berkeley_benchmarks_own_figures(data):
    bench = data / "berkeley-bench"
    truths = {}
    for path in (bench / "truth").iterdir():
        people = io.loadmat(path)["groundTruth"][0]
        truths[path.stem] = TrueBoundaries([LabelMap.from_array(each["Segmentation"][0, 0]) for each in people])
    for expected in rows(bench / "expected-boundaries.csv"):
        paths = (bench / expected.pop("labels")).iterdir()
        counts = BoundaryCounts.pooled(truths[path.stem].count(LabelMap.from_array(load(path))) for path in paths)
        assert list(counts.scores().values()) == pytest.approx(list(map(float, expected.values())), abs=1e-3)
