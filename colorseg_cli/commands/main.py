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

SECTIONS = {
    "Label images": [segment, presets],
    "Teach it your classes": [paint, fit, classes],
    "Get numbers, and check them": [measure, summarize, change, review],
    "Compare methods": [evaluate, sweep],
}


class Group(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:9}", each.get_short_help_str(80)) for each in commands])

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
    commands=[command for commands in SECTIONS.values() for command in commands],
    epilog="Exit codes: 0 done, 1 some inputs failed, 2 usage error, 3 output folder in use, 130 interrupted.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="colorseg")
def cli() -> None:
    """Segment folders of color images, measure the segments, and score them.

    \b
    From photos to an answer:
      colorseg paint photos -o model.json
      colorseg segment photos --model model.json -o out
      colorseg measure out --ratio severity=lesion/leaf+lesion
      colorseg review out

    \b
    Without a model:
      colorseg segment photos -o out -c colorrcp-hampel
      colorseg sweep photos --truth masks --grid clusters=2..8 -o sweep
    """
