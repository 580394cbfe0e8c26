"""Give a model's classes the names that the user chose."""

from collections.abc import Mapping, Sequence

from ..errors import UsageError
from ..reading.truth.values import class_values


def class_names(classes: Mapping[int, str], names: Sequence[str]) -> tuple[str, ...]:
    """Name `classes`, which say how each value is written. `names` are in their order, or each is `VALUE=NAME`."""
    values, defaults = list(classes), list(classes.values())
    if not names:
        return tuple(defaults)
    pairs = [name.partition("=") for name in names]
    if all(key and equals for key, equals, _ in pairs):
        try:
            written = {text: (value,) for value, text in classes.items()}
            given = {value: name for key, _, name in pairs for value in written.get(key) or class_values(key)}
        except ValueError:
            given = {}
        names = [given[value] for value in values if value in given] if len(pairs) == len(values) else []
    elif any(default.startswith("#") for default in defaults):
        example = ",".join(f"{default}=NAME" for default in defaults)
        raise UsageError(f"colors have no obvious order, so say which is which: --names '{example}'")
    if len(set(names)) != len(names) or len(names) != len(values):
        hint = "; if 0 means unlabeled, pass --ignore 0" if defaults[0] == "0" else ""
        raise UsageError(f"give one different name for each of the classes {', '.join(defaults)}{hint}")
    return tuple(names)
