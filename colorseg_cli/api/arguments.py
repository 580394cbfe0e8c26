"""Turn what callers pass into the library's types, and name the usual mistakes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError, UsageError
from ..reading.block import any_band
from ..reading.raster import Raster
from ..reading.truth.labelmap import LabelMap
from ..reading.truth.soft import hardened
from ..settings import Settings
from ..support.arrays import Array, Bools

FilePath = str | os.PathLike[str]
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Truth:
    """One image's ground truth, as `read_truth` returns it."""

    maps: list[LabelMap]  # one for each person who drew it


def checked(value: object, kind: type[Kind], name: str, hint: str) -> Kind:
    if not isinstance(value, kind):
        raise UsageError(f"{name} takes a {kind.__name__}, not a {type(value).__name__}; {hint}")
    return value


def settings_of(settings: Settings | None) -> Settings:
    hint = "load_settings reads a preset or a file, and single keys go by name, as in clusters=4"
    return Settings() if settings is None else checked(settings, Settings, "settings", hint)


def thread_count(threads: int) -> int:
    if not isinstance(threads, Integral) or threads < 1:
        raise UsageError(f"threads takes a whole number from 1, not {threads!r}")
    return int(threads)


def list_of(items: Iterable[Kind], name: str) -> list[Kind]:
    """Refuse one item where several are meant. An image would be taken for its rows, and a name for its letters."""
    one_image = isinstance(items, np.ndarray) and (items.ndim < 3 or (items.ndim == 3 and name == "images"))
    if (one_image and name != "names") or isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise UsageError(f"{name} takes a list; put a single one in brackets")
    return list(items)


def values_of(ignore: Sequence[int]) -> tuple[int, ...]:
    values = np.ravel(list(ignore) if isinstance(ignore, Iterable) else ignore)
    if values.size and values.dtype.kind not in "iu":
        raise UsageError(f"ignore takes whole numbers, not {ignore!r}")
    return tuple(values.tolist())


def array_of(given: Any) -> Array:
    if isinstance(given, str | bytes | os.PathLike):
        raise UsageError(f"an array is needed here, not the path {given!r}; read and read_truth open files")
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise InputError(f"not an array of numbers: {error}") from None
    if array.dtype == object:
        raise UsageError(f"an array of numbers is needed here, not a {type(given).__name__}")
    return array


def raster_of(image: Array | Raster) -> Raster:
    if getattr(image, "mode", None) in ("P", "PA", "CMYK", "LAB", "HSV", "YCbCr"):  # of an image from Pillow
        raise UsageError("this image's numbers are not RGB; convert it first, or open its file with read")
    return image if isinstance(image, Raster) else Raster.from_array(array_of(image), unmasked(image))


def truths_of(truth: Array | Truth, ignore: Sequence[int]) -> list[LabelMap]:
    return [
        each.without(values_of(ignore))
        for each in (truth.maps if isinstance(truth, Truth) else [hardened(map_of(truth))])
    ]


def map_of(array: Array) -> LabelMap:
    return LabelMap.from_array(array_of(array), unmasked(array))


def unmasked(array: Array) -> Bools | None:
    return any_band(~np.atleast_3d(np.ma.getmaskarray(array))) if np.ma.is_masked(array) else None
