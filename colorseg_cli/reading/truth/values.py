"""How truth values are written and read back. Imports nothing heavy."""

import re
from collections.abc import Iterable

COLOR = 1 << 56  # set in the value of a class that a color stands for
GRAY = 0x010101  # a gray color is its level times this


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


def choices_text(choices: Iterable[int | str]) -> str:
    """Undo `values_or_names`."""
    return ",".join(choice if isinstance(choice, str) else class_name(choice) for choice in choices)
