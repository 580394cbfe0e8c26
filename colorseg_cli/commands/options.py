"""Single options that mean the same in every command. Those that come together are in `groups`."""

import copy
import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

from .. import __version__
from ..errors import UsageError
from ..measuring.question import parse_ratios
from ..scoring.metrics import MATCH_RULES
from ..settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING = click.Path(exists=True, readable=False)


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
        for title, params in {"Usual options": self._usual, "More options": others}.items():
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


def output(metavar: str, about: str, *, required: bool = True) -> Callable[[Command], Command]:
    return click.option(
        "-o", "--output", required=required, type=click.Path(), callback=_not_empty, metavar=metavar, help=about
    )


def label_suffix(command: Command) -> Command:
    about = "What follows the stem in another tool's label maps' names, such as _mask."
    return click.option("--label-suffix", default="", metavar="TEXT", help=about)(command)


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


full_size = click.option(
    "--full-size", is_flag=True, help="Keep every pixel in the page's pictures, however much disk space that takes."
)
