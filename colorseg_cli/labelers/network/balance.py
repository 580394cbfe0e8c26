"""Move a trained network's scores for how common each class is."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ...arrays import Doubles
from ...slices import spans
from .encoding import MISSING, UNIT, Encoder, View
from .examples import WINDOW, Example
from .labeler import pixel_logits
from .unet import CELL, Layer

MAX_EXAMPLES = 32
MAX_SHIFT = 3.0
FAVOR, MAX_FAVOR = 0.4, 0.5  # in logits: for being e times rarer than the commonest class, and at most


def favoring_rare(layers: Sequence[Layer], examples: Sequence[Example]) -> tuple[Layer, ...]:
    """For full masks. In doubt a network says the commonest class, so on new images the others come out too small."""
    marked = _marked(layers, examples)
    return _shifted(layers, np.minimum(FAVOR * np.log(marked.max() / marked), MAX_FAVOR))


def rebalanced(layers: Sequence[Layer], encoder: Encoder, examples: Sequence[Example]) -> tuple[Layer, ...]:
    """For strokes and polygons, in which people mark a rare class about as much as a common one.

    By Bayes' rule, a class's logit moves by the logarithm of its share of the images over its share of the truth.
    The network's own labels estimate the first.
    """
    marked = _marked(layers, examples)
    found = np.ones(len(marked))
    for codes, _, sample, _ in examples[:: -(-len(examples) // MAX_EXAMPLES)]:
        mean = (sample.mean(axis=1) / UNIT).astype(np.float32)
        for rows, columns in product(*(spans(length, 2 * WINDOW) for length in codes.shape[1:])):
            part = codes[:, rows, columns]
            winners = pixel_logits(layers, encoder, View(part, mean)).argmax(axis=0)
            found += np.bincount(winners[part[0] != MISSING], minlength=len(marked))
    return _shifted(layers, np.log(found / found.sum() / (marked / marked.sum())).clip(-MAX_SHIFT, MAX_SHIFT))


def _marked(layers: Sequence[Layer], examples: Sequence[Example]) -> Doubles:
    """Count each class's pixels in the truth, and one more."""
    size = len(layers[-1].bias) // CELL + 1
    counts = (np.bincount(example.labels.reshape(-1), minlength=size)[1:] for example in examples)
    return np.asarray(sum(counts), np.float64) + 1


def _shifted(layers: Sequence[Layer], shifts: Doubles) -> tuple[Layer, ...]:
    *body, head = layers
    return *body, head._replace(bias=head.bias + shifts.repeat(CELL).astype(np.float32))
