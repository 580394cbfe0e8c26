"""AdamW on one flat array of weights, and schedules for its rate."""

import math

import numpy as np

from ..support.arrays import Floats


class AdamW:
    """Adam with decoupled weight decay (Loshchilov and Hutter 2019). It changes `weights` in place.

    `decay` is one number, or one for each weight so that biases can be spared.
    """

    def __init__(
        self,
        weights: Floats,
        *,
        decay: float | Floats = 0.01,
        momentum: float = 0.9,
        memory: float = 0.99,
        epsilon: float = 1e-8,
    ) -> None:
        self._weights, self._decay = weights, decay
        self._momentum, self._memory, self._epsilon = momentum, memory, epsilon
        self._mean, self._square = np.zeros_like(weights), np.zeros_like(weights)
        self._steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        """Move the weights against `gradient`, each by about `rate` at most."""
        self._steps += 1
        self._mean += (1 - self._momentum) * (gradient - self._mean)
        self._square += (1 - self._memory) * (gradient * gradient - self._square)
        spread = np.sqrt(self._square / (1 - self._memory**self._steps)) + self._epsilon
        self._weights *= 1 - rate * self._decay
        self._weights -= rate / (1 - self._momentum**self._steps) * self._mean / spread


def one_cycle(step: int, steps: int, *, warmup: float = 0.1) -> float:
    """Return the share of the peak rate for `step`, counted from 0.

    It rises in a line over the first `warmup` of the steps, and then falls toward 0 along half a cosine.
    """
    rising = math.ceil(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return 0.5 + 0.5 * math.cos(math.pi * (step - rising) / (steps - rising))
