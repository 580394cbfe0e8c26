"""Prototypes in their feature space: all that it takes to label pixels."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Labels
from ..clustering.nearest import nearest
from ..clustering.prototypes import Prototypes
from ..features.space import Space
from ..reading.raster import Block

MEMBERSHIP_CELLS = 1 << 18  # pixels × clusters to weigh at once


class Classifier(NamedTuple):
    space: Space
    prototypes: Prototypes
    labels: Labels  # (clusters,): each prototype's label. Prototypes of one class share theirs.

    @staticmethod
    def of(space: Space, prototypes: Prototypes) -> "Classifier":
        """Give each prototype a label of its own."""
        return Classifier(space, prototypes, np.arange(1, len(prototypes.centers) + 1, dtype=np.uint16))

    def label(self, block: Block) -> tuple[Labels, int]:
        """Label each pixel by its exact color. Also count the pixels beyond the cut-off of every prototype."""
        planes = self.space.features(block.pixels)
        if self.prototypes.levels:
            labels, distances = _nearest_combination(planes, self.prototypes.levels)
        else:
            labels, distances = nearest(planes, self.prototypes.centers, self.labels)
        beyond = distances > float(self.prototypes.radii.max()) ** 2
        if block.valid is not None:
            labels *= block.valid.reshape(-1)
            beyond &= block.valid.reshape(-1)
        return labels.reshape(block.pixels.shape[:2]), int(np.count_nonzero(beyond))

    def memberships(self, block: Block, numbers: Array, count: int) -> Floats:
        """Return (rows, width, count) memberships of the final labels `numbers[labels]`; 0 where there is no data."""
        used = np.flatnonzero(numbers[self.labels])
        prototypes = self.prototypes.take(used)
        merge = (numbers[self.labels[used], None] == np.arange(1, count + 1)).astype(np.float32)
        pixels = block.pixels.reshape(-1, block.pixels.shape[2])
        parts = np.array_split(pixels, 1 + len(pixels) * len(used) // MEMBERSHIP_CELLS)
        shares = np.concatenate([prototypes.memberships(self.space.features(part)).T @ merge for part in parts])
        shares = shares.reshape(*block.pixels.shape[:2], count)
        return shares if block.valid is None else shares * block.valid[..., None]


def _nearest_combination(planes: Floats, levels: tuple[Floats, ...]) -> tuple[Labels, Floats]:
    """The nearest point of a grid is the nearest level on each axis."""
    labels, distances = nearest(planes[:1], levels[0][:, None].copy())
    for axis, plane_levels in enumerate(levels[1:], 1):
        level, distance = nearest(planes[axis : axis + 1], plane_levels[:, None].copy())
        labels -= 1
        labels *= len(plane_levels)
        labels += level
        distances += distance
    return labels, distances
