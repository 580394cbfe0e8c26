"""Draw a layer on an image's grid, any rows at a time."""

import numpy as np

from ...errors import blaming_the_file
from ...support.arrays import Array, Bools, Counts, Indices
from ...support.jit import kernel
from ..grid import Elsewhere, Grid
from .layer import Layer, RunLengths, Stroke
from .outlines import in_pixels, outlines_of
from .spans import area_spans, line_spans, run_spans, stroke_spans

BURIED = 0.2  # a feature is buried if less than this share of it shows


class Drawing:
    """A layer's pixels, as runs along rows. Its memory grows with the length of the outlines, not with the image.

    Later features cover earlier ones, but one that a larger one buries, as when a lesion was drawn before its leaf, is
    meant to be on top. Unless the format has a stacking order, that shows that the file has none, and smaller features
    cover larger ones throughout.
    """

    def __init__(self, layer: Layer, grid: Grid, values: Array) -> None:
        """`values` has the number to paint for each feature; a negative one leaves it out."""
        self._shape, self.values = grid.shape, np.ascontiguousarray(values, np.int32)
        with blaming_the_file():
            runs = np.vstack([area_spans(in_pixels(layer, grid), grid.shape), feature_spans(layer, grid)])
        if not len(runs) and any(feature.shapes for feature in layer.features) and layer.shape is None:
            raise Elsewhere("its shapes do not overlap the image; are they of another place, or in other coordinates?")
        runs = runs[self.values[runs[:, 3]] >= 0]
        self._runs = runs[np.lexsort((runs[:, 3], runs[:, 0]))]
        self._starts = self._runs[:, 0].searchsorted(np.arange(grid.shape[0] + 1))
        if len(runs) and np.ptp(self.values[runs[:, 3]]):
            self._unbury(layer.stacked)

    def rows(self, rows: slice, blank: int = 0) -> Indices:
        """Paint some rows, with `blank` where there is no feature."""
        shape = rows.stop - rows.start, self._shape[1]
        canvas = np.full(shape, blank, np.int32) if blank else np.zeros(shape, np.int32)  # zeros take no memory yet
        _paint(self._runs[self._starts[rows.start] : self._starts[rows.stop]], self.values, rows.start, canvas)
        return canvas

    def _unbury(self, stacked: bool) -> None:
        runs = self._runs
        areas = np.bincount(runs[:, 3], runs[:, 2] - runs[:, 1], len(self.values))

        def with_on_top(raised: Bools) -> Indices:
            return runs[np.lexsort((np.where(raised, -areas, -np.inf)[runs[:, 3]], runs[:, 0]))]

        if not (buried := self._showing(runs) < BURIED * areas).any():
            return
        by_size, raised = with_on_top(np.ones_like(buried)), np.zeros_like(buried)
        can_show = self._showing(by_size) >= BURIED * areas
        while (buried & can_show & ~raised).any():  # a feature that is raised may bury others in turn
            raised |= (buried & can_show) | (not stacked)
            self._runs = by_size if raised.all() else with_on_top(raised)
            buried = self._showing(self._runs) < BURIED * areas

    def _showing(self, runs: Indices) -> Counts:
        """Count the pixels of each feature that no other covers."""
        pixels = np.zeros(len(self.values), np.int64)
        _count_showing(runs, np.empty(self._shape[1], np.int32), pixels)
        return pixels


def feature_spans(layer: Layer, grid: Grid) -> Indices:
    """Return the spans of all shapes but areas: strokes, run lengths, lines and points. They may overlap."""
    features = layer.features if layer.exhaustive else ()  # the other formats have only figures
    shapes = [(number, shape) for number, feature in enumerate(features) for shape in feature.shapes]
    if strokes := [(number, shape) for number, shape in shapes if isinstance(shape, Stroke)]:
        return stroke_spans(strokes, grid.shape)
    parts = [run_spans(shape, number, grid.shape) for number, shape in shapes if isinstance(shape, RunLengths)]
    if not outlines_of(layer).of_areas.all():
        parts.append(line_spans(in_pixels(layer, grid), grid.shape))
    return np.vstack([np.empty((0, 4), np.int32), *parts])


@kernel
def _paint(runs: Indices, values: Indices, top: int, canvas: Indices) -> None:
    for i in range(len(runs)):
        pixels, value = canvas[runs[i, 0] - top, runs[i, 1] : runs[i, 2]], values[runs[i, 3]]
        for x in range(len(pixels)):
            pixels[x] = value


@kernel
def _count_showing(runs: Indices, last_rows: Indices, pixels: Counts) -> None:
    """Go through the runs from the last one, and give each the pixels of its row that are not yet taken."""
    for x in range(len(last_rows)):
        last_rows[x] = -1
    for i in range(len(runs) - 1, -1, -1):
        row, taken, free = runs[i, 0], last_rows[runs[i, 1] : runs[i, 2]], 0
        for x in range(len(taken)):
            free += taken[x] != row
            taken[x] = row
        pixels[runs[i, 3]] += free
