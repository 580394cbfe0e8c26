"""`colorseg presets`."""

import click

from .. import config
from ..errors import UsageError


@click.command()
@click.argument(
    "name",
    required=False,
    shell_complete=lambda _, __, start: [name for name in config.presets() if name.startswith(start)],
)
def presets(name: str | None) -> None:
    """List the presets, or print one to start your own config from.

    \b
      colorseg presets
      colorseg presets landcover > mine.yaml
    """
    texts = {name: path.read_text(encoding="utf-8") for name, path in config.presets().items()}
    if name is None:
        for preset, text in texts.items():
            click.echo(f"{preset:<24}{text.splitlines()[0].removeprefix('# ')}")
    elif name in texts:
        click.echo(texts[name], nl=False)
    else:
        raise UsageError(f"there is no preset {name}; the presets are {', '.join(texts)}")
