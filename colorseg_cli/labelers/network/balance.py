"""Undo the bias of sparse truth, in which people mark a rare class about as much as a common one.

By Bayes' rule, a class's logit moves by the logarithm of its share of the images over its share of the truth
(Saerens, Latinne and Decaestecker 2002). The network's own labels estimate the first.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...reading.raster import spans
from .encoding import MISSING, UNIT, Encoder, View
from .examples import WINDOW, Example
from .labeler import pixel_logits
from .unet import CELL, Layer

MAX_EXAMPLES = 32
MAX_SHIFT = 3.0


def rebalanced(layers: Sequence[Layer], encoder: Encoder, examples: Sequence[Example]) -> tuple[Layer, ...]:
    """Return the layers with the last one's bias moved."""
    *body, head = layers
    size = len(head.bias) // CELL + 1
    marked = 1 + sum(np.bincount(example.labels.reshape(-1), minlength=size)[1:] for example in examples)
    found = np.ones(size - 1)
    for codes, _, sample, _ in examples[:: -(-len(examples) // MAX_EXAMPLES)]:
        mean = (sample.mean(axis=1) / UNIT).astype(np.float32)
        for rows, columns in product(*(spans(length, 2 * WINDOW) for length in codes.shape[1:])):
            part = codes[:, rows, columns]
            winners = pixel_logits(layers, encoder, View(part, mean)).argmax(axis=0)
            found += np.bincount(winners[part[0] != MISSING], minlength=size - 1)
    shifts = np.log(found / np.sum(found) / (marked / np.sum(marked))).clip(-MAX_SHIFT, MAX_SHIFT)
    return *body, head._replace(bias=head.bias + shifts.repeat(CELL).astype(np.float32))
