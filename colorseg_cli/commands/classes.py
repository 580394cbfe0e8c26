"""`colorseg classes`."""

import click

from . import options


@click.command()
@click.argument("model", type=options.EXISTING)
@click.argument("assignments", metavar="NAME=CLUSTERS...", nargs=-1)
@options.output("MODEL", "Write to this file, and leave MODEL as it is.", required=False)
@click.option("--force", is_flag=True, help="Let -o replace another model whose classes were edited.")
@options.quiet
def classes(*, model: str, assignments: tuple[str, ...], output: str | None, force: bool, quiet: bool) -> None:
    """Name a model's clusters, or list its classes.

    The sheet beside the model, MODEL.swatch.png, shows the clusters. CLUSTERS is a list of their numbers, spans such
    as 3-7, and present classes; 'rest' stands for all that are not listed.

    \b
      colorseg classes model.json background=9-12 lesion=1,6,15 leaf=rest
      colorseg classes model.json leaf=6                  # move one cluster
      colorseg classes model.json plant=leaf,lesion -o plants.json
    """
    if output and not assignments:
        raise click.UsageError("Give at least one NAME=CLUSTERS.")

    from ..batch.model_files import change_classes, describe_classes

    if assignments:
        change_classes(model, assignments, output or model, force=force)
    if not quiet:
        click.echo(describe_classes(output or model), nl=False)
