"""The clustering kernels against their plain twins."""

import itertools

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from colorseg_cli import Settings
from colorseg_cli.clustering import objective
from colorseg_cli.clustering.nearest import nearest, nearest_color, nearest_combination
from colorseg_cli.clustering.objective import Loss, Stop, Work
from colorseg_cli.clustering.partition import least_squared_gap
from colorseg_cli.clustering.prototypes import Solver
from colorseg_cli.features.histogram import Histogram

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
LOSSES = [
    Loss(estimator, classical, m) for estimator in range(6) for classical in (False, True) for m in (1.0, 1.3, 2.0, 3.0)
]


def cloud(random, dimensions=3, size=200, spread=20):
    return Histogram(
        random.normal(0, spread, (dimensions, size)).astype(np.float32), random.integers(1, 50, size).astype(np.float32)
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_one_step_and_each_influence_function(loss):
    random = np.random.default_rng(1)
    histogram, centers, radii = (
        cloud(random),
        random.normal(0, 15, (4, 3)).astype(np.float32),
        random.uniform(25, 45, 4),
    )
    work = Work.empty(4, histogram.size)
    total = objective.weigh(*histogram, centers, radii, loss, work)
    expected, memberships, pulls = twins.weigh(*histogram, centers, radii, loss)
    assert total == pytest.approx(expected, rel=1e-4)
    assert_allclose(work.shares / work.shares.sum(axis=0), memberships, atol=1e-4)
    assert_allclose(work.pulls * work.factor, pulls, atol=2e-3, rtol=1e-3)


@given(seeds, st.sampled_from(LOSSES), st.integers(1, 6), st.integers(1, 7))
def test_the_objective_never_rises(random, loss, dimensions, clusters):
    histogram = cloud(random, dimensions)
    solver, start = Solver(histogram, loss, 30.0, Settings()), histogram.points.T[:clusters] + np.float32(0.5)
    fits = [solver.descend(start, Stop(0.0, 0.0, steps)) for steps in range(15)]
    assert (np.diff([fit.objective for fit in fits]) <= 0).all()
    assert fits[-1].objective == pytest.approx(
        twins.weigh(*histogram, fits[-1].centers, np.full(clusters, 30.0), loss)[0], rel=1e-3
    )


@pytest.mark.parametrize("estimator", range(6))
def test_descent_ends_on_its_targets(estimator):
    histogram, loss = cloud(np.random.default_rng(2), 2, spread=12), Loss(estimator, False, 2.0)
    solver = Solver(histogram, loss, 30.0, Settings())
    centers = solver.finish(solver.best_start(3).centers).centers
    pulls = twins.weigh(*histogram, centers, np.full(3, 30.0), loss)[2]
    assert_allclose(pulls @ histogram.points.T / pulls.sum(axis=1, keepdims=True), centers, atol=0.15)


def test_long_steps_beat_safe_ones():
    histogram, loss, radii = (
        cloud(np.random.default_rng(2), 2, spread=12),
        Loss(objective.HAMPEL, False, 2.0),
        np.full(3, 30.0),
    )
    start = centers = histogram.points.T[:3].copy()
    for _ in range(12):
        pulls = twins.weigh(*histogram, centers, radii, loss)[2]
        centers = centers + (pulls @ histogram.points.T / pulls.sum(axis=1, keepdims=True) - centers) / 3
    reached = Solver(histogram, loss, 30.0, Settings()).descend(start, Stop(0.0, 0.0, 12)).objective
    assert reached < 0.998 * twins.weigh(*histogram, centers, radii, loss)[0]


@pytest.mark.parametrize("estimator", range(6))
def test_seeding(estimator):
    random = np.random.default_rng(3)
    histogram, dice, centers = cloud(random), random.random((5, 3)), np.empty((5, 3), np.float32)
    objective.seed(
        tuple(histogram), centers, 30.0, Loss(estimator, False, 2.0), dice, np.empty((5, histogram.size), np.float32)
    )
    assert_array_equal(centers, twins.seed(*histogram, 30.0, estimator, dice))


@given(seeds, st.integers(1, 7), st.integers(1, 9), st.sampled_from([1, 63, 2500]))
def test_nearest(random, dimensions, clusters, size):
    points, centers = (
        random.integers(0, 9, shape).astype(np.float32) for shape in ((dimensions, size), (clusters, dimensions))
    )
    labels, distances = nearest(points, centers)
    expected = twins.squared_distances(points, centers)
    assert_array_equal(labels, expected.argmin(axis=0) + 1)
    assert_array_equal(distances, expected.min(axis=0))


@given(seeds, st.integers(1, 3), st.integers(1, 9), st.sampled_from([1, 63, 2500]), st.sampled_from(["u1", "u2"]))
def test_nearest_color(random, dimensions, clusters, size, dtype):
    pixels, labels = random.integers(0, 9, (size, 3), dtype), random.integers(1, 300, clusters, np.uint16)
    affine, centers = (random.integers(-3, 4, shape).astype("f") for shape in ((dimensions, 4), (clusters, dimensions)))
    found, beyond = nearest_color(pixels, affine, centers, labels, 7.0)
    expected = twins.squared_distances(affine[:, :3] @ pixels.T + affine[:, 3:], centers)
    assert_array_equal(found, labels[expected.argmin(axis=0)])
    assert beyond == (expected.min(axis=0) > 49).sum()


@given(seeds, st.lists(st.integers(1, 6), min_size=1, max_size=4), st.sampled_from([1, 2500]))
def test_nearest_combination(random, counts, size):
    points = random.integers(0, 20, (len(counts), size)).astype("f")
    levels = tuple(np.sort(random.choice(20, count, replace=False)).astype("f") for count in counts)
    labels, distances = nearest_combination(points, levels)
    expected = twins.squared_distances(points, np.array(list(itertools.product(*levels))))
    assert_array_equal(labels, expected.argmin(axis=0) + 1)
    assert_array_equal(distances, expected.min(axis=0))


@given(seeds, st.sampled_from([2, 9, 40, 200]))
def test_least_gap(random, count):
    means = random.integers(0, 200, (count, 3)).astype(float)
    assert least_squared_gap(means) == pytest.approx(pdist(means).min() ** 2)
