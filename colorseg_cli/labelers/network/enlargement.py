"""Bring logits from the working size back to the image's, by bilinear interpolation between the centers of boxes.

Logits come with a rim of one box on every side, so that a part of an image gives what the whole would.
"""

import numpy as np

from ...arrays import Floats, Labels
from ...jit import kernel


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
