"""Match two sets of pixels one to one: as many pairs as there can be within a distance, and near ones first.

The possible pairs are never listed, since a large image has thousands for each pixel. A set is a plane of bits, so
the pixels within reach of another are a few words for each row. The plane has a margin that no reach goes beyond.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Counts, Indices
from ..support.jit import helper, kernel

Bits = NDArray[np.uint64]

GREEDY_REACH = 8  # pixels; pairs that are further apart are left to the waves, whose cost does not grow with the area
SINGLE = -1  # in place of a partner
WORD = 64  # bits
ONE = np.uint64(1)


class Pixels(NamedTuple):
    """A set of pixels, numbered in reading order."""

    places: Counts  # in the plane
    bits: Bits
    before: Indices  # for each word of `bits`, how many pixels precede it
    partners: Indices  # in the other set


class Targets:
    """Pixels that any number of other sets can be matched with. Pixels are flat indices, in ascending order."""

    def __init__(self, pixels: Counts, shape: tuple[int, int], reach: float) -> None:
        down, across = (min(int(reach), side - 1) for side in shape)
        self._width, self._stride = shape[1], shape[1] + across
        self._first = down * self._stride + across
        self._words = (2 * self._first + shape[0] * self._stride) // WORD + 2
        self._targets = self._set_of(pixels)

        halves = {y: min(int((reach**2 - y**2) ** 0.5), across) for y in sorted(range(-down, down + 1), key=abs)}
        pieces = [(y, x, min(half + 1 - x, WORD)) for y, half in halves.items() for x in range(-half, half + 1, WORD)]
        self._disk = np.array([(y * self._stride + x, length) for y, x, length in pieces])
        y, x = np.mgrid[-GREEDY_REACH : GREEDY_REACH + 1, -GREEDY_REACH : GREEDY_REACH + 1].reshape(2, -1)
        near = (np.hypot(y, x) <= min(reach, GREEDY_REACH)) & (np.abs(y) <= down) & (np.abs(x) <= across)
        self._steps = (y * self._stride + x)[near][np.hypot(y, x)[near].argsort(kind="stable")]

    def match(self, pixels: Counts) -> Indices:
        """Return each target's partner as an index into `pixels`, or -1."""
        sources, targets = self._set_of(pixels), self._targets._replace(partners=self._targets.partners.copy())
        singles = np.arange(len(pixels), dtype=np.int32)
        left = _pair_nearest(sources, targets, self._steps, targets.bits.copy(), singles)
        order, levels = np.empty_like(targets.partners), np.empty((len(targets.places) + 1, 2), np.int32)
        while left:
            depth = _find_levels(sources, targets, self._disk, sources.bits.copy(), order, singles[:left], levels)
            if not levels[depth, 1]:
                break
            planes = np.zeros((2, self._words), np.uint64)
            left -= _push(sources, targets, self._disk, planes, order, singles, levels[: depth + 1])
        return targets.partners

    def _set_of(self, pixels: Counts) -> Pixels:
        places = self._first + pixels + pixels // self._width * (self._stride - self._width)
        bits, sizes = np.zeros(self._words, np.uint64), np.bincount(places // WORD, minlength=self._words)
        np.add.at(bits, places // WORD, ONE << (places % WORD).astype(np.uint64))
        return Pixels(places, bits, (sizes.cumsum() - sizes).astype(np.int32), np.full(len(places), SINGLE, np.int32))


@helper
def _count(word: np.uint64) -> int:
    """The compiler knows this way to count the bits that are on, and makes one instruction of it."""
    word -= (word >> ONE) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@helper
def _read(bits: Bits, place: int, length: int) -> np.uint64:
    """Return up to a word of bits, from `place` on."""
    word, shift = np.uint64(place >> 6), np.uint64(place & 63)
    joined = bits[word] >> shift | bits[word + ONE] << ONE << (np.uint64(63) - shift)
    return joined & (~np.uint64(0) >> np.uint64(WORD - length))


@helper
def _lowest(word: np.uint64) -> int:
    return _count(~word & (word - ONE))


@helper
def _take(pixels: Pixels, bits: Bits, place: int) -> int:
    """Turn a pixel's bit off in a subset of `pixels`, and return its number."""
    word, bit = np.uint64(place >> 6), ONE << np.uint64(place & 63)
    bits[word] &= ~bit
    return pixels.before[word] + _count(pixels.bits[word] & (bit - ONE))


@kernel
def _pair_nearest(sources: Pixels, targets: Pixels, steps: Counts, free: Bits, singles: Indices) -> int:
    """Try each step in turn on all `singles`. Move those that stay so to the front, and count them."""
    left = len(singles)
    for step in steps:
        waiting, left = left, 0
        for source in singles[:waiting]:
            place = sources.places[source] + step
            if _read(free, place, 1):
                target = _take(targets, free, place)
                sources.partners[source], targets.partners[target] = target, source
            else:
                singles[left] = source
                left += 1
    return left


@kernel
def _find_levels(
    sources: Pixels, targets: Pixels, disk: Counts, unseen: Bits, order: Indices, singles: Indices, levels: Indices
) -> int:
    """Search breadth first from the free targets, which are level 0, until `singles` is full. Count the levels.

    A source is on the lowest level that it has a target of within reach, and its partner is on the next. Targets are
    listed in `order` and single sources in `singles`; a row of `levels` says where a level begins in both.
    """
    listed = found = depth = 0
    for target in range(len(order)):
        if targets.partners[target] == SINGLE:
            order[listed] = target
            listed += 1
    levels[0, 0] = levels[0, 1] = 0
    while levels[depth, 0] < listed and found < len(singles):
        levels[depth + 1, 0] = listed
        for target in order[levels[depth, 0] : listed]:
            for piece in range(len(disk)):
                place = targets.places[target] + disk[piece, 0]
                near = _read(unseen, place, disk[piece, 1])
                while near:
                    source = _take(sources, unseen, place + _lowest(near))
                    near &= near - ONE
                    if sources.partners[source] == SINGLE:
                        singles[found] = source
                        found += 1
                    else:
                        order[listed] = sources.partners[source]
                        listed += 1
        depth += 1
        levels[depth, 1] = found
    return depth


@helper
def _swap(source: int, sources: Pixels, targets: Pixels, disk: Counts, offered: Bits) -> int:
    """Give a single source an `offered` target. Return who is single then: its partner if any, or still the source."""
    for piece in range(len(disk)):
        place = sources.places[source] + disk[piece, 0]
        near = _read(offered, place, disk[piece, 1])
        if near:
            target = _take(targets, offered, place + _lowest(near))
            displaced: int = targets.partners[target]
            sources.partners[source], targets.partners[target] = target, source
            if displaced != SINGLE:
                sources.partners[displaced] = SINGLE
            return displaced
    return source


@kernel
def _push(
    sources: Pixels, targets: Pixels, disk: Counts, planes: Bits, order: Indices, singles: Indices, levels: Indices
) -> int:
    """Go down the levels in one wave, as in Goldberg and Tarjan's method, doi:10.1145/48014.61051. Count new pairs.

    Each single source takes a target of its level, whose partner is then single on the level below. If none is left,
    it takes one of the level above, whose partner tries in its place. That spares most waves on dense maps.
    `planes` are two empty sets of targets.
    """
    waiting, paired = levels[len(levels) - 1, 1], 0
    for depth in range(len(levels) - 2, -1, -1):
        offered, above, first = planes[depth & 1], planes[~depth & 1], levels[depth, 1]
        for target in order[levels[depth, 0] : levels[depth + 1, 0]]:
            offered[targets.places[target] >> 6] |= ONE << np.uint64(targets.places[target] & 63)
        movers, waiting = singles[first:waiting], first
        for source in movers:
            displaced = _swap(source, sources, targets, disk, offered)
            while displaced == source:
                displaced = _swap(source, sources, targets, disk, above)
                if displaced == source:
                    break
                source, displaced = displaced, _swap(displaced, sources, targets, disk, offered)
            if displaced == SINGLE:
                paired += 1
            elif displaced != source:
                singles[waiting] = displaced
                waiting += 1
        for target in order[levels[depth + 1, 0] : levels[min(depth + 2, len(levels) - 1), 0]]:
            above[targets.places[target] >> 6] = 0
    return paired
