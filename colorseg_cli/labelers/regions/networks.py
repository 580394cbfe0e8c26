"""The trained networks, and their file."""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Floats

WEIGHTS = Path(__file__).with_name("weights.json")


class Network(NamedTuple):
    """One hidden layer of rectified linear units, and one output."""

    weights: Floats  # (units, inputs)
    biases: Floats  # (units,)
    votes: Floats  # (units,): their weights in the output
    offset: Floats  # (1,): the output's bias

    def hidden(self, inputs: Floats) -> Floats:
        """Map (inputs, count) to (units, count)."""
        units = self.weights @ inputs
        units += self.biases[:, None]
        return np.maximum(units, 0, out=units)

    def output(self, inputs: Floats) -> Floats:
        return self.votes @ self.hidden(inputs) + self.offset


class Networks(NamedTuple):
    edge: Network  # gives the log odds that people would draw a boundary between two superpixels
    context: Network  # does so again, knowing the first one's answers nearby
    pair: Network  # gives the coarseness at which two regions are one


@functools.cache
def trained_networks() -> Networks:
    document = json.loads(WEIGHTS.read_bytes())
    layers = (document[name] for name in Networks._fields)
    return Networks(*(Network(*(np.array(each[part], np.float32) for part in Network._fields)) for each in layers))


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
