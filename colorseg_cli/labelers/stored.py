"""Read back the parts of a model file that all labelers have."""

from typing import Any

import numpy as np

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
