"""`colorseg fit`."""

import itertools
import statistics
from typing import TYPE_CHECKING

import click

from ..config import warn_of_idle_keys
from . import options

if TYPE_CHECKING:
    from ..models.fitting import FitScores
    from ..models.model import Model
    from .console import Console

POOR = 0.3  # as a held-out IoU, or as a recall of the model's own truth
MODEST = 0.8  # as a mean over the classes
LEAST_AGREEING = 3


@options.command(usual="output truth names pretrained config clusters")
@options.inputs
@options.output("MODEL.json", "The model file. A picture of its clusters, if it has any, is written beside it.")
@options.keys
@options.pixels
@options.truth
@options.class_field
@click.option("--names", metavar="A,B,...", help="Class names, in the order of their truth values or as VALUE=NAME.")
@click.option("--pretrained", is_flag=True, help="Also use the features of DINOv2, which is downloaded once (88 MB).")
@click.option("--force", is_flag=True, help="Replace a model whose classes were edited by hand.")
@options.running
def fit(
    *,
    inputs: options.Inputs,
    output: str,
    keys: options.Keys,
    pixels: options.Pixels,
    truth: options.Truth,
    class_field: str | None,
    names: str | None,
    pretrained: bool,
    force: bool,
    running: options.Running,
) -> None:
    """Fit one model, so that a label means the same in every image.

    With --truth for some of the images, it learns their classes, by color, by a bank of filters or with a small
    network, whichever does best on truth that it holds out. Without truth it finds clusters: look at the
    picture beside the model, and name them with colorseg classes.

    \b
      colorseg fit leaves --truth masks --names background,leaf,lesion -o model.json
      colorseg fit leaves --truth strokes --ignore 0 -o model.json
      colorseg fit scenes -c landcover -k 12 -o model.json
    """
    chosen, _ = keys.read()
    settings = chosen.settings().updated({"pretrained": True} if pretrained else {}).for_fitting()
    paths = inputs.read()

    from ..batch.fit import Request, fit_files

    console = running.console()
    warn_of_idle_keys([settings])
    request = Request(
        paths=paths,
        output=output,
        settings=settings,
        masks=pixels.mask_files(chosen),
        truth=truth.files(),
        reading=truth.added_to(pixels.reading(chosen, settings.max_megapixels, class_field)),
        names=[name.strip() for name in names.split(",")] if names else [],
        force=force,
    )
    totals, (model, scores, _) = fit_files(request, console.executor(), console.watch_steps)
    if scores:
        _report(console, model, scores)
    console.finish(totals, f"{len(model.names)} classes in {output}")


def _report(console: "Console", model: "Model", scores: "FitScores") -> None:
    from .console import log

    rows = zip(itertools.count(1), model.names, [each.value for each in model.classes], scores.iou)
    console.table([("label", "class", "truth", "strokes_told_apart" if scores.is_sparse else "held_out_iou"), *rows])
    known = [iou for iou in scores.iou if iou is not None]
    if known:
        _report_mean(model, scores, statistics.fmean(known))
    if unscored := [name for name, iou in zip(model.names, scores.iou, strict=True) if iou is None]:
        log.info("too little truth to hold any out for %s; mark more places", ", ".join(unscored))
    if sizes := [f"{each.name} {each.min_size}" for each in model.classes if each.min_size > 1]:
        log.info(
            "so that counts agree with the truth, measure will drop objects of fewer pixels than: %s", ", ".join(sizes)
        )
    least = [f"{name} ({share:.2f})" for name, share in scores.agreement.items() if round(share, 2) < 1]
    if least and len(scores.agreement) > 1:
        log.info("these agree least with their truth: %s", ", ".join(least[:LEAST_AGREEING]))
    worst = map(min, scores.recall, (1 if iou is None else iou for iou in scores.iou))
    if missed := [name for name, score in zip(model.names, worst, strict=True) if score < POOR]:
        hint = "; if 0 means unlabeled, pass --ignore 0" if model.classes[0].value == "0" else ""
        log.warning("the model does not tell these classes from the others: %s%s", ", ".join(missed), hint)
    if known and statistics.fmean(known) < MODEST and not model.settings.pretrained:
        log.info("--pretrained may score higher; it downloads DINOv2 (88 MB) once")


def _report_mean(model: "Model", scores: "FitScores", mean: float) -> None:
    from .console import log

    held = f"{scores.held_images} of {len(scores.agreement)} images" if scores.held_images else "patches of the truth"
    spread = ", from {:.3f} to {:.3f} by image".format(*scores.spread) if len(scores.agreement) > 1 else ""
    if scores.is_sparse:
        log.info("with %s held out in turn, strokes or polygons are told apart to %.3f%s", held, mean, spread)
        log.info("that says nothing of edges or of unmarked places, so expect a lower IoU; full masks can measure it")
    else:
        log.info("mean IoU with %s held out in turn: %.3f%s", held, mean, spread)
    tried = ", ".join(f"{learner} {score:.3f}" for learner, score in scores.tried.items())
    brief = "; a network is scored after only a brief training" * (model.labeler.kind == "network")
    log.info("the model uses the %s (%s)%s", model.labeler.kind, tried, brief)
