"""From an image to a learner's input, and from its logits back to the image's size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..features.levels import Levels
from ..features.sample import Sample
from ..reading.block import Block
from ..reading.raster import Raster
from ..spatial.store import FileStore, new_plane
from ..support.arrays import Array, Bools, Bytes, Counts, Floats, Indices, Labels, inner
from ..support.jit import kernel

# Bring an image and its truth down to a learner's working size, a whole factor smaller.


def box_means(block: Block, factor: int) -> tuple[Floats, Bools]:
    """Average the pixels with data in each box. Returns planes (bands, rows, width), and the boxes with any data."""
    rows, width, bands = block.pixels.shape
    shape = -(-rows // factor), -(-width // factor)
    if block.valid is None:
        pixels, present = block.pixels, np.ones(shape, bool)
    else:
        pixels = block.pixels * block.valid[..., None]
        shares = box_means(Block(block.valid[..., None].astype(np.uint8), None), factor)[0]
        present = shares[0] > 0
    means = np.empty((bands, *shape), np.float32)
    _box_means(pixels.reshape(rows, -1), factor, np.empty(width * bands, np.float32), means)
    if block.valid is not None:
        np.divide(means, shares, out=means, where=present)
    return means, present


def box_majority(labels: Bytes, factor: int) -> Bytes:
    """Find the most common label in each box. 0 does not count, so that a thin stroke survives."""
    if factor == 1:
        return labels
    winners = np.empty([-(-side // factor) for side in labels.shape], np.uint8)
    _box_majority(labels, factor, np.zeros(256, np.int32), winners)
    return winners


@kernel
def _box_means(samples: Array, factor: int, sums: Floats, means: Floats) -> None:
    bands, rows, columns = means.shape
    width = len(sums) // bands
    for row in range(rows):
        lines = samples[row * factor : (row + 1) * factor]
        for i in range(len(sums)):
            sums[i] = 0
        for line in range(len(lines)):
            for i in range(len(sums)):
                sums[i] += np.float32(lines[line, i])
        for band in range(bands):
            target = means[band, row]
            for column in range(columns):
                target[column] = 0
            for step in range(factor):
                source = sums[step * bands + band :]
                for column in range((width - step + factor - 1) // factor):
                    target[column] += source[np.uint64(column * factor * bands)]
            for column in range(columns):
                target[column] /= np.float32(len(lines) * min(factor, width - column * factor))


@kernel
def _box_majority(labels: Bytes, factor: int, votes: Indices, winners: Bytes) -> None:
    """Ties go to the label that gets there first. Every other box is read backward, so that no side is favored."""
    for row in range(winners.shape[0]):
        for column in range(winners.shape[1]):
            box = labels[row * factor : (row + 1) * factor, column * factor : (column + 1) * factor]
            if (row + column) % 2:
                box = box[::-1, ::-1]
            winner = most = 0
            for y in range(box.shape[0]):
                for x in range(box.shape[1]):
                    label = box[y, x]
                    votes[label] += label > 0
                    if votes[label] > most:
                        winner, most = label, votes[label]
            for y in range(box.shape[0]):
                for x in range(box.shape[1]):
                    votes[box[y, x]] = 0
            winners[row, column] = winner


# What the network sees of an image: the logarithms of its bands at the working size, whitened.
#
# In logarithms, brighter or warmer light adds the same to every pixel. Training can then imitate it with a shift, and
# an image less its own mean color does not depend on it at all.

Codes = NDArray[np.int16]

UNIT = 1024  # codes to a standard deviation
MISSING = -32768  # the code for no data
TOE = 8  # levels added before the logarithm, which would otherwise magnify the noise in shadows
MAX_COMPONENTS = 16
NOISE = 1e-3  # added to each variance before whitening, as a share of the largest


class Light(NamedTuple):
    """How much the light varies, as standard deviations of logarithms."""

    brightness: float
    tint: float  # of each band on its own
    contrast: float
    clips: bool  # whether a band stops at white, which changes the hue of bright things


CAMERA = Light(0.18, 0.08, 0.1, clips=True)
CALIBRATED = Light(0.03, 0.005, 0.02, clips=False)  # a satellite's bands tell classes apart by small differences


class Encoded(NamedTuple):
    """An image at the working size. It is on disk if the image is streamed."""

    planes: Sequence[Codes | FileStore]  # one for each component
    mean: Floats  # (components,), in standard deviations
    gaps: Bools | FileStore | None  # the pixels of the image itself that hold no data, if there are any

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes[0].shape

    def window(self, rows: slice, columns: slice) -> Codes:
        return np.stack([plane[rows, columns] for plane in self.planes])


@dataclass(frozen=True)
class Encoder:
    levels: Levels
    center: Floats  # (bands,): the mean logarithm
    whitening: Floats  # (components, bands)
    relative: bool  # whether the network also sees each pixel less its image's mean

    @classmethod
    def fitted(cls, sample: Sample, levels: Levels, *, relative: bool) -> Self:
        """Light scales values from 0, so the black of `levels` is kept only for data that lie far from there."""
        black = [0.0 if 0 < low * gain < 255 else low for low, gain in zip(levels.black, levels.gain, strict=True)]
        levels = Levels(tuple(black), levels.gain)
        if sample.pixels.dtype == np.uint8:
            levels = Levels.between(len(black), 0, 255)
        logarithms = _logarithms(sample.pixels.T.astype(np.float32), levels)
        covariance = np.atleast_2d(np.cov(logarithms, aweights=sample.weights, bias=True))
        variances, axes = (part[..., ::-1][..., :MAX_COMPONENTS] for part in np.linalg.eigh(covariance))
        whitening = (axes / np.sqrt(variances + NOISE * max(variances[0], NOISE))).T
        center = np.average(logarithms, axis=1, weights=sample.weights)
        return cls(levels, center.astype(np.float32), np.ascontiguousarray(whitening, np.float32), relative)

    def encode(self, raster: Raster, factor: int) -> Encoded:
        shape = -(-raster.height // factor), -(-raster.width // factor)
        planes = [new_plane(shape, np.int16, on_disk=raster.streamed) for _ in self.whitening]
        gaps = new_plane(raster.shape, bool, on_disk=raster.streamed)

        def visit(rows: slice, block: Block) -> tuple[Counts, bool]:
            """Encode the boxes that begin in these rows. Returns each plane's sum and their count, and any gaps."""
            if block.valid is not None:
                gaps[rows] = ~block.valid[inner(rows, factor - 1)]
            boxes, totals = (
                slice(-(-rows.start // factor), -(-rows.stop // factor)),
                np.zeros(len(planes) + 1, np.int64),
            )
            if boxes.stop > boxes.start:
                skip = inner(rows, factor - 1).start - rows.start
                means, present = box_means(
                    block.rows(slice(boxes.start * factor + skip, boxes.stop * factor + skip)), factor
                )
                codes = self._codes(means, present, totals)
                for plane, part in zip(planes, codes, strict=True):
                    plane[boxes] = part
            return totals, block.valid is not None

        totals, has_gaps = zip(*raster.map(visit, halo=factor - 1), strict=True)
        *sums, count = np.sum(totals, axis=0)
        mean = np.array(sums) / (UNIT * max(count, 1))
        return Encoded(planes, mean.astype(np.float32), gaps if any(has_gaps) else None)

    def _codes(self, means: Floats, present: Bools, totals: Counts) -> Codes:
        logarithms = _logarithms(means.reshape(len(means), -1), self.levels)
        logarithms -= self.center[:, None]
        codes = np.empty((len(self.whitening), present.size), np.int16)
        _whiten(logarithms, self.whitening, present.reshape(-1), np.empty(present.size, np.float32), codes, totals)
        totals[-1] = np.count_nonzero(present)
        return codes.reshape(-1, *present.shape)


def _logarithms(planes: Floats, levels: Levels) -> Array:
    """Turn stored values (bands, count) into ln(level + `TOE`), in place."""
    with np.errstate(over="ignore"):
        planes -= np.array(levels.black, np.float32)[:, None]
        planes *= np.array(levels.gain, np.float32)[:, None]
    planes += TOE
    return np.log(np.fmin(np.fmax(planes, 1, out=planes), 10_000, out=planes), out=planes)


@kernel
def _whiten(planes: Floats, whitening: Floats, present: Bools, sums: Floats, codes: Codes, totals: Counts) -> None:
    for component in range(len(codes)):
        for i in range(len(sums)):
            sums[i] = 0
        for band in range(len(planes)):
            weight = whitening[component, band] * np.float32(UNIT)
            for i in range(len(sums)):
                sums[i] += weight * planes[band, i]
        total = 0
        for i in range(len(sums)):
            code = np.int32(np.rint(min(max(sums[i], np.float32(MISSING + 1)), np.float32(-MISSING - 1))))
            codes[component, i] = code if present[i] else MISSING
            total += int(code) if present[i] else 0
        totals[component] = total


def padded(array: Array, top: int, left: int, height: int, width: int, fill: int) -> Array:
    """Cut a window from the last two axes. It must overlap them, and holds `fill` where it reaches beyond."""
    part = array[..., max(top, 0) : top + height, max(left, 0) : left + width]
    if part.shape[-2:] == (height, width):
        return part
    window = np.full((*array.shape[:-2], height, width), fill, array.dtype)
    window[..., max(-top, 0) :, max(-left, 0) :][..., : part.shape[-2], : part.shape[-1]] = part
    return window


# Bring logits from the working size back to the image's, by bilinear interpolation between the centers of boxes.
#
# Logits come with a rim of one box on every side, so that a part of an image gives what the whole would.


def enlarged(logits: Floats, factor: int) -> Floats:
    """Interpolate (classes, rows + 2, columns + 2) to (classes, rows · factor, columns · factor)."""
    for axis in (1, 2):
        places = (np.arange((logits.shape[axis] - 2) * factor) + 0.5) / factor + 0.5
        before = places.astype(np.intp)
        share = (places - before).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        low, high = logits.take(before, axis), logits.take(before + 1, axis)
        logits = low + share * (high - low)
    return logits


def enlarged_labels(logits: Floats, factor: int) -> Labels:
    """Return `enlarged(logits, factor).argmax(axis=0) + 1`, for much less."""
    _, rows, columns = logits.shape
    winners, labels = np.empty((rows, columns), np.uint16), np.empty((rows * factor, columns * factor), np.uint16)
    _find_winners(logits, np.empty(columns, np.float32), winners)
    if factor > 1:
        _enlarge(logits, winners, factor, labels)
    return (labels if factor > 1 else winners)[factor:-factor, factor:-factor]


@kernel
def _find_winners(logits: Floats, best: Floats, winners: Labels) -> None:
    for row in range(len(winners)):
        for index in range(len(logits)):
            for x in range(len(best)):
                score, old_score, old_winner = logits[index, row, x], best[x], winners[row, x]
                better = (score > old_score) | (index == 0)
                best[x] = score if better else old_score
                winners[row, x] = np.uint16(index + 1) if better else old_winner


@kernel
def _enlarge(logits: Floats, winners: Labels, factor: int, labels: Labels) -> None:
    """Fill the squares between box centers. A class that wins at all four corners of one wins everywhere in it."""
    half = factor // 2
    first = np.float32((half + 0.5) / factor - 0.5)  # how far the first pixel of a square is from its corner
    for row in range(len(winners) - 1):
        upper, lower, lines = winners[row], winners[row + 1], labels[row * factor + half :]
        for column in range(len(upper) - 1):
            for x in range(factor):
                lines[0, np.uint64(column * factor + half + x)] = upper[column]
        for y in range(1, factor):
            for x in range(lines.shape[1]):
                lines[y, x] = lines[0, x]
        for column in range(len(upper) - 1):
            if upper[column] == upper[column + 1] == lower[column] == lower[column + 1]:
                continue
            for y in range(factor):
                for x in range(factor):
                    down, across = first + np.float32(y / factor), first + np.float32(x / factor)
                    winner, best = 0, np.float32(-np.inf)
                    for index in range(len(logits)):
                        top, bottom = logits[index, row], logits[index, row + 1]
                        left = top[column] + down * (bottom[column] - top[column])
                        right = top[column + 1] + down * (bottom[column + 1] - top[column + 1])
                        score = left + across * (right - left)
                        if score > best:
                            winner, best = index, score
                    lines[y, column * factor + half + x] = winner + 1
