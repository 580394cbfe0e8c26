"""Say which true class each of a model's classes is. That holds for all images, also where the model errs."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import InputError
from ..reading.class_tables import StoredClass
from ..reading.truth.classes import BACKGROUND
from ..reading.truth.values import class_name, class_values, is_value
from .confusion import UNLABELED, UNMATCHED, Confusion
from .matching import match
from .overlap import Overlap

Classes = Mapping[int, StoredClass]  # a model's, by label

log = logging.getLogger(__name__)


class Meaning(NamedTuple):
    rule: str  # "model" if the model says it, and "one-to-one" if the best matching over all images does
    values: dict[int, int]  # by label
    names: dict[int, str]  # by value


def meaning_of(classes: Classes, truth_names: tuple[str, ...], pairs: Confusion, palette: Mapping[int, str]) -> Meaning:
    """`pairs` is pooled over all images, and has labels as its predictions. The truth's names and colors are by value.

    Raises `InputError` if the model and the truth plainly write their classes in different ways.
    """
    classes = classes if truth_names else _as_colored(classes, palette, set(pairs.true.tolist()))
    values = _by_name(classes, truth_names) if truth_names else _by_value(classes)
    rule = "model" if values else "one-to-one"
    if values:
        _check(classes, values, truth_names, set(pairs.true.tolist()))
    else:
        counts = Overlap.of(*pairs, pairs.predicted != UNLABELED)
        matched = zip(counts.labels.tolist(), match(counts, rule).tolist(), strict=True)
        values = {label: value for label, value in matched if value != UNMATCHED}
    names = {values[label]: name for label, (name, *_) in classes.items() if label in values and not is_value(name)}
    return Meaning(rule, values, names | dict(enumerate(truth_names)))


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


def _by_name(classes: Classes, truth_names: tuple[str, ...]) -> dict[int, int]:
    """A class that the truth lacks gets a value beyond the truth's."""
    known = {name.casefold(): value for value, name in enumerate(truth_names)}
    known |= {name: value for value, name in enumerate(truth_names)}  # an exact spelling goes first
    values = {}
    for label, (name, value, _) in classes.items():
        spellings = (spelled for text in (value, name) if text for spelled in (text, text.casefold()))
        values[label] = next((known[text] for text in spellings if text in known), len(truth_names) + label)
    strays = [label for label, value in values.items() if value >= len(truth_names)]
    taught_by_name = any(value and not (is_value(value) and is_value(name)) for name, value, _ in classes.values())
    if not any(0 < value < len(truth_names) for value in values.values()) and not taught_by_name:
        return {}
    if len(strays) == 1 and set(values.values()) - {values[strays[0]]} == set(range(1, len(truth_names))):
        values[strays[0]] = known[BACKGROUND]  # what the model calls paper or soil, the truth leaves undrawn
    return values


def _check(classes: Classes, values: Mapping[int, int], truth_names: tuple[str, ...], true: set[int]) -> None:
    if not (unknown := true - set(values.values())):
        return
    theirs = ", ".join(truth_names[value] if truth_names else class_name(value) for value in sorted(unknown)[:10])
    own = ", ".join(name if truth_names else value or name for name, value, _ in classes.values())
    if unknown != {0} and not (true - unknown) - {0}:
        raise InputError(
            f"the model's classes are {own}, but the truth's are {theirs}; "
            "write them alike, or pass --match one-to-one to match them anew in each image"
        )
    hint = "; if 0 means unlabeled, pass --ignore 0" if 0 in unknown and not truth_names else ""
    log.warning("the model has the classes %s, so it is wrong wherever the truth is %s%s", own, theirs, hint)
