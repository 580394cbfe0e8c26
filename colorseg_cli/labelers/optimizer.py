"""Optimizers that change weights in place, and schedules for their rates."""

import math
from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # of x, x³ and x⁵; five rounds take any x from 0.002 to 1 to about 1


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


class Muon:
    """Nesterov momentum whose step for each matrix is made orthogonal (Jordan et al. 2024), with weight decay.

    A gradient is ruled by a few directions. Stepping as far in the weak ones too lets a hidden layer learn in a
    fraction of Adam's steps. It does not suit a network's first and last layers, or biases.
    """

    def __init__(self, matrices: Sequence[Floats], *, decay: float, momentum: float = 0.9) -> None:
        self._matrices, self._decay, self._momentum = matrices, decay, momentum
        self._velocities = [np.zeros_like(matrix) for matrix in matrices]

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        """Move each matrix against its gradient, by about `rate` in every direction."""
        for matrix, velocity, gradient in zip(self._matrices, self._velocities, gradients, strict=True):
            velocity *= self._momentum
            velocity += gradient
            matrix *= 1 - rate * self._decay
            matrix -= rate * orthogonalized(gradient + self._momentum * velocity)


def orthogonalized(matrix: Floats) -> Floats:
    """Keep the singular vectors, and bring all but the tiniest singular values to between 0.68 and 1.21."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix


def trapezoid(step: int, steps: int, *, warmup: int = 20, falling: float = 0.7) -> float:
    """Return the share of the peak rate for `step`. It rises, stays, and falls over the last `falling` of the steps."""
    return min((step + 1) / warmup, 1, (steps - step) / (falling * steps))


def one_cycle(step: int, steps: int, *, warmup: float = 0.1) -> float:
    """Return the share of the peak rate for `step`, counted from 0.

    It rises in a line over the first `warmup` of the steps, and then falls toward 0 along half a cosine.
    """
    rising = math.ceil(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    return 0.5 + 0.5 * math.cos(math.pi * (step - rising) / (steps - rising))
