"""Draw a layer on an image's grid, any rows at a time.

The pixels that shapes cover are held as spans along rows: (row, first column, end column, feature).
"""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...errors import InputError, blaming_the_file
from ...support.arrays import Array, Bools, Bytes, Counts, Doubles, Indices
from ...support.jit import helper, kernel
from ..grid import Elsewhere, Grid
from .layer import Layer, RunLengths, Stroke
from .outlines import Outlines, in_pixels, outlines_of

BURIED = 0.2  # a feature is buried if less than this share of it shows

LINE_WIDTH, POINT_RADIUS = 10, 5  # in pixels, as in labelme's own class maps
FARTHEST = 1 << 20  # Pillow's time grows with a shape's size, also outside the image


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


def area_spans(outlines: Outlines, shape: tuple[int, int]) -> Indices:
    """An area covers the pixels whose centers it holds. The time grows with the length of its outline."""
    (height, width), (edges, figures) = shape, outlines.edges(areas=True)
    rows = np.sort(np.ceil(edges[:, 1::2] - 0.5).clip(0, height).astype(np.int64))
    order = np.lexsort((rows[:, 0], figures))
    order = order[rows[order, 0] < rows[order, 1]]
    room = np.minimum(np.bincount(figures, rows[:, 1] - rows[:, 0]) // 2, height * (width // 2 + 1)).sum()
    spans, words = np.empty((int(room), 4), np.int32), np.zeros(width // 8 + 1, np.uint64)
    active = np.empty((3, len(order)), np.int32)
    count = _fill(edges[order], rows[order], figures[order], width, active, words.view(np.uint8), words, spans)
    return _of_features(spans[:count], outlines)


def line_spans(outlines: Outlines, shape: tuple[int, int]) -> Indices:
    """A line is one pixel wide, and a point covers its pixel."""
    (height, width), (edges, figures) = shape, outlines.edges(areas=False)
    steps = np.bincount(figures, np.minimum(np.abs(edges[:, 2:] - edges[:, :2]).max(axis=1), max(shape)) + 3)
    crowded = steps.max(initial=0) > height * width
    owners = np.full(shape if crowded else (0, 0), -1, np.int32)
    spans = np.empty((int(np.minimum(steps, height * width).sum()), 4), np.int32)
    return _of_features(spans[: _trace(edges, figures, height, width, owners, spans)], outlines)


def run_spans(runs: RunLengths, feature: int, shape: tuple[int, int]) -> Indices:
    """Return a mask's pixels as (row, first column, end column, feature)."""
    height, width = shape
    lengths = _decompressed(runs.lengths) if isinstance(runs.lengths, str) else np.array(runs.lengths, np.int64)
    if lengths.sum() != height * width or lengths.min() < 0 or lengths.max() > height * width:
        raise InputError("the run lengths of a mask do not add up to the image's size")
    left = int(lengths[0]) // height  # the empty columns at both sides are never made
    lengths[0] %= height
    if len(lengths) % 2 and len(lengths) > 1:
        lengths[-1] %= height
    columns = (np.arange(len(lengths)) % 2).astype(np.uint8).repeat(lengths).reshape(-1, height)
    spans = _spans_of(columns.T)
    spans[:, 1:3] += left
    spans[:, 3] = feature
    return spans


def stroke_spans(strokes: Sequence[tuple[int, Stroke]], shape: tuple[int, int]) -> Indices:
    """Paint each feature's stroke alone, as labelme does."""
    canvas, parts = Image.new("L", shape[::-1]), []
    pen = ImageDraw.Draw(canvas)
    for feature, stroke in strokes:
        xs, ys = zip(*stroke.points, strict=True)
        if not max(map(abs, xs + ys)) < FARTHEST or math.isnan(sum(xs + ys)):
            raise InputError(f"a {stroke.kind} has points that lie far outside any image")
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        reach = LINE_WIDTH + _paint_stroke(pen, stroke, (left, top, right, bottom))
        corners = np.clip([left - reach, top - reach, right + reach, bottom + reach], 0, canvas.size * 2)
        box = tuple(corners.astype(int).tolist())
        spans = _spans_of(np.asarray(canvas.crop(box)))
        parts.append(spans + np.array([box[1], box[0], box[0], feature], np.int32))
        canvas.paste(0, box)
    return np.vstack(parts)


def _paint_stroke(pen: ImageDraw.ImageDraw, stroke: Stroke, box: tuple[float, float, float, float]) -> float:
    """Return how far the paint may reach beyond the `box` around the points, the width of a line aside."""
    kind, points, mask = stroke
    if kind == "mask":
        try:
            pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(mask or "")), formats=["PNG"]).convert("L"))
        except (OSError, ValueError, TypeError):
            raise InputError("a shape of the type 'mask' has no PNG picture in it") from None
        pen.bitmap((round(box[0]), round(box[1])), Image.fromarray(pixels > 0), 1)
        return max(pixels.shape)
    if kind == "circle":
        _disc(pen, points[0], radius := math.dist(points[0], points[-1]))
        return radius
    if kind == "rectangle":
        pen.rectangle(box, 1, 1)
    elif kind in ("point", "points") or len(points) == 1:
        for point in points:
            _disc(pen, point, POINT_RADIUS)
    elif kind in ("line", "linestrip"):
        pen.line(points, 1, LINE_WIDTH, joint="curve")
    else:
        pen.polygon(points, 1, 1)
    return 0


def _disc(pen: ImageDraw.ImageDraw, center: tuple[float, float], radius: float) -> None:
    x, y = center
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), 1, 1)


def _of_features(spans: Indices, outlines: Outlines) -> Indices:
    spans[:, 3] = outlines.features[spans[:, 3]]
    return spans


def _spans_of(picture: Array) -> Indices:
    """Cut a picture of features, numbered from 1, into runs along its rows."""
    height, width = picture.shape
    padded = np.zeros((height, width + 2), picture.dtype)
    padded[:, 1:-1] = picture
    flat = padded.reshape(-1)
    changes = np.flatnonzero(flat[1:] != flat[:-1])
    starts, stops = changes[:-1], changes[1:]
    rows, columns = np.divmod(starts, width + 2)
    spans = np.column_stack([rows, columns, columns + stops - starts, flat[starts + 1].astype(np.int64) - 1])
    return spans[spans[:, 3] >= 0].astype(np.int32)


def _decompressed(text: str) -> Counts:
    """Each character holds five bits of a signed number, lowest first, and a sixth that says whether more follow.

    From the fourth on, a number is the difference to the last run of its kind.
    """
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(codes & 32 == 0) + 1
    sizes = np.diff(ends, prepend=0)
    shifts = 5 * (np.arange(len(codes)) - (ends - sizes).repeat(sizes))
    numbers = np.add.reduceat((codes & 31) << shifts, ends - sizes) - ((codes[ends - 1] >> 4 & 1) << 5 * sizes)
    for start in (1, 2):
        numbers[start::2] = numbers[start::2].cumsum()
    return numbers


@kernel
def _fill(
    edges: Doubles,
    rows: Counts,
    figures: Counts,
    width: int,
    active: Indices,
    flips: Bytes,
    words: Array,
    spans: Indices,
) -> int:
    """Sweep down each figure, with the edges that cross the middle of the row. Return how many spans there are.

    The edges are in the order of their figures, and then of their first `rows`. Each crossing flips its column between
    inside and outside, so crossings need no sorting. `words` is `flips`, eight at a time. `active` has
    each crossing's edge, its column, and the row in which it may leave that, before which it costs nearly nothing.
    """
    count = waiting = crossing = row = figure = right = 0
    left, numbers, columns, dues = width, active[0], active[1], active[2]
    while waiting < len(edges) or crossing:
        if not crossing:
            row, figure = rows[waiting, 0], figures[waiting]
        while waiting < len(edges) and figures[waiting] == figure and rows[waiting, 0] == row:
            numbers[crossing], columns[crossing], dues[crossing] = waiting, -1, row
            crossing, waiting = crossing + 1, waiting + 1
        for i in range(crossing - 1, -1, -1):
            if dues[np.uint64(i)] > row:
                continue
            edge, column = numbers[i], columns[i]
            if column >= 0:
                flips[column] ^= 1
                left, right = min(left, column), max(right, column)
            if row < rows[edge, 1]:
                column, steady = _crossing(edges, edge, row, width)
                flips[column] ^= 1
                left, right = min(left, column), max(right, column)
                columns[i], dues[i] = column, row + int(min(steady, rows[edge, 1] - row))
            else:
                crossing -= 1
                numbers[i], columns[i], dues[i] = numbers[crossing], columns[crossing], dues[crossing]
        start, first, last, left, right = -1, left // 8, right // 8, width, 0
        for word in range(first, last + 1):
            for column in range(8 * word, 8 * word + 8 * (words[word] != 0)):
                if flips[column]:
                    if start >= 0:
                        _set_span(spans, count, row, start, column, figure)
                        count += 1
                    start, left, right = -1 if start >= 0 else column, min(left, column), column
        row += 1
    return count


@helper
def _crossing(edges: Doubles, edge: int, row: int, width: int) -> tuple[int, float]:
    """Return the first column whose center is not left of an edge, and for how many rows that holds at least."""
    x0, y0, x1, y1 = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
    x = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5
    column, across, down = np.ceil(x), abs(x1 - x0), abs(y1 - y0)
    room = column - x if (x1 > x0) == (y1 > y0) else x - column + 1
    return int(min(max(column, 0.0), width)), max(room * down / across, 1.0) if across else np.inf


@kernel
def _trace(edges: Doubles, figures: Counts, height: int, width: int, owners: Indices, spans: Indices) -> int:
    """Walk each edge a pixel at a time along its longer axis, where it is level with the image. Count the spans.

    Unless it is empty, `owners` notes the last figure at each pixel, so that a dense scribble lists a pixel once.
    """
    count = 0
    for edge in range(len(edges)):
        x, y, figure = edges[edge, 0], edges[edge, 1], figures[edge]
        across, down = edges[edge, 2] - x, edges[edge, 3] - y
        origin, length, size = (x, across, width) if abs(across) >= abs(down) else (y, down, height)
        first, last = np.floor(min(origin, origin + length)), np.floor(max(origin, origin + length))
        for place in range(int(max(first, 0.0)), int(min(last + 1, size))):
            share = min(max((place + 0.5 - origin) / length, 0.0), 1.0) if length else 0.0
            column, row = int(np.floor(x + share * across)), int(np.floor(y + share * down))
            if 0 <= row < height and 0 <= column < width and not (len(owners) and owners[row, column] == figure):
                if len(owners):
                    owners[row, column] = figure
                _set_span(spans, count, row, column, column + 1, figure)
                count += 1
    return count


@helper
def _set_span(spans: Indices, index: int, row: int, start: int, stop: int, figure: int) -> None:
    spans[index, 0], spans[index, 1], spans[index, 2], spans[index, 3] = row, start, stop, figure
