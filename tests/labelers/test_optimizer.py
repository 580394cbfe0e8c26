"""The optimizers and their schedules."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from colorseg_cli.labelers.optimizer import AdamW, Muon, one_cycle, orthogonalized, trapezoid


def test_the_first_step_is_the_rate_whatever_the_size_of_the_gradient():
    weights = np.float32([1, 1, 1])
    AdamW(weights, decay=np.float32([0, 0, 0.5])).step(np.float32([1000, -0.001, 0]), 0.1)
    assert_allclose(weights, [0.9, 1.1, 0.95], rtol=1e-5)


def test_a_badly_scaled_bowl_is_descended():
    weights, lowest, steepness = np.zeros(3, np.float32), np.float32([1, -2, 3]), np.float32([1e-3, 1, 1e3])
    optimizer = AdamW(weights, decay=0)
    for step in range(300):
        optimizer.step(steepness * (weights - lowest), 0.1 * one_cycle(step, 300))
    assert_allclose(weights, lowest, atol=1e-3)


def test_one_cycle():
    assert_allclose(
        [one_cycle(step, 6, warmup=1 / 3) for step in range(6)], [0.5, 1, 1, 0.8536, 0.5, 0.1464], atol=1e-4
    )


def test_trapezoid():
    rates = [trapezoid(step, 8, warmup=2, falling=0.5) for step in range(8)]
    assert_allclose(rates, [0.5, 1, 1, 1, 1, 0.75, 0.5, 0.25])


@pytest.mark.parametrize("shape", [(12, 108), (24, 32), (8, 5)])
@pytest.mark.parametrize("size", [1e-6, 1e3])
def test_orthogonalizing_keeps_the_directions_and_evens_out_their_lengths(shape, size):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    result = orthogonalized(np.float32(left * np.geomspace(size, size / 100, min(shape)) @ right))
    assert result.dtype == np.float32
    inner = left.T @ result @ right.T
    assert_allclose(inner, np.diag(inner.diagonal().clip(0.68, 1.21)), atol=1e-3)


def test_muon_only_decays_a_matrix_without_a_gradient():
    matrix = np.ones((2, 3), np.float32)
    Muon([matrix], decay=0.5).step([np.zeros_like(matrix)], 0.1)
    assert_allclose(matrix, 0.95)


def test_muon_descends_a_bowl_that_is_badly_scaled_and_askew():
    random = np.random.default_rng(0)
    turn, lowest = np.linalg.qr(random.normal(size=(6, 6)))[0], random.normal(size=(4, 6))
    steepness, matrix = turn * np.geomspace(1, 1000, 6) @ turn.T, np.zeros((4, 6), np.float32)
    optimizer = Muon([matrix], decay=0)
    for step in range(300):
        optimizer.step([np.float32((matrix - lowest) @ steepness)], 0.1 * trapezoid(step, 300))
    assert_allclose(matrix, lowest, atol=0.01)
