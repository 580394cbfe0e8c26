"""Smooth labels by a majority vote."""

import numpy as np

from ..arrays import Array, Labels
from ..jit import kernel
from ..labeling.sheet import Sheet, new_sheet
from ..parallel import thread_map
from ..reading.raster import BLOCK_PIXELS, Raster, spans


def smoothed(sheet: Sheet, raster: Raster, radius: int) -> Sheet:
    """Give each pixel the most common label in the square around it.

    Label 0 neither votes nor changes. In a tie a pixel keeps its label if it can, and takes the lowest otherwise.
    """
    result = new_sheet(raster)

    def smooth(rows: slice) -> None:
        top = max(rows.start - radius, 0)
        labels = sheet[top : rows.stop + radius]
        count = int(labels.max()) + 1
        columns = np.zeros((count, raster.width + 2 * radius), np.uint8)
        winners = np.empty((rows.stop - rows.start, raster.width), np.uint16)
        votes = np.empty((2, raster.width), np.uint16)
        _vote(labels, rows.start - top, columns, np.zeros(count, np.int64), votes, winners)
        result[rows] = winners

    for _ in thread_map(smooth, spans(raster.height, max(BLOCK_PIXELS // raster.width, 16 * radius)), raster.threads):
        pass
    return result


@kernel
def _vote(labels: Labels, first: int, columns: Array, totals: Array, votes: Labels, winners: Labels) -> None:
    """Slide down the rows. `columns` counts each label in each column of the window, and `totals` in all of them."""
    height, width = labels.shape
    radius = (columns.shape[1] - width) // 2
    count, most = votes[0], votes[1]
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
            candidate = np.uint16(label)
            for x in range(width):
                count[x] = own[x] == candidate  # half a vote, to win ties
            for shift in range(2 * radius + 1):
                column = columns[label][shift:]
                for x in range(width):
                    count[x] += 2 * column[x]
            for x in range(width):
                wins = (count[x] > most[x]) & (own[x] != 0)
                winner[x] = candidate if wins else winner[x]
                most[x] = max(most[x], count[x])
