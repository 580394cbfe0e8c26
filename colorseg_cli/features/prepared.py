"""An image on its way to a labeler: its chosen bands, filtered, sampled and scaled into a feature space."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from ..reading.block import Block
from ..reading.raster import Raster
from ..reading.spool import spooled
from ..settings import Settings, Stage
from .display import Display, fit_display
from .histogram import Histogram, PointCloud, bins_for
from .sample import draw_sample, pixels_with_data, sample_size
from .space import Space, fit_space

Value = TypeVar("Value")


class Cache(dict[str, tuple[Hashable, Any]]):
    """The last result of each kind that was computed from one image."""

    def reuse(self, what: str, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute `what` unless it was last computed for the same `key`, such as `Settings.through` supplies."""
        if (last := self.get(what)) is None or last[0] != key:
            last = self[what] = key, compute()
        value: Value = last[1]
        return value


class PreparedImage:
    """Remembers each stage's last result, so that a sweep repeats only the stages that its settings change."""

    def __init__(self, raster: Raster) -> None:
        self._raster = raster
        self.reuse = Cache().reuse

    def shown(self, settings: Settings, *, reread: bool = False) -> Raster:
        """The chosen bands as they are. Colors are reported from these. `reread` announces several passes."""

        def select() -> Raster:
            raster = self._raster.selected(settings.bands, settings.nodata, settings.product_scale)
            return spooled(raster) if reread else raster

        return self.reuse("shown", settings.through(Stage.PIXELS), select)

    def filtered(self, settings: Settings, noise: tuple[float, ...] = ()) -> Raster:
        """The chosen bands as labelers see them. `noise` is a model's."""

        def apply() -> Raster:
            from .bilateral import denoised
            from .median import median_filtered

            raster = median_filtered(shown, settings.median) if settings.median else shown
            return denoised(raster, noise) if settings.denoise else raster

        shown = self.shown(settings, reread=settings.denoise)
        return self.reuse("filtered", (settings.through(Stage.PIXELS), noise), apply) if settings.filters else shown

    def cloud(self, settings: Settings, clusters: int = 1) -> tuple[Space, Display, PointCloud]:
        """Fit a space and a display to a sample that is large enough for so many clusters, and place it there."""
        raster = self.filtered(settings)
        size, paired = sample_size(raster, clusters), settings.clusters == "auto"
        sample = self.reuse(
            "sample", (settings.through(Stage.PIXELS), size, paired), lambda: draw_sample(raster, size, paired=paired)
        )

        def place() -> tuple[Space, Display, PointCloud]:
            space = fit_space(sample, raster.depth, settings)
            return space, fit_display(sample, raster.depth, settings), space.cloud(sample, bins_for(size))

        return self.reuse("cloud", (settings.through(Stage.FEATURES), size, paired), place)

    def every_color(self, settings: Settings, space: Space, max_bins: int) -> PointCloud:
        """Count every pixel, not a sample."""

        def count(_: slice, block: Block) -> Histogram:
            pixels = pixels_with_data(block)
            return Histogram(space.features(pixels), np.ones(len(pixels), np.float32)).binned(max_bins)

        return PointCloud(Histogram.pooled(list(self.filtered(settings).map(count))), max_bins)
