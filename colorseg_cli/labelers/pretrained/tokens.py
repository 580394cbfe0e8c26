"""The backbone's features for an image of any size, as one grid of tokens.

The backbone sees tiles that overlap, and that fade into each other there. Where they lie depends only on the image's
shape, so neither streaming nor threads nor the order of the questions can change a token.
"""

import math
import threading
from collections.abc import Iterable
from itertools import product

import numpy as np
from PIL import Image

from ...features.display import Display
from ...reading.block import Block
from ...reading.raster import MAX_STREAM_THREADS, Raster
from ...spatial.store import FileStore, new_plane
from ...support.arrays import Array, Bytes, Floats, inner, shifted
from ...support.parallel import Watch, thread_map, unwatched, workspace
from ..encoding import box_means
from .dinov2 import CHANNELS, MEAN, PATCH, backbone

TILE, OVERLAP = 40, 6  # in tokens: the most along a tile's side, and the least that neighbors share
USUAL_TOKENS = 36  # across a square picture; the backbone was trained with 37
LEAST_STEP = 4  # pixels; enlarging a small picture any further shows nothing new
REACH = 4  # pixels beyond a tile that bicubic resizing looks at, when it reduces by less than 2
GAP_COLOR = MEAN.round().astype(np.uint8)  # for pixels without data


def usual_step(shape: tuple[int, int]) -> float:
    """Return the pixels to a token that show the backbone a whole picture at about the size that it knows."""
    return max(math.sqrt(shape[0] * shape[1]) / USUAL_TOKENS, LEAST_STEP)


class Tokens:
    """A grid that covers an image exactly, with a token for about `step` × `step` pixels.

    The backbone sees the image as `display` shows it, which makes gray, deep and many-band images 8-bit color.
    Each token is multiplied by `projection` (`CHANNELS`, n), if there is one. A tile is computed when it is first
    needed, and kept, on disk if the image is streamed. Threads may share the grid.
    """

    def __init__(self, raster: Raster, display: Display, step: float, projection: Floats | None = None) -> None:
        self.shape = max(round(raster.height / step), 1), max(round(raster.width / step), 1)
        self.channels = CHANNELS if projection is None else projection.shape[1]
        self._backbone, self._projection, self._image_shape = backbone(), projection, raster.shape
        self._factor, self._streamed = max(int(step / PATCH), 1), raster.streamed
        self._picture = _picture(raster, display, self._factor)
        self._rows, self._columns = (_tile_spans(length) for length in self.shape)
        self._places = list(product(range(len(self._rows)), range(len(self._columns))))
        self._tile_shape = self._rows[0].stop, self._columns[0].stop, self.channels
        self._tiles = new_plane((len(self._places), math.prod(self._tile_shape)), np.float32, on_disk=raster.streamed)
        self._computed, self._locks = [False] * len(self._places), [threading.Lock() for _ in self._places]

    def compute(self) -> None:
        """Compute all tiles now, on the workspace's threads."""
        self._compute(range(len(self._places)), workspace().watch if self._streamed else unwatched)

    def window(self, rows: slice, columns: slice) -> Floats:
        """Return the tokens (rows, columns, channels) of a part of the grid."""
        rows, columns = (
            slice(*span.indices(length)[:2]) for span, length in zip((rows, columns), self.shape, strict=True)
        )
        touched = list(product(_touched(self._rows, rows), _touched(self._columns, columns)))
        self._compute(row * len(self._columns) + column for row, column in touched)
        result = np.zeros((rows.stop - rows.start, columns.stop - columns.start, self.channels), np.float32)
        for row, column in touched:
            index, tile_rows, tile_columns = row * len(self._columns) + column, self._rows[row], self._columns[column]
            down, across = _common(rows, tile_rows), _common(columns, tile_columns)
            tile = self._tiles[index : index + 1].reshape(self._tile_shape)
            part = tile[shifted(down, -tile_rows.start), shifted(across, -tile_columns.start)]
            result[shifted(down, -rows.start), shifted(across, -columns.start)] += part
        return result

    def _compute(self, indices: Iterable[int], watch: Watch = unwatched) -> None:
        """Several tiles get a thread each. A single one spreads its own work."""
        missing = [index for index in indices if not self._computed[index]]
        threads = min(workspace().threads, MAX_STREAM_THREADS)
        list(watch(thread_map(self._compute_tile, missing, threads), len(missing)))

    def _compute_tile(self, index: int) -> None:
        with self._locks[index]:
            if self._computed[index]:
                return
            row, column = self._places[index]
            picture = self._tile_picture(self._rows[row], self._columns[column])
            if (picture != GAP_COLOR).any():
                tokens = self._backbone.features(picture)
                tokens = tokens if self._projection is None else tokens @ self._projection
                tokens *= np.outer(_share(self._rows, row), _share(self._columns, column))[..., None]
                self._tiles[index : index + 1] = tokens.reshape(1, -1)
            self._computed[index] = True

    def _tile_picture(self, rows: slice, columns: slice) -> Bytes:
        """Resize what these tokens cover to `PATCH` pixels for each."""
        (top, bottom), (left, right) = (
            [end * pixels / (tokens * self._factor) for end in (span.start, span.stop)]
            for span, pixels, tokens in zip((rows, columns), self._image_shape, self.shape, strict=True)
        )
        y, x = max(int(top) - REACH, 0), max(int(left) - REACH, 0)
        part = self._picture[y : math.ceil(bottom) + REACH, 3 * x : 3 * (math.ceil(right) + REACH)]
        size = PATCH * (columns.stop - columns.start), PATCH * (rows.stop - rows.start)
        box = left - x, top - y, right - x, bottom - y
        return np.asarray(Image.fromarray(part.reshape(len(part), -1, 3)).resize(size, Image.Resampling.BICUBIC, box))


def _picture(raster: Raster, display: Display, factor: int) -> Bytes | FileStore:
    """Show an image reduced by a whole factor. Each row holds its pixels' red, green and blue in turn."""
    picture = new_plane(
        (-(-raster.height // factor), 3 * -(-raster.width // factor)), np.uint8, on_disk=raster.streamed
    )

    def visit(rows: slice, block: Block) -> None:
        boxes = slice(-(-rows.start // factor), -(-rows.stop // factor))
        if boxes.stop == boxes.start:
            return
        skip = inner(rows, factor - 1).start - rows.start
        pixels, valid = block.rows(slice(boxes.start * factor + skip, boxes.stop * factor + skip))
        means, present = box_means(Block(display.srgb(pixels).reshape(len(pixels), -1, 3), valid), factor)
        colors = np.dstack([*(means + 0.5).astype(np.uint8)])
        colors[~present] = GAP_COLOR
        picture[boxes] = colors.reshape(len(colors), -1)

    list(raster.map(visit, halo=factor - 1))
    return picture


def _tile_spans(length: int) -> list[slice]:
    """Cover one side of the grid with as few tiles as will do, all of one size."""
    count = max(math.ceil((length - OVERLAP) / (TILE - OVERLAP)), 1)
    size = math.ceil((length + (count - 1) * OVERLAP) / count)
    starts = [index * (length - size) // max(count - 1, 1) for index in range(count)]
    return [slice(start, start + size) for start in starts]


def _share(tiles: list[slice], index: int) -> Floats:
    """How much a tile counts at each of its tokens: by its distance from the tile's edge, against its neighbors'."""
    places = np.arange(tiles[index].start, tiles[index].stop) + 0.5

    def depth(tile: slice) -> Array:
        return np.minimum(places - tile.start, tile.stop - places).clip(0)

    total = sum(depth(tiles[other]) for other in _touched(tiles, tiles[index]))
    return (depth(tiles[index]) / total).astype(np.float32)


def _touched(tiles: list[slice], span: slice) -> list[int]:
    return [index for index, tile in enumerate(tiles) if tile.start < span.stop and span.start < tile.stop]


def _common(first: slice, second: slice) -> slice:
    return slice(max(first.start, second.start), min(first.stop, second.stop))
