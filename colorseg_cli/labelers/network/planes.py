"""How the network's planes lie in memory.

Each channel is one flat row that holds a whole batch. A zero follows every row of an image and a row of zeros follows
every image, so a neighbor is always at a fixed offset, and a convolution needs no test for edges.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import LINE, Array, Counts, Floats, aligned_floats

RUN = 64  # floats in the widest unrolled vector loop; with no remainder, every pixel is summed in the same order


@dataclass(frozen=True)
class Layout:
    """Places `count` images of `height` × `width` in a flat row. Get one from `layout_of`."""

    count: int
    height: int
    width: int

    @functools.cached_property
    def margin(self) -> int:
        """The zeros at each end."""
        return rounded_up(self.width + 2, LINE)

    @functools.cached_property
    def length(self) -> int:
        return 2 * self.margin + rounded_up(self.count * (self.height + 1) * (self.width + 1), RUN)

    @functools.cached_property
    def starts(self) -> Counts:
        """Where each row of each image begins."""
        rows = np.arange(self.count * (self.height + 1)).reshape(self.count, -1)[:, :-1]
        return self.margin + (self.width + 1) * rows.reshape(-1)

    @functools.cached_property
    def inside(self) -> Floats:
        """1 at pixels and 0 between them."""
        flags = np.zeros((1, self.length), np.float32)
        self.images(flags)[:] = 1
        return flags.reshape(-1)

    def images(self, flat: Array) -> Array:
        """View the pixels of planes (channels, length) as (channels, count, height, width)."""
        body = flat[:, self.margin :][:, : self.count * (self.height + 1) * (self.width + 1)]
        return body.reshape(-1, self.count, self.height + 1, self.width + 1)[:, :, :-1, :-1]

    def empty(self, channels: int) -> "Planes":
        """Allocate planes that begin on cache lines."""
        return Planes(aligned_floats(channels, self.length), self)

    def zeros(self, channels: int) -> "Planes":
        planes = self.empty(channels)
        planes.flat.fill(0)
        return planes


class Planes(NamedTuple):
    flat: Floats  # (channels, layout.length)
    layout: Layout

    @property
    def images(self) -> Floats:
        return self.layout.images(self.flat)


layout_of = functools.lru_cache(maxsize=64)(Layout)


def rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
