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
from ..inputs.stacks import parse_endings
from ..reading.options import OUTSIDE, ReadOptions
from ..reading.truth.values import choices_text, values_or_names
from .options import EXISTING, quiet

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


class Inputs(NamedTuple):
    paths: Sequence[str]
    files_from: BinaryIO | None

    def read(self) -> list[str]:
        if not self.paths and self.files_from is None:
            raise click.UsageError("Give at least one INPUT, or --files-from.")
        return [*self.paths, *(parse_file_list(self.files_from.read()) if self.files_from else ())]


inputs = _group(
    "inputs",
    Inputs,
    click.argument("paths", metavar="INPUT...", nargs=-1, type=EXISTING),
    click.option(
        "--files-from", type=click.File("rb"), metavar="FILE", help="Read more inputs, one per line; - is stdin."
    ),
)


class Keys(NamedTuple):
    config: str | None
    clusters: str | None
    assignments: Sequence[str]

    def read(self, *more_assignments: str) -> tuple[Config, dict[str, Any]]:
        """Return the config with the overrides applied, and the overrides alone."""
        overrides = parse_assignments([*self.assignments, *more_assignments], "--set")
        config = load_config(self.config).with_values(overrides, "--set")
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
    masks: str | None
    mask_suffix: str | None
    mask_values: str | None

    def mask_files(self, config: Config) -> "tuple[Location, ...]":
        from ..inputs.pairing import Location

        paths = (self.masks,) if self.masks else config.masks.paths
        if missing := [path for path in paths if not os.path.exists(path)]:
            raise UsageError(f"the config's masks, {missing[0]}, do not exist")
        return tuple(Location(path, self.mask_suffix or "".join(config.masks.suffixes[:1])) for path in paths)

    def reading(self, config: Config, max_megapixels: float, class_field: str | None) -> ReadOptions:
        has_masks = self.masks or config.masks.paths
        if self.mask_values is not None and not (values_or_names([self.mask_values]) and has_masks):
            raise UsageError("--mask-values needs --masks, and at least one value")
        values = (self.mask_values,) if self.mask_values else config.masks.values
        return ReadOptions(
            max_megapixels=max_megapixels,
            stack=parse_endings(config.files.get("stack", "") if self.stack is None else self.stack),
            mask_values=tuple(choices_text(values_or_names([text])) for text in values),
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
    click.option(
        "--masks", type=EXISTING, metavar="PATH", help="Work only where a mask is not black, or inside polygons."
    ),
    click.option("--mask-suffix", metavar="TEXT", help="What follows the stem in masks' names, such as _roi."),
    click.option("--mask-values", metavar="V,V", help="Work only where the mask has these values or classes."),
)


class Truth(NamedTuple):
    truth: str | None
    truth_suffix: str
    ignore: Sequence[str]
    outside: str | None

    @property
    def given(self) -> bool:
        return bool(self.truth)

    def files(self) -> "tuple[Location, ...]":
        from ..inputs.pairing import Location

        return (Location(self.truth, self.truth_suffix),) if self.truth else ()

    def added_to(self, reading: ReadOptions) -> ReadOptions:
        return replace(reading, ignore=values_or_names(self.ignore), outside=self.outside)


truth = _group(
    "truth",
    Truth,
    click.option(
        "--truth", type=EXISTING, metavar="PATH", help="Masks or polygons named like the images, or one file for all."
    ),
    click.option(
        "--truth-suffix", default="", metavar="TEXT", help="What follows the stem in its names, such as _mask."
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
