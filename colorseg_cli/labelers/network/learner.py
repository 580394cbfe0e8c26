"""Fit a network to a training set."""

from dataclasses import replace

import numpy as np

from ..base import lenient_iou
from ..encoding import box_majority
from ..samples import fair_order
from ..training import TrainingSet, true_labels
from .cells import channels_of
from .labeler import NetworkLabeler
from .training import (
    CALIBRATED,
    CAMERA,
    CROP,
    WINDOW,
    Batches,
    Example,
    Trainer,
    cut_examples,
    favoring_rare,
    pool_pixels,
    rebalanced,
)

BRIEF_STEPS = 200  # for a network that is only scored
FULL_STEPS, STEPS_PER_IMAGE, MOST_STEPS = 450, 40, 1400  # for one that is kept
FULL_EFFORT = 1_000_000  # labeled pixels; with fewer, the steps fall with their root
SMALL_EFFORT = 0.25  # up to which crops are half as wide, for twice as many steps
LEAST_STEPS = 60
MOST_LOSS = 0.035  # of mean IoU, that the masks may lose by being reduced to the working size
PROBED_EXAMPLES, PROBE_STEP = 16, 3  # that is measured on so many examples, and every so many rows and columns


def fit_network(training: TrainingSet, *, brief: bool = False) -> NetworkLabeler:
    """Train from scratch, for less time if there is little truth."""
    training = replace(training, factor=working_factor(training))
    frame, count, examples = training.frame, len(training.values), _examples(training)
    effort = min(training.labeled / FULL_EFFORT, 1) ** 0.5
    crop = CROP if effort > SMALL_EFFORT else CROP // 2
    steps = effort * min(FULL_STEPS + STEPS_PER_IMAGE * len(training.examples), MOST_STEPS)
    steps = max(round((min(steps, BRIEF_STEPS) if brief else steps) * CROP / crop), LEAST_STEPS)
    trainer = Trainer(channels_of(frame.encoder), count, training.settings.seed)
    trainer.train(Batches(examples, frame.encoder, CAMERA if frame.photographic else CALIBRATED, crop), steps)
    layers = trainer.layers
    layers = rebalanced(layers, frame.encoder, examples) if training.is_sparse else favoring_rare(layers, examples)
    labels = np.arange(1, count + 1, dtype=np.uint16)
    return NetworkLabeler(frame.space, frame.display, frame.encoder, training.factor, layers, labels, count)


def working_factor(training: TrainingSet) -> int:
    """Go one size finer if full masks have detail that the given size loses.

    A network learns such detail late, so a brief training cannot show this.
    """
    factor, size, examples = training.factor, len(training.values) + 1, training.examples
    if factor == 1 or training.is_sparse:
        return factor
    confusion = np.zeros(size * size, np.int64)
    for example in examples[:: -(-len(examples) // PROBED_EXAMPLES)]:
        labels = true_labels(example.truth, training.values)
        rows, columns = (np.arange(0, length, PROBE_STEP) // factor for length in labels.shape)
        pairs = labels[::PROBE_STEP, ::PROBE_STEP] * np.int64(size) + box_majority(labels, factor)[rows][:, columns]
        confusion += np.bincount(pairs.ravel(), minlength=size * size)
    return factor // 2 if 1 - lenient_iou(confusion.reshape(size, size)[1:, 1:]) > MOST_LOSS else factor


def _examples(training: TrainingSet) -> list[Example]:
    """Share the pool among the images, or among as many as can each have a window."""
    given, encoder, factor = training.examples, training.frame.encoder, training.factor
    order, pool = fair_order([each.values for each in given]), pool_pixels(encoder)
    needs = np.cumsum([min(np.prod(given[place].shape) / factor**2, WINDOW**2) for place in order])
    chosen = [given[place] for place in sorted(order[: needs.searchsorted(pool, "right")])]
    share = max(pool // len(chosen), WINDOW**2)
    cut = (
        cut_examples(each.raster, true_labels(each.truth, training.values), encoder, factor, share) for each in chosen
    )
    return [example for examples in cut for example in examples]
