"""Bring an image and its truth down to the network's working size, a whole factor smaller."""

import numpy as np

from ...arrays import Array, Bools, Bytes, Floats, Indices
from ...jit import kernel
from ...reading.block import Block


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
