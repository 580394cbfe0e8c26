"""A trained network as a labeler, and its part of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ...features.display import Display
from ...features.space import Space
from ...reading.raster import Raster
from ...support.arrays import Floats, Labels, inner, widened
from ..base import class_labels, class_members, space_entry, space_from
from ..encoding import MISSING, Encoded, Encoder, padded
from ..tiled import Scorer, TiledLabeler, input_from, packed, unpacked
from .cells import View, cells_of, channels_of
from .layers import rounded_up
from .unet import CELL, HALO, STRIDE, Layer, predict, shapes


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
