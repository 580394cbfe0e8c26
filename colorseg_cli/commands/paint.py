"""`colorseg paint`."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import click

from ..errors import UsageError
from ..measuring.question import Ratio
from . import collector, options

if TYPE_CHECKING:
    from ..painting.job import Job

LAST_FIT_SECONDS = 20
M_ARENA_MAX = -8


@options.command(usual="output names ratios pretrained")
@click.argument("paths", metavar="IMAGES...|OUT", nargs=-1, required=True, type=options.EXISTING)
@options.output("MODEL.json", "The model, which is saved after each stroke.", required=False)
@click.option("--names", metavar="A,B,...", help="The classes to begin with, or names for those of the truth.")
@options.ratios
@click.option("--pretrained", is_flag=True, help="Also use the features of DINOv2, which is downloaded once (88 MB).")
@click.option("--strokes", type=click.Path(), metavar="DIR", help="Where strokes are kept.  [default: MODEL.strokes]")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="On 127.0.0.1.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--force", is_flag=True, help="Replace a model that paint did not write.")
@options.truth
@options.class_field
@options.pixels
@options.keys
@options.quiet
def paint(
    *,
    paths: Sequence[str],
    output: str | None,
    names: str | None,
    ratios: tuple[Ratio, ...],
    pretrained: bool,
    strokes: str | None,
    port: int | None,
    no_browser: bool,
    force: bool,
    truth: options.Truth,
    class_field: str | None,
    pixels: options.Pixels,
    keys: options.Keys,
    quiet: bool,
) -> None:
    """Paint a few strokes in the browser, and get a model.

    The page shows what the model thinks after each stroke. Given an output folder of 'colorseg segment', it corrects
    those results. Starting again goes on where you stopped.

    \b
      colorseg paint photos -o leaves.json
      colorseg paint photos --names background,leaf,lesion --ratio severity=lesion/leaf+lesion -o leaves.json
      colorseg paint out
    """
    from ..batch.jobs import find_images, truth_of_some
    from ..inputs.discovery import stem_of
    from ..inputs.source import sources_of
    from ..painting.correcting import open_run
    from ..painting.job import Job
    from .console import Console

    Console(None, None, quiet=quiet)
    run = open_run(paths)
    if output is None and not (run and run.model_path):
        raise UsageError("name the model to write, as with -o model.json")
    chosen = keys.read(base=run.config if run else None)[0]
    settings = chosen.settings().updated({"pretrained": True} if pretrained else {}).for_fitting()
    reading = truth.added_to(pixels.reading(chosen, settings.max_megapixels, class_field))
    masks, locations = pixels.mask_files(chosen), truth.files()
    inputs = run.inputs if run else find_images(paths, None, *masks, *locations, reading=reading)
    model = output or (run and run.model_path) or ""
    job = Job(
        sources=sources_of(inputs, masks, truth_of_some(inputs, locations)),
        settings=settings,
        reading=reading,
        names=[name.strip() for name in names.split(",")] if names else [],
        ratios=ratios,
        output=model,
        strokes=strokes or stem_of(model) + ".strokes",
        force=force,
        run=run if run and run.model_path else None,
        commands=(),
    )
    if run and not output and not run.can_go_on(job):
        job = replace(job, output=None, strokes=strokes or os.path.join(run.folder, "corrections.strokes"))
    labeling = [*run.roots, "-c", run.config_path] if run else [*paths, *_repeated(pixels, keys, class_field)]
    commands = _next_commands(labeling, job.output, job.run.folder if job.run else None, ratios)
    _serve(replace(job, commands=commands), port, browser=not no_browser)


def _serve(job: "Job", port: int | None, *, browser: bool) -> None:
    import ctypes
    import threading
    import webbrowser

    from ..painting.server import Server
    from ..painting.session import Session
    from .console import log

    if job.settings.pretrained:
        from ..labelers.pretrained.weights import find_weights

        find_weights(download=True)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 2)  # glibc would keep a heap of freed arrays for each of the server's threads
    server, session = Server(port, job.strokes), Session(job)
    collector.resume()
    click.echo(server.address)
    log.info("open that address to paint; Ctrl+C stops, and strokes are kept in %s", job.strokes)
    server.start(session)
    if browser and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()):
        # Without a screen, a text browser would take over the terminal. Some browsers return only when they close.
        threading.Thread(target=webbrowser.open, args=[server.address_for_once()], daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            server.stopped.wait()
    finally:
        session.close(LAST_FIT_SECONDS)
    if session.live.problem:
        log.warning("the model is not up to date: %s", session.live.problem)
    if session.live.shown:
        click.echo("".join(f"\n# {purpose}\n{command}\n" for purpose, command in job.commands), nl=False)
    else:
        log.info("there is no model yet, since that takes strokes of two classes")


def _repeated(pixels: options.Pixels, keys: options.Keys, class_field: str | None) -> list[str]:
    """List the options that `segment` needs too. A model knows its settings and its band files by itself."""
    given = {
        "-c": [keys.config],
        "--masks": pixels.masks,
        "--mask-suffix": pixels.mask_suffix,
        "--mask-values": pixels.mask_values,
        "--class-field": [class_field if pixels.masks else None],
    }
    pairs = ((option, value) for option, values in given.items() for value in values if value)
    return [*chain.from_iterable(pairs), *["--mosaic"] * pixels.mosaic]


def _next_commands(
    labeling: Sequence[str], model: str | None, corrected: str | None, ratios: Sequence[Ratio]
) -> list[tuple[str, str]]:
    """`corrected` is the output folder that was opened, if any."""
    asked = [word for ratio in ratios for word in ("--ratio", f"{ratio.name}={ratio.formula}")]
    folder = corrected or "out"
    commands = {
        "Label all images": model and ["segment", *labeling, "--model", model, "-o", folder],
        "Look through the results": ["review", folder, *asked],
        "Correct some of them": None if corrected else ["paint", folder, *asked],
        "Measure them": ["measure", folder, *asked],
    }
    return [(purpose, shlex.join(["colorseg", *words])) for purpose, words in commands.items() if words]
