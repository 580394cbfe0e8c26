"""Options that come together. A command gets each group as one record, which knows what its values mean."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from ..config import Config, load_config, parse_assignments, presets
from ..errors import UsageError
from ..inputs.discovery import parse_file_list
from ..inputs.stacks import parse_endings, parse_mosaic
from ..reading.options import OUTSIDE, ReadOptions
from ..reading.truth.values import MaskValues, values_or_names
from .options import EXISTING, LOCATION, quiet

if TYPE_CHECKING:
    from ..inputs.pairing import Location
    from .console import Console

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _group(name: str, record: Any, *options: Decorator) -> Decorator:
    """Declare `options`, and pass their values on as the parameter `name`, in a `record` with a field for each."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def gather(**given: Any) -> None:
            given[name] = record._make([given.pop(field) for field in record._fields])
            command(**given)

        declared: Callable[..., None] = gather
        for option in reversed(options):
            declared = option(declared)
        return declared

    return decorate


def _check_one_each(option: str, values: Sequence[str], owner: str, paths: Sequence[str]) -> None:
    if len(values) > max(len(paths), 1):
        raise UsageError(f"the nth {option} belongs to the nth {owner}, but there are {len(values)} for {len(paths)}")


class Inputs(NamedTuple):
    paths: Sequence[str]
    files_from: Sequence[BinaryIO]

    def read(self) -> list[str]:
        if not self.paths and not self.files_from:
            raise click.UsageError("Give at least one INPUT, or --files-from.")
        return [*self.paths, *(path for file in self.files_from for path in parse_file_list(file.read()))]


inputs = _group(
    "inputs",
    Inputs,
    click.argument("paths", metavar="INPUT...", nargs=-1, type=EXISTING),
    click.option(
        "--files-from",
        type=click.File("rb"),
        multiple=True,
        metavar="FILE",
        help="Read more inputs, one per line; - is stdin.",
    ),
)


class Keys(NamedTuple):
    config: str | None
    clusters: str | None
    assignments: Sequence[str]

    def read(self, *more_assignments: str, base: Config | None = None) -> tuple[Config, dict[str, Any]]:
        """Return the config with the overrides applied, and the overrides alone. `base` serves without a config."""
        overrides = parse_assignments([*self.assignments, *more_assignments], "--set")
        config = base if base and not self.config else load_config(self.config)
        config = config.with_values(overrides, "--set")
        if self.clusters is not None:
            overrides["clusters"] = self.clusters
            config = config.with_values({"clusters": self.clusters}, "-k")
        return config, overrides


def _complete_config(_: click.Context, __: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(name) for name in presets() if name.startswith(start)] or [CompletionItem(start, "file")]


keys = _group(
    "keys",
    Keys,
    click.option(
        "-c", "--config", metavar="CONFIG", shell_complete=_complete_config, help="A YAML file or a preset's name."
    ),
    click.option("-k", "--clusters", metavar="N|auto", help="How many clusters, or regions, to find."),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Override a key; see 'colorseg presets default'.",
    ),
)


class Pixels(NamedTuple):
    """Which files make an image, and where in it to work. A config supplies what is not given."""

    stack: str | None
    mosaic: bool
    masks: Sequence[str]
    mask_suffix: Sequence[str]
    mask_values: Sequence[str]

    def mask_files(self, config: Config) -> "tuple[Location, ...]":
        from ..inputs.pairing import Location, locations_of

        paths, suffixes = self.masks or config.masks.paths, self.mask_suffix or config.masks.suffixes
        if missing := [path for path in paths if not os.path.exists(Location.parse(path).path)]:
            raise UsageError(f"the config's masks, {missing[0]}, do not exist")
        _check_one_each("--mask-suffix", suffixes, "--masks", paths)
        return locations_of(paths, suffixes)

    def reading(self, config: Config, max_megapixels: float, class_field: str | None) -> ReadOptions:
        paths, values = self.masks or config.masks.paths, self.mask_values or config.masks.values
        if self.mask_values and not (paths and all(map(str.strip, values))):
            raise UsageError("--mask-values needs --masks, and at least one value")
        _check_one_each("--mask-values", values, "--masks", paths)
        return ReadOptions(
            max_megapixels=max_megapixels,
            stack=parse_endings(config.files.get("stack", "") if self.stack is None else self.stack),
            mosaic=self.mosaic or parse_mosaic(config.files.get("mosaic", "false")),
            mask_values=tuple(str(MaskValues.parse(text)) for text in values),
            class_field=class_field or config.files.get("class_field"),
        )


pixels = _group(
    "pixels",
    Pixels,
    click.option(
        "--stack",
        metavar="ENDINGS",
        help="Files whose stems differ only in these endings are one scene's bands, such as _B2,_B3,_B4.",
    ),
    click.option("--mosaic", is_flag=True, help="Take all inputs as the georeferenced tiles of one scene."),
    click.option(
        "--masks",
        type=LOCATION,
        multiple=True,
        metavar="PATH",
        help="Work only where a mask is not black, or inside polygons. Repeat it to combine masks.",
    ),
    click.option(
        "--mask-suffix", multiple=True, metavar="TEXT", help="What follows the stem in masks' names, such as _roi."
    ),
    click.option(
        "--mask-values",
        multiple=True,
        metavar="VALUES",
        help="What the nth mask lets through: 4,5,6, class names, not:3,8,9, clear-bits:1,3,4 or any.",
    ),
)


class Truth(NamedTuple):
    truth: Sequence[str]
    truth_suffix: Sequence[str]
    ignore: Sequence[str]
    outside: str | None

    @property
    def given(self) -> bool:
        return bool(self.truth)

    def files(self, *, of_label_maps: bool = False) -> "tuple[Location, ...]":
        from ..batch.ledger.results import with_corrections
        from ..inputs.pairing import locations_of

        _check_one_each("--truth-suffix", self.truth_suffix, "--truth", self.truth)
        return with_corrections(locations_of(self.truth, self.truth_suffix), of_label_maps=of_label_maps)

    def added_to(self, reading: ReadOptions) -> ReadOptions:
        return replace(reading, ignore=values_or_names(self.ignore), outside=self.outside)


truth = _group(
    "truth",
    Truth,
    click.option(
        "--truth",
        type=LOCATION,
        multiple=True,
        metavar="PATH",
        help="Masks or polygons named like the images, or one file for all. Later ones cover earlier ones.",
    ),
    click.option(
        "--truth-suffix", multiple=True, metavar="TEXT", help="What follows the stem in its names, such as _mask."
    ),
    click.option(
        "--ignore", multiple=True, metavar="VALUE", help="A truth value, #rrggbb or class that means unlabeled."
    ),
    click.option(
        "--outside",
        type=click.Choice(OUTSIDE),
        help="What the truth's undrawn parts are.  [default: background for labelme and COCO, else ignore]",
    ),
)


class Running(NamedTuple):
    jobs: int | None
    scheduler: str | None
    quiet: bool

    def console(self) -> "Console":
        from .console import Console

        return Console(self.jobs, self.scheduler, quiet=self.quiet)


running = _group(
    "running",
    Running,
    click.option(
        "-j", "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Cores to use.  [default: all available cores]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    quiet,
)
