"""What the network is trained on: windows of the images that have truth, within a fixed budget of memory."""

from collections.abc import Iterable, Sequence
from itertools import chain, product, zip_longest
from typing import NamedTuple

import numpy as np

from ...arrays import Bytes, Counts
from ...reading.raster import Raster
from ...slices import spans
from .encoding import MISSING, Codes, Encoded, Encoder
from .reduction import box_majority

POOL_BYTES = 80 << 20
SAMPLED_ROWS, SAMPLE = 64, 1024
WINDOW = 256  # the side of what is cut from an image that is too large to keep whole


class Example(NamedTuple):
    codes: Codes  # (components, height, width)
    labels: Bytes  # (height, width); 0 is unlabeled
    sample: Codes  # (components, count): pixels from the whole image
    anchors: dict[int, Counts]  # some flat positions of each label: the root of their number, so that no image rules


def pool_pixels(encoder: Encoder) -> int:
    """How many pixels of the working size all examples together may have."""
    return POOL_BYTES // (2 * len(encoder.whitening) + 1)


def cut_examples(raster: Raster, labels: Bytes, encoder: Encoder, factor: int, quota: int) -> list[Example]:
    """Take the whole image if it has at most `quota` pixels at the working size, and otherwise windows of it."""
    encoded, labels = encoder.encode(raster, factor), box_majority(labels, factor)
    side = max(labels.shape) if labels.size <= quota else WINDOW
    windows = list(product(*(spans(length, side) for length in labels.shape)))
    order = fair_order([_labels_in(labels[window]) for window in windows])
    chosen, sample = [windows[index] for index in order[: max(quota // side**2, 1)]], _sample(encoded)
    return [_example(encoded.window(*window), labels[window], sample) for window in chosen]


def fair_order(contents: Sequence[Iterable[int]]) -> list[int]:
    """Order the items that hold any class so that the classes take turns, each with a random item that holds it."""
    holders: dict[int, list[int]] = {}
    for index in np.random.default_rng(0).permutation(len(contents)).tolist():
        for label in contents[index]:
            holders.setdefault(label, []).append(index)
    turns = zip_longest(*sorted(holders.values(), key=len))
    return [index for index in dict.fromkeys(chain.from_iterable(turns)) if index is not None]


def _labels_in(labels: Bytes) -> list[int]:
    return [label for label in np.flatnonzero(np.bincount(labels.reshape(-1))).tolist() if label]


def _sample(encoded: Encoded) -> Codes:
    """Draw pixels with data. If there is none, any one will do."""
    rows = range(0, encoded.shape[0], -(-encoded.shape[0] // SAMPLED_ROWS))
    codes = np.hstack([encoded.window(slice(row, row + 1), slice(None))[:, 0] for row in rows])
    present = np.random.default_rng(0).permutation(np.flatnonzero(codes[0] != MISSING))[:SAMPLE]
    return codes[:, present] if len(present) else np.zeros_like(codes[:, :1])


def _example(codes: Codes, labels: Bytes, sample: Codes) -> Example:
    labels = labels * (codes[0] != MISSING)
    random, anchors = np.random.default_rng(0), {}
    for label in _labels_in(labels):
        positions = np.flatnonzero(labels == label)
        anchors[label] = random.choice(positions, round(len(positions) ** 0.5), replace=False)
    return Example(codes, labels, sample, anchors)
