"""Train a network, in one cycle of the learning rate or in several."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...arrays import Floats
from ...learning.optimizer import AdamW, one_cycle
from ...workspace import workspace
from .backward import Parameters, backpropagate
from .batches import Batches
from .loss import loss_gradient
from .unet import Layer, shapes

SHARDS = 2  # batches in a step. Each may have a thread, but their number is fixed so that results do not vary.
RATE = 0.01
DECAY = 0.01
MEMORY = 0.98  # of the running moments of the batch norms


class Trainer:
    def __init__(self, inputs: int, classes: int, seed: int) -> None:
        first, *self._randoms = np.random.default_rng(seed).spawn(1 + SHARDS)
        self._parameters = Parameters(shapes(inputs, classes))
        self._parameters.randomize(first)
        self._moments = [np.zeros_like(affine) for affine in self._parameters.affine]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._parameters.folded(self._moments)

    def train(self, batches: Batches, steps: int) -> None:
        """Go on from the present weights, on the workspace's threads."""
        for _ in workspace().watch(self._steps(batches, steps), steps):
            pass

    def _steps(self, batches: Batches, steps: int) -> Iterator[None]:
        def learn(random: np.random.Generator) -> tuple[Floats, list[Floats]]:
            cells, targets = batches.draw(random)
            return backpropagate(self._parameters, cells, functools.partial(loss_gradient, targets=targets))

        optimizer = AdamW(self._parameters.flat, decay=DECAY)
        with ThreadPoolExecutor(min(workspace().threads, SHARDS)) as pool:
            for step in range(steps):
                gradients, moments = zip(*pool.map(learn, self._randoms), strict=True)
                optimizer.step(np.mean(gradients, axis=0), RATE * one_cycle(step, steps))
                share = max(1 - MEMORY, 1 / (step + 1))
                for running, *seen in zip(self._moments, *moments, strict=True):
                    running += share * (sum(seen) / SHARDS - running)
                yield
