"""A trained network as a labeler: its input, in cells of two by two pixels, and its part of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...features.display import Display
from ...features.space import Space
from ...reading.raster import Raster
from ...support.arrays import Counts, Floats, Labels, inner, widened
from ...support.jit import kernel
from ..base import class_labels, class_members, space_entry, space_from
from ..encoding import MISSING, UNIT, Codes, Encoded, Encoder, padded
from ..tiled import Scorer, TiledLabeler, input_from, packed, unpacked
from .layers import Planes, layout_of, rounded_up
from .unet import CELL, HALO, STRIDE, Layer, predict, shapes


class View(NamedTuple):
    """Part of an image, as it is shown to the network."""

    codes: Codes  # (components, height, width)
    mean: Floats  # of the whole image


@dataclass(frozen=True)
class NetworkLabeler(TiledLabeler):
    kind: ClassVar[str] = "network"

    space: Space
    display: Display
    encoder: Encoder
    factor: int
    layers: tuple[Layer, ...]
    labels: Labels
    classes: int

    def scorer(self, raster: Raster, encoded: Encoded) -> Scorer:
        def logits(rows: slice, columns: slice) -> Floats:
            codes = encoded.window(widened(rows, HALO, encoded.shape[0]), widened(columns, HALO, encoded.shape[1]))
            _, height, width = codes.shape
            around = pixel_logits(self.layers, self.encoder, View(codes, encoded.mean))
            return around[:, widened(inner(rows, HALO), 1, height), widened(inner(columns, HALO), 1, width)]

        return logits

    def to_document(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        return class_members(self.labels, self.classes), {
            "space": space_entry(self.space, self.display),
            "network": self._input_entry(),
            "layers": [{"weights": packed(weights), "bias": packed(bias)} for weights, bias, _ in self.layers],
        }

    @classmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        (space, display), outputs = space_from(document["space"]), int(document["network"]["outputs"])
        encoder, factor = input_from(document["network"], len(space.levels.gain))
        layers = tuple(
            Layer(unpacked(entry["weights"], *shape[:3]), unpacked(entry["bias"], shape.outputs), shape.rectified)
            for entry, shape in zip(document["layers"], shapes(channels_of(encoder), outputs), strict=True)
        )
        labels = class_labels(document["classes"], names, list(range(1, len(layers[-1].bias) // CELL + 1)))
        return cls(space, display, encoder, factor, layers, np.array(labels, np.uint16), len(names))


def pixel_logits(layers: Sequence[Layer], encoder: Encoder, view: View) -> Floats:
    """Return (outputs, height, width) for a view of any size."""
    _, height, width = view.codes.shape
    codes = padded(view.codes, 0, 0, rounded_up(height, STRIDE), rounded_up(width, STRIDE), MISSING)
    cells = predict(layers, cells_of(encoder, [View(codes, view.mean)])).images
    logits = np.empty((len(cells) // CELL, *codes.shape[1:]), np.float32)
    for place in range(CELL):
        logits[:, place // 2 :: 2, place % 2 :: 2] = cells[place::CELL, 0]
    return logits[:, :height, :width]


def channels_of(encoder: Encoder) -> int:
    """How many inputs the network has. The last plane of a cell says where data is missing."""
    return CELL * ((1 + encoder.relative) * len(encoder.whitening) + 1)


def cells_of(encoder: Encoder, views: Sequence[View]) -> Planes:
    """Lay out views of one even size as a batch for the network."""
    _, height, width = views[0].codes.shape
    cells = layout_of(len(views), height // 2, width // 2).zeros(channels_of(encoder))
    for (codes, mean), starts in zip(views, cells.layout.starts.reshape(len(views), -1), strict=True):
        shifts = np.array([np.zeros_like(mean), -mean][: 1 + encoder.relative], np.float32)
        _fill_cells(np.ascontiguousarray(codes), shifts, starts, cells.flat)
    return cells


@kernel
def _fill_cells(codes: Codes, shifts: Floats, starts: Counts, cells: Floats) -> None:
    """Write every component once for each row of `shifts`, and then the flags of missing data."""
    components, height, width = codes.shape
    zero = np.float32(0)
    for plane in range(shifts.size + 1):
        is_flag = plane == shifts.size
        shift = zero if is_flag else shifts[plane // components, plane % components]
        gain, missing = np.float32(0 if is_flag else 1 / UNIT), np.float32(is_flag)
        for y in range(height):
            source, channel = codes[plane % components, y], 4 * plane + 2 * (y % 2)
            left, right = cells[channel][starts[y // 2] :], cells[channel + 1][starts[y // 2] :]
            for x in range(width // 2):
                a, b = source[2 * x], source[2 * x + 1]
                left[x] = missing if a == MISSING else gain * np.float32(a) + shift
                right[x] = missing if b == MISSING else gain * np.float32(b) + shift
