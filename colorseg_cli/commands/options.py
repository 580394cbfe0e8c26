"""Options that mean the same in every command.

Those that come together reach a command as one record, which knows what their values mean.
"""

import copy
import functools
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

from .. import __version__
from ..config import Config, load_config, parse_assignments, presets
from ..errors import UsageError
from ..inputs.discovery import parse_file_list
from ..inputs.stacks import parse_endings, parse_mosaic
from ..measuring.question import parse_ratios
from ..reading.options import OUTSIDE, ReadOptions
from ..reading.truth.values import MaskValues, values_or_names
from ..scoring.metrics import MATCH_RULES
from ..settings import Settings

if TYPE_CHECKING:
    from ..inputs.pairing import Location
    from .console import Console


EXISTING = click.Path(exists=True, readable=False)

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class _FileOrLayer(click.Path):
    """An existing path, or `FILE.gpkg:LAYER`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ..inputs.pairing import Location

        super().convert(Location.parse(value).path, param, ctx)
        return value


LOCATION = _FileOrLayer(exists=True, readable=False)
NOT_RECORDED = ("output", "force", "jobs", "scheduler", "quiet", "keep_missing", "remove_missing")


class _Command(click.Command):
    """Its help lists the usual options first, and the others apart."""

    def __init__(self, *args: Any, usual: str, **more: Any) -> None:
        super().__init__(*args, **more)
        by_name = {each.name: each for each in self.params}
        self._usual = [by_name[name] for name in usual.split()]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = [each for each in self.get_params(ctx) if isinstance(each, click.Option) and each not in self._usual]
        sections: dict[str, Sequence[click.Parameter]] = {"Usual options": self._usual, "More options": others}
        for title, params in sections.items():
            with formatter.section(title):
                formatter.write_dl([record for each in params if (record := each.get_help_record(ctx))])


def command(*, usual: str) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(cls=_Command, usual=usual)


def refuse_repeats(command: click.Command, arguments: list[str]) -> None:
    """Of an option that takes one value and is given several, click would silently keep the last."""
    single = {each.name: each for each in command.params if isinstance(each, click.Option) and not each.multiple}
    collecting = click.Command(command.name, params=[copy.copy(each) for each in command.params])
    for each in collecting.params:
        each.multiple |= each.name in single
    given, _, _ = collecting.make_parser(click.Context(collecting, resilient_parsing=True)).parse_args([*arguments])
    click.get_current_context().meta[__name__] = given
    for name, values in given.items():
        if name in single and len(set(values)) > 1:
            option = single[name]
            if option.secondary_opts:
                raise UsageError(f"{option.opts[-1]} and {option.secondary_opts[-1]} contradict each other; give one")
            listed = " and ".join(map(repr, dict.fromkeys(values)))
            raise UsageError(f"{'/'.join(option.opts)} takes one value, but was given {listed}")


def recorded() -> str:
    """Write down as YAML what the running command was given, for a paper's methods. It is as the user typed it."""
    context = click.get_current_context()
    lines, given = [f"colorseg: {__version__}", f"command: {context.info_name}"], context.meta[__name__]
    for each in context.command.params:
        if each.name not in NOT_RECORDED and isinstance(values := given.get(each.name), str | list | tuple) and values:
            value = values[-1] if isinstance(values, list) and not each.multiple else values
            lines.append(f"{max(each.opts, key=len).lstrip('-')}: {json.dumps(value, ensure_ascii=False)}")
    return "".join(f"{line}\n" for line in lines)


def _not_empty(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value == "":  # an unset shell variable must not mean the current folder
        raise click.BadParameter("it is empty")
    return value


def output(metavar: str, about: str, *, required: bool = True) -> Decorator:
    return click.option(
        "-o", "--output", required=required, type=click.Path(), callback=_not_empty, metavar=metavar, help=about
    )


label_suffix = click.option(
    "--label-suffix",
    default="",
    metavar="TEXT",
    help="What follows the stem in another tool's label maps' names, such as _mask.",
)
class_field = click.option("--class-field", metavar="NAME", help="The polygons' attribute that holds their class.")
match = click.option(
    "--match",
    type=click.Choice(MATCH_RULES),
    default=MATCH_RULES[0],
    show_default=True,
    help="How labels are matched to classes for kappa, accuracy and IoU; auto keeps a model's own.",
)
boundaries = click.option("--boundaries", is_flag=True, help="Add the boundary F-measure.")
ratios = click.option(
    "--ratio",
    "ratios",
    multiple=True,
    callback=lambda _, __, texts: parse_ratios(texts),
    metavar="NAME=CLASSES/CLASSES",
    help="A ratio of areas, such as severity=lesion/leaf+lesion.",
)
max_megapixels = click.option(
    "--max-megapixels",
    type=click.FloatRange(0, min_open=True),
    default=Settings.max_megapixels,
    metavar="N",
    help="Refuse larger files.",
    show_default=True,
)
subset = click.option("--subset", is_flag=True, help="Expect truth files that belong to no input.")
force = click.option("--force", is_flag=True, help="Redo finished work too.")
remove_missing = click.option("--remove-missing", is_flag=True, help="Drop the rows of label maps that are gone.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
full_size = click.option(
    "--full-size", is_flag=True, help="Keep every pixel in the page's pictures, however much disk space that takes."
)


# Options that come together.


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
