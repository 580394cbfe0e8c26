"""The network's shape: a small U-Net (Ronneberger, Fischer and Brox 2015), and its forward pass once trained.

The finest level works on *cells* of 2×2 pixels, with the four pixels as channels. The last layer gives each of the
four its own logits, so edges are as sharp as the pixels at a quarter of the cost.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

from ...arrays import Floats
from .convolution import convolve
from .planes import Planes
from .pooling import halved, plus_doubled

Value = TypeVar("Value")

WIDTHS = (12, 16, 24, 32)  # channels at each level
CELL = 4  # pixels
STRIDE = 2 ** len(WIDTHS)  # pixels across a cell of the coarsest level; sizes and positions are multiples of it
HALO = 6 * STRIDE  # no pixel farther away than this has an effect


class Shape(NamedTuple):
    outputs: int
    inputs: int
    taps: int  # 1 or 9
    rectified: bool = True


class Layer(NamedTuple):
    weights: Floats  # (outputs, inputs, taps)
    bias: Floats
    rectified: bool


class Steps(Protocol[Value]):
    """What the network is made of. Labeling only computes these; training also remembers them."""

    def layer(self, value: Value) -> Value:
        """Apply the next layer."""

    def halved(self, value: Value) -> Value: ...

    def plus_doubled(self, fine: Value, coarse: Value) -> Value: ...


def shapes(inputs: int, classes: int) -> list[Shape]:
    """List the layers in the order in which `run` applies them."""
    levels = list(pairwise(WIDTHS))
    down = [shape for fine, coarse in levels for shape in (Shape(coarse, fine, 9), Shape(coarse, coarse, 9))]
    up = [shape for fine, coarse in levels[::-1] for shape in (Shape(fine, coarse, 1, False), Shape(fine, fine, 9))]
    first = WIDTHS[0]
    return [Shape(first, inputs, 1), Shape(first, first, 9), *down, *up, Shape(CELL * classes, first, 1, False)]


def run(steps: Steps[Value], value: Value) -> Value:
    value, finer = steps.layer(steps.layer(value)), []
    for _ in WIDTHS[1:]:
        finer.append(value)
        value = steps.layer(steps.layer(steps.halved(value)))
    for fine in reversed(finer):
        value = steps.layer(steps.plus_doubled(fine, steps.layer(value)))
    return steps.layer(value)


def predict(layers: Sequence[Layer], cells: Planes) -> Planes:
    """Return the logits, with a channel for each class and pixel of a cell."""
    return run(_Forward(layers), cells)


class _Forward:
    halved = staticmethod(halved)
    plus_doubled = staticmethod(plus_doubled)

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = iter(layers)

    def layer(self, value: Planes) -> Planes:
        weights, bias, rectified = next(self._layers)
        return convolve(value, weights, bias, rectify=rectified)
