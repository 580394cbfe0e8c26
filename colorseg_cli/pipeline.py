"""The one path from an image to its segmentation: choose a labeler, label, tidy, and number the labels."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from .clustering.rough import notes_on_count
from .features.display import LUMA, Display, fit_display
from .features.prepared import PreparedImage
from .features.sample import draw_sample, sample_size
from .labelers.base import Labeler, Labeling
from .labelers.table import labeler_type
from .reading.raster import Raster
from .segmentation import Segmentation
from .settings import Settings
from .spatial.store import new_store
from .spatial.sums import ColorSums, sum_colors
from .support.arrays import Array

if TYPE_CHECKING:
    from .models.model import Model, ModelClass


def segment(image: PreparedImage, settings: Settings, model: "Model | None" = None) -> Segmentation:
    """Segment with a shared model or, without one, with a labeler that is made from the image itself."""
    return _by_model(image, settings, model) if model else _by_itself(image, settings)


def recounted(image: Raster, labels: Raster, settings: Settings, classes: "tuple[ModelClass, ...]") -> Segmentation:
    """Describe labels that came from elsewhere, such as a person's correction. They keep their numbers."""
    store, highest = new_store(image if image.streamed else labels), len(classes)
    for rows, block in labels.map(lambda rows, block: (rows, block.pixels[..., 0])):
        store[rows], highest = block, max(highest, int(block.max()))
    display = fit_display(draw_sample(image, sample_size(image, 1)), image.depth, settings)
    labeling = Labeling(store, max(highest, 1))
    sums = _summed(labeling, image, display)
    return Segmentation(
        pixels=sums.pixels,
        colors=sums.means.round().astype(np.uint8),
        prototypes=np.empty((labeling.highest, 0), np.float32),
        classes=classes,
        turi=sums.turi,
        unexplained=None,
        raster=image,
        display=display,
        _labeling=labeling,
        _numbers=np.arange(labeling.highest + 1).astype(np.uint8 if highest < 256 else np.uint16),
    )


def _by_model(image: PreparedImage, settings: Settings, model: "Model") -> Segmentation:
    summed = _sums_on_the_way(model.labeler, settings)
    model.check_suits(image.shown(settings, reread=not (summed and model.labeler.sums_colors)))
    labeling, verdict = model.label(image.filtered(settings, model.noise), summed=summed)
    result = _finished(image, settings, model.labeler, labeling, model)
    missing = model.familiarity.misses_a_class([each.value for each in model.classes], result.pixels)
    return replace(result, unexplained=verdict.unexplained, doubt=verdict.doubt, suspect=verdict.suspect or missing)


def _by_itself(image: PreparedImage, settings: Settings) -> Segmentation:
    image.shown(settings, reread=True)  # once for the sample, and once for the labels
    labeler: Labeler = labeler_type(settings.labeler).for_image(image, settings)
    labeling = labeler.label(image.filtered(settings), summed=_sums_on_the_way(labeler, settings))
    result = _finished(image, settings, labeler, labeling)
    return replace(result, _notes=notes_on_count(result.clusters, settings))


def _sums_on_the_way(labeler: Labeler, settings: Settings) -> bool:
    """Colors can be summed while labeling only if the labeler sees them as they are, and its labels stay."""
    return not settings.filters and not _needs_tidying(labeler, settings)


def _needs_tidying(labeler: Labeler, settings: Settings) -> bool:
    return settings.smoothing not in (0, "auto") or settings.min_region > 1 or labeler.connected


def _finished(
    image: PreparedImage,
    settings: Settings,
    labeler: Labeler,
    labeling: Labeling,
    model: "Model | None" = None,
) -> Segmentation:
    """Tidy the raw labels, and number them as a model's classes or else from dark to light."""
    classes, noise = (model.classes, model.noise) if model else ((), ())
    if _needs_tidying(labeler, settings):
        labeling = _tidied(labeling, labeler, settings, classes)
    sums = labeling.sums or _summed(labeling, image.shown(settings), labeler.display)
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
        unexplained=unexplained,
        raster=image.filtered(settings, noise),
        display=labeler.display,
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


def _summed(labeling: Labeling, raster: Raster, display: Display) -> ColorSums:
    parts = raster.map(
        lambda rows, block: sum_colors(labeling.store[rows].reshape(-1), display.srgb(block.pixels), labeling.highest)
    )
    return functools.reduce(ColorSums.plus, parts)


def _dark_to_light(sums: ColorSums) -> Array:
    """List the labels that occur, counted from 0, by the luma of their mean colors."""
    present = np.flatnonzero(sums.pixels)
    return present[np.argsort(sums.means[present] @ LUMA, kind="stable")]
