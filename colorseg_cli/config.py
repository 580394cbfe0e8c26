"""Config files, presets and command-line overrides."""

import itertools
import json
import logging
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from .errors import UsageError
from .settings import ALLOWED, Settings

MAX_CONFIG_BYTES = 1 << 18
MAX_GRID = 10_000
PRESET = "preset"  # a key of a grid, but no setting
TEXT_KEYS = ("stack", "mosaic", "class_field")
MASK_KEYS = ("masks", "mask_suffix", "mask_values")
ODD_SPACES = {b"\t": "a tab", b"\xc2\xa0": "a no-break space"}

log = logging.getLogger(__name__)


class Masks(NamedTuple):
    """Masks as the user wrote them. The nth suffix and the nth values belong to the nth path."""

    paths: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Config:
    """What the user asked for. It holds only the keys that were given, so a model can supply the others."""

    values: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # the model, and `TEXT_KEYS`
    masks: Masks = field(default_factory=Masks)

    def settings(self) -> Settings:
        return Settings().updated(self.values).checked()

    def with_values(self, values: Mapping[str, Any], origin: str) -> "Config":
        """Set keys. A key that is set no longer varies over the grid."""
        checked = Settings().updated(values, origin=origin)
        grid = {key: options for key, options in self.grid.items() if key not in values}
        return replace(self, values={**self.values, **{key: getattr(checked, key) for key in values}}, grid=grid)

    def with_grid(self, grid: Mapping[str, Any], origin: str) -> "Config":
        axes = dict(self.grid)
        for key, given in grid.items():
            options = (
                str(value).strip() if key == PRESET else getattr(Settings().updated({key: value}, origin=origin), key)
                for value in _expand(given, origin)
            )
            axes[key] = tuple(dict.fromkeys(options))
            if not axes[key]:
                raise UsageError(f"{origin}: the grid gives no values for {key}")
        if (size := math.prod(map(len, axes.values()))) > MAX_GRID:
            raise UsageError(f"{origin}: the grid has {size} settings, past the limit of {MAX_GRID}")
        return replace(self, grid=axes)

    def grid_points(self) -> list[dict[str, Any]]:
        """List every combination of the grid's values, the last key varying fastest."""
        return [dict(zip(self.grid, point, strict=True)) for point in itertools.product(*self.grid.values())]

    def grid_settings(self) -> list[Settings]:
        """List the settings at each point of the grid. The keys that were given go before a preset's."""
        if PRESET in self.grid and (fixed := [key for key in ("algorithm", "regions") if key in self.values]):
            raise UsageError(f"the grid's presets choose the method, so do not set {' or '.join(fixed)} as well")
        bases = {name: {**load_config(name).values, **self.values} for name in self.grid.get(PRESET, [None])}
        return [
            Settings().updated({**bases[point.pop(PRESET, None)], **point}).checked() for point in self.grid_points()
        ]


def warn_of_idle_keys(tried: Sequence[Settings]) -> None:
    """Point out a key that was set, but has no effect with any of these settings."""
    used = any(settings.regions and settings.clusters == "auto" for settings in tried)
    if not used and any(settings.coarseness != Settings.coarseness for settings in tried):
        log.warning("coarseness has no effect unless regions is true and clusters is auto")


def presets() -> dict[str, Path]:
    """Find the presets: inside the package if it came from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"), key=lambda path: path.stem)}


def load_config(source: str | os.PathLike[str] | None) -> Config:
    """Read a YAML file or, if there is no such file, the preset of that name."""
    if source is None:
        return Config()
    origin = os.fspath(source)
    path = Path(origin) if os.path.exists(origin) and not os.path.isdir(origin) else presets().get(origin)
    if path is None:
        raise UsageError(f"{origin} is neither a file nor a preset; the presets are {', '.join(presets())}")
    values = _read_yaml(path, origin)
    if "format" in values and "classes" in values:
        raise UsageError(f"{origin} is a model, not a config; pass it to --model")
    grid = values.pop("grid", None) or {}
    if not isinstance(grid, dict):
        raise UsageError(f"{origin}: grid takes keys with their values, such as 'clusters: 2..8'")
    files = {key: text for key in TEXT_KEYS if (text := _joined(values.pop(key, None)))}
    if model := values.pop("model", None):
        files["model"] = str(path.parent / str(model))
    masks = _masks_in(path.parent, *(values.pop(key, None) for key in MASK_KEYS))
    return Config(files=files, masks=masks).with_values(values, origin).with_grid(grid, origin)


def parse_assignments(assignments: Iterable[str], option: str, *, add_up: bool = False) -> dict[str, str]:
    """Split KEY=VALUE arguments. With `add_up`, a repeated key takes all its values."""
    values: dict[str, str] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f"{option} takes KEY=VALUE, not {assignment!r}")
        key, value = key.strip(), value.strip().strip("[]")
        if not add_up and values.get(key, value) != value:
            raise UsageError(f"{option} gives {key} two values, {values[key]} and {value}; give one")
        values[key] = f"{values[key]},{value}" if add_up and key in values else value
    return values


def path_lines(
    model: str | None, masks: Masks, stack: str | None, class_field: str | None = None, *, mosaic: bool = False
) -> list[str]:
    """Write the keys that name files, for a config that is to repeat a run from anywhere."""
    columns = masks._replace(paths=tuple(map(os.path.abspath, masks.paths)))
    paths, suffixes, chosen = (any(each) and (each if len(masks.paths) > 1 else each[0]) for each in columns)
    values = {
        "model": model and os.path.abspath(model),
        "masks": paths,
        "mask_suffix": suffixes,
        "stack": stack,
        "mosaic": mosaic,
        "mask_values": chosen,
        "class_field": class_field,
    }
    # Undecodable bytes stay in their escaped form, which YAML reads back.
    lines = (f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items() if value)
    return [line.encode(errors="backslashreplace").decode() for line in lines]


def _masks_in(folder: Path, paths: Any, suffixes: Any, values: Any) -> Masks:
    """If `masks` is a list, the other keys have an entry for each. Otherwise a list of values is that of one mask."""

    def entries(given: Any) -> tuple[str, ...]:
        one_each = isinstance(given, list) and isinstance(paths, list) and len(paths) > 1
        return tuple(map(_joined, given if one_each else [given] if given else []))

    return Masks(
        tuple(str(folder / path) if path else "" for path in entries(paths)), entries(suffixes), entries(values)
    )


def _joined(given: Any) -> str:
    return ",".join(map(str, given)) if isinstance(given, list) else "" if given is None else str(given)


def _read_yaml(path: Path, origin: str) -> dict[str, Any]:
    from ruamel.yaml import YAML  # YAML 1.2: 1e-6 is a number, and a duplicate key is an error
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UsageError(f"{origin} is too large for a config file")
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(data)
        for key, value in root.value if isinstance(root, MappingNode) else ():
            # Other keys name files and the like, where 2024_05, 1.10 and 0 are no numbers.
            parts = value.value if isinstance(value, SequenceNode) else [value]
            for part in () if str(key.value) in ALLOWED else parts:
                if isinstance(part, ScalarNode) and not str(part.tag).endswith("null"):
                    part.tag = "tag:yaml.org,2002:str"
        document = root and yaml.constructor.construct_document(root)
    except OSError as error:
        raise UsageError(f"cannot read {origin}: {error.strerror}") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        if mark is None:
            raise UsageError(f"{origin} is no YAML text in UTF-8") from None
        lines = b"".join(data.splitlines()[(getattr(error, "context_mark", None) or mark).line : mark.line + 1])
        spaces = (
            f"there is {name} here or just above; use plain spaces"
            for char, name in ODD_SPACES.items()
            if char in lines
        )
        raise UsageError(
            f"{origin}, line {mark.line + 1}: {next(spaces, None) or getattr(error, 'problem', '')}"
        ) from None
    if not isinstance(document, dict | None):
        raise UsageError(f"{origin}: a config has one 'key: value' on each line, with a space after the colon")
    return document or {}


def _expand(given: Any, origin: str) -> list[Any]:
    """Turn a list, `a,b,c` or `2..8` into single values."""
    values: list[Any] = []
    for item in given if isinstance(given, list) else str(given).split(","):
        span = re.fullmatch(r"\s*(-?\d{1,18})\s*\.\.\s*(-?\d{1,18})\s*", item) if isinstance(item, str) else None
        more = range(int(span[1]), int(span[2]) + 1) if span else [item]
        if len(values) + len(more) > MAX_GRID:
            raise UsageError(f"{origin}: the grid has over {MAX_GRID} settings, which is the limit")
        values += more
    return values
