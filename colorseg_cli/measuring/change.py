"""What became of each class between two dates, over the pixels that both show.

All of it is plain NumPy: for a scene of the usual size, loading Numba would take longer than the comparing.
"""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import numpy as np

from ..errors import CLUSTERED_ALONE, InputError, naming, some_of
from ..reading.block import Block
from ..reading.grid import Grid
from ..reading.ground import label_areas
from ..reading.options import ReadOptions
from ..reading.raster import Raster
from ..reading.scale import PixelSize
from ..reading.truth.files import open_labels
from ..reading.truth.labelmap import LabelMap
from ..reading.truth.values import class_name
from ..support.arrays import Array, Bools, Counts, spans
from ..support.signature import is_signed
from .labels import LabelSource
from .question import FEW_CLASSES, Names
from .scale import Scale
from .tables import HECTARES, Table
from .zones import Zones, ZoneTotals

MAX_CLASSES = 255  # of each date, so that 16 bits hold all pairs
MAX_LISTED_KINDS = 255  # with more, only those that occur get a label
STREAM_ABOVE = 8 << 20  # bytes; a map that is read once is not worth holding
PROBED_ROWS = 3
PART = 1 << 16  # indices
TOO_MANY = f"a label map has over {MAX_CLASSES} values, so it is no map of classes"

Pair = tuple[int, int]  # of the values before and after
Result = TypeVar("Result")


def open_map(
    path: str,
    options: ReadOptions,
    names: Names | None = None,
    onto: Grid | None = None,
    decode: Callable[[Raster], Raster] | None = None,
) -> LabelSource:
    """Open one date, on the grid of the other. `names` are the classes of the `segment` folder that it is in.

    `decode` gives the labels of a corrected map.
    """
    with naming(path):
        raster = open_labels(path, options.max_megapixels, onto, stream_above=STREAM_ABOVE)
        zero_is_class = names is None and not is_signed(path)
        source = LabelSource(decode(raster) if decode else raster, names or dict(raster.class_names), zero_is_class)
        if not source.zero_is_class and not any(source.names.values()):
            raise InputError(CLUSTERED_ALONE)
    return source


def compare(
    before: LabelSource, after: LabelSource, keep: "Callable[[ChangeMap], Result]"
) -> "tuple[ChangeMap, Result]":
    """Compare two maps on one grid. `keep` reads all `rows` of the map of changes, to write or to hold them.

    A map need not say which values it has, so they are guessed from a few rows. If that misses one, `keep` runs again.
    """
    if before.raster.shape != after.raster.shape:
        sizes = (f"{each.raster.width}x{each.raster.height}" for each in (before, after))
        raise InputError("the maps are {} and {}, and have no georeference to align them by".format(*sizes))
    trial = ChangeMap(before, after, ())
    for row in np.linspace(0, before.raster.height, PROBED_ROWS, endpoint=False, dtype=int).tolist():
        trial.rows(slice(row, row + 1))
    before, after = (each._replace(raster=each.raster.buffered()) for each in (before, after))
    found = ChangeMap(before, after, trial.pairs)
    kept = keep(found)
    if not all(map(found.label_of, found.pairs)):
        kept = keep(found := ChangeMap(before, after, found.pairs))
    return found, kept


class ChangeMap:
    """A label for each kind of change, from 1. It is 0 where either date has no data.

    A class is known by its name, whatever its case, or else by its value. `expected` are pairs that are known to occur.
    """

    def __init__(self, before: LabelSource, after: LabelSource, expected: Collection[Pair]) -> None:
        self.place = before.placed_as(after.raster).raster  # whose grid and pixel size the map has
        self.pairs = Counter[Pair]()  # the pixels of each, as far as `rows` has read them
        self._dates, self._lock = (before, after), threading.Lock()
        sides = [_class_names(date.names, {pair[side] for pair in expected}) for side, date in enumerate(self._dates)]
        named = any(before.names.values()) or any(after.names.values())
        if not named:
            _check_palettes([date.raster.palette for date in self._dates], sides)
        listed = [item for side in sides for item in side.items()]
        self._spellings: dict[str, str] = {}
        for _, name in listed if named else sorted(listed):
            self._spellings.setdefault(name.casefold(), name)
        earlier, later = ([self._spelled(name) for name in side.values()] for side in sides)
        if named and earlier and later and set(earlier).isdisjoint(later):
            raise InputError(f"the maps share no class: one has {some_of(earlier)}, and the other {some_of(later)}")
        classes = list(self._spellings.values())
        self._lone = [name for name in classes if named and (name in earlier) != (name in later)]
        occurring, few = set(map(self._kind_of, expected)), len(classes) ** 2 <= MAX_LISTED_KINDS
        self.kinds = [kind for kind in itertools.product(classes, repeat=2) if few or kind in occurring]
        self.dtype = np.min_scalar_type(len(self.kinds))
        self._labels = {kind: label for label, kind in enumerate(self.kinds, 1)}

    @property
    def names(self) -> list[str]:
        return [f"{before} unchanged" if before == after else f"{before} to {after}" for before, after in self.kinds]

    @property
    def unchanged(self) -> Bools:
        return np.array([before == after for before, after in self.kinds], bool)

    @property
    def notes(self) -> list[str]:
        placed = [date for date in self._dates if date.raster.georeference]
        notes = {
            f"only one date has the class {some_of(self._lone)}, so all of it counts as changed": self._lone,
            "only one map has a georeference, and the other is taken to lie on its grid": len(placed) == 1,
            "no pixel has data on both dates": not self.pairs,
        }
        return [note for note, holds in notes.items() if holds]

    def label_of(self, pair: Pair) -> int:
        return self._labels.get(self._kind_of(pair), 0)

    def rows(self, rows: slice) -> Array:
        """Return some rows of the map, and add their pixels to `pairs`."""
        labels, pairs = self._read(rows)
        with self._lock:
            self.pairs += pairs
            if len(self.pairs) > MAX_CLASSES**2:
                raise InputError(TOO_MANY)
        return labels

    def table(self, zones: Zones | None, pixel_size: PixelSize | None) -> Table:
        """Every kind has a row in every zone, unless they are many. A zone without data has no areas."""
        scale = Scale.of(self.place, pixel_size)
        totals, names = (
            (self._in_zones(zones, scale), zones.names) if zones else (self._in_all(scale), np.array([None]))
        )
        size = len(self.kinds) + 1
        cells = totals.zones * size + totals.labels
        if 0 < len(self.kinds) <= FEW_CLASSES:
            listed = np.add.outer(np.arange(len(names)) * size, np.arange(1, size)).ravel()
        else:
            listed = np.union1d(cells, np.flatnonzero(totals.observed == 0) * size)
        (zone, label), at = np.divmod(listed, size), listed.searchsorted(cells)
        area = np.where(totals.observed[zone] > 0, np.bincount(at, totals.area, len(listed)), np.nan)
        before, after = np.array([(None, None), *self.kinds], object)[label].T
        return {
            "zone": names[zone],
            "from": before,
            "to": after,
            "pixels": np.bincount(at, totals.pixels, len(listed)).astype(np.int64),
            "area": area,
            "unit": np.full(len(listed), scale.size.unit, object),
            "hectares": area * HECTARES.get(scale.size.unit, np.nan),
            "observed": totals.observed[zone],
            "label": label,
        }

    def _in_zones(self, zones: Zones, scale: Scale) -> ZoneTotals:
        def read(rows: slice) -> Block:
            return Block(self._read(rows)[0][..., None], None)

        raster = Raster(*self.place.shape, 1, self.dtype.name, read, self.place.stored_rows)
        return zones.totals(LabelSource(raster, {}, zero_is_class=False), scale)

    def _in_all(self, scale: Scale) -> ZoneTotals:
        """The pixels are counted already."""
        labels = np.array(list(map(self.label_of, self.pairs)), np.int64)
        pixels = np.bincount(labels - 1, list(self.pairs.values()), len(self.kinds)).astype(np.int64)
        on_ground = label_areas(self.place.grid, lambda rows: self._read(rows)[0], pixels) if scale.ground else None
        areas = pixels.astype(float) * float(scale.size.x * scale.size.y) if on_ground is None else on_ground
        found, observed = np.flatnonzero(pixels), np.array([pixels.sum() / (self.place.height * self.place.width)])
        pixels = pixels[found]
        return ZoneTotals(0 * found, found + 1, pixels, pixels.astype(float), areas[found], observed, np.ones(1, bool))

    def _spelled(self, name: str) -> str:
        return self._spellings.get(name.casefold(), name)

    def _kind_of(self, pair: Pair) -> tuple[str, ...]:
        names = (date.names.get(value) or class_name(value) for date, value in zip(self._dates, pair, strict=True))
        return tuple(map(self._spelled, names))

    def _read(self, rows: slice) -> tuple[Array, Counter[Pair]]:
        first, second = (_indexed(date, rows) for date in self._dates)
        shape = len(first.values) + 1, len(second.values) + 1  # of a table with a cell for each pair of ids
        codes = np.multiply(first.ids, shape[1], dtype=np.min_scalar_type(shape[0] * shape[1]), casting="unsafe")
        np.add(codes, second.ids, out=codes, casting="unsafe")
        counts = _histogram(codes.reshape(-1), shape[0] * shape[1]).reshape(shape)
        counts[1:][(first.values == 0) & (not self._dates[0].zero_is_class)] = 0
        counts[:, 1:][:, (second.values == 0) & (not self._dates[1].zero_is_class)] = 0
        table, pairs = np.zeros(shape, self.dtype), Counter[Pair]()
        for one, other in np.argwhere(counts[1:, 1:]).tolist():
            pair = int(first.values[one]), int(second.values[other])
            table[one + 1, other + 1], pairs[pair] = self.label_of(pair), int(counts[one + 1, other + 1])
        return _looked_up(table.reshape(-1), codes.reshape(-1)).reshape(codes.shape), pairs


def _class_names(names: Names, values: set[int]) -> dict[int, str]:
    if len(values) > MAX_CLASSES:
        raise InputError(TOO_MANY)
    return {value: names.get(value) or class_name(value) for value in sorted(values.union(names))}


def _check_palettes(palettes: Sequence[Array | None], values: Sequence[Collection[int]]) -> None:
    """Image editors number a palette's colors anew in each file. A palette that repeats a color is only a display."""
    first, second = (
        {} if palette is None else {palette[value].tobytes().hex(): value for value in side if value < len(palette)}
        for palette, side in zip(palettes, values, strict=True)
    )
    for color, value in first.items() if [len(first), len(second)] == list(map(len, values)) else ():
        if second.get(color, value) != value:
            raise InputError(f"#{color} is {value} in one palette and {second[color]} in the other; save both as RGB")


def _indexed(date: LabelSource, rows: slice) -> LabelMap:
    labels = LabelMap.from_array(*date.raster.read(rows))
    if len(labels.values) > MAX_CLASSES + 1:
        raise InputError(TOO_MANY)
    return labels


def _histogram(codes: Array, size: int) -> Counts:
    """NumPy widens every index to 64 bits, so bytes are counted two at a time, and in parts that stay in the cache."""
    if codes.itemsize > 1 or len(codes) % 2:
        parts = (np.bincount(codes[part], minlength=size) for part in spans(len(codes), PART))
        return sum(parts, np.zeros(size, np.int64))
    both = _histogram(codes.view(np.uint16), 256 * size).reshape(size, 256)[:, :size]
    return both.sum(axis=0) + both.sum(axis=1)


def _looked_up(table: Array, codes: Array) -> Array:
    """Return `table[codes]`, by the means of `_histogram`."""
    if codes.itemsize > 1 or table.itemsize > 1 or len(codes) % 2:
        labels = np.empty(len(codes), table.dtype)
        for part in spans(len(codes), PART):
            table.take(codes[part], out=labels[part], mode="wrap")
        return labels
    both = table.take(np.arange(256 * len(table), dtype=np.uint16).view(np.uint8), mode="wrap").view(np.uint16)
    return _looked_up(both, codes.view(np.uint16)).view(np.uint8)
