"""The one path from an image to its segmentation: sample, features, histogram, cluster, label, spatial stage."""

import functools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from .arrays import Array, Floats
from .clustering.algorithms import cluster
from .features.histogram import Histogram, PointCloud, bins_for
from .features.sample import Sample, draw_sample, pixels_with_data, sample_size
from .features.space import LUMA, Space, fit_space
from .labeling.classifier import Classifier
from .labeling.store import LabelStore, new_store
from .labeling.sums import ColorSums, sum_colors
from .reading.raster import Block, Raster
from .segmentation import Segmentation
from .settings import Settings

if TYPE_CHECKING:
    from .models.model import Model

Value = TypeVar("Value")


class Labeled(NamedTuple):
    """Labels before they are put in their final order."""

    store: LabelStore
    highest: int  # label
    sums: ColorSums | None = None  # if they could be taken on the way
    unexplained: int | None = None


class Scene:
    """One image. It remembers each stage's last result, so that a sweep repeats only the stages that change."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self._last: dict[str, tuple[Hashable, Any]] = {}

    def segment(self, settings: Settings, model: "Model | None" = None) -> Segmentation:
        """Segment with a shared model or, without one, by the image's own colors."""
        shown, filtered = self.rasters(settings)
        classifier = None
        if model is not None:
            model.check_suits(shown)
            space, classifier = model.classifier.space, model.classifier
        else:
            space, colors = self._colors(settings)
            if colors.sampled.size and not settings.regions:
                classifier = Classifier.of(space, cluster(colors, settings))

        if classifier is None:
            labeled = self._regions(filtered, space, settings)
        else:
            labeled = _label(filtered, classifier, len(model.names) if model else len(classifier.labels))
        if settings.median or settings.smoothing not in (0, "auto") or settings.min_region or settings.regions:
            labeled = _tidied(labeled, shown, settings, model.votes if model else ())
        sums = labeled.sums or _tally_store(labeled.store, labeled.highest, shown, space)

        order = np.arange(labeled.highest) if model else _dark_to_light(sums)
        numbers = np.zeros(labeled.highest + 1, np.uint8 if len(order) < 256 else np.uint16)
        numbers[order + 1] = np.arange(1, len(order) + 1)
        pixels, means = sums.pixels[order], sums.means[order]
        total = int(pixels.sum())
        return Segmentation(
            pixels=pixels,
            colors=means.round().astype(np.uint8),
            prototypes=model.class_centers if model else _prototypes(classifier, order, means),
            names=model.names if model else (),
            turi=sums.turi,
            unexplained=labeled.unexplained / total if total and labeled.unexplained is not None else None,
            raster=filtered,
            space=space,
            _store=labeled.store,
            _numbers=numbers,
            _classifier=classifier,
        )

    def rasters(self, settings: Settings) -> tuple[Raster, Raster]:
        """Return the chosen bands as they are, and as they are clustered."""

        def prepare() -> tuple[Raster, Raster]:
            raster = self._raster if settings.nodata == "auto" else self._raster.with_nodata(settings.nodata)
            raster = raster if settings.bands == "all" else raster.with_bands(settings.bands)
            if not settings.median:
                return raster, raster
            from .features.median import median_filtered

            return raster, median_filtered(raster, settings.median)

        return self._reuse("rasters", (settings.nodata, settings.bands, settings.median), prepare)

    def _colors(self, settings: Settings) -> tuple[Space, PointCloud]:
        raster = self.rasters(settings)[1]
        wanted = 1 if settings.clusters == "auto" or settings.regions else settings.clusters
        size = sample_size(raster, wanted)
        key = (settings.nodata, settings.bands, settings.median, size)
        sample = self._reuse("sample", key, lambda: draw_sample(raster, size))
        space, colors = self._reuse(
            "colors",
            (key, settings.space, settings.intensity_weight, settings.scaling),
            lambda: _colors_of(sample, raster.depth, settings, size),
        )
        missed_some = wanted > 1 and len(sample.weights) and sample.weights[0] > 1
        if missed_some and settings.algorithm != "rough-kmeans" and colors.binned.size < wanted:
            colors = _all_colors(raster, space, colors.max_bins)
        return space, colors

    def _regions(self, raster: Raster, space: Space, settings: Settings) -> Labeled:
        if not self._colors(settings)[1].sampled.size:
            return _blank(raster)
        from .labelers.regions.hierarchy import Hierarchy

        key = settings.updated({"clusters": "auto", "coarseness": 0, "smoothing": 0, "min_region": 0})
        return Labeled(*self._reuse("regions", key, lambda: Hierarchy(raster, space, settings)).cut(settings))

    def _reuse(self, stage: str, key: Hashable, compute: Callable[[], Value]) -> Value:
        if stage not in self._last or self._last[stage][0] != key:
            self._last[stage] = key, compute()
        value: Value = self._last[stage][1]
        return value


def _tally_store(store: LabelStore, count: int, raster: Raster, space: Space) -> ColorSums:
    parts = raster.map(lambda rows, block: sum_colors(store[rows].reshape(-1), space.srgb(block.pixels), count))
    return functools.reduce(ColorSums.plus, parts)


def _colors_of(sample: Sample, depth: str, settings: Settings, size: int) -> tuple[Space, PointCloud]:
    space = fit_space(sample, depth, settings)
    return space, PointCloud(Histogram(space.features(sample.pixels), sample.weights), bins_for(size))


def _all_colors(raster: Raster, space: Space, max_bins: int) -> PointCloud:
    """Count every pixel. On flat artwork a sample can miss the small detail that a spare cluster should get."""

    def count(_: slice, block: Block) -> Histogram:
        pixels = pixels_with_data(block)
        return Histogram(space.features(pixels), np.ones(len(pixels), np.float32)).binned(max_bins)

    return PointCloud(Histogram.pooled(list(raster.map(count))), max_bins)


def _label(raster: Raster, classifier: Classifier, count: int) -> Labeled:
    store = new_store(raster)

    def label(rows: slice, block: Block) -> tuple[ColorSums, int]:
        labels, unexplained = classifier.label(block)
        store[rows] = labels
        return sum_colors(labels.reshape(-1), classifier.space.srgb(block.pixels), count), unexplained

    sums, unexplained = functools.reduce(lambda a, b: (a[0].plus(b[0]), a[1] + b[1]), raster.map(label))
    return Labeled(store, count, sums, unexplained)


def _blank(raster: Raster) -> Labeled:
    store = new_store(raster)
    for rows in raster.map(lambda rows, _: rows):
        store[rows] = np.zeros((rows.stop - rows.start, raster.width), np.uint16)
    return Labeled(store, 0)


def _tidied(labeled: Labeled, raster: Raster, settings: Settings, votes: tuple[float, ...]) -> Labeled:
    from .spatial.majority import smoothed
    from .spatial.patches import connect, sieve

    store, count = labeled.store, labeled.highest
    if settings.smoothing and settings.smoothing != "auto":
        store = smoothed(store, raster, settings.smoothing, votes)
    if settings.min_region > 1:
        sieve(store, settings.min_region)
    if settings.regions:
        count = connect(store, count)
    return Labeled(store, count, None, labeled.unexplained)


def _dark_to_light(sums: ColorSums) -> Array:
    """List the labels that occur, counted from 0, by the luma of their mean colors."""
    present = np.flatnonzero(sums.pixels)
    return present[np.argsort(sums.means[present] @ LUMA, kind="stable")]


def _prototypes(classifier: Classifier | None, order: Array, means: Array) -> Floats:
    """A region has no prototype, so its mean sRGB color stands in."""
    return means.astype(np.float32) if classifier is None else classifier.prototypes.centers[order]
