"""What one model makes of one open image.

A photo is labeled whole, by the path that `segment` takes. A large scene would take minutes, so it is cut into cells
that are labeled when they come into sight, each with a margin that covers what the model looks at.
"""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..features.prepared import Cache, PreparedImage
from ..labelers.tiled import TiledLabeler
from ..models.model import Model
from ..pipeline import segment
from ..reading.block import Block
from ..reading.raster import block_rows
from ..reading.truth.strokes import MAX_ID
from ..support.arrays import Bytes, Counts, inner, shifted, spans, widened
from ..support.parallel import Cancelled, once, shared_cache
from .image import OpenImage, for_windows

WHOLE_BY_COLOR, WHOLE_TILED = 64 << 20, 3 << 20  # pixels at the working size that are labeled in about a second
CELL, MOST_CELL, MARGIN = 512, 2048, 144  # the first and the last are at the working size
KEPT_PIXELS = 32 << 20  # of labeled cells

_one_cell_at_a_time = threading.Lock()  # each takes much memory, and all cores

Caches = Callable[[tuple[int, int] | None], Cache]  # for what is slow to compute from a cell, or the whole image


class Labeled(NamedTuple):
    """A cell, or an overview."""

    labels: Bytes  # the ids of the painter's classes; 0 where there is no data
    unsure: Callable[[], Bytes]  # from 0 where the model is certain, to 255 where its choice has at most even odds
    doubt: float  # and 1 more if the image is suspect, since a model can be sure of itself on what it has never seen


class Overlay:
    """Threads may share it. `ids` has the painter's class for each of the model's."""

    def __init__(self, image: OpenImage, model: Model, ids: Sequence[int], caches: Caches) -> None:
        self._image, self._model, self._ids, self._caches = image, model, np.array([0, *ids], np.uint8), caches
        shape, labeler = image.raster.shape, model.labeler
        self._by_color = not isinstance(labeler, TiledLabeler)
        factor = labeler.factor if isinstance(labeler, TiledLabeler) else 1
        most = WHOLE_BY_COLOR if self._by_color else WHOLE_TILED * factor**2
        self.is_whole = not image.raster.streamed and math.prod(shape) <= most
        self._side = max(shape) if self.is_whole else min(CELL * factor, MOST_CELL)
        self._margin = 0 if self.is_whole else MARGIN * factor
        self._spans = [spans(length, self._side) for length in shape]
        self._cell = shared_cache(self._label_cell, max(KEPT_PIXELS // self._side**2, 1))
        self.has_begun = False  # whether it has answered anything yet
        self.is_outdated = False  # once it is, no further cell is labeled
        self._lock = threading.Lock()
        self._left = set(
            product(range(len(self._spans[0])), range(len(self._spans[1])))
        )  # cells that were never labeled
        self._coarse = np.zeros(image.pyramid.shape(image.coarse), np.uint8)  # the others, at the overview's step
        self._focus = shape[0] / 2, shape[1] / 2
        self._overview = shared_cache(lambda _surveyed: self._label_overview(), 1)

    def window(self, rows: slice, columns: slice, step: int = 1, *, unsure: bool = False) -> Bytes:
        """Return the labels of every `step`th pixel. Far out on a large image, they are those at hand, and else 0."""
        coarse = self._image.coarse
        if self.is_whole or step < coarse:
            self._focus = (rows.start + rows.stop) / 2, (columns.start + columns.stop) / 2
            return self._exact(rows, columns, step, unsure=unsure)
        if self._by_color:
            overview = self._overview(self._image.surveyed)
            values = overview.unsure() if unsure else overview.labels
        else:
            values = np.zeros_like(self._coarse) if unsure else self._coarse
        cut = (slice(span.start // coarse, -(-span.stop // coarse), step // coarse) for span in (rows, columns))
        return values[tuple(cut)]

    def all_rows(self) -> Callable[[slice], Bytes]:
        """Label the whole image as `segment` does, however large it is. Returns what gives any of its rows."""
        if self.is_whole:
            return self._cell((0, 0)).labels.__getitem__
        result = segment(self._image.prepared, self._model.settings, self._model)
        return lambda rows: self._ids.take(result.rows(rows))

    @property
    def progress(self) -> float:
        """The share of the image that the far view shows."""
        if self.is_whole or self._by_color:
            return self._image.surveyed
        return 1 - len(self._left) / math.prod(map(len, self._spans))

    def advance(self) -> None:
        """Label one more cell, near what was looked at last."""
        with self._lock:
            y, x = (at / self._side - 0.5 for at in self._focus)
            place = min(self._left, key=lambda place: math.dist(place, (y, x)), default=None)
        if place:
            self._cell(place)

    @property
    def doubt(self) -> float:
        """A large image is judged by its middle."""
        return self._cell((len(self._spans[0]) // 2, len(self._spans[1]) // 2)).doubt

    def _exact(self, rows: slice, columns: slice, step: int, *, unsure: bool) -> Bytes:
        def part(row: int, column: int) -> Bytes:
            labeled = self._cell((row, column))
            cut = tuple(map(within, (rows, columns), (row * self._side, column * self._side)))
            return (labeled.unsure() if unsure else labeled.labels)[cut]

        def within(span: slice, start: int) -> slice:
            return slice(
                span.start - start if span.start >= start else (span.start - start) % step, span.stop - start, step
            )

        down, across = (range(span.start // self._side, (span.stop - 1) // self._side + 1) for span in (rows, columns))
        return np.block([[part(row, column) for column in across] for row in down])

    def _label_cell(self, place: tuple[int, int]) -> Labeled:
        image, cell = self._image, (self._spans[0][place[0]], self._spans[1][place[1]])
        cache = self._caches(None if self.is_whole else place)
        model = replace(self._model, labeler=self._model.labeler.using(cache))
        if self.is_whole:
            return self._label(image.prepared, model, cell)

        def label() -> Labeled:
            with _one_cell_at_a_time:
                if self.is_outdated:
                    raise Cancelled
                rows, columns = map(widened, cell, [self._margin] * 2, image.raster.shape)
                part = tuple(inner(span, self._margin) for span in cell)
                return self._label_block(image.window(rows, columns), model, part)

        labeled = label()._replace(unsure=once(lambda: label().unsure()))  # so that the cell's pixels are not kept
        with self._lock:
            reduced = tuple(slice(span.start // image.coarse, -(-span.stop // image.coarse)) for span in cell)
            self._coarse[reduced] = labeled.labels[:: image.coarse, :: image.coarse]
            self._left.discard(place)
        return labeled

    def _label_overview(self) -> Labeled:
        """A model that goes by color alone can label pixels that lie far apart, if it does not smooth them."""
        settings = replace(self._model.settings, median=0, denoise=False, smoothing=0, min_region=0)
        whole = tuple(slice(0, length) for length in self._coarse.shape)
        return self._label_block(self._image.overview, replace(self._model, settings=settings), whole)

    def _label_block(self, block: Block, model: Model, part: tuple[slice, ...]) -> Labeled:
        settings = for_windows(model.settings)
        return self._label(PreparedImage(self._image.as_raster(block)), replace(model, settings=settings), part)

    def _label(self, image: PreparedImage, model: Model, part: tuple[slice, ...]) -> Labeled:
        result, (rows, columns) = segment(image, model.settings, model), part
        labels = self._ids.take(result.rows(rows)[:, columns])

        def unsure() -> Bytes:
            levels = np.empty_like(labels)
            for block in spans(len(labels), block_rows(result.raster.width)):
                shares = np.moveaxis(result.memberships(shifted(block, rows.start))[:, columns], 2, 0)
                levels[block] = (510 * (1 - functools.reduce(np.maximum, shares))).clip(0, 255) * (labels[block] > 0)
            return levels

        self.has_begun = True
        return Labeled(labels, once(unsure), (result.doubt or 0) + bool(result.suspect))


def class_counts(labels: Bytes) -> Counts:
    """Count the pixels of each id."""
    flat = labels.reshape(-1)
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)  # runs are far fewer than pixels
    return np.bincount(flat[starts], np.diff(starts, append=len(flat)), MAX_ID + 1).astype(np.int64)
