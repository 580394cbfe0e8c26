"""Read back the parts of a model file that all labelers have."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Labels
from ..errors import UsageError
from ..features.levels import Levels
from ..features.space import Space
from ..settings import SPACES


def space_from(given: dict[str, Any]) -> Space:
    """Undo `dataclasses.asdict`."""
    levels, display = (Levels(finite(given[key]["black"]), finite(given[key]["gain"])) for key in ("levels", "display"))
    space = Space(given["name"], levels, finite(given["weights"]), bool(given["logarithmic"]), display)
    bands = len(levels.gain)
    dimensions = {"gray": 1, "jk": 2, "bands": bands}.get(space.name, 3)
    if (
        space.name not in ("gray", *SPACES)
        or not (bands == 3 or space.name == "bands" or (space.name, bands) == ("gray", 1))
        or {len(levels.black), len(display.black), len(display.gain)} != {bands}
        or len(space.weights) != dimensions
    ):
        raise UsageError("the parts of its space do not fit together")
    return space


def finite(values: list[Any]) -> tuple[float, ...]:
    numbers = tuple(float(value) for value in values)
    if not np.isfinite(numbers).all():
        raise UsageError("it holds a number that is not finite")
    return numbers


def class_labels(classes: list[dict[str, Any]], names: Sequence[str], numbers: list[int]) -> list[int]:
    """Return the label of each of the clusters `numbers`, from the classes that list them."""
    labels: dict[int, int] = {}
    for entry in classes:
        for number in entry["clusters"]:
            if number not in numbers:
                raise UsageError(f"the class {entry['name']!r} lists cluster {number!r}, which does not exist")
            if number in labels:
                raise UsageError(f"cluster {number} is listed twice; each belongs to one class")
            labels[number] = names.index(str(entry["name"])) + 1
    if missing := [str(number) for number in numbers if number not in labels]:
        raise UsageError(f"no class lists cluster {', '.join(missing)}; each belongs to one class")
    return [labels[number] for number in numbers]


def class_members(labels: Labels, classes: int) -> list[dict[str, Any]]:
    """Undo `class_labels`."""
    return [{"clusters": (np.flatnonzero(labels == label) + 1).tolist()} for label in range(1, classes + 1)]
