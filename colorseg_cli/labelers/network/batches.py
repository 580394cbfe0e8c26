"""Draw batches of crops from the examples, turned, stretched and relit, so that the network ignores that."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Array, Bytes, Counts
from .encoding import MISSING, Encoder, View, padded
from .examples import Example
from .light import Lamp, Light
from .planes import Planes, rounded_up
from .unet import CELL, STRIDE

CROP = 128
CROPS = 4  # in a batch
STRETCHED, STRETCH = 0.6, 0.25  # the share of crops, and the standard deviation of the logarithm of their scale
OVERHANG = 8  # a crop may reach this far beyond its image, which shows the network what no data looks like


class Batches:
    def __init__(self, examples: Sequence[Example], encoder: Encoder, light: Light, side: int = CROP) -> None:
        self._examples, self._encoder, self._lamp = examples, encoder, Lamp(encoder, light)
        self._side = min(side, rounded_up(max(min(example.labels.shape) for example in examples), STRIDE))
        by_label: dict[int, list[Array]] = {}
        for index, example in enumerate(examples):
            for label, positions in example.anchors.items():
                by_label.setdefault(label, []).append(np.column_stack([np.full(len(positions), index), positions]))
        self._anchors = [np.vstack(parts) for parts in by_label.values()]

    def draw(self, random: np.random.Generator) -> tuple[Planes, Bytes]:
        """Return the network's input, and the true labels laid out like it."""
        views, labels = zip(*(self._crop(random) for _ in range(CROPS)), strict=True)
        cells, half = self._encoder.cells(views), self._side // 2
        targets = np.zeros((CELL, cells.layout.length), np.uint8)
        by_cell = np.reshape(labels, (CROPS, half, 2, half, 2)).transpose(2, 4, 0, 1, 3)
        cells.layout.images(targets)[:] = by_cell.reshape(CELL, CROPS, half, half)
        return cells, targets

    def _crop(self, random: np.random.Generator) -> tuple[View, Bytes]:
        """Every class is as likely as any other to be the one that a crop is sure to show."""
        anchors = self._anchors[random.integers(len(self._anchors))]
        index, position = anchors[random.integers(len(anchors))].tolist()
        codes, labels, sample, _ = self._examples[index]
        (height, width), stretched = labels.shape, random.random() < STRETCHED
        top, rows = self._place(position // width, height, random, stretched=stretched)
        left, columns = self._place(position % width, width, random, stretched=stretched)
        turn = int(random.integers(8))
        codes, labels = (
            _turned(
                padded(array, top, left, rows[-1] + 1, columns[-1] + 1, fill).take(rows, -2).take(columns, -1), turn
            )
            for array, fill in ((codes, MISSING), (labels, 0))
        )
        return self._lamp.relit(codes, sample, random), labels

    def _place(self, anchor: int, length: int, random: np.random.Generator, *, stretched: bool) -> tuple[int, Counts]:
        """Place a crop along one axis so that it holds the anchor, and as much of the image as it can.

        Returns where it starts, and the pixels that it takes from there.
        """
        offsets = (np.arange(self._side) * random.lognormal(0, STRETCH * stretched)).round().astype(np.int64)
        span = int(offsets[-1]) + 1
        overhang, spare = int(random.integers(min(OVERHANG + 1, span))), length - span
        start = anchor - int(random.integers(span))
        return min(max(start, min(spare, 0) - overhang), max(spare, 0) + overhang), offsets


def _turned(array: Array, turn: int) -> Array:
    """Apply one of the eight symmetries of a square to the last two axes."""
    array = array[..., :: -1 if turn & 1 else 1, :: -1 if turn & 2 else 1]
    return array.swapaxes(-1, -2) if turn & 4 else array
