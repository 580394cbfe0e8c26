"""Where each cluster's cell lies on the sheet. That depends only on the clusters' colors, not on their classes."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from ...arrays import Bytes

SCREEN = 1360, 760  # the sheet fits this, unless crops would be smaller than LEAST_SIDE
MARGIN, TITLE, GAP = 6, 26, 4
HEAD, FOOT = 16, 13  # the heights of a cell's two captions
LEAST_SIDE, GOOD_SIDE, MOST_SIDE = 32, 64, 112
MOST_CROPS = 3
LAB_WEIGHTS = 0.2, 1, 1  # of Pillow's 8-bit L, a and b: lightness counts half, since shade is less telling than hue


class Layout(NamedTuple):
    """A cell has a head, then `crops` rows that each show a square twice, plain and marked, and then a foot."""

    side: int  # of a square
    crops: int
    corners: list[tuple[int, int]]  # the left and top of each cluster's cell

    @property
    def body(self) -> tuple[int, int]:
        """The width and height of all of a cell's squares."""
        return 2 * self.side, self.crops * self.side

    @property
    def size(self) -> tuple[int, int]:
        return SCREEN[0], max(top for _, top in self.corners) + HEAD + self.body[1] + FOOT + MARGIN


def lay_out(colors: Bytes) -> Layout:
    """Show as many crops of each cluster as leaves them a good size."""

    def grid(side: int, crops: int) -> tuple[int, int, int]:
        width = 2 * side + GAP
        return (SCREEN[0] - 2 * MARGIN + GAP) // width, width, HEAD + crops * side + FOOT + GAP

    def fits(side: int, crops: int) -> bool:
        columns, _, height = grid(side, crops)
        return TITLE + -(-len(colors) // columns) * height + MARGIN <= SCREEN[1]

    crops = next((crops for crops in range(MOST_CROPS, 1, -1) if fits(GOOD_SIDE, crops)), 1)
    side = next((side for side in range(MOST_SIDE, LEAST_SIDE, -1) if fits(side, crops)), LEAST_SIDE)
    columns, width, height = grid(side, crops)
    places = np.argsort(by_likeness(colors)).tolist()
    return Layout(side, crops, [(MARGIN + at % columns * width, TITLE + at // columns * height) for at in places])


def by_likeness(colors: Bytes) -> list[int]:
    """Order colors so that each group of like ones is a run: by average linkage, joining runs at their nearest ends."""
    lab = Image.fromarray(colors[None]).convert("LAB")
    points = np.column_stack([np.asarray(channel)[0] for channel in lab.split()]) * np.array(LAB_WEIGHTS)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    between = distances + np.diag(np.full(len(points), np.inf))
    runs = {index: [index] for index in range(len(points))}
    while len(runs) > 1:
        kept, gone = divmod(int(between.argmin()), len(points))
        first, second = runs[kept], runs.pop(gone)
        ways = [(head, tail) for head in (first, first[::-1]) for tail in (second, second[::-1])]
        head, tail = min(ways, key=lambda way: distances[way[0][-1], way[1][0]])
        runs[kept] = head + tail
        between[kept] = between[:, kept] = (len(first) * between[kept] + len(second) * between[gone]) / len(runs[kept])
        between[gone] = between[:, gone] = np.inf
    (order,) = runs.values()
    return order
