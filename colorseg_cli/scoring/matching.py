"""Say which true class each label stands for."""

import numpy as np

from ..support.arrays import Counts
from ..support.jit import kernel
from .confusion import UNMATCHED
from .overlap import Overlap

FAR = 1 << 62  # the distance of a column that no path has reached


def match(overlap: Overlap, rule: str) -> Counts:
    """Return the class value that each label predicts, or `UNMATCHED`."""
    if rule == "none":
        return overlap.labels
    if rule == "majority":
        order = np.lexsort((-overlap.cells, overlap.columns))
        return overlap.classes[overlap.rows[order[overlap.columns[order].searchsorted(np.arange(len(overlap.labels)))]]]
    owners = assign(overlap.rows, overlap.columns, overlap.cells, (len(overlap.classes), len(overlap.labels)))
    return np.where(owners >= 0, overlap.classes[owners], UNMATCHED)


def assign(rows: Counts, columns: Counts, gains: Counts, shape: tuple[int, int]) -> Counts:
    """Pair rows with columns for the greatest total gain, given a table's positive cells row by row.

    Returns each column's row, or -1. Those that are left over are paired in order, at no gain.
    """
    height, width = shape
    state = np.zeros((7, width + height), np.int64)
    _hungarian(rows.searchsorted(np.arange(height + 1)), columns, gains, state)
    owners, idle_rows = state[0, :width], np.flatnonzero(state[0, width:] >= 0)
    idle_columns = np.flatnonzero(owners < 0)[: len(idle_rows)]
    owners[idle_columns] = idle_rows[: len(idle_columns)]
    return owners


@kernel
def _hungarian(starts: Counts, columns: Counts, gains: Counts, state: Counts) -> None:
    """Add rows one by one along shortest augmenting paths. A search touches only the cells that it passes.

    After the real columns, each row has one of its own with no gain, which stands for staying alone.
    """
    owner, price, distance, parent, seen, held, row_price = (
        state[0], state[1], state[2], state[3], state[4], state[5], state[6]
    )  # fmt: skip
    height = len(starts) - 1
    width = len(owner) - height
    for column in range(len(owner)):
        owner[column], distance[column] = -1, FAR
    for new_row in range(height):
        row, reach, settled, found = new_row, 0, 0, 0  # `seen` lists the settled columns, then the others found
        while row >= 0:
            for cell in range(starts[row], starts[row + 1] + 1):
                alone = cell == starts[row + 1]
                column = width + row if alone else columns[cell]
                through = reach - (0 if alone else gains[cell]) - row_price[row] - price[column]
                if distance[column] == FAR:
                    seen[found] = column
                    found += 1
                if through < distance[column]:
                    distance[column], parent[column] = through, row
            closest = settled
            for place in range(settled + 1, found):  # of equally near columns, a free one ends the search
                gap = distance[seen[place]] - distance[seen[closest]]
                if gap < 0 or (gap == 0 and owner[seen[place]] < 0 <= owner[seen[closest]]):
                    closest = place
            column = seen[closest]
            seen[closest], seen[settled] = seen[settled], column
            row, reach, settled = owner[column], distance[column], settled + 1

        row_price[new_row] = reach
        for place in range(settled - 1):
            price[seen[place]] -= reach - distance[seen[place]]
            row_price[owner[seen[place]]] += reach - distance[seen[place]]
        for place in range(found):
            distance[seen[place]] = FAR
        column = seen[settled - 1]
        while row != new_row:
            row = owner[column] = parent[column]
            held[row], column = column, held[row]
