"""Prototypes in their feature space: all that it takes to label pixels."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Doubles, Floats, Labels
from ...clustering.algorithms import cluster
from ...clustering.nearest import nearest_color
from ...clustering.prototypes import Prototypes
from ...features.prepared import PreparedImage
from ...features.space import Space
from ...labeling.store import new_store
from ...labeling.sums import ColorSums, sum_colors
from ...reading.block import Block
from ...reading.raster import Raster
from ...settings import Settings
from ..base import ImageLabeler, Labeler, Labeling
from ..blank import BlankLabeler

MEMBERSHIP_CELLS = 1 << 18  # pixels × clusters to weigh at once


@dataclass(frozen=True)
class PrototypeLabeler(ImageLabeler):
    space: Space
    prototypes: Prototypes
    labels: Labels  # (clusters,): each prototype's label. Prototypes of one class share theirs.

    @classmethod
    def for_image(cls, image: PreparedImage, settings: Settings) -> Labeler:
        """Cluster the image's own colors, and give each prototype a label."""
        wanted = 1 if settings.clusters == "auto" else settings.clusters
        space, cloud = image.cloud(settings, wanted)
        if not cloud.sampled.size:
            return BlankLabeler(space)
        missed_some = wanted > 1 and cloud.sampled.weights[0] > 1
        if missed_some and settings.algorithm != "rough-kmeans" and cloud.binned.size < wanted:
            # On flat artwork a sample can miss the small detail that a spare cluster should get.
            cloud = image.every_color(settings, space, cloud.max_bins)
        prototypes = cluster(cloud, settings)
        return cls(space, prototypes, np.arange(1, len(prototypes.centers) + 1, dtype=np.uint16))

    @property
    def count(self) -> int:
        return len(self.labels)

    def coordinates(self, means: Doubles) -> Floats:
        return self.prototypes.centers

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        store = new_store(raster)

        def visit(rows: slice, block: Block) -> tuple[ColorSums | None, int]:
            labels, unexplained = self.label_block(block)
            store[rows] = labels
            sums = sum_colors(labels.reshape(-1), self.space.srgb(block.pixels), self.count) if summed else None
            return sums, unexplained

        sums, unexplained = None, 0
        for more_sums, more_unexplained in raster.map(visit):
            sums = sums.plus(more_sums) if sums and more_sums else more_sums
            unexplained += more_unexplained
        return Labeling(
            store, self.count, sums, unexplained, lambda rows, numbers: self.memberships(raster.read(rows), numbers)
        )

    def label_block(self, block: Block) -> tuple[Labels, int]:
        """Label each pixel by its exact color. Also count the pixels beyond the cut-off of every prototype."""
        prototypes, mixing = self.prototypes, self.space.mixing
        plain = block.valid is None and block.pixels.dtype.kind == "u"  # nothing to leave out, and nothing to clip
        if plain and mixing is not None and not prototypes.shapes and not prototypes.levels:
            labels, count = nearest_color(block.pixels, mixing, prototypes.centers, self.labels, prototypes.cutoff)
            return labels.reshape(block.pixels.shape[:2]), count
        labels, distances = prototypes.assign(self.space.features(block.pixels), self.labels)
        beyond = distances > prototypes.cutoff**2
        if block.valid is not None:
            labels *= block.valid.reshape(-1)
            beyond &= block.valid.reshape(-1)
        return labels.reshape(block.pixels.shape[:2]), int(np.count_nonzero(beyond))

    def memberships(self, block: Block, numbers: Array) -> Floats:
        """Return (rows, width, count) memberships of the final labels `numbers[labels]`; 0 where there is no data."""
        count = int(numbers.max())
        used = np.flatnonzero(numbers[self.labels])
        prototypes = self.prototypes.take(used)
        merge = (numbers[self.labels[used], None] == np.arange(1, count + 1)).astype(np.float32)
        pixels = block.pixels.reshape(-1, block.pixels.shape[2])
        parts = np.array_split(pixels, 1 + len(pixels) * len(used) // MEMBERSHIP_CELLS)
        shares = np.concatenate([prototypes.memberships(self.space.features(part)).T @ merge for part in parts])
        shares = shares.reshape(*block.pixels.shape[:2], count)
        return shares if block.valid is None else shares * block.valid[..., None]
