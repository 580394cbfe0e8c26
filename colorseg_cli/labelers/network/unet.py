"""The U-Net: its forward pass, its loss and its backward pass."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ...support.arrays import Bytes, Floats
from .layers import (
    EPSILON,
    Planes,
    add_halving_gradient,
    add_weight_gradient,
    convolve,
    doubling_gradient,
    halved,
    input_gradient,
    normalization_gradient,
    normalized,
    plus_doubled,
)

# The network's shape: a small U-Net (Ronneberger, Fischer and Brox 2015), and its forward pass once trained.
#
# The finest level works on *cells* of 2×2 pixels, with the four pixels as channels. The last layer gives each of the
# four its own logits, so edges are as sharp as the pixels at a quarter of the cost.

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


# What training minimizes: cross-entropy, plus soft Dice so that a rare class counts as much as a common one.

SMOOTHING = 16  # pixels added to both sides of Dice's ratio, which a class that is absent would leave undefined


def loss_gradient(logits: Planes, targets: Bytes) -> Planes:
    """Return the gradient of the loss. `targets` (4, length) has labels from 1 laid out as cells; 0 is unlabeled.

    With p the softmax and t the one-hot truth, over the labeled pixels, the loss is
    −mean(ln p·t) − mean over classes of (2·Σ p·t + s) / (Σ p + Σ t + s).
    """
    result = logits.layout.empty(len(logits.flat))
    scores, gradient = logits.flat.reshape(-1, targets.size), result.flat.reshape(-1, targets.size)
    labels, classes = targets.reshape(-1), len(scores)
    true = (labels == np.arange(1, classes + 1, dtype=np.uint8)[:, None]).astype(np.float32)

    shares = np.exp(np.maximum(scores - scores.max(axis=0), -30))  # a floor, since subnormal numbers are slow
    shares *= (labels > 0) / shares.sum(axis=0)
    counts = true.sum(axis=1, keepdims=True)
    sizes = shares.sum(axis=1, keepdims=True) + counts + SMOOTHING
    dice = (2 * np.einsum("cp,cp->c", shares, true)[:, None] + SMOOTHING) / sizes

    pull = shares * (dice / (classes * sizes) - true * (2 / (classes * sizes)))
    np.subtract(pull, shares * pull.sum(axis=0), out=gradient)
    gradient += (shares - true) / max(counts.sum(), 1)
    return result


# The network while it is trained: its weights in one flat array, and their gradient by backpropagation.

Loss = Callable[[Planes], Planes]  # gives the gradient of the logits


class Parameters:
    """A number for each weight of a network, such as its value or its gradient, with views of them by layer.

    A layer's `affine` is (scales, shifts) of its batch norm. A linear layer has none, and uses the shifts as its bias.
    The optimizers see the same numbers as `hidden`, a matrix for each layer but the first and last, and `others`.
    """

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes
        first, *hidden, last = (shape[:3] for shape in shapes)
        sizes = [*hidden, first, last, *((2, shape.outputs) for shape in shapes)]
        self.flat = np.zeros(sum(map(math.prod, sizes)), np.float32)
        views, start = [], 0
        for size in sizes:
            views.append(self.flat[start : (start := start + math.prod(size))].reshape(size))
        count = len(hidden)
        self.weights, self.affine = [views[count], *views[:count], views[count + 1]], views[len(shapes) :]
        self.hidden = [view.reshape(len(view), -1) for view in views[:count]]
        self.others = self.flat[sum(map(math.prod, hidden)) :]

    def randomize(self, random: np.random.Generator) -> None:
        for shape, weights, affine in zip(self.shapes, self.weights, self.affine, strict=True):
            weights[:] = random.normal(0, (2 * shape.inputs * shape.taps) ** -0.5, weights.shape)
            affine[0] = 1

    def folded(self, moments: Sequence[Floats]) -> tuple[Layer, ...]:
        """Return plain layers that do what these do to a batch with such `moments`."""
        layers = []
        for shape, weights, (scales, shifts), (means, variances) in zip(
            self.shapes, self.weights, self.affine, moments, strict=True
        ):
            factors = scales / np.sqrt(variances + np.float32(EPSILON)) if shape.rectified else np.ones_like(scales)
            layers.append(Layer(weights * factors[:, None, None], shifts - means * factors, shape.rectified))
        return tuple(layers)


def backpropagate(parameters: Parameters, cells: Planes, loss: Loss) -> tuple[Floats, list[Floats], Planes]:
    """Return the flat gradient of the loss on one batch, the batch's moments at each layer, and its logits."""
    tape = _Tape(parameters)
    logits = run(tape, _Node(cells, is_input=True))
    logits.gradient = loss(logits.planes)
    while tape.undo:
        tape.undo.pop()()
    return tape.gradient.flat, tape.moments, logits.planes


@dataclass
class _Node:
    planes: Planes
    is_input: bool = False

    def __post_init__(self) -> None:
        self.gradient: Planes  # set on the way back, by the last step that used this node


class _Tape:
    """Runs the network forward, and notes for each step how to carry a gradient back through it."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self.gradient = Parameters(parameters.shapes)
        self.moments: list[Floats] = []
        self.undo: list[Callable[[], None]] = []

    def layer(self, value: _Node) -> _Node:
        index = len(self.moments)
        shape, weights = self._parameters.shapes[index], self._parameters.weights[index]
        affine, affine_gradient = self._parameters.affine[index], self.gradient.affine[index]
        self.moments.append(moments := np.zeros_like(affine))
        sums = convolve(value.planes, weights, None if shape.rectified else affine[1])
        result = _Node(normalized(sums, affine, moments) if shape.rectified else sums)

        def undo() -> None:
            gradient = result.gradient
            if shape.rectified:
                gradient = normalization_gradient(sums, affine, moments, gradient, affine_gradient)
            else:
                affine_gradient[1] = gradient.flat.sum(axis=1)
            add_weight_gradient(value.planes, gradient, self.gradient.weights[index])
            if not value.is_input:
                value.gradient = input_gradient(gradient, weights)

        self.undo.append(undo)
        return result

    def halved(self, value: _Node) -> _Node:
        """What is halved is also added on the way up, so by now it has a gradient to add to."""
        result = _Node(halved(value.planes))
        self.undo.append(lambda: add_halving_gradient(value.planes, result.gradient, value.gradient))
        return result

    def plus_doubled(self, fine: _Node, coarse: _Node) -> _Node:
        result = _Node(plus_doubled(fine.planes, coarse.planes))

        def undo() -> None:
            fine.gradient, coarse.gradient = result.gradient, doubling_gradient(result.gradient)

        self.undo.append(undo)
        return result
