"""Rules that say which true class each label stands for."""

import numpy as np

from ..arrays import Counts
from ..jit import kernel
from .overlap import Overlap

UNMATCHED = np.iinfo(np.int64).min


def match(overlap: Overlap, rule: str) -> Counts:
    """Return the class value that each label predicts, or `UNMATCHED`."""
    table = overlap.table
    if rule == "none":
        return overlap.labels
    if rule == "majority":
        return overlap.classes[table.argmax(axis=0)]
    if table.shape[0] > table.shape[1]:
        owners = assign(-table.T)
        rows = np.empty(table.shape[1], np.int64)
        rows[owners[owners >= 0]] = np.flatnonzero(owners >= 0)
    else:
        rows = assign(-table)
    return np.where(rows >= 0, overlap.classes[rows], UNMATCHED)


def assign(costs: Counts) -> Counts:
    """Give each row its own column, at the least total cost. Returns each column's row, or -1."""
    state = np.zeros((6, costs.shape[1] + 1), np.int64)
    _hungarian(np.ascontiguousarray(costs), state)
    return state[0, :-1]


@kernel
def _hungarian(costs: Counts, state: Counts) -> None:
    """Add rows one by one along shortest augmenting paths, in O(rows² · columns). The extra last column is the root."""
    rows, root = costs.shape
    owner, row_price, column_price, slack, parent, reached = state[0], state[1], state[2], state[3], state[4], state[5]
    for j in range(root):
        owner[j] = -1
    for new_row in range(rows):
        owner[root], column = new_row, root
        for j in range(root + 1):
            slack[j], reached[j] = 1 << 62, 0
        while owner[column] >= 0:
            reached[column] = 1
            row, step, closest = owner[column], 1 << 62, root
            for j in range(root):
                if not reached[j]:
                    reduced = costs[row, j] - row_price[row] - column_price[j]
                    if reduced < slack[j]:
                        slack[j], parent[j] = reduced, column
                    if slack[j] < step or (slack[j] == step and owner[j] < 0 <= owner[closest]):
                        step, closest = slack[j], j
            for j in range(root + 1):
                if reached[j]:
                    row_price[owner[j]] += step
                    column_price[j] -= step
                else:
                    slack[j] -= step
            column = closest
        while column != root:
            owner[column] = owner[parent[column]]
            column = parent[column]
