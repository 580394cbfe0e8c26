"""Turn a layer's shapes into pixels."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...errors import InputError, blaming_the_file
from ...support.arrays import Array, Counts, Indices
from ...support.jit import kernel
from ..grid import Elsewhere, Grid
from .layer import AREA, Figure, Layer, RunLengths, Stroke
from .outlines import in_pixels

# The pixels of shapes that are not geometry: COCO's run lengths, and whatever labelme paints.

LINE_WIDTH, POINT_RADIUS = 10, 5  # in pixels, as in labelme's own class maps
FARTHEST = 1 << 20  # Pillow's time grows with a shape's size, also outside the image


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
    """Paint features' strokes over each other, and return what shows of them."""
    canvas = Image.new("L" if strokes[-1][0] < 255 else "I", shape[::-1])
    pen = ImageDraw.Draw(canvas)
    for feature, stroke in strokes:
        _paint_stroke(pen, stroke, feature + 1)
    return _spans_of(np.asarray(canvas))


def _paint_stroke(pen: ImageDraw.ImageDraw, stroke: Stroke, ink: int) -> None:
    kind, points, mask = stroke
    xs, ys = zip(*points, strict=True)
    if not max(map(abs, xs + ys)) < FARTHEST or math.isnan(sum(xs + ys)):
        raise InputError(f"a {kind} has points that lie far outside any image")
    if kind == "mask":
        picture = Image.open(io.BytesIO(base64.b64decode(mask or "")), formats=["PNG"])
        pen.bitmap((int(min(xs)), int(min(ys))), Image.fromarray(np.asarray(picture.convert("L")) > 0), ink)
    elif kind == "rectangle":
        pen.rectangle((min(xs), min(ys), max(xs), max(ys)), ink, ink)
    elif kind == "circle":
        _disc(pen, points[0], math.dist(*points), ink)
    elif kind in ("point", "points") or len(points) == 1:
        for point in points:
            _disc(pen, point, POINT_RADIUS, ink)
    elif kind in ("line", "linestrip"):
        pen.line(points, ink, LINE_WIDTH)
    else:
        pen.polygon(points, ink, ink)


def _disc(pen: ImageDraw.ImageDraw, center: tuple[float, float], radius: float, ink: int) -> None:
    x, y = center
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), ink, ink)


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


# Draw a layer on an image's grid, any rows at a time.

BURIED = 0.2  # a feature is buried if less than this share of it shows


class Drawing:
    """A layer's pixels, as runs along rows. Its memory grows with the length of the outlines, not with the image.

    Later features cover earlier ones. If that buries one under a larger one, as when a lesion was drawn before its
    leaf, the file's order is no stacking order, and smaller features cover larger ones instead.
    """

    def __init__(self, layer: Layer, grid: Grid, values: Array) -> None:
        """`values` has the number to paint for each feature; a negative one leaves it out."""
        if layer.shape not in (None, grid.shape):
            (height, width), (rows, columns) = layer.shape or grid.shape, grid.shape
            raise InputError(f"it was drawn on an image of {width}x{height}, but this one is {columns}x{rows}")
        self._shape, self.values = grid.shape, np.ascontiguousarray(values, np.int32)
        with blaming_the_file():
            runs = _runs_of(layer, grid)
        if not len(runs) and any(feature.shapes for feature in layer.features) and layer.shape is None:
            raise Elsewhere("its shapes do not overlap the image; are they of another place, or in other coordinates?")
        runs = runs[self.values[runs[:, 3]] >= 0]
        self._runs = runs[np.lexsort((runs[:, 3], runs[:, 0]))]
        self._starts = self._runs[:, 0].searchsorted(np.arange(grid.shape[0] + 1))
        if len(runs) and np.ptp(self.values[runs[:, 3]]):
            self._unbury()

    @property
    def features(self) -> list[int]:
        """Those that touch the image."""
        return np.unique(self._runs[:, 3]).tolist()

    def rows(self, rows: slice, blank: int = 0) -> Indices:
        """Paint some rows, with `blank` where there is no feature."""
        shape = rows.stop - rows.start, self._shape[1]
        canvas = np.full(shape, blank, np.int32) if blank else np.zeros(shape, np.int32)  # zeros take no memory yet
        _paint(self._runs[self._starts[rows.start] : self._starts[rows.stop]], self.values, rows.start, canvas)
        return canvas

    def _unbury(self) -> None:
        runs = self._runs
        areas = np.bincount(runs[:, 3], runs[:, 2] - runs[:, 1], len(self.values))
        if (buried := self._showing(runs) < BURIED * areas).any():
            by_size = runs[np.lexsort((-areas[runs[:, 3]], runs[:, 0]))]
            if (self._showing(by_size) >= BURIED * areas)[buried].any():
                self._runs = by_size

    def _showing(self, runs: Indices) -> Counts:
        """Count the pixels of each feature that no other covers."""
        pixels = np.zeros(len(self.values), np.int64)
        _count_showing(runs, np.empty(self._shape[1], np.int32), pixels)
        return pixels


def feature_spans(layer: Layer, grid: Grid) -> Indices:
    """Return the pixels of the features that are not just polygons, as (row, first column, end column, feature)."""
    drawn = [
        number
        for number, feature in enumerate(layer.features)
        if not all(isinstance(shape, Figure) and shape.kind == AREA for shape in feature.shapes)
    ]
    runs = _runs_of(layer, grid) if drawn else np.zeros((0, 4), np.int32)
    return runs[np.isin(runs[:, 3], drawn)]


def _runs_of(layer: Layer, grid: Grid) -> Indices:
    features = layer.features if layer.exhaustive else ()  # the other formats have only figures
    shapes = [(number, shape) for number, feature in enumerate(features) for shape in feature.shapes]
    if strokes := [(number, shape) for number, shape in shapes if isinstance(shape, Stroke)]:
        return stroke_spans(strokes, grid.shape)
    masks = [run_spans(shape, number, grid.shape) for number, shape in shapes if isinstance(shape, RunLengths)]
    return np.vstack([in_pixels(layer, grid).spans(grid.shape), *masks])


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
