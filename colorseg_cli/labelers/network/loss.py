"""What training minimizes: cross-entropy, plus soft Dice so that a rare class counts as much as a common one."""

import numpy as np

from ...arrays import Bytes
from .planes import Planes

SMOOTHING = 16  # pixels added to both sides of Dice's ratio, which a class that is absent would leave undefined


def loss_gradient(logits: Planes, targets: Bytes) -> Planes:
    """Return the gradient of the loss. `targets` (4, length) has labels from 1 laid out as cells; 0 is unlabeled.

    With p the softmax and t the one-hot truth, over the labeled pixels, the loss is
    −mean(ln p·t) − mean over classes of (2·Σ p·t + s) / (Σ p + Σ t + s).
    """
    result = logits.layout.empty(len(logits.flat))
    scores, gradient = logits.flat.reshape(-1, targets.size), result.flat.reshape(-1, targets.size)
    labels, classes = targets.reshape(-1), len(scores)
    true = (labels == np.arange(1, classes + 1, dtype=np.uint8)[:, None]).astype(np.float32)

    shares = np.exp(np.maximum(scores - scores.max(axis=0), -30))  # a floor, since subnormal numbers are slow
    shares *= (labels > 0) / shares.sum(axis=0)
    counts = true.sum(axis=1, keepdims=True)
    sizes = shares.sum(axis=1, keepdims=True) + counts + SMOOTHING
    dice = (2 * np.einsum("cp,cp->c", shares, true)[:, None] + SMOOTHING) / sizes

    pull = shares * (dice / (classes * sizes) - true * (2 / (classes * sizes)))
    np.subtract(pull, shares * pull.sum(axis=0), out=gradient)
    gradient += (shares - true) / max(counts.sum(), 1)
    return result
