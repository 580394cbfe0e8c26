"""A perceptron on the filter bank as a labeler, and its part of a model file.

The first layer is linear, so it is applied on each level's own grid, and only its sums are enlarged. The full stack of
features never exists.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ...errors import UsageError
from ...features.display import Display
from ...features.prepared import Cache
from ...features.space import Space
from ...reading.raster import Raster
from ...support.arrays import Array, Floats, Labels, spans, widened
from ...support.jit import kernel
from ..base import class_labels, class_members, finite, space_entry, space_from
from ..encoding import Encoded, Encoder
from ..pretrained.weights import NAME, REVISION
from ..tiled import Scorer, TiledLabeler, input_from, packed, unpacked
from .filters import DEPTH, Level, interpolated, layout, pyramid

if TYPE_CHECKING:
    from ..pretrained.tokens import Tokens

STRIP = 2048  # pixels whose sums are held at once, so that they stay in the processor's cache
TOKEN_LEVEL = 2  # the level of the pyramid on which the backbone's sums join the others


class Perceptron(NamedTuple):
    first: Floats  # (features, hidden)
    first_bias: Floats
    second: Floats  # (hidden, outputs)
    second_bias: Floats

    def logits(self, features: Floats) -> Floats:
        """Map (count, features) to (outputs, count)."""
        return self.from_sums(features @ self.first + self.first_bias)

    def from_sums(self, sums: Floats) -> Floats:
        """Go on from the first layer's sums (count, hidden), which are used up."""
        return (np.maximum(sums, 0, out=sums) @ self.second + self.second_bias).T


class Pretrained(NamedTuple):
    """The backbone's part of the first layer."""

    step: float  # pixels to a token
    weights: Floats  # (the backbone's channels, hidden)


@dataclass(frozen=True)
class FeatureLabeler(TiledLabeler):
    kind: ClassVar[str] = "features"
    sharpness: ClassVar[float] = 2  # training under noise leaves every class a little probability everywhere

    space: Space
    display: Display
    encoder: Encoder
    factor: int
    perceptron: Perceptron
    pretrained: Pretrained | None
    labels: Labels
    classes: int
    cache: Cache | None = field(default=None, repr=False)

    def prepare(self) -> None:
        if self.pretrained:
            from ..pretrained.dinov2 import backbone

            backbone()

    def using(self, cache: Cache) -> Self:
        return replace(self, cache=cache)

    def scorer(self, raster: Raster, encoded: Encoded) -> Scorer:
        if tokens := self._tokens(raster):
            tokens.compute()  # on all threads, which would otherwise wait while one of them computes what all need
        layers = np.split(
            self.perceptron.first, layout(len(self.encoder.whitening)).levels.searchsorted(range(1, DEPTH))
        )

        def logits(rows: slice, columns: slice) -> Floats:
            rows, columns = widened(rows, 1, encoded.shape[0]), widened(columns, 1, encoded.shape[1])
            levels = pyramid(encoded, rows, columns, relative=self.encoder.relative)
            sums = _sums(levels[-1], layers[-1]) + self.perceptron.first_bias
            for number in range(DEPTH - 2, 0, -1):
                sums = _sums(levels[number], layers[number], sums)
                if tokens and number == TOKEN_LEVEL:
                    sums += self._token_sums(tokens, levels[number], raster.shape)
            return self._finest(levels[0], layers[0], sums)

        return logits

    def _finest(self, level: Level, weights: Floats, coarse: Floats) -> Floats:
        _, height, width = level.planes.shape
        logits = np.empty((len(self.labels), height, width), np.float32)
        for rows in spans(height, max(STRIP // width, 1)):
            strip = Level(level.planes[:, rows], level.top + rows.start, level.left)
            sums = _sums(strip, weights, coarse[strip.top // 2 - level.top // 2 :])
            logits[:, rows] = self.perceptron.from_sums(sums.reshape(-1, sums.shape[2])).reshape(len(logits), -1, width)
        return logits

    def _tokens(self, raster: Raster) -> "Tokens | None":
        """Tokens that are not to be kept are multiplied by the weights at once, which saves room."""
        if not self.pretrained:
            return None
        if self.cache is not None:
            return cached_tokens(self.cache, raster, self.display, self.pretrained.step)
        from ..pretrained.tokens import Tokens

        return Tokens(raster, self.display, *self.pretrained)

    def _token_sums(self, tokens: "Tokens", level: Level, shape: tuple[int, int]) -> Floats:
        starts, lengths = (level.top, level.left), level.planes.shape[1:]
        points = [
            np.arange(start, start + length) << TOKEN_LEVEL for start, length in zip(starts, lengths, strict=True)
        ]
        ys, xs = token_places(points, self.factor, shape, tokens.shape)
        top, left = int(ys[0]), int(xs[0])
        grid = tokens.window(slice(top, int(ys[-1]) + 2), slice(left, int(xs[-1]) + 2))
        if self.pretrained and self.cache is not None:
            grid = grid @ self.pretrained.weights
        sums = interpolated(np.moveaxis(grid, 2, 0), (ys - top).repeat(len(xs)), np.tile(xs - left, len(ys)))
        return sums.reshape(*lengths, -1)

    def to_document(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        entries = {
            "space": space_entry(self.space, self.display),
            "features": self._input_entry(),
            "perceptron": {key: packed(array) for key, array in self.perceptron._asdict().items()},
        }
        if self.pretrained:
            step, weights = self.pretrained
            entries["pretrained"] = {"name": NAME, "revision": REVISION, "step": step, "weights": packed(weights)}
        return class_members(self.labels, self.classes), entries

    @classmethod
    def from_document(cls, document: dict[str, Any], names: Sequence[str]) -> Self:
        (space, display), outputs = space_from(document["space"]), int(document["features"]["outputs"])
        encoder, factor = input_from(document["features"], len(space.levels.gain))
        entry = document["perceptron"]
        hidden = len(unpacked(entry["first_bias"], -1))
        shapes = (len(layout(len(encoder.whitening)).levels), hidden), (hidden,), (hidden, outputs), (outputs,)
        perceptron = Perceptron(
            *(unpacked(entry[key], *shape) for key, shape in zip(Perceptron._fields, shapes, strict=True))
        )
        pretrained = _pretrained_from(document["pretrained"], hidden) if "pretrained" in document else None
        labels = class_labels(document["classes"], names, list(range(1, len(perceptron.second_bias) + 1)))
        return cls(space, display, encoder, factor, perceptron, pretrained, np.array(labels, np.uint16), len(names))


def cached_tokens(cache: Cache, raster: Raster, display: Display, step: float) -> "Tokens":
    from ..pretrained.tokens import Tokens

    return cache.reuse("tokens", (display, step), lambda: Tokens(raster, display, step))


def token_places(points: Sequence[Array], factor: int, shape: Sequence[int], grid: Sequence[int]) -> list[Array]:
    """Find rows and columns of the working size on the grid of tokens that covers an image of this `shape`."""
    return [
        ((axis + 0.5) * factor * tokens / pixels - 0.5).clip(0, tokens - 1)
        for axis, pixels, tokens in zip(points, shape, grid, strict=True)
    ]


def _pretrained_from(entry: dict[str, Any], hidden: int) -> Pretrained:
    from ..pretrained.dinov2 import CHANNELS
    from ..pretrained.tokens import LEAST_STEP

    if (entry["name"], entry["revision"]) != (NAME, REVISION):
        raise UsageError(f"it needs the backbone {entry['name']} at {entry['revision']}, which this colorseg lacks")
    if (step := finite([entry["step"]])[0]) < LEAST_STEP:
        raise UsageError(f"its backbone's step must be at least {LEAST_STEP}")
    return Pretrained(step, unpacked(entry["weights"], CHANNELS, hidden))


def _sums(level: Level, weights: Floats, coarse: Floats | None = None) -> Floats:
    """Return the first layer's sums (rows, columns, hidden) on a level, with those of the `coarse` ones above it."""
    features, height, width = level.planes.shape
    sums = (level.planes.reshape(features, -1).T @ weights).reshape(height, width, -1)
    if coarse is not None:
        _add_doubled(coarse, level.top % 2, level.left % 2, sums)
    return sums


@kernel
def _add_doubled(coarse: Floats, top: int, left: int, fine: Floats) -> None:
    """Interpolate. The first point of `fine` lies `top` and `left` half steps past the first of `coarse`."""
    for y in range(fine.shape[0]):
        upper, lower = coarse[(y + top) // 2], coarse[(y + top + 1) // 2]
        for x in range(fine.shape[1]):
            before, after = (x + left) // 2, (x + left + 1) // 2
            a, b, c, d, sums = upper[before], upper[after], lower[before], lower[after], fine[y, x]
            for unit in range(len(sums)):
                sums[unit] += np.float32(0.25) * (a[unit] + b[unit] + c[unit] + d[unit])
