"""How users name classes, `leaf+lesion`, and ratios of them, `severity=lesion/leaf+lesion`. Imports nothing heavy."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..errors import UsageError
from ..reading.truth.values import class_name, class_values, is_value
from ..wording import some_of

Names = Mapping[int, str]  # every class by its label, with "" for no name; empty if the classes are not known

MAX_LISTED = 30


class Shares(NamedTuple):
    """A ratio whose classes have been looked up."""

    part: frozenset[int]
    whole: frozenset[int]

    def of(self, pixels: Mapping[int, int]) -> float | None:
        """Divide, given each label's pixel count. A ratio over nothing is None."""
        part, whole = (sum(pixels.get(label, 0) for label in labels) for labels in self)
        return part / whole if whole else None


class Ratio(NamedTuple):
    name: str
    formula: str  # CLASSES/CLASSES

    def resolve(self, names: Names) -> Shares:
        """Look the classes up. A name may itself hold a slash, so each slash is tried as the divider."""
        problem = UsageError(f"the ratio {self.name} divides nothing")
        for slash in re.finditer("/", self.formula):
            part, whole = self.formula[: slash.start()], self.formula[slash.end() :]
            try:
                return Shares(labels_of(part, names), labels_of(whole, names))
            except UsageError as error:
                problem = error
        raise problem


def parse_ratios(texts: Iterable[str]) -> tuple[Ratio, ...]:
    """Check the form of each NAME=CLASSES/CLASSES. The classes are checked by `Ratio.resolve`."""
    ratios: dict[str, Ratio] = {}
    for text in texts:
        name, _, formula = (part.strip() for part in text.partition("="))
        if not re.fullmatch(r"\w[\w .%-]*", name) or "/" not in formula[1:-1]:
            raise UsageError(f"a ratio is NAME=CLASSES/CLASSES, such as severity=lesion/leaf+lesion, not {text!r}")
        if name in ratios:
            raise UsageError(f"two ratios are named {name}")
        ratios[name] = Ratio(name, formula)
    return tuple(ratios.values())


def labels_of(classes: str, names: Names) -> frozenset[int]:
    """Look up names or labels joined by `+`. A name goes before a label, and may hold a plus, as `CD3+` does."""
    by_name: dict[str, set[int]] = {}
    for label, name in names.items():
        if name:
            by_name.setdefault(_plain(name), set()).add(label)
    terms, labels = classes.split("+"), set[int]()
    while terms:
        count = next((n for n in range(len(terms), 1, -1) if _plain("+".join(terms[:n])) in by_name), 1)
        term, terms = _plain("+".join(terms[:count])), terms[count:]
        labels |= by_name.get(term) or _by_value(term, names)
    return frozenset(labels)


def class_list(labels: Collection[int], names: Names | None = None) -> str:
    """Write the first few classes out for a message."""
    named = [(class_name(label), (names or {}).get(label)) for label in sorted(labels)[: MAX_LISTED + 1]]
    return some_of([f"{name} ({label})" if name else label for label, name in named], MAX_LISTED)


def _by_value(term: str, names: Names) -> set[int]:
    values = class_values(term) if is_value(term) else ()
    if labels := names.keys() & values if names else set(values[-1:]):  # a gray's last value is its level
        return labels
    if names:
        raise UsageError(f"there is no class {term!r}; the classes are {class_list(names, names)}")
    raise UsageError(f"there is no class {term!r}; these label maps have no names, so give values such as 2+3")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())
