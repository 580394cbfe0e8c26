"""Find objects: areas of some classes whose pixels touch by a side or a corner, or that share a number."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from ..support.arrays import Bools, Counts, Doubles, spans
from . import runs as encoding
from .question import FEW_CLASSES
from .runs import Runs
from .scale import Scale

PIXELS_PER_RUN = 16  # take as much room in a batch as one run does
FEW_NUMBERS = 16  # so many might well be classes


class Objects(NamedTuple):
    """Objects are numbered from 0, in the reading order of their first pixels."""

    runs: Runs  # whose values are the objects' numbers
    kinds: Counts  # for each object, the value of the runs that it was found in
    joined: int = 0  # how many were made of several pieces

    @staticmethod
    def of(
        runs: Runs, *, numbered: bool = False, fill_holes: bool = False, split: bool = False, min_size: int = 1
    ) -> "Objects":
        """Find the connected areas of one value, part them at their necks if asked to, and drop the small ones.

        With `numbered`, the values may be the objects' own numbers. If they look so, the pieces of one are joined.
        """
        found = whole = _connected((runs.filled() if fill_holes else runs).merged())
        if split and found.size:
            from .splitting import split_at_necks

            parts, wholes = split_at_necks(found.runs, found.boxes())
            pieces = _connected(parts)
            found = Objects(pieces.runs, found.kinds[wholes[pieces.kinds]])
        if numbered and _are_numbered(whole):
            found = _joined(found, whole)
        return found.only(found.pixels() >= min_size) if min_size > 1 else found

    @property
    def size(self) -> int:
        return len(self.kinds)

    def only(self, kept: Bools) -> "Objects":
        if kept.all():
            return self
        runs = self.runs.take(kept[self.runs.values])
        return Objects(runs.with_values((np.cumsum(kept) - 1)[runs.values]), self.kinds[kept])

    def pixels(self) -> Counts:
        return self.areas(Scale.in_pixels()).astype(np.int64)

    def areas(self, scale: Scale) -> Doubles:
        areas = np.zeros(self.size)
        for runs in self.runs.chunks():
            np.add.at(areas, runs.values, scale.areas(runs))
        return areas

    def boxes(self) -> Counts:
        """Each object's left, top, right and bottom, inclusive, in the shape (4, objects)."""
        left, top, right, bottom = boxes = np.zeros((4, self.size), np.int64)
        boxes[:2] = np.iinfo(np.int64).max
        for runs in self.runs.chunks():
            y, x = np.divmod(runs.starts, runs.stride)
            np.minimum.at(left, runs.values, x)
            np.minimum.at(top, runs.values, y)
            np.maximum.at(right, runs.values, x + runs.lengths - 1)
            np.maximum.at(bottom, runs.values, y)
        return boxes

    def at_edge(self, height: int) -> Bools:
        """Which objects reach the edge of an image of this height."""
        reaching = np.zeros(self.size, bool)
        for runs in self.runs.chunks():
            reaching[runs.values[runs.at_edge(height)]] = True
        return reaching

    def batches(self) -> "list[Batch]":
        """Group the objects so that each group takes little memory to work on."""
        costs, ends = self.pixels() / PIXELS_PER_RUN, np.zeros(self.size, np.int64)
        begins = np.full(self.size, self.runs.size)
        for span in spans(self.runs.size, encoding.CHUNK):
            numbers, runs = self.runs.values[span], np.arange(span.start, span.stop)
            np.add.at(costs, numbers, 1.0)
            np.minimum.at(begins, numbers, runs)
            np.maximum.at(ends, numbers, runs + 1)
        cuts = np.flatnonzero(np.diff(np.cumsum(costs) // encoding.CHUNK, prepend=-1)).tolist()
        groups = starmap(slice, pairwise([*cuts, self.size]))
        return [Batch(group, slice(begins[group.start], ends[group].max())) for group in groups]

    def runs_of(self, batch: "Batch") -> Runs:
        """Return one object's runs after another's."""
        runs = self.runs.take(batch.runs)
        own = np.flatnonzero((runs.values >= batch.objects.start) & (runs.values < batch.objects.stop))
        keys = (runs.values[own] - batch.objects.start).astype(
            np.min_scalar_type(batch.objects.stop - batch.objects.start)
        )
        return runs.take(own[np.argsort(keys, kind="stable")])  # narrow keys sort by radix


class Batch(NamedTuple):
    objects: slice
    runs: slice  # among which theirs are


def _connected(runs: Runs) -> Objects:
    numbers = runs.components()
    kinds = np.zeros(numbers.max(initial=-1) + 1, np.int64)
    kinds[numbers] = runs.values
    return Objects(runs.with_values(numbers), kinds)


def _are_numbered(pieces: Objects) -> bool:
    """Tell a map of numbered objects, of which some are in pieces, from a map of classes.

    Most numbers are in one piece. And the others do not all lie within one piece, as the lesions of a leaf do.
    """
    _, numbers, counts = np.unique(pieces.kinds, return_inverse=True, return_counts=True)
    if len(counts) > FEW_CLASSES:
        return True
    if not 0 < 2 * np.count_nonzero(counts > 1) <= len(counts) or pieces.size >= 2 * len(counts):
        return False
    boxes, divided = pieces.boxes(), counts[numbers] > 1
    low, high = boxes[:2, divided].min(axis=1, keepdims=True), boxes[2:, divided].max(axis=1, keepdims=True)
    around = (boxes[:2] <= low).all(axis=0) & (boxes[2:] >= high).all(axis=0)
    return len(counts) > FEW_NUMBERS or not around.any()


def _joined(parts: Objects, pieces: Objects) -> Objects:
    """Make one object of the parts that have one number, unless splitting made them of fewer pieces."""
    _, firsts, numbers, counts = np.unique(parts.kinds, return_index=True, return_inverse=True, return_counts=True)
    unsplit = counts == np.unique(pieces.kinds, return_counts=True)[1]
    kept, joined = np.unique(np.where(unsplit[numbers], firsts[numbers], np.arange(parts.size)), return_inverse=True)
    runs = parts.runs.with_values(joined[parts.runs.values])
    return Objects(runs, parts.kinds[kept], int((unsplit & (counts > 1)).sum()))
