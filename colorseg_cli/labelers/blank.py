"""The labeler of an image in which no pixel holds data."""

from dataclasses import dataclass

import numpy as np

from ..features.space import Space
from ..labeling.store import new_store
from ..reading.raster import Raster, block_rows
from ..slices import spans
from .base import Labeler, Labeling


@dataclass(frozen=True)
class BlankLabeler(Labeler):
    space: Space

    def label(self, raster: Raster, *, summed: bool = False) -> Labeling:
        store = new_store(raster)
        for rows in spans(raster.height, block_rows(raster.width)):
            store[rows] = np.zeros((rows.stop - rows.start, raster.width), np.uint16)
        return Labeling(store, 0)
