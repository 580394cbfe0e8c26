"""How truth values are written and read back. Imports nothing heavy."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...errors import UsageError

COLOR = 1 << 56  # set in the value of a class that a color stands for
GRAY = 0x010101  # a gray color is its level times this
ONLY, NOT, CLEAR_BITS, ANY = "", "not:", "clear-bits:", "any"  # how the forms of `--mask-values` start


def class_name(value: int) -> str:
    """Write a truth value as a number or, if it came from a color mask, as #rrggbb."""
    return f"#{value - COLOR:06x}" if value >> 24 == COLOR >> 24 else str(value)


def class_values(name: str) -> tuple[int, ...]:
    """Return the values that a number or #rrggbb stands for: a gray level is the same class written either way."""
    if name.startswith("#") and len(name) == 7:
        color = int(name[1:], 16)
        return (COLOR + color, color & 255) if color % GRAY == 0 else (COLOR + color,)
    return (int(name),)


def is_value(text: str) -> bool:
    """Tell a number or a color from a class's name."""
    return bool(re.fullmatch(r"[-+]?\d{1,18}|#[0-9a-fA-F]{6}", text))


def values_or_names(texts: Iterable[str]) -> tuple[int | str, ...]:
    """Read comma-separated lists of numbers, colors and class names."""
    parts = [part.strip() for text in texts for part in text.split(",") if part.strip()]
    return tuple(item for part in parts for item in (class_values(part) if is_value(part) else (part,)))


class NamedClass(NamedTuple):
    """A true class that has a name."""

    value: int  # which it has in all truth files, once they are read
    name: str
    written: str  # the number or color that label maps without names have for it or, if that is unknown, its name


def names_of(classes: Iterable[NamedClass]) -> dict[int, str]:
    return {each.value: each.name for each in classes}


class MaskValues(NamedTuple):
    """Which of a mask's values let a pixel through. By default, all but black do."""

    form: str = ONLY
    items: tuple[int | str, ...] = ()  # values and class names, or bits

    @staticmethod
    def parse(text: str) -> "MaskValues":
        text = text.strip()
        if text.lower() == ANY:
            return MaskValues(ANY)
        form = next(start for start in (NOT, CLEAR_BITS, ONLY) if text.lower().startswith(start))
        items = values_or_names([text[len(form) :]])
        if text and not items:
            raise UsageError(f"--mask-values needs at least one value, which {text!r} does not have")
        if form == CLEAR_BITS and not all(bit in range(64) for bit in items):
            raise UsageError(f"{CLEAR_BITS} takes the numbers of bits, from 0 for the lowest to 63, not {text!r}")
        return MaskValues(form, items)

    def __str__(self) -> str:
        return self.form + ",".join(item if isinstance(item, str) else class_name(item) for item in self.items)
