"""Fit a network with one hidden layer to probabilities."""

from typing import NamedTuple

import numpy as np

from colorseg_cli.labelers.optimizer import AdamW, one_cycle
from colorseg_cli.labelers.regions.cues import Network, sigmoid

BATCH, RATE = 512, 0.004


class Lessons(NamedTuple):
    inputs: np.ndarray  # (count, inputs)
    targets: np.ndarray  # (count,): probabilities
    weights: np.ndarray  # (count,)

    @classmethod
    def pooled(cls, parts):
        return cls(*(np.concatenate(column, dtype=np.float32) for column in zip(*parts, strict=True)))


def gradient(network, inputs, targets, weights):
    """Return the gradient of the weighted mean cross-entropy, as one flat array. `inputs` is (inputs, count)."""
    hidden = network.hidden(inputs)
    errors = (sigmoid(network.votes @ hidden + network.offset) - targets) * weights / len(targets)
    blame = (hidden > 0) * errors * network.votes[:, None]
    return np.concatenate([(blame @ inputs.T).ravel(), blame.sum(axis=1), hidden @ errors, [errors.sum()]])


def fit(lessons, random, *, units, epochs, decay, noise=0.0):
    """Return a network that gives the targets' log odds. `noise` is added to the standardized inputs."""
    count, size = lessons.inputs.shape
    mean, spread = (
        measure(lessons.inputs[::7], axis=0, dtype=float).astype(np.float32) for measure in (np.mean, np.std)
    )
    weights = lessons.weights / lessons.weights.mean()

    flat = np.zeros(units * (size + 2) + 1, np.float32)
    matrix, *rest = np.split(flat, units * np.array([size, size + 1, size + 2]))
    network = Network(matrix.reshape(units, size), *rest)  # views of `flat`, which the optimizer changes
    network.weights[:] = random.normal(0, size**-0.5, (units, size))
    network.votes[:] = random.normal(0, units**-0.5, units)
    decays = np.repeat(np.float32([decay, 0, decay, 0]), [part.size for part in network])
    optimizer = AdamW(flat, decay=decays)

    batches = np.concatenate([random.permutation(count)[: count // BATCH * BATCH] for _ in range(epochs)])
    batches = batches.reshape(-1, BATCH)
    for step, batch in enumerate(batches):
        inputs = (lessons.inputs[batch] - mean) / spread
        if noise:
            inputs += noise * 12**0.5 * (random.random(inputs.shape, np.float32) - 0.5)
        slope = gradient(network, inputs.T, lessons.targets[batch], weights[batch])
        optimizer.step(slope, RATE * one_cycle(step, len(batches), warmup=0.02))

    on_raw_inputs = network.weights / spread
    return network._replace(weights=on_raw_inputs, biases=network.biases - on_raw_inputs @ mean)
