"""Give a model's classes the names that the user chose."""

from collections.abc import Sequence

from ..errors import UsageError
from ..reading.truth.labelmap import class_name, class_values


def class_names(values: Sequence[int], names: Sequence[str]) -> tuple[str, ...]:
    """Name the classes with these values. `names` are in their order, or each is `VALUE=NAME`."""
    defaults = [class_name(value) for value in values]
    if not names:
        return tuple(defaults)
    pairs = [name.partition("=") for name in names]
    if all(key and equals for key, equals, _ in pairs):
        try:
            given = {value: name for key, _, name in pairs for value in class_values(key)}
        except ValueError:
            given = {}
        names = [given[value] for value in values if value in given] if len(pairs) == len(values) else []
    elif any(default.startswith("#") for default in defaults):
        example = ",".join(f"{default}=NAME" for default in defaults)
        raise UsageError(f"colors have no obvious order, so say which is which: --names '{example}'")
    if len(set(names)) != len(names) or len(names) != len(values):
        hint = "; if 0 means unlabeled, pass --ignore 0" if values[0] == 0 else ""
        raise UsageError(f"give one different name for each of the classes {', '.join(defaults)}{hint}")
    return tuple(names)
