"""A trained network as a labeler, and its part of a model file."""

import base64
import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from ...errors import UsageError
from ...features.display import Display
from ...features.levels import Levels
from ...features.space import Space
from ...reading.raster import MAX_STREAM_THREADS, Raster
from ...spatial.store import FileStore, new_plane, new_store
from ...support.arrays import Array, Floats, Labels, inner, spans, widened
from ...support.parallel import thread_map, workspace
from ..base import Labeling, SharedLabeler, class_labels, class_members, finite, space_entry, space_from
from .encoding import MISSING, Encoded, Encoder, View, enlarged, enlarged_labels, padded
from .layers import rounded_up
from .unet import CELL, HALO, STRIDE, Layer, predict, shapes

TILE = 512  # the side of what is labeled at once, at the working size and without its halo
MAX_FACTOR = 16


@dataclass(frozen=True)
class NetworkLabeler(SharedLabeler):
    kind: ClassVar[str] = "network"
    sums_colors: ClassVar[bool] = False

    space: Space
    display: Display
    encoder: Encoder
    factor: int  # the working size is this many times smaller than the image
    layers: tuple[Layer, ...]
    labels: Labels  # each output's class; they count from 1 unless the classes were edited
    classes: int

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        store, factor = new_store(raster), self.factor
        encoded = self.encoder.encode(raster, factor)

        def write(rows: slice, columns: slice, logits: Floats) -> None:
            top, left = rows.start * factor, columns.start * factor
            labels = enlarged_labels(logits, factor)[: raster.height - top, : raster.width - left]
            window = slice(top, top + labels.shape[0]), slice(left, left + labels.shape[1])
            store[window] = labels if encoded.gaps is None else labels * ~encoded.gaps[window]

        self._each_tile(encoded, write, watched=raster.streamed)

        @functools.cache
        def all_logits() -> list[Floats | FileStore]:
            height, width = encoded.shape
            planes = [
                new_plane((height + 2, width + 2), np.float32, on_disk=raster.streamed) for _ in range(self.classes)
            ]

            def keep(rows: slice, columns: slice, logits: Floats) -> None:
                for plane, part in zip(planes, logits, strict=True):
                    plane[rows.start : rows.stop + 2, columns.start : columns.stop + 2] = part

            self._each_tile(encoded, keep)
            return planes

        def memberships(rows: slice, _: Array) -> Floats:
            start, stop, _step = rows.indices(raster.height)
            boxes = slice(start // factor, -(-stop // factor) + 2)
            logits = enlarged(np.stack([plane[boxes] for plane in all_logits()]), factor)
            logits = logits[:, start % factor :][:, : stop - start, : raster.width]
            shares = np.exp(logits - logits.max(axis=0))
            shares *= (store[rows] > 0) / shares.sum(axis=0)
            return np.ascontiguousarray(np.moveaxis(shares, 0, 2), np.float32)

        return Labeling(store, self.classes, memberships=memberships)

    def _each_tile(
        self, encoded: Encoded, use: Callable[[slice, slice, Floats], None], *, watched: bool = False
    ) -> None:
        """Call `use(rows, columns, logits)` for each tile of the working size, on the workspace's threads."""
        threads, _, watch = workspace()
        side = TILE if self.factor <= 4 else TILE // 2  # which bounds the labels of a tile too
        tiles = list(product(spans(encoded.shape[0], side), spans(encoded.shape[1], side)))
        done = thread_map(
            lambda tile: use(*tile, self._logits(encoded, *tile)), tiles, min(threads, MAX_STREAM_THREADS)
        )
        for _ in watch(done, len(tiles)) if watched else done:
            pass

    def _logits(self, encoded: Encoded, rows: slice, columns: slice) -> Floats:
        """Return a tile's logits for each class, with a rim of one pixel, which repeats the edge of the image."""
        codes = encoded.window(widened(rows, HALO, encoded.shape[0]), widened(columns, HALO, encoded.shape[1]))
        _, height, width = codes.shape
        logits = pixel_logits(self.layers, self.encoder, View(codes, encoded.mean))
        down, across = inner(rows, HALO), inner(columns, HALO)
        logits = logits[:, widened(down, 1, height), widened(across, 1, width)]
        rims = [
            (0, 0),
            *((int(span.start == 0), int(span.stop == end)) for span, end in ((down, height), (across, width))),
        ]
        return self._merged(np.pad(logits, rims, mode="edge"))

    def _merged(self, logits: Floats) -> Floats:
        """Give each class the sum of its outputs' probabilities."""
        if self.labels.tolist() == list(range(1, self.classes + 1)):
            return logits
        classes = range(1, self.classes + 1)
        return np.stack([np.logaddexp.reduce(logits[self.labels == label], initial=-1e9) for label in classes])

    def to_document(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        encoder = self.encoder
        network = {
            "factor": self.factor,
            "outputs": len(self.labels),
            "levels": asdict(encoder.levels),
            "relative": encoder.relative,
            "center": _packed(encoder.center),
            "whitening": _packed(encoder.whitening),
        }
        layers = [{"weights": _packed(weights), "bias": _packed(bias)} for weights, bias, _ in self.layers]
        return class_members(self.labels, self.classes), {
            "space": space_entry(self.space, self.display),
            "network": network,
            "layers": layers,
        }

    @classmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        (space, display), network = space_from(document["space"]), document["network"]
        factor, outputs, bands = int(network["factor"]), int(network["outputs"]), len(space.levels.gain)
        if not 1 <= factor <= MAX_FACTOR:
            raise UsageError(f"the network's factor must be from 1 to {MAX_FACTOR}")
        center, whitening = _unpacked(network["center"], bands), _unpacked(network["whitening"], -1, bands)
        levels = Levels(finite(network["levels"]["black"]), finite(network["levels"]["gain"]))
        if {len(levels.black), len(levels.gain)} != {bands}:
            raise UsageError(f"the network's levels are not for {bands} band(s)")
        encoder = Encoder(levels, center, whitening, bool(network["relative"]))
        layers = tuple(
            Layer(_unpacked(entry["weights"], *shape[:3]), _unpacked(entry["bias"], shape.outputs), shape.rectified)
            for entry, shape in zip(document["layers"], shapes(encoder.channels, outputs), strict=True)
        )
        labels = class_labels(document["classes"], names, list(range(1, len(layers[-1].bias) // CELL + 1)))
        return cls(space, display, encoder, factor, layers, np.array(labels, np.uint16), len(names))


def pixel_logits(layers: Sequence[Layer], encoder: Encoder, view: View) -> Floats:
    """Return (outputs, height, width) for a view of any size."""
    _, height, width = view.codes.shape
    codes = padded(view.codes, 0, 0, rounded_up(height, STRIDE), rounded_up(width, STRIDE), MISSING)
    cells = predict(layers, encoder.cells([View(codes, view.mean)])).images
    logits = np.empty((len(cells) // CELL, *codes.shape[1:]), np.float32)
    for place in range(CELL):
        logits[:, place // 2 :: 2, place % 2 :: 2] = cells[place::CELL, 0]
    return logits[:, :height, :width]


def _packed(array: Floats) -> str:
    return base64.b64encode(array.astype("<f4").tobytes()).decode()


def _unpacked(text: str, *shape: int) -> Floats:
    array = np.frombuffer(base64.b64decode(text, validate=True), "<f4").astype(np.float32).reshape(shape)
    if not array.size or not np.isfinite(array).all():
        raise UsageError("the network's weights are damaged")
    return array
