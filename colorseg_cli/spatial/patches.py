"""Patches, the 4-connected areas of one label: which of them stay, and where they lie.

The work is done on runs of equal labels along the rows, so its cost follows the length of the boundaries.
"""

from collections.abc import Callable

import numpy as np

from ..errors import InputError
from ..reading.raster import block_rows
from ..support.arrays import Array, Bools, Counts, Doubles, Indices, Labels, spans
from ..support.jit import helper, kernel
from .store import LabelStore

WINDOW_PIXELS = 1 << 22
MAX_LABEL = np.iinfo(np.uint16).max


class LabelRuns:
    """Rows of a store, run-length coded."""

    def __init__(self, store: LabelStore, rows: slice) -> None:
        self.store, self.top, self.width = store, rows.start, store.shape[1]
        self.blocks = spans(rows.stop - rows.start, block_rows(self.width))
        starts, labels = [], []
        for block in self.blocks:
            part = store[self._on_store(block)]
            changes = np.ones(part.shape, bool)
            np.not_equal(part[:, 1:], part[:, :-1], out=changes[:, 1:])
            at = np.flatnonzero(changes)
            starts.append(at + block.start * self.width)
            labels.append(part.take(at))
        self.edges: Counts = np.concatenate([*starts, [(rows.stop - rows.start) * self.width]])
        self.labels: Labels = np.concatenate(labels)
        self.lengths = np.diff(self.edges)

    def paint(self) -> None:
        """Write the runs' labels back."""
        for block in self.blocks:
            runs = slice(*self.edges.searchsorted([block.start * self.width, block.stop * self.width]))
            self.store[self._on_store(block)] = self.labels[runs].repeat(self.lengths[runs]).reshape(-1, self.width)

    def touching(self, *, corners: bool = False) -> Indices:
        """List the pairs of runs with data that share a side or, with `corners`, a corner."""
        pairs = np.empty(((3 + 2 * corners) * len(self.labels), 2), np.int32)
        return pairs[: _touching(self.edges, self.labels, self.width, corners, pairs)]

    def absorb(self, keeps: Callable[[Indices, Array], Bools]) -> tuple[Indices, Bools]:
        """Merge patches into their largest neighbors until only those are left that `keeps`, or that touch nothing.

        A patch is named by its first run. `keeps` gets each run's patch and each patch's size.
        Returns each run's patch, and which patches remain although they were not to be kept.
        """
        pairs, patches = self.touching(), np.arange(len(self.labels), dtype=np.int32)
        while True:
            pairs = pairs[: _join(pairs, self.labels, patches)]
            sizes = np.bincount(patches, self.lengths, len(patches))
            doomed = (sizes > 0) & (self.labels > 0) & ~keeps(patches, sizes)
            ranks = np.where(doomed, sizes, sizes + self.edges[-1])
            if not _adopt(pairs, patches, doomed, ranks, np.arange(len(patches), dtype=np.int32), self.labels):
                return patches, doomed

    def _on_store(self, block: slice) -> slice:
        return slice(self.top + block.start, self.top + block.stop)


def sieve(store: LabelStore, min_size: int) -> None:
    """Merge patches of fewer than `min_size` pixels into a neighbor, in place. Label 0 is never a neighbor.

    Large stores go in windows that overlap by `min_size` rows. A patch that reaches a window's cut edge is left
    alone there; if it is small, it lies wholly inside another window.
    """
    height, width = store.shape
    step = max(WINDOW_PIXELS // width, min_size)
    for top in range(0, max(height - min_size, 1), step):
        bottom = min(top + step + min_size, height)
        runs = LabelRuns(store, slice(top, bottom))
        starts = runs.edges[:-1]
        cut = ((starts < width) & (top > 0)) | ((starts >= runs.edges[-1] - width) & (bottom < height))

        def keeps(patches: Indices, sizes: Array, cut: Bools = cut) -> Bools:
            kept = sizes >= min_size
            kept[patches[cut]] = True
            return kept

        runs.absorb(keeps)
        runs.paint()


def connect(store: LabelStore, count: int) -> int:
    """Make each label one patch, in place, and return the new number of labels.

    A stray patch joins a neighbor or, if no-data surrounds it, gets a label of its own.
    """
    runs = LabelRuns(store, slice(0, store.shape[0]))

    def keeps(_: Indices, sizes: Array) -> Bools:
        order = np.lexsort((-sizes, runs.labels))
        kept = np.zeros(len(sizes), bool)
        kept[order[np.unique(runs.labels[order], return_index=True)[1]]] = True
        return kept

    patches, islands = runs.absorb(keeps)
    total = count + int(islands.sum())
    check_label_count(total)
    runs.labels[islands] = np.arange(count + 1, total + 1)
    runs.labels = runs.labels[patches]
    runs.paint()
    return total


def object_sizes(labels: Labels, count: int) -> list[Counts]:
    """Return the sizes of the 8-connected objects of each label from 1 to `count`."""
    runs = LabelRuns(labels, slice(0, len(labels)))
    objects = np.arange(len(runs.labels), dtype=np.int32)
    _join(runs.touching(corners=True), runs.labels, objects)
    sizes = np.bincount(objects, runs.lengths, len(objects)).astype(np.int64)
    return [sizes[(sizes > 0) & (runs.labels == label)] for label in range(1, count + 1)]


def check_label_count(count: int) -> None:
    if count > MAX_LABEL:
        raise InputError(f"the pixels with data form over {MAX_LABEL} separate areas, too many for a label map")


@kernel
def _touching(edges: Counts, labels: Labels, width: int, corners: bool, pairs: Indices) -> int:
    """Fill `pairs`, and return their number."""
    count = above = 0
    for run in range(len(labels)):
        start, stop = edges[run], edges[run + 1]
        if labels[run] == 0:
            continue
        if start % width and labels[run - 1]:
            pairs[count, 0], pairs[count, 1] = run - 1, run
            count += 1
        start, stop = start - (corners and start % width > 0), stop + (corners and stop % width > 0)
        while edges[above + 1] <= start - width:
            above += 1
        other = above
        while edges[other] < stop - width:
            if labels[other]:
                pairs[count, 0], pairs[count, 1] = other, run
                count += 1
            other += 1
    return count


@helper
def _root(parents: Indices, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(pairs: Indices, labels: Labels, patches: Indices) -> int:
    """Unite touching runs of one label. Move the other pairs to the front, and return their number."""
    count = 0
    for i in range(len(pairs)):
        a, b = pairs[i, 0], pairs[i, 1]
        if labels[a] == labels[b]:
            first, second = _root(patches, a), _root(patches, b)
            patches[max(first, second)] = min(first, second)
        else:
            pairs[count, 0], pairs[count, 1] = a, b
            count += 1
    for run in range(len(patches)):
        patches[run] = patches[patches[run]]
    return count


@kernel
def _adopt(pairs: Indices, patches: Indices, doomed: Bools, ranks: Array, hosts: Indices, labels: Labels) -> bool:
    """Relabel each doomed patch after its highest-ranking neighbor, if that outranks it. Return whether any was."""
    changed = False
    for i in range(len(pairs)):
        for side in range(2):
            patch, other = patches[pairs[i, side]], patches[pairs[i, 1 - side]]
            if doomed[patch] and (ranks[other], other) > (ranks[hosts[patch]], hosts[patch]):
                hosts[patch], changed = other, True
    for run in range(len(labels)):
        labels[run] = labels[_root(hosts, patches[run])]
    return changed


def measure(store: LabelStore, numbers: Array, pixels: Counts) -> tuple[Doubles, Counts]:
    """Return the centroids (x, y) and the inclusive boxes (left, top, right, bottom) of the labels `numbers[store]`."""
    runs = LabelRuns(store, slice(0, store.shape[0]))
    labels, size = numbers[runs.labels], len(pixels) + 1
    y, left = np.divmod(runs.edges[:-1], runs.width)
    right = left + runs.lengths - 1
    sums = np.column_stack([np.bincount(labels, runs.lengths * values, size) for values in ((left + right) / 2, y)])
    boxes = np.tile([runs.width, store.shape[0], -1, -1], (size, 1))
    for column, (extreme, values) in enumerate(
        ((np.minimum, left), (np.minimum, y), (np.maximum, right), (np.maximum, y))
    ):
        extreme.at(boxes[:, column], labels, values)
    return sums[1:] / np.maximum(pixels, 1)[:, None], boxes[1:]
