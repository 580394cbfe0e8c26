"""Label an image by its regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...features.display import Display
from ...features.prepared import PreparedImage
from ...reading.raster import Raster
from ...settings import Settings, Stage
from ...spatial.patches import check_label_count, sieve
from ...spatial.store import LabelStore
from ...support.arrays import Bools, Indices
from ..base import BlankLabeler, ImageLabeler, Labeler, Labeling
from .appearance import Appearance, describe
from .cues import gather_cues, trained_networks
from .graph import build_graph, flat_patches, superpixels
from .merging import Tree, merge
from .resampling import WORKING_PIXELS, enlarge, shrink

SPECK_PIXELS, SPECK_SHARE = 64, 0.01  # a region under both is a sharp corner or noise, unless a count is given
SUPERPIXEL_SIZE = 50  # least area


def first_division(look: Appearance, valid: Bools | None) -> tuple[Indices, int]:
    """Return the superpixels that merging starts from, and their number. A small image gets smaller ones."""
    min_size = max(1, round(SUPERPIXEL_SIZE * min(look.gradient.size / WORKING_PIXELS, 1)))
    return superpixels(look.gradient, look.lab, valid, min_size)


class Hierarchy:
    """One image's merge tree, which can be cut at any coarseness or count."""

    def __init__(self, raster: Raster, display: Display, settings: Settings) -> None:
        self._raster, self._display = raster, display
        self._rgb, self._valid = shrink(raster, self._display)
        self._look = describe(self._rgb, self._valid, settings)
        self._usual = self._grow(*first_division(self._look, self._valid))

    def cut(self, settings: Settings) -> tuple[LabelStore, int]:
        """Return the regions at full size, and their number. A region may still have stray pixels; see `connect`."""
        ids, tree = self._usual
        if settings.clusters == "auto":
            steps = tree.steps_up_to(settings.coarseness)
        else:
            if tree.most_regions < settings.clusters:
                ids, tree = self._finest
            steps = tree.steps_leaving(settings.clusters)
        regions, count = tree.cut(steps)
        check_label_count(count)
        labels = regions.astype(np.uint16).take(ids)
        speck = min(SPECK_PIXELS, int(SPECK_SHARE * labels.size))
        if settings.clusters == "auto" and np.bincount(regions, tree.areas)[1:].min() < speck:
            sieve(labels, speck)
        if labels.shape == self._raster.shape:
            return labels, count
        return enlarge(labels, self._rgb, self._raster, self._display), count

    @cached_property
    def _finest(self) -> tuple[Indices, Tree]:
        """For a small or smooth image, which may have fewer superpixels than the regions asked for."""
        return self._grow(*flat_patches(self._rgb, self._valid))

    def _grow(self, ids: Indices, count: int) -> tuple[Indices, Tree]:
        graph = build_graph(ids, count, self._look)
        return ids, merge(graph, gather_cues(graph, self._look), trained_networks())


@dataclass(frozen=True)
class RegionLabeler(ImageLabeler):
    connected = True

    display: Display
    hierarchy: Hierarchy
    settings: Settings

    @classmethod
    def for_image(cls, image: PreparedImage, settings: Settings) -> Labeler:
        if settings.space == "bands":  # regions have their own features, but this space would also scale their input
            settings = settings.updated({"space": "rgb"})
        space, display, cloud = image.cloud(settings)
        if not cloud.sampled.size:
            return BlankLabeler(display)
        raster = image.filtered(settings)
        seen = Display(space.levels) if raster.bands <= 3 else display  # stretches a dim image
        hierarchy = image.reuse("hierarchy", settings.through(Stage.METHOD), lambda: Hierarchy(raster, seen, settings))
        return cls(display, hierarchy, settings)

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        return Labeling(*self.hierarchy.cut(self.settings))
