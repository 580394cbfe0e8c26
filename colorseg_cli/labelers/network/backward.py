"""The network while it is trained: its weights in one flat array, and their gradient by backpropagation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from .convolution import add_weight_gradient, convolve, input_gradient
from .normalization import EPSILON, normalization_gradient, normalized
from .planes import Planes
from .pooling import add_halving_gradient, doubling_gradient, halved, plus_doubled
from .unet import Layer, Shape, run

Loss = Callable[[Planes], Planes]  # gives the gradient of the logits


class Parameters:
    """A number for each weight of a network, such as its value or its gradient, with views of them by layer.

    A layer's `affine` is (scales, shifts) of its batch norm. A linear layer has none, and uses the shifts as its bias.
    """

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes
        sizes = [size for shape in shapes for size in ((shape.outputs, shape.inputs, shape.taps), (2, shape.outputs))]
        self.flat = np.zeros(sum(map(math.prod, sizes)), np.float32)
        views, start = [], 0
        for size in sizes:
            views.append(self.flat[start : (start := start + math.prod(size))].reshape(size))
        self.weights, self.affine = views[::2], views[1::2]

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


def backpropagate(parameters: Parameters, cells: Planes, loss: Loss) -> tuple[Floats, list[Floats]]:
    """Return the flat gradient of the loss on one batch, and the batch's moments at each layer."""
    tape = _Tape(parameters)
    logits = run(tape, _Node(cells, is_input=True))
    logits.gradient = loss(logits.planes)
    while tape.undo:
        tape.undo.pop()()
    return tape.gradient.flat, tape.moments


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
