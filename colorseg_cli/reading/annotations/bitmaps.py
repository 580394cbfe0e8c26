"""The pixels of shapes that are not geometry: COCO's run lengths, and whatever labelme paints."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...arrays import Array, Counts, Indices
from ...errors import InputError
from .layer import RunLengths, Stroke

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
        _paint(pen, stroke, feature + 1)
    return _spans_of(np.asarray(canvas))


def _paint(pen: ImageDraw.ImageDraw, stroke: Stroke, ink: int) -> None:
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
