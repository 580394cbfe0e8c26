"""The metrics against their definitions."""

import tracemalloc

import numpy as np
import pytest
import twins
from helpers import scene
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

import colorseg_cli as colorseg
from colorseg_cli.scoring import boundaries, overlap
from colorseg_cli.scoring.matching import assign
from colorseg_cli.scoring.metrics import DIRECTIONS
from colorseg_cli.scoring.overlap import Confusion

IMAGE, PARTS = scene()
GUESS = np.roll(PARTS, 5, axis=1)
seeds = st.integers(0, 10_000).map(np.random.default_rng)


def test_four_pixels_by_hand():
    scores = colorseg.evaluate(np.array([[1, 1, 1, 2]]), np.array([[5, 5, 7, 7]]))
    expected = {
        "pri": 1 / 2,
        "voi": 0.75 * np.log2(3),
        "gce": 1 / 4,
        "covering": 7 / 12,
        "bde": 1 / 2,
        "kappa": 1 / 2,
        "accuracy": 3 / 4,
        "miou": 7 / 12,
    }
    assert scores == pytest.approx({**expected, "pixels": 4, "scored": 1})


@given(seeds, st.integers(1, 8), st.integers(2, 8), st.integers(1, 4), st.integers(1, 5))
def test_partition_scores_against_their_definitions(random, height, width, grain, count):
    result, truth = (
        random.integers(0, n, (height, width)).repeat(grain, axis=0).repeat(grain, axis=1) for n in (count, 3)
    )
    expected, scores = twins.partition_scores(result, truth), colorseg.evaluate(result, truth)
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("probe_cost", [0, np.inf])
@given(
    seeds,
    st.sampled_from([(1, 300), (200, 3), (90, 140)]),
    st.sampled_from([0, 1, 3, 200]),
    st.sampled_from([1, 500, 10**6]),
)
def test_boundary_distances_near_and_far(monkeypatch, probe_cost, random, shape, specks, strip):
    monkeypatch.setattr(boundaries, "STRIP_PIXELS", strip)
    monkeypatch.setattr(boundaries, "PROBE_COST", probe_cost)
    monkeypatch.setattr(boundaries, "SPARSE", 0)
    result, truth = np.zeros((2, *shape), int)
    result.flat[random.integers(0, result.size, specks)] = truth.flat[random.integers(0, truth.size, 2)] = 1
    on = twins.boundary(result), twins.boundary(truth)
    expected = np.mean([twins.ndimage.distance_transform_edt(~a)[b].mean() for a, b in (on, on[::-1])])
    assert colorseg.evaluate(result, truth)["bde"] == pytest.approx(expected, rel=1e-5)


@settings(max_examples=300)
@given(seeds, st.integers(1, 30), st.integers(1, 30), st.sampled_from([2, 4, 1000]), st.sampled_from([0.1, 0.3, 1]))
def test_assignment_is_optimal(random, height, width, top, density):
    gains = random.integers(0, top, (height, width)) * (random.random((height, width)) < density)
    rows, columns = map(np.ascontiguousarray, gains.nonzero())
    owners = assign(rows, columns, gains[rows, columns], gains.shape)
    assert len(set(owners[owners >= 0])) == (owners >= 0).sum() == min(height, width)
    assert gains[owners, np.arange(width)][owners >= 0].sum() == gains[linear_sum_assignment(-gains)].sum()


def test_masked_truth_is_not_scored():
    assert colorseg.evaluate(GUESS, np.ma.array(PARTS, mask=PARTS != GUESS))["accuracy"] == 1


def test_thousands_of_regions():
    assert colorseg.evaluate(np.arange(PARTS.size).reshape(PARTS.shape) * 7, PARTS, match="majority")["kappa"] == 1


@given(seeds, st.sampled_from([0.01, 0.2, 0.6]))
def test_leaving_out_the_wrong_pixels_improves_no_score_of_partitions_nor_accuracy(random, share):
    truth = random.integers(0, 3, (6, 8)).repeat(8, axis=0).repeat(8, axis=1)
    result = np.where(random.random(truth.shape) < share, random.integers(0, 3, truth.shape), truth)
    full = colorseg.evaluate(result, truth, match="none")
    partial = colorseg.evaluate(np.ma.array(result, mask=result != truth), truth, match="none")
    assert partial["scored"] == pytest.approx(full["accuracy"])
    gains = {name: DIRECTIONS[name] * (partial[name] - full[name]) for name in full.keys() & DIRECTIONS.keys()}
    assert {name for name, gain in gains.items() if gain > 1e-9} <= {"kappa", "miou"}


def test_many_labels_are_counted_without_a_table(monkeypatch):
    random = np.random.default_rng(0)
    result, truth = random.integers(0, 40, (2, 30, 20)).repeat(3, axis=2)
    truth = np.ma.masked_equal(np.roll(truth, 1), 0)
    expected = colorseg.evaluate(result, truth)
    monkeypatch.setattr(overlap, "DENSE_CELLS", 0)
    monkeypatch.setattr(overlap, "SORTED_PIXELS", 500)
    assert colorseg.evaluate(result, truth) == expected


def test_ten_thousand_labels_take_little_memory():
    cells = np.arange(10_000).reshape(100, 100).repeat(4, axis=0).repeat(4, axis=1)
    colorseg.evaluate(GUESS, PARTS)  # compiles the kernels
    tracemalloc.start()
    accuracy = colorseg.evaluate(np.roll(cells, 1, axis=1), cells)["accuracy"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (accuracy, peak < 30e6) == (0.75, True)


def test_a_confusion_matrix_from_a_table():
    matrix = Confusion.of_table(np.array([[3, 1, 0], [0, 0, 0], [1, 1, 4]]))
    assert matrix.per_class() == [(0, 4, 3 / 4, 3 / 4, 3 / 5), (2, 6, 1, 4 / 6, 4 / 6)]
    assert matrix.scores()["accuracy"] == 0.7
