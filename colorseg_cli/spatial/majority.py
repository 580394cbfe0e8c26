"""Smooth labels by a majority vote."""

from collections.abc import Sequence

import numpy as np

from ..reading.block import Block
from ..support.arrays import Array, Counts, Floats, Labels, inner
from ..support.jit import kernel
from .store import LabelStore, as_raster, new_store

FEW = 256  # up to this many labels, a vector pass along each row for each label beats following those in the square


def smoothed(store: LabelStore, radius: int, weights: Sequence[float] = ()) -> LabelStore:
    """Give each pixel the most common label in the square around it. `weights` scale the labels' votes.

    Label 0 neither votes nor changes. In a tie a pixel keeps its label if it can, and takes the lowest otherwise.
    """
    raster = as_raster(store)
    result = new_store(raster)

    def smooth(rows: slice, block: Block) -> None:
        labels = block.pixels.reshape(-1, raster.width)
        count = int(labels.max()) + 1
        winners = np.empty((rows.stop - rows.start, raster.width), np.uint16)
        worth = np.array([0, *weights] if weights else [1] * count, np.float32)
        first, totals = inner(rows, radius).start, np.zeros(count, np.int64)
        if count <= FEW:
            columns = np.zeros((count, raster.width + 2 * radius), np.uint8)
            line = np.empty(raster.width, np.uint16), np.empty(raster.width, np.float32)
            _vote(labels, first, worth, (columns, totals), line, winners)
        else:
            _vote_among_many(labels, first, radius, worth, (totals, np.empty(count, np.uint16)), winners)
        result[rows] = winners

    for _ in raster.map(smooth, halo=radius):
        pass
    return result


@kernel
def _vote(
    labels: Labels, first: int, worth: Floats, window: tuple[Array, Array], line: tuple[Labels, Floats], winners: Labels
) -> None:
    """Slide down the rows. `columns` counts each label in each column of the window, and `totals` in all of them."""
    height, width = labels.shape
    (columns, totals), (count, most) = window, line
    radius = (columns.shape[1] - width) // 2
    for y in range(first - 2 * radius, first + len(winners)):
        for row, change in ((y + radius, 1), (y - radius - 1, -1)):
            if max(first - radius, 0) <= row < height:
                run_label, run_start = labels[row, 0], 0
                for x in range(width):
                    label = labels[row, x]
                    columns[label, np.uint64(x + radius)] += change
                    if label != run_label:
                        totals[run_label] += change * (x - run_start)
                        run_label, run_start = label, x
                totals[run_label] += change * (width - run_start)
        if y < first:
            continue
        own, winner = labels[y], winners[y - first]
        for x in range(width):
            winner[x], most[x] = 0, 0
        for label in range(1, len(totals)):
            if totals[label] == 0:
                continue
            candidate, weight = np.uint16(label), worth[label]
            for x in range(width):
                count[x] = own[x] == candidate  # half a vote, to win ties
            for shift in range(2 * radius + 1):
                column = columns[label][shift:]
                for x in range(width):
                    count[x] += 2 * column[x]
            for x in range(width):
                score, leader, lead = weight * np.float32(count[x]), winner[x], most[x]
                wins = (score > lead) & (own[x] != 0)
                winner[x], most[x] = (candidate, score) if wins else (leader, lead)


@kernel
def _vote_among_many(
    labels: Labels, first: int, radius: int, worth: Floats, window: tuple[Counts, Labels], winners: Labels
) -> None:
    """Slide along each row. `totals` counts each label in the square, and `present` lists those that are there."""
    (totals, present), width = window, labels.shape[1]
    for y in range(first, first + len(winners)):
        band, listed = labels[max(y - radius, 0) : y + radius + 1], 0
        for x in range(-radius, width + radius + 1):
            if x + radius < width:
                for label in band[:, x + radius]:
                    if totals[label] == 0:
                        present[listed] = label
                        listed += 1
                    totals[label] += 1
            if x > radius:
                for label in band[:, x - radius - 1]:
                    totals[label] -= 1
            own = labels[y, x] if 0 <= x < width else 0
            candidates, listed, winner, most = present[:listed], 0, 0, np.float32(0)
            for label in candidates:
                if totals[label]:
                    present[listed] = label
                    listed += 1
                    score = worth[label] * np.float32(2 * totals[label] + (label == own))
                    if own and label and (score > most or (score == most and label < winner)):
                        winner, most = label, score
            if 0 <= x < width:
                winners[y - first, x] = winner
