"""The `colorseg` group, and the one place where errors become messages and exit codes."""

import signal
from typing import Any

import click

from .. import __version__
from ..errors import ColorsegError
from .change import change
from .classes import classes
from .evaluate import evaluate
from .fit import fit
from .measure import measure
from .options import refuse_repeats
from .paint import paint
from .presets import presets
from .review import review
from .segment import segment
from .summarize import summarize
from .sweep import sweep


class Group(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ColorsegError as error:
            message, code = f"error: {error}", error.exit_code
        except KeyboardInterrupt:
            message, code = "interrupted", 128 + signal.SIGINT
        except BrokenPipeError:
            raise
        except OSError as error:
            message, code = f"error: {error.filename or 'stopped'}: {error.strerror or error}", 1
        click.echo(f"colorseg: {message}", err=True)
        ctx.exit(code)


@click.group(
    cls=Group,
    commands=[segment, paint, fit, measure, summarize, change, classes, review, evaluate, sweep, presets],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="colorseg")
def cli() -> None:
    """Segment folders of color images, measure the segments, and score them.

    \b
      colorseg segment photos -o out
      colorseg paint photos -o model.json
      colorseg fit leaves --truth masks -o model.json
      colorseg review out
      colorseg measure out --ratio severity=lesion/leaf+lesion -o out
      colorseg evaluate out --truth masks -o scores
      colorseg sweep photos --truth masks --grid clusters=2..8 -o sweep

    Exit codes: 0 done, 1 some inputs failed, 2 usage or config error, 3 output folder in use, 130 interrupted.
    """
