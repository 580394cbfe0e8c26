"""Labelers that score an image tile by tile at a working size, and enlarge the scores."""

import base64
import functools
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from itertools import product
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..errors import UsageError
from ..features.levels import Levels
from ..reading.raster import MAX_STREAM_THREADS, Raster
from ..spatial.store import FileStore, new_plane, new_store
from ..support.arrays import Array, Doubles, Floats, Labels, spans
from ..support.parallel import thread_map, workspace
from .base import Labeling, SharedLabeler, doubt_of, expected_confusion, finite
from .encoding import MISSING, Encoded, Encoder, enlarged, enlarged_labels

Result = TypeVar("Result")
# Gives logits (outputs, rows, columns) for a tile and one more pixel on each side, as far as the image has them.
Scorer = Callable[[slice, slice], Floats]

TILE = 512  # the side of what is labeled at once, at the working size and without its halo
MAX_FACTOR = 16
DOUBT_STEP = 2  # doubt is summed over every so many rows and columns


class TiledLabeler(SharedLabeler):
    sums_colors: ClassVar[bool] = False
    sharpness: ClassVar[float] = 1  # by which the logits are multiplied for the doubt

    encoder: Encoder
    factor: int  # the working size is this many times smaller than the image
    labels: Labels  # each output's class; they count from 1 unless the classes were edited
    classes: int

    @abstractmethod
    def scorer(self, raster: Raster, encoded: Encoded) -> Scorer: ...

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        store, factor = new_store(raster), self.factor
        encoded = self.encoder.encode(raster, factor)
        scorer = self.scorer(raster, encoded)

        def write(rows: slice, columns: slice, logits: Floats) -> Doubles:
            top, left = rows.start * factor, columns.start * factor
            labels = enlarged_labels(logits, factor)[: raster.height - top, : raster.width - left]
            window = slice(top, top + labels.shape[0]), slice(left, left + labels.shape[1])
            store[window] = labels if encoded.gaps is None else labels * ~encoded.gaps[window]
            present = encoded.planes[0][rows, columns][::DOUBT_STEP, ::DOUBT_STEP] != MISSING
            some = logits[:, 1:-1:DOUBT_STEP, 1:-1:DOUBT_STEP].reshape(len(logits), -1) * self.sharpness
            return expected_confusion(softmax(some if present.all() else some.compress(present.ravel(), axis=1)))

        confusion = np.sum(self._each_tile(encoded, scorer, write, watched=raster.streamed), axis=0)

        @functools.cache
        def all_logits() -> list[Floats | FileStore]:
            height, width = encoded.shape
            planes = [
                new_plane((height + 2, width + 2), np.float32, on_disk=raster.streamed) for _ in range(self.classes)
            ]

            def keep(rows: slice, columns: slice, logits: Floats) -> None:
                for plane, part in zip(planes, logits, strict=True):
                    plane[rows.start : rows.stop + 2, columns.start : columns.stop + 2] = part

            self._each_tile(encoded, scorer, keep)
            return planes

        def memberships(rows: slice, _: Array) -> Floats:
            start, stop, _step = rows.indices(raster.height)
            boxes = slice(start // factor, -(-stop // factor) + 2)
            logits = enlarged(np.stack([plane[boxes] for plane in all_logits()]), factor)
            shares = softmax(logits[:, start % factor :][:, : stop - start, : raster.width]) * (store[rows] > 0)
            return np.ascontiguousarray(np.moveaxis(shares, 0, 2), np.float32)

        return Labeling(store, self.classes, memberships=memberships, doubt=doubt_of(confusion))

    def _each_tile(
        self, encoded: Encoded, scorer: Scorer, use: Callable[[slice, slice, Floats], Result], *, watched: bool = False
    ) -> list[Result]:
        """Call `use(rows, columns, logits)` for each tile of the working size, on the workspace's threads.

        The logits are those of the classes, with a rim of one pixel, which repeats the edge of the image.
        """

        def visit(tile: tuple[slice, slice]) -> Result:
            rims = [
                (int(span.start == 0), int(span.stop == end)) for span, end in zip(tile, encoded.shape, strict=True)
            ]
            return use(*tile, self._merged(np.pad(scorer(*tile), [(0, 0), *rims], mode="edge")))

        threads, _, watch = workspace()
        side = TILE if self.factor <= 4 else TILE // 2  # which bounds the labels of a tile too
        tiles = list(product(spans(encoded.shape[0], side), spans(encoded.shape[1], side)))
        done = thread_map(visit, tiles, min(threads, MAX_STREAM_THREADS))
        return list(watch(done, len(tiles)) if watched else done)

    def _merged(self, logits: Floats) -> Floats:
        """Give each class the sum of its outputs' probabilities."""
        if self.labels.tolist() == list(range(1, self.classes + 1)):
            return logits
        classes = range(1, self.classes + 1)
        return np.stack([np.logaddexp.reduce(logits[self.labels == label], initial=-1e9) for label in classes])

    def _input_entry(self) -> dict[str, Any]:
        """Describe the working size and the encoder for a model file. `input_from` reads that back."""
        return {
            "factor": self.factor,
            "outputs": len(self.labels),
            "levels": asdict(self.encoder.levels),
            "relative": self.encoder.relative,
            "center": packed(self.encoder.center),
            "whitening": packed(self.encoder.whitening),
        }


def input_from(entry: dict[str, Any], bands: int) -> tuple[Encoder, int]:
    factor = int(entry["factor"])
    if not 1 <= factor <= MAX_FACTOR:
        raise UsageError(f"its factor must be from 1 to {MAX_FACTOR}")
    center, whitening = unpacked(entry["center"], bands), unpacked(entry["whitening"], -1, bands)
    levels = Levels(finite(entry["levels"]["black"]), finite(entry["levels"]["gain"]))
    if {len(levels.black), len(levels.gain)} != {bands}:
        raise UsageError(f"its levels are not for {bands} band(s)")
    return Encoder(levels, center, whitening, bool(entry["relative"])), factor


def softmax(logits: Floats) -> Floats:
    """Turn logits (classes, ...) into probabilities."""
    shares: Floats = np.exp(logits - logits.max(axis=0))
    shares /= shares.sum(axis=0)
    return shares


def packed(array: Floats) -> str:
    return base64.b64encode(array.astype("<f4").tobytes()).decode()


def unpacked(text: str, *shape: int) -> Floats:
    array = np.frombuffer(base64.b64decode(text, validate=True), "<f4").astype(np.float32).reshape(shape)
    if not array.size or not np.isfinite(array).all():
        raise UsageError("its weights are damaged")
    return array
