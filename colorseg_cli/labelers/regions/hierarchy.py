"""One image's merge tree, which can be cut at any coarseness or count."""

from dataclasses import replace

import numpy as np

from ...arrays import Indices
from ...features.space import Space
from ...labeling.store import LabelStore
from ...reading.raster import Raster
from ...settings import Settings
from ...spatial.patches import check_label_count, sieve
from .appearance import describe
from .constants import SPECK_PIXELS, SPECK_SHARE, WORKING_PIXELS, Costs, Cues
from .graph import Graph, build_graph
from .merging import FREE, Tree, merge
from .resampling import enlarge, shrink
from .superpixels import superpixels

CUES, COSTS = Cues(), Costs()


class Hierarchy:
    def __init__(self, raster: Raster, space: Space, settings: Settings, cues: Cues = CUES) -> None:
        self._raster, self._cues = raster, cues
        self._space = replace(space, display=space.levels) if raster.bands <= 3 else space  # stretches a dim image
        self._rgb, self._valid = shrink(raster, self._space)
        self._look = describe(self._rgb, self._valid, settings, cues)
        self._trees: dict[int, tuple[Indices, Tree]] = {}
        self.superpixel_size = max(1, round(cues.superpixel_size * min(self._look.gradient.size / WORKING_PIXELS, 1)))

    def cut(self, settings: Settings) -> tuple[LabelStore, int]:
        """Return the regions at full size, and their number. A region may still have stray pixels; see `connect`."""
        ids, tree = self._tree(self.superpixel_size)
        if settings.clusters == "auto":
            steps = tree.steps_below(COSTS.stop + settings.coarseness)
        else:
            for size in (1, 0):  # a small or smooth image may have fewer superpixels than the regions asked for
                if tree.leaves < settings.clusters:
                    ids, tree = self._tree(size)
            steps = min(max(tree.leaves - settings.clusters, tree.steps_below(FREE / 2)), len(tree.costs))
        regions, count = tree.cut(steps)
        check_label_count(count)
        labels = regions.astype(np.uint16).take(ids)
        speck = min(SPECK_PIXELS, int(SPECK_SHARE * labels.size))
        if settings.clusters == "auto" and np.bincount(regions, tree.areas)[1:].min() < speck:
            sieve(labels, speck)
        return labels if labels.shape == self._raster.shape else enlarge(
            labels, self._rgb, self._raster, self._space
        ), count

    def graph(self, min_size: int) -> tuple[Indices, Graph]:
        ids, count = superpixels(self._look.gradient, self._look.lab, self._valid, min_size)
        return ids, build_graph(ids, count, self._look, self._cues)

    def _tree(self, min_size: int) -> tuple[Indices, Tree]:
        if min_size not in self._trees:
            ids, graph = self.graph(min_size)
            self._trees[min_size] = ids, merge(graph, COSTS)
        return self._trees[min_size]
