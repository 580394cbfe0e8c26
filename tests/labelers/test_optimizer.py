"""AdamW and its schedule."""

import numpy as np
from numpy.testing import assert_allclose

from colorseg_cli.labelers.optimizer import AdamW, one_cycle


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
