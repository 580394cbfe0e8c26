"""What became of each class between two dates, over the pixels that both show."""

import itertools
import threading
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, naming, some_of
from ..reading.block import Block
from ..reading.grid import Grid
from ..reading.ground import label_areas
from ..reading.options import ReadOptions
from ..reading.raster import Raster
from ..reading.scale import PixelSize
from ..reading.truth.files import open_labels, open_values
from ..reading.truth.labelmap import LabelMap
from ..reading.truth.paired import Paired
from ..reading.truth.values import class_name
from ..scoring.overlap import count_pairs
from ..spatial.store import LabelStore, new_store
from ..support.arrays import Array, Counts, Labels
from ..support.jit import kernel
from ..support.signature import is_signed
from .labels import LabelSource, label_rows
from .question import FEW_CLASSES, Names
from .scale import Scale
from .tables import HECTARES, Table
from .zones import Zones, ZoneTotals

MAX_CLASSES = 255  # of each date, so that 16 bits hold all pairs
MAX_LISTED_KINDS = 255  # with more, only those that occur get a label
TOO_MANY = f"a label map has over {MAX_CLASSES} values, so it is no map of classes"
CLUSTERED_ALONE = (
    "each image was clustered alone, so its labels mean nothing in another; "
    "fit one model, and segment both dates with --model"
)

Pair = tuple[int, int]  # of the values before and after


@dataclass(frozen=True)
class ChangeMap:
    """A label for each kind of change, from 1. It is 0 where either date has no data."""

    kinds: list[tuple[str, str]]  # the class before and the class after
    pixels: Counts  # of each kind
    place: Raster  # whose grid and pixel size it has
    notes: list[str]
    _codes: LabelStore
    _labels: Array  # by code

    @property
    def names(self) -> list[str]:
        return [f"{before} unchanged" if before == after else f"{before} to {after}" for before, after in self.kinds]

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return self._labels.dtype

    def rows(self, rows: slice) -> Array:
        codes = self._codes[rows]
        labels = np.empty(codes.shape, self.dtype)
        _translate(codes.reshape(-1), self._labels, labels.reshape(-1))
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
        }

    def _in_zones(self, zones: Zones, scale: Scale) -> ZoneTotals:
        stored_rows = int(self.place.streamed)
        raster = Raster(
            *self.place.shape, 1, self.dtype.name, lambda rows: Block(self.rows(rows)[..., None], None), stored_rows
        )
        return zones.totals(LabelSource(raster, {}, zero_is_class=False), scale)

    def _in_all(self, scale: Scale) -> ZoneTotals:
        """The pixels are counted already."""
        on_ground = label_areas(self.place.grid, self.rows, self.pixels) if scale.ground else None
        areas = self.pixels.astype(float) * float(scale.size.x * scale.size.y) if on_ground is None else on_ground
        found = np.flatnonzero(self.pixels)
        observed = np.array([self.pixels.sum() / (self.place.height * self.place.width)])
        pixels = self.pixels[found]
        return ZoneTotals(0 * found, found + 1, pixels, pixels.astype(float), areas[found], observed, np.ones(1, bool))


def open_map(path: str, options: ReadOptions, names: Names | None = None, onto: Grid | None = None) -> LabelSource:
    """Open one date, on the grid of the other. `names` are the classes of the `segment` folder that it is in."""
    with naming(path):
        if onto is None:
            raster = open_labels(path, options.max_megapixels)
        else:
            raster = open_values(path, Paired((path,)), onto, options)
        source = LabelSource(raster, dict(raster.class_names), zero_is_class=not is_signed(path))
        source = source if names is None else source.of_segment(names)
        if not source.zero_is_class and not any(source.names.values()):
            raise InputError(CLUSTERED_ALONE)
    return source


def change_map(before: LabelSource, after: LabelSource) -> ChangeMap:
    """Compare two maps on one grid. A class is known by its name, whatever its case, or else by its value."""
    if before.raster.shape != after.raster.shape:
        sizes = (f"{each.raster.width}x{each.raster.height}" for each in (before, after))
        raise InputError("the maps are {} and {}, and have no georeference to align them by".format(*sizes))
    codes, pairs = _encode(before, after)
    spellings: dict[str, str] = {}
    sides = []
    for source, values in zip((before, after), ({pair[side] for pair in pairs} for side in (0, 1)), strict=True):
        names = _class_names(source.names, values)
        sides.append({value: spellings.setdefault(name.casefold(), name) for value, name in names.items()})
    earlier, later = (list(dict.fromkeys(side.values())) for side in sides)
    named = any(before.names.values()) or any(after.names.values())
    if named and earlier and later and set(earlier).isdisjoint(later):
        raise InputError(f"the maps share no class: one has {some_of(earlier)}, and the other {some_of(later)}")
    lone = [name for name in spellings.values() if named and (name in earlier) != (name in later)]

    found = {(sides[0][first], sides[1][second]) for first, second in pairs}
    order = {name: index for index, name in enumerate(spellings.values() if named else _by_value(sides))}
    every = itertools.product(order, order) if len(order) ** 2 <= MAX_LISTED_KINDS else found
    kinds = sorted(every, key=lambda kind: (order[kind[0]], order[kind[1]]))
    numbers = {kind: label for label, kind in enumerate(kinds, 1)}
    labels, pixels = np.zeros(len(pairs) + 1, np.min_scalar_type(len(kinds))), np.zeros(len(kinds) + 1, np.int64)
    for (first, second), (code, count) in pairs.items():
        labels[code] = numbers[sides[0][first], sides[1][second]]
        pixels[labels[code]] += count
    notes = [f"only one date has the class {some_of(lone)}, so all of it counts as changed"] if lone else []
    notes += [] if pairs else ["no pixel has data on both dates"]
    return ChangeMap(kinds, pixels[1:], before.raster, notes, codes, labels)


def _class_names(names: Names, values: set[int]) -> dict[int, str]:
    if len(values) > MAX_CLASSES:
        raise InputError(TOO_MANY)
    return {value: names.get(value) or class_name(value) for value in sorted(values.union(names))}


def _by_value(sides: Iterable[dict[int, str]]) -> list[str]:
    return [name for _, name in sorted({item for side in sides for item in side.items()})]


def _encode(before: LabelSource, after: LabelSource) -> tuple[LabelStore, dict[Pair, list[int]]]:
    """Read both maps once, and store a code for each pixel's pair of values. Also return each pair's code and pixels.

    Codes are given out as the pairs turn up, since a map need not say which values it has.
    """
    codes, later, lock = new_store(before.raster), after.raster.buffered(), threading.Lock()
    pairs: dict[Pair, list[int]] = {}

    def visit(rows: slice, block: Block) -> None:
        first, second = LabelMap.from_array(*block), LabelMap.from_array(*later.read(rows))
        if max(len(first.values), len(second.values)) > MAX_CLASSES + 1:
            raise InputError(TOO_MANY)
        ids = first.ids.reshape(-1), second.ids.reshape(-1)
        counts = np.zeros((len(first.values) + 1, len(second.values) + 1), np.int64)
        count_pairs(*ids, counts)
        counts[np.append(True, (first.values == 0) & (not before.zero_is_class))] = 0
        counts[:, np.append(True, (second.values == 0) & (not after.zero_is_class))] = 0
        table = np.zeros(counts.shape, np.uint16)
        with lock:
            for one, other in np.argwhere(counts).tolist():
                entry = pairs.setdefault(
                    (int(first.values[one - 1]), int(second.values[other - 1])), [len(pairs) + 1, 0]
                )
                if len(pairs) > MAX_CLASSES**2:
                    raise InputError(TOO_MANY)
                table[one, other], entry[1] = entry[0], entry[1] + int(counts[one, other])
        coded = np.empty(first.ids.shape, np.uint16)
        _look_up(*ids, table, coded.reshape(-1))
        codes[rows] = coded

    for _ in before.raster.map(visit, step=label_rows(before.raster.width)):
        pass
    return codes, pairs


@kernel
def _look_up(first: Array, second: Array, table: Labels, codes: Labels) -> None:
    for i in range(len(codes)):
        codes[i] = table[np.uint32(first[i]), np.uint32(second[i])]


@kernel
def _translate(codes: Labels, table: Array, labels: Array) -> None:
    for i in range(len(codes)):
        labels[i] = table[codes[i]]
