"""Turn strokes into pixels. A brush covers those whose centers lie within half its size of its path."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from ...errors import InputError
from ...support.arrays import Bytes, Doubles
from ...support.jit import kernel
from .strokes import ERASER, Stroke


def painted(strokes: Iterable[Stroke], ids: Mapping[int, int], rows: slice, columns: slice) -> Bytes:
    """Draw a window of an image, with `ids[paint]` for each class and 0 elsewhere.

    Pages of zeros that are never written take no memory, so even the window of a whole scene is cheap.
    """
    canvas = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    corner = np.array([columns.start, rows.start])
    for stroke in strokes:
        if stroke.paint != ERASER and stroke.paint not in ids:
            raise InputError(f"it has a stroke of class {stroke.paint}, which is not in the list of classes")
        paint = ids.get(stroke.paint, 0)
        for (left, top), (right, bottom) in (np.array(stroke.boxes, int).reshape(-1, 2, 2) - corner).clip(0).tolist():
            canvas[top:bottom, left:right] = paint
        if stroke.points:
            _draw_path(np.array(stroke.points, float).reshape(-1, 2) - corner, stroke.size / 2, paint, canvas)
    return canvas


@kernel
def _draw_path(points: Doubles, radius: float, paint: int, canvas: Bytes) -> None:
    """Each step covers one span of a row. That ends on the disc around either point, or on a line that joins them."""
    for index in range(len(points)):
        x0, y0, x1, y1 = points[max(index - 1, 0), 0], points[max(index - 1, 0), 1], points[index, 0], points[index, 1]
        reach = radius / np.hypot(x1 - x0, y1 - y0)
        for row in range(max(math.ceil(min(y0, y1) - radius), 0), min(int(max(y0, y1) + radius) + 1, len(canvas))):
            left, right = np.inf, -np.inf
            for x, y, side in ((x0, y0, -reach), (x1, y1, reach)):
                if abs(row - y) <= radius:
                    half = np.sqrt(radius**2 - (row - y) ** 2)
                    left, right = min(left, x - half), max(right, x + half)
                share = (row - y0 - side * (x1 - x0)) / (y1 - y0)
                if 0 <= share <= 1:
                    crossing = x0 - side * (y1 - y0) + share * (x1 - x0)
                    left, right = min(left, crossing), max(right, crossing)
            if left <= right:
                span = canvas[row, max(math.ceil(left), 0) : max(math.floor(right) + 1, 0)]
                for column in range(len(span)):
                    span[column] = paint
