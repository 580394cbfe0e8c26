"""The one path from an image to its segmentation: choose a labeler, label, tidy, and number the labels."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from .arrays import Array
from .features.prepared import PreparedImage
from .features.space import LUMA, Space
from .labelers.base import Labeler, Labeling
from .labelers.table import labeler_type
from .labeling.sums import ColorSums, sum_colors
from .reading.raster import Raster
from .segmentation import Segmentation
from .settings import Settings

if TYPE_CHECKING:
    from .models.model import Model, ModelClass


def segment(image: PreparedImage, settings: Settings, model: "Model | None" = None) -> Segmentation:
    """Segment with a shared model or, without one, with a labeler that is made from the image itself."""
    tidying = settings.smoothing not in (0, "auto") or settings.min_region > 1
    shown = image.shown(settings, reread=not (model and model.labeler.sums_colors) or tidying or settings.median > 0)
    filtered = image.filtered(settings)
    labeler: Labeler
    if model:
        labeler, classes = model.labeler_for(shown), model.classes
    else:
        labeler, classes = labeler_type(settings.labeler).for_image(image, settings), ()

    untidy = tidying or labeler.connected
    summed = filtered is shown and not untidy
    labeling, verdict = (
        model.label(filtered, summed=summed) if model else (labeler.label(filtered, summed=summed), None)
    )
    if untidy:
        labeling = _tidied(labeling, labeler, settings, classes)
    sums = labeling.sums or _summed(labeling, shown, labeler.space)

    order = np.arange(len(classes)) if classes else _dark_to_light(sums)
    numbers = np.zeros(labeling.highest + 1, np.uint8 if len(order) < 256 else np.uint16)
    numbers[order + 1] = np.arange(1, len(order) + 1)
    pixels, means = sums.pixels[order], sums.means
    total = int(pixels.sum())
    unexplained = labeling.unexplained / total if total and labeling.unexplained is not None else None
    return Segmentation(
        pixels=pixels,
        colors=means[order].round().astype(np.uint8),
        prototypes=labeler.coordinates(means)[order],
        classes=classes,
        turi=sums.turi,
        unexplained=verdict.unexplained if verdict else unexplained,
        suspect=verdict.suspect if verdict else None,
        raster=filtered,
        space=labeler.space,
        _labeling=labeling,
        _numbers=numbers,
    )


def _tidied(labeling: Labeling, labeler: Labeler, settings: Settings, classes: "tuple[ModelClass, ...]") -> Labeling:
    from .spatial.majority import smoothed
    from .spatial.patches import connect, sieve

    store, count = labeling.store, labeling.highest
    if settings.smoothing and settings.smoothing != "auto":
        store = smoothed(store, settings.smoothing, [each.vote for each in classes])
    if settings.min_region > 1:
        sieve(store, settings.min_region)
    if labeler.connected:
        count = connect(store, count)
    return labeling._replace(store=store, highest=count)


def _summed(labeling: Labeling, raster: Raster, space: Space) -> ColorSums:
    parts = raster.map(
        lambda rows, block: sum_colors(labeling.store[rows].reshape(-1), space.srgb(block.pixels), labeling.highest)
    )
    return functools.reduce(ColorSums.plus, parts)


def _dark_to_light(sums: ColorSums) -> Array:
    """List the labels that occur, counted from 0, by the luma of their mean colors."""
    present = np.flatnonzero(sums.pixels)
    return present[np.argsort(sums.means[present] @ LUMA, kind="stable")]
