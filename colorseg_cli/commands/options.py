"""Options that mean the same in every command."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

import click

from ..config import Config, load_config, parse_assignments, presets
from ..errors import UsageError
from ..inputs.stacks import parse_endings
from ..measuring.classes import parse_ratios
from ..reading.options import OUTSIDE, ReadOptions
from ..reading.truth.values import values_or_names
from ..scoring.metrics import MATCH_RULES
from ..settings import Settings

if TYPE_CHECKING:
    from ..batch.jobs import Companions

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING = click.Path(exists=True, readable=False)


def _together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _complete_config(_: click.Context, __: click.Parameter, start: str) -> list[Any]:
    from click.shell_completion import CompletionItem

    return [CompletionItem(name) for name in presets() if name.startswith(start)] or [CompletionItem(start, "file")]


def _not_empty(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value == "":  # an unset shell variable must not mean the current folder
        raise click.BadParameter("it is empty")
    return value


def output(metavar: str, about: str, *, required: bool = True) -> Callable[[Command], Command]:
    return click.option(
        "-o", "--output", required=required, type=click.Path(), callback=_not_empty, metavar=metavar, help=about
    )


def inputs(command: Command) -> Command:
    return _together(
        click.argument("paths", metavar="INPUT...", nargs=-1, type=EXISTING),
        click.option(
            "--files-from", type=click.File("rb"), metavar="FILE", help="Read more inputs, one per line; - is stdin."
        ),
    )(command)


def settings(command: Command) -> Command:
    return _together(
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
    )(command)


def label_suffix(command: Command) -> Command:
    about = "What follows the stem in another tool's label maps' names, such as _mask."
    return click.option("--label-suffix", default="", metavar="TEXT", help=about)(command)


def stack(command: Command) -> Command:
    about = "Files whose stems differ only in these endings are one scene's bands, such as _B2,_B3,_B4."
    return click.option("--stack", metavar="ENDINGS", help=about)(command)


def masks(command: Command) -> Command:
    return _together(
        click.option(
            "--masks", type=EXISTING, metavar="PATH", help="Work only where a mask is not black, or inside polygons."
        ),
        click.option("--mask-suffix", metavar="TEXT", help="What follows the stem in masks' names, such as _roi."),
        click.option("--mask-values", metavar="V,V", help="Work only where the mask has these values or classes."),
    )(command)


def truth(command: Command) -> Command:
    return _together(
        click.option(
            "--truth",
            type=EXISTING,
            metavar="PATH",
            help="Masks or polygons named like the images, or one file for all.",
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
    )(command)


def class_field(command: Command) -> Command:
    about = "The polygons' attribute that holds their class."
    return click.option("--class-field", metavar="NAME", help=about)(command)


def match(command: Command) -> Command:
    about = "How labels are matched to classes for kappa, accuracy and IoU; auto keeps a model's own."
    return click.option(
        "--match", type=click.Choice(MATCH_RULES), default=MATCH_RULES[0], show_default=True, help=about
    )(command)


def boundaries(command: Command) -> Command:
    return click.option("--boundaries", is_flag=True, help="Add the boundary F-measure.")(command)


def ratios(command: Command) -> Command:
    return click.option(
        "--ratio",
        "ratios",
        multiple=True,
        callback=lambda _, __, texts: parse_ratios(texts),
        metavar="NAME=CLASSES/CLASSES",
        help="A ratio of areas, such as severity=lesion/leaf+lesion.",
    )(command)


def max_megapixels(command: Command) -> Command:
    return click.option(
        "--max-megapixels",
        type=click.FloatRange(0, min_open=True),
        default=Settings.max_megapixels,
        metavar="N",
        help="Refuse larger files.",
        show_default=True,
    )(command)


def subset(command: Command) -> Command:
    return click.option("--subset", is_flag=True, help="Expect truth files that belong to no input.")(command)


def force(command: Command) -> Command:
    return click.option("--force", is_flag=True, help="Redo finished work too.")(command)


def quiet(command: Command) -> Command:
    return click.option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")(command)


def running(command: Command) -> Command:
    return _together(
        click.option(
            "-j",
            "--jobs",
            type=click.IntRange(1, 1024),
            metavar="N",
            help="Cores to use.  [default: all available cores]",
        ),
        click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        quiet,
    )(command)


def input_paths(paths: Sequence[str], files_from: BinaryIO | None) -> list[str]:
    from ..inputs.discovery import parse_file_list

    if not paths and files_from is None:
        raise click.UsageError("Give at least one INPUT, or --files-from.")
    return [*paths, *(parse_file_list(files_from.read()) if files_from else ())]


def read_config(source: str | None, clusters: str | None, assignments: Sequence[str]) -> tuple[Config, dict[str, Any]]:
    """Return the config with the overrides applied, and the overrides alone."""
    overrides = parse_assignments(assignments, "--set")
    config = load_config(source).with_values(overrides, "--set")
    if clusters is not None:
        overrides["clusters"] = clusters
        config = config.with_values({"clusters": clusters}, "-k")
    return config, overrides


def mask_files(config: Config, folder: str | None, suffix: str | None) -> "Companions":
    from ..batch.jobs import Companions

    folder = folder or config.files.get("masks")
    if folder and not os.path.exists(folder):
        raise UsageError(f"the config's masks, {folder}, do not exist")
    return Companions(folder, suffix or config.files.get("mask_suffix", ""))


def reading(
    config: Config,
    max_megapixels: float,
    *,
    stack: str | None = None,
    masks: str | None = None,
    mask_values: str | None = None,
    class_field: str | None = None,
    ignore: Sequence[str] = (),
    outside: str | None = None,
) -> ReadOptions:
    """Gather what the options and the config say about reading images, masks and truth."""
    if mask_values is not None and not (values_or_names([mask_values]) and (masks or config.files.get("masks"))):
        raise UsageError("--mask-values needs --masks, and at least one value")
    return ReadOptions(
        max_megapixels=max_megapixels,
        stack=parse_endings(config.files.get("stack", "") if stack is None else stack),
        ignore=values_or_names(ignore),
        mask_values=values_or_names([mask_values or config.files.get("mask_values", "")]),
        class_field=class_field or config.files.get("class_field"),
        outside=outside,
    )
