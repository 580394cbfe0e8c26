"""Check that a class is written the same way in all truth files, which no single file can show."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...arrays import Counts
from ...errors import InputError
from .labelmap import LabelMap
from .values import COLOR, class_name

WHITES = (1, 255, 65535)  # what programs write for "on" in a mask of two classes


class Legend(NamedTuple):
    """The classes that occur in one truth."""

    values: tuple[int, ...]
    names: tuple[str, ...] = ()  # by value, if the classes are named
    colors: tuple[str, ...] = ()  # for each of `values`, if the file has a palette
    see_through: bool = False  # see `LabelMap`


def legend_of(truth: LabelMap, occurring: Counts | None = None) -> Legend:
    """`occurring` spares looking for the values, if they are known."""
    values = tuple((truth.occurring() if occurring is None else occurring).tolist())
    palette = truth.palette
    listed = palette is not None and max(values, default=0) < len(palette)
    colors = tuple(f"#{palette[value].tobytes().hex()}" for value in values) if palette is not None and listed else ()
    return Legend(values, truth.names, colors, truth.see_through)


def classes_of(legends: Iterable[tuple[str, Legend]]) -> dict[int, str]:
    """Return each class's value and how it is written, in order, given each truth's legend and its image's name.

    Raises `InputError` if the files may mean different things by their values.
    """
    images = {legend: name for name, legend in reversed(list(legends)) if legend.values}  # the first of each kind
    _check_names(images)
    _check_whites(images)
    _check_palettes(images)
    classes = {
        value: legend.names[value] if legend.names else class_name(value)
        for legend in images
        for value in legend.values
    }
    for legend, name in images.items() if len(classes) == 1 else ():
        check_background(legend, f"the truth of {name}")
    return dict(sorted(classes.items()))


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
