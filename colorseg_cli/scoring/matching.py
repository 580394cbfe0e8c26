"""Say which true class each label stands for: by a rule in each image, or as a model claims for all images."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..reading.class_tables import StoredClass
from ..reading.truth.classes import BACKGROUND, usual_name, values_by_key
from ..reading.truth.values import COLOR, NamedClass, class_name, class_values, is_value, names_of
from ..support.arrays import Counts
from ..support.jit import kernel
from .overlap import UNLABELED, UNMATCHED, Confusion, Overlap

FAR = 1 << 62  # the distance of a column that no path has reached

Classes = Mapping[int, StoredClass]  # a model's, by label

log = logging.getLogger(__name__)


def match(overlap: Overlap, rule: str) -> Counts:
    """Return the class value that each label predicts, or `UNMATCHED`."""
    if rule == "none":
        return overlap.labels
    if rule == "majority":
        order = np.lexsort((-overlap.cells, overlap.columns))
        return overlap.classes[overlap.rows[order[overlap.columns[order].searchsorted(np.arange(len(overlap.labels)))]]]
    owners = assign(overlap.rows, overlap.columns, overlap.cells, (len(overlap.classes), len(overlap.labels)))
    return np.where(owners >= 0, overlap.classes[owners], UNMATCHED)


def assign(rows: Counts, columns: Counts, gains: Counts, shape: tuple[int, int]) -> Counts:
    """Pair rows with columns for the greatest total gain, given a table's positive cells row by row.

    Returns each column's row, or -1. Those that are left over are paired in order, at no gain.
    """
    height, width = shape
    state = np.zeros((7, width + height), np.int64)
    _hungarian(rows.searchsorted(np.arange(height + 1)), columns, gains, state)
    owners, idle_rows = state[0, :width], np.flatnonzero(state[0, width:] >= 0)
    idle_columns = np.flatnonzero(owners < 0)[: len(idle_rows)]
    owners[idle_columns] = idle_rows[: len(idle_columns)]
    return owners


@kernel
def _hungarian(starts: Counts, columns: Counts, gains: Counts, state: Counts) -> None:
    """Add rows one by one along shortest augmenting paths. A search touches only the cells that it passes.

    After the real columns, each row has one of its own with no gain, which stands for staying alone.
    """
    owner, price, distance, parent, seen, held, row_price = (
        state[0], state[1], state[2], state[3], state[4], state[5], state[6]
    )  # fmt: skip
    height = len(starts) - 1
    width = len(owner) - height
    for column in range(len(owner)):
        owner[column], distance[column] = -1, FAR
    for new_row in range(height):
        row, reach, settled, found = new_row, 0, 0, 0  # `seen` lists the settled columns, then the others found
        while row >= 0:
            for cell in range(starts[row], starts[row + 1] + 1):
                alone = cell == starts[row + 1]
                column = width + row if alone else columns[cell]
                through = reach - (0 if alone else gains[cell]) - row_price[row] - price[column]
                if distance[column] == FAR:
                    seen[found] = column
                    found += 1
                if through < distance[column]:
                    distance[column], parent[column] = through, row
            closest = settled
            for place in range(settled + 1, found):  # of equally near columns, a free one ends the search
                gap = distance[seen[place]] - distance[seen[closest]]
                if gap < 0 or (gap == 0 and owner[seen[place]] < 0 <= owner[seen[closest]]):
                    closest = place
            column = seen[closest]
            seen[closest], seen[settled] = seen[settled], column
            row, reach, settled = owner[column], distance[column], settled + 1

        row_price[new_row] = reach
        for place in range(settled - 1):
            price[seen[place]] -= reach - distance[seen[place]]
            row_price[owner[seen[place]]] += reach - distance[seen[place]]
        for place in range(found):
            distance[seen[place]] = FAR
        column = seen[settled - 1]
        while row != new_row:
            row = owner[column] = parent[column]
            held[row], column = column, held[row]


class ModelMatch(NamedTuple):
    rule: str  # "model" if the model says it, and "one-to-one" if the best matching over all images does
    values: dict[int, int]  # by label
    names: dict[int, str]  # by value


def match_model(
    classes: Classes, truth_names: Sequence[NamedClass], pairs: Confusion, palette: Mapping[int, str]
) -> ModelMatch:
    """`pairs` is pooled over all images, and has labels as its predictions. The truth's colors are by value.

    Raises `InputError` if the model and the truth plainly write their classes in different ways.
    """
    classes = classes if truth_names else _as_colored(classes, palette, set(pairs.true.tolist()))
    values = _by_name(classes, truth_names) if truth_names else _by_value(classes)
    rule = "model" if values else "one-to-one"
    if values:
        _check(classes, values, names_of(truth_names), set(pairs.true.tolist()))
    else:
        counts = Overlap.of(*pairs, pairs.predicted != UNLABELED)
        matched = zip(counts.labels.tolist(), match(counts, rule).tolist(), strict=True)
        values = {label: value for label, value in matched if value != UNMATCHED}
    names = {values[label]: name for label, (name, *_) in classes.items() if label in values and not is_value(name)}
    return ModelMatch(rule, values, names | names_of(truth_names))


def _as_colored(classes: Classes, palette: Mapping[int, str], true: set[int]) -> Classes:
    """A model that learned from a palette has indices as its values. Other truth may have the colors themselves."""
    indices = {each.color: each.value for each in classes.values() if each.color and each.value}
    for index, color in palette.items():
        if indices.get(color, str(index)) != str(index):
            raise InputError(
                f"the palettes differ: {color} is index {index} here, but was {indices[color]} in the model's truth; "
                "save the truth as RGB, or with that palette"
            )
    in_colors = {class_values(color)[-1] for color in indices if is_value(color)}
    if palette or not (true - set(_by_value(classes).values())) & in_colors:
        return classes
    return {label: each._replace(value=each.value and each.color) for label, each in classes.items()}


def _by_value(classes: Classes) -> dict[int, int]:
    values = {label: class_values(value)[-1] for label, (_, value, _) in classes.items() if value and is_value(value)}
    return values if all(not value or is_value(value) for _, value, _ in classes.values()) else {}


def _by_name(classes: Classes, truth: Sequence[NamedClass]) -> dict[int, int]:
    """A class whose name the truth lacks goes by its number, if both have one, or gets a value beyond the truth's."""
    known = {each.name.casefold(): each.value for each in truth} | {each.name: each.value for each in truth}
    values = {}
    for label, (name, value, _) in classes.items():
        spellings = (each for text in (value, name) if text for each in (text, usual_name(text).casefold()))
        if (spelled := next((text for text in spellings if text in known), None)) is not None:
            values[label] = known[spelled]
    free = {each.written: each.value for each in truth if is_value(each.written) and each.value not in values.values()}
    values = {label: free[value] for label, (_, value, _) in classes.items() if value and value in free} | values
    background = values_by_key(truth)[BACKGROUND]
    taught_by_name = any(value and not (is_value(value) and is_value(name)) for name, value, _ in classes.values())
    if not set(values.values()) - {background} and not taught_by_name:
        return {}
    strays = classes.keys() - values.keys()
    if len(strays) == 1 and set(values.values()) == names_of(truth).keys() - {background}:
        return values | {strays.pop(): background}  # what the model calls paper or soil, the truth leaves undrawn
    beyond = 1 + max((each.value for each in truth if each.value < COLOR), default=0)
    return values | {label: beyond + label for label in strays}


def _check(classes: Classes, values: Mapping[int, int], truth_names: Mapping[int, str], true: set[int]) -> None:
    if not (unknown := true - set(values.values())):
        return
    theirs = ", ".join(truth_names.get(value) or class_name(value) for value in sorted(unknown)[:10])
    own = ", ".join(name if truth_names else value or name for name, value, _ in classes.values())
    if unknown != {0} and not (true - unknown) - {0}:
        raise InputError(
            f"the model's classes are {own}, but the truth's are {theirs}; "
            "write them alike, or pass --match one-to-one to match them anew in each image"
        )
    hint = "; if 0 means unlabeled, pass --ignore 0" if 0 in unknown and not truth_names else ""
    log.warning("the model has the classes %s, so it is wrong wherever the truth is %s%s", own, theirs, hint)
