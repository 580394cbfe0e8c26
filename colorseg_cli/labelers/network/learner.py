"""Fit a network to a training set."""

import numpy as np

from ..training import TrainingSet, true_labels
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
    fair_order,
    favoring_rare,
    pool_pixels,
    rebalanced,
)

BRIEF_STEPS = 200  # for a network that is only scored
FULL_STEPS, STEPS_PER_IMAGE, MOST_STEPS = 450, 40, 1400  # for one that is kept
FULL_EFFORT = 1_000_000  # labeled pixels; with fewer, the steps fall with their root
SMALL_EFFORT = 0.25  # up to which crops are half as wide, for twice as many steps
LEAST_STEPS = 60


def fit_network(training: TrainingSet, *, brief: bool = False) -> NetworkLabeler:
    """Train from scratch, for less time if there is little truth."""
    frame, count, examples = training.frame, len(training.values), _examples(training)
    effort = min(training.labeled / FULL_EFFORT, 1) ** 0.5
    crop = CROP if effort > SMALL_EFFORT else CROP // 2
    steps = effort * min(FULL_STEPS + STEPS_PER_IMAGE * len(training.examples), MOST_STEPS)
    steps = max(round((min(steps, BRIEF_STEPS) if brief else steps) * CROP / crop), LEAST_STEPS)
    trainer = Trainer(frame.encoder.channels, count, training.settings.seed)
    trainer.train(Batches(examples, frame.encoder, CAMERA if frame.photographic else CALIBRATED, crop), steps)
    layers = trainer.layers
    layers = rebalanced(layers, frame.encoder, examples) if training.is_sparse else favoring_rare(layers, examples)
    labels = np.arange(1, count + 1, dtype=np.uint16)
    return NetworkLabeler(frame.space, frame.display, frame.encoder, training.factor, layers, labels, count)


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
