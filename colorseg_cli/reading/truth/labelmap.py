"""Label maps, and the legend that a set of them shares."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...support.arrays import Array, Bools, Counts
from ..raster import BLOCK_PIXELS
from .values import COLOR, NamedClass, class_name

DIRECT_RANGE = 256  # values below this serve as indices; larger ones are numbered
TABLE_RANGE = 1 << 22


class Points(NamedTuple):
    """Each point of a layer that has a class, in the file's order, also those that share a pixel."""

    rows: Counts  # -1 for a point off the image
    columns: Counts
    ids: Counts  # as in `LabelMap`


class LabelMap(NamedTuple):
    """Pixel i has the value `values[ids[i] - 1]`, or no data if its id is 0. Not every id has to occur."""

    ids: Array  # (height, width), in uint8 or, if there are too many values for that, int32
    values: Counts  # ascending
    complete: bool  # whether every pixel has data
    names: tuple[NamedClass, ...] = ()  # of all truth files, if any has names
    palette: Array | None = None  # (values, 3): by value, if the file has one
    see_through: bool = False  # whether transparent pixels were taken as unlabeled, though they may be background
    notes: tuple[str, ...] = ()  # what the user should hear about how the file was read
    points: Points | None = None  # if the truth has any

    @staticmethod
    def from_array(array: Array, valid: Bools | None = None) -> "LabelMap":
        """Index a map of whole numbers (height, width), or of 8-bit colors (height, width, 3)."""
        array = one_band(array)
        if array.dtype.kind == "f":
            valid = np.isfinite(array) & (True if valid is None else valid)
            array = np.where(valid, array, 0)
            if (np.abs(array) > 2**53).any() or (array % 1).any():
                raise InputError("a label map holds whole numbers, and this one does not")
            array = array.astype(np.int64)
        low, high = int(array.min()), int(array.max())
        if low >= 0 and high < DIRECT_RANGE:
            values, ids = np.arange(high + 1), array.astype(id_type(high + 1), order="C")
            ids += 1
        elif low >= 0 and high < TABLE_RANGE:
            present = np.zeros(high + 1, bool)
            present[array] = True
            values = np.flatnonzero(present)
            ids = present.cumsum(dtype=id_type(len(values))).take(array)
        else:
            values = np.unique(array).astype(np.int64)
            ids = np.ascontiguousarray(np.searchsorted(values, array.astype(np.int64)) + 1, id_type(len(values)))
        return LabelMap(ids, values, True).only(valid)

    @staticmethod
    def stacked(parts: "Sequence[LabelMap]") -> "LabelMap":
        """Join blocks of rows that were indexed apart."""
        if len(parts) == 1:
            return parts[0]
        direct = all(part.values[0] == 0 and part.values[-1] < DIRECT_RANGE for part in parts)
        values = np.unique(np.concatenate([part.values if direct else part.occurring() for part in parts]))
        values, dtype = values if len(values) else np.arange(1), id_type(len(values))
        ids = np.empty((sum(len(part.ids) for part in parts), parts[0].ids.shape[1]), dtype)
        for part, rows in zip(parts, np.split(ids, np.cumsum([len(part.ids) for part in parts[:-1]])), strict=True):
            alike = np.array_equal(part.values, values[: len(part.values)])
            rows[:] = part.ids if alike else np.append(0, values.searchsorted(part.values) + 1).take(part.ids)
        return LabelMap(ids, values, all(part.complete for part in parts))

    def only(self, keep: Bools | None) -> "LabelMap":
        return self if keep is None or keep.all() else self._replace(ids=self.ids * keep, complete=False)

    def without(self, values: Iterable[int | str]) -> "LabelMap":
        """Treat the pixels with these values as holding no data."""
        keep, numbers = None, with_indices([value for value in values if not isinstance(value, str)], self.palette)
        for index in np.flatnonzero(np.isin(self.values, numbers)) if numbers else ():
            keep = (self.ids != index + 1) & (True if keep is None else keep)
        return self.only(keep)

    def translated(self, values: Mapping[int, int]) -> "LabelMap":
        """Give each pixel the value that `values` has for its own, and no data if it has none."""
        merged = np.unique(list(values.values()) or [0])
        ids = [0, *(merged.searchsorted(values[old]) + 1 if old in values else 0 for old in self.values.tolist())]
        new = np.array(ids, id_type(len(merged)))[self.ids]
        return self._replace(ids=new, values=merged, complete=bool(new.all()), palette=None)

    def covered_by(self, top: "LabelMap") -> "LabelMap":
        """Take the class from `top` wherever that has one."""
        if top.complete:
            return top
        values = np.union1d(self.values, top.values)
        low, high = (
            np.append(0, values.searchsorted(each.values) + 1).astype(id_type(len(values))) for each in (self, top)
        )
        ids, points = np.where(top.ids > 0, high[top.ids], low[self.ids]), []
        if self.points:
            rows, columns, own = self.points
            showing = (rows < 0) | (top.ids[rows, columns] == 0)
            points.append((rows[showing], columns[showing], low[own[showing]]))
        if top.points:
            points.append((*top.points[:2], high[top.points.ids]))
        joined = (
            Points(*(np.concatenate(each, dtype=np.int64) for each in zip(*points, strict=True))) if points else None
        )
        see_through, notes = self.see_through and top.see_through, self.notes + top.notes
        return LabelMap(ids, values, bool(ids.all()), top.names, self.palette, see_through, notes, joined)

    def occurring(self) -> Counts:
        """Return the values that some pixel has. Only the first pixel of each run is looked at, which is faster."""
        ids = self.ids.reshape(-1)
        present = np.zeros(len(self.values) + 1, bool)
        for start in range(0, len(ids), BLOCK_PIXELS):
            part = ids[start : start + BLOCK_PIXELS]
            present[part[0]] = present[part[1:][part[1:] != part[:-1]]] = True
        return self.values[present[1:]]

    def check_shape(self, shape: tuple[int, ...], partner: str) -> None:
        if self.ids.shape != shape:
            height, width = self.ids.shape
            raise InputError(f"the truth is {width}x{height} but the {partner} is {shape[1]}x{shape[0]}")


def id_type(values: int) -> np.dtype[Any]:
    return np.dtype(np.uint8 if values < 1 << 8 else np.int32)


def with_indices(values: list[int], palette: Array | None) -> list[int]:
    """Add the indices that a palette has for the colors among `values`."""
    if palette is None or not values:
        return values
    return values + np.flatnonzero(np.isin(COLOR + palette.astype(np.int64) @ (1 << 16, 1 << 8, 1), values)).tolist()


def one_band(array: Array) -> Array:
    while array.ndim > 2 and 1 in array.shape and not (array.ndim == 3 and array.shape[2] == 3):
        array = array.squeeze(array.ndim - 1 if array.shape[-1] == 1 else array.shape.index(1))
    if array.ndim == 3 and array.shape[2] == 3:
        red, green, blue = np.moveaxis(array, 2, 0)
        gray = (red == green) & (green == blue)
        if gray.all():
            array = red
        elif array.dtype == np.uint8:  # grays keep their level, so that black is 0 with or without colors beside it
            array = np.where(gray, red, COLOR | red.astype(np.int64) << 16 | green.astype(np.int64) << 8 | blue)
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "buif":
        raise InputError(f"a label map has one band of numbers or three of 8-bit color, not the shape {array.shape}")
    return array.astype(np.uint8) if array.dtype.kind == "b" else array


# Check that a class is written the same way in all truth files, which no single file can show.

WHITES = (1, 255, 65535)  # what programs write for "on" in a mask of two classes


class Legend(NamedTuple):
    """The classes that occur in one truth."""

    values: tuple[int, ...]
    names: tuple[str, ...] = ()  # for each of `values`, if the classes are named
    colors: tuple[str, ...] = ()  # likewise, if the file has a palette
    see_through: bool = False  # see `LabelMap`
    written: tuple[str, ...] = ()  # with `names`; see `NamedClass`


def legend_of(truth: LabelMap, occurring: Counts | None = None) -> Legend:
    """`occurring` spares looking for the values, if they are known."""
    values = tuple((truth.occurring() if occurring is None else occurring).tolist())
    palette = truth.palette
    listed = palette is not None and max(values, default=0) < len(palette)
    colors = tuple(f"#{palette[value].tobytes().hex()}" for value in values) if palette is not None and listed else ()
    known = {each.value: each for each in truth.names}
    named = [known.get(value) or NamedClass(value, class_name(value), class_name(value)) for value in values if known]
    names, written = tuple(each.name for each in named), tuple(each.written for each in named)
    return Legend(values, names, colors, truth.see_through, written)


def classes_of(legends: Iterable[tuple[str, Legend]]) -> dict[int, str]:
    """Return each class's value and its name or number, in order, given each truth's legend and its image's name.

    Raises `InputError` if the files may mean different things by their values.
    """
    images = {legend: name for name, legend in reversed(list(legends)) if legend.values}  # the first of each kind
    _check_names(images)
    _check_whites(images)
    _check_palettes(images)
    classes = {
        value: name
        for legend in images
        for value, name in zip(legend.values, legend.names or map(class_name, legend.values), strict=False)
    }
    for legend, name in images.items() if len(classes) == 1 else ():
        check_background(legend, f"the truth of {name}")
    return dict(sorted(classes.items()))


def written_in(legends: Iterable[Legend]) -> dict[int, str]:
    """Return how the files write each class: as a number, as a color, or by its name alone."""
    texts = ((legend.values, legend.written or map(class_name, legend.values)) for legend in legends)
    return {value: text for values, written in texts for value, text in zip(values, written, strict=True)}


def palette_of(legends: Iterable[Legend]) -> dict[int, str]:
    """Return the colors of the values, as far as they tell the classes apart."""
    telling = (legend for legend in legends if len(set(legend.colors)) == len(legend.values))
    return {value: color for legend in telling for value, color in zip(legend.values, legend.colors, strict=True)}


def check_background(legend: Legend, subject: str = "the truth") -> None:
    """Refuse a single class that was painted on a transparent layer, since any constant label would fit it."""
    if legend.see_through and len(legend.values) == 1:
        raise InputError(
            f"{subject} has one class, and is otherwise transparent or nodata; pass --outside background if the rest "
            "is background, or --outside ignore if it is unlabeled"
        )


def _check_names(images: Mapping[Legend, str]) -> None:
    kinds = {bool(legend.names): name for legend, name in images.items()}
    if len(kinds) > 1:
        raise InputError(
            f"the truth of {kinds[True]} has named classes but that of {kinds[False]} has numbers; use one kind"
        )


def _check_whites(images: Mapping[Legend, str]) -> None:
    marks = [(set(legend.values) - {0}, name) for legend, name in images.items() if not legend.names]
    if all(len(values) < 2 and values <= set(WHITES) for values, _ in marks):
        whites = {class_name(value): name for values, name in marks for value in values}
        if len(whites) > 1:
            (one, first), (other, second), *_ = sorted(whites.items())
            raise InputError(
                f"the truth of {first} marks its class with {one}, but that of {second} with {other}; "
                f"save all masks alike, or pass --ignore {other} if that means unlabeled"
            )


def _check_palettes(images: Mapping[Legend, str]) -> None:
    """Image editors number a palette's colors anew in each file. A palette that repeats a color is only a display."""
    in_colors = next((name for legend, name in images.items() if legend.values[-1] >= COLOR), None)
    indexed = next((name for legend, name in images.items() if legend.colors and any(legend.values)), None)
    if in_colors and indexed:
        raise InputError(f"the truth of {indexed} has a palette, but that of {in_colors} is RGB; save all masks alike")
    seen: dict[int | str, tuple[tuple[int, str], str]] = {}
    for legend, name in images.items():
        if len(set(legend.colors)) == len(legend.values):
            for entry in zip(legend.values, legend.colors, strict=True):
                for key in entry:
                    other, owner = seen.setdefault(key, (entry, name))
                    if other != entry:
                        raise InputError(
                            f"the palettes differ: index {entry[0]} is {entry[1]} in the truth of {name}, but index "
                            f"{other[0]} is {other[1]} in that of {owner}; save the masks as RGB, or with one palette"
                        )
