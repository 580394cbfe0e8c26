"""Fit a network to a training set, on crops of the images that have truth."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ...reading.raster import Raster
from ...support.arrays import Array, Bytes, Counts, Doubles, Floats, spans
from ...support.parallel import workspace
from ..base import lenient_iou
from ..encoding import CALIBRATED, CAMERA, MISSING, TOE, UNIT, Codes, Encoded, Encoder, Light, box_majority, padded
from ..optimizer import AdamW, Muon, trapezoid
from ..samples import fair_order
from ..training import TrainingSet, true_labels
from .labeler import NetworkLabeler, View, cells_of, channels_of, pixel_logits
from .layers import Planes, rounded_up
from .unet import CELL, STRIDE, Layer, Parameters, backpropagate, loss_gradient, shapes

BRIEF_STEPS = 200  # for a network that is only scored
FULL_STEPS, STEPS_PER_IMAGE, MOST_STEPS = 450, 40, 1400  # for one that is kept
FULL_EFFORT = 1_000_000  # labeled pixels; with fewer, the steps fall with their root
SMALL_EFFORT = 0.25  # up to which crops are half as wide, for twice as many steps
LEAST_STEPS = 60
MOST_LOSS = 0.035  # of mean IoU, that the masks may lose by being reduced to the working size
PROBED_EXAMPLES, PROBE_STEP = 16, 3  # that is measured on so many cutouts, and every so many rows and columns

POOL_BYTES = 80 << 20  # of all cutouts together
SAMPLED_ROWS, SAMPLE = 64, 1024
WINDOW = 256  # the side of what is cut from an image that is too large to keep whole


class Cutout(NamedTuple):
    """An image at the working size, or a window of one, that crops are drawn from."""

    codes: Codes  # (components, height, width)
    labels: Bytes  # (height, width); 0 is unlabeled
    sample: Codes  # (components, count): pixels from the whole image
    anchors: dict[int, Counts]  # some flat positions of each label: the root of their number, so that no image rules


def fit_network(training: TrainingSet, *, brief: bool = False) -> NetworkLabeler:
    """Train from scratch, for less time if there is little truth."""
    training = replace(training, factor=working_factor(training))
    frame, count, cutouts = training.frame, len(training.values), _cutouts(training)
    effort = min(training.labeled / FULL_EFFORT, 1) ** 0.5
    crop = CROP if effort > SMALL_EFFORT else CROP // 2
    steps = effort * min(FULL_STEPS + STEPS_PER_IMAGE * len(training.examples), MOST_STEPS)
    steps = max(round((min(steps, BRIEF_STEPS) if brief else steps) * CROP / crop), LEAST_STEPS)
    trainer = Trainer(channels_of(frame.encoder), count, training.settings.seed)
    trainer.train(Batches(cutouts, frame.encoder, CAMERA if frame.photographic else CALIBRATED, crop), steps)
    layers = trainer.layers
    layers = rebalanced(layers, frame.encoder, cutouts) if training.is_sparse else favoring_rare(layers, cutouts)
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


def _cutouts(training: TrainingSet) -> list[Cutout]:
    """Share the pool among the images, or among as many as can each have a window."""
    given, encoder, factor = training.examples, training.frame.encoder, training.factor
    order, pool = fair_order([each.values for each in given]), pool_pixels(encoder)
    needs = np.cumsum([min(np.prod(given[place].shape) / factor**2, WINDOW**2) for place in order])
    chosen = [given[place] for place in sorted(order[: needs.searchsorted(pool, "right")])]
    share = max(pool // len(chosen), WINDOW**2)
    cut = (cut_out(each.raster, true_labels(each.truth, training.values), encoder, factor, share) for each in chosen)
    return [cutout for cutouts in cut for cutout in cutouts]


def pool_pixels(encoder: Encoder) -> int:
    """How many pixels of the working size all cutouts together may have."""
    return POOL_BYTES // (2 * len(encoder.whitening) + 1)


def cut_out(raster: Raster, labels: Bytes, encoder: Encoder, factor: int, quota: int) -> list[Cutout]:
    """Take the whole image if it has at most `quota` pixels at the working size, and otherwise windows of it."""
    encoded, labels = encoder.encode(raster, factor), box_majority(labels, factor)
    side = max(labels.shape) if labels.size <= quota else WINDOW
    windows = list(product(*(spans(length, side) for length in labels.shape)))
    order = fair_order([_labels_in(labels[window]) for window in windows])
    chosen, sample = [windows[index] for index in order[: max(quota // side**2, 1)]], _sample(encoded)
    return [_cutout(encoded.window(*window), labels[window], sample) for window in chosen]


def _labels_in(labels: Bytes) -> list[int]:
    return [label for label in np.flatnonzero(np.bincount(labels.reshape(-1))).tolist() if label]


def _sample(encoded: Encoded) -> Codes:
    """Draw pixels with data. If there is none, any one will do."""
    rows = range(0, encoded.shape[0], -(-encoded.shape[0] // SAMPLED_ROWS))
    codes = np.hstack([encoded.window(slice(row, row + 1), slice(None))[:, 0] for row in rows])
    present = np.random.default_rng(0).permutation(np.flatnonzero(codes[0] != MISSING))[:SAMPLE]
    return codes[:, present] if len(present) else np.zeros_like(codes[:, :1])


def _cutout(codes: Codes, labels: Bytes, sample: Codes) -> Cutout:
    labels = labels * (codes[0] != MISSING)
    random, anchors = np.random.default_rng(0), {}
    for label in _labels_in(labels):
        positions = np.flatnonzero(labels == label)
        anchors[label] = random.choice(positions, round(len(positions) ** 0.5), replace=False)
    return Cutout(codes, labels, sample, anchors)


# Show training images under other light, so that the network learns to ignore it.


DIMMING = -0.5  # in standard deviations, since pictures are exposed to stay just below white


class Relighting:
    """Gives crops a random brightness, tint and contrast."""

    def __init__(self, encoder: Encoder, light: Light) -> None:
        self._light, self._whitening = light, encoder.whitening * np.float32(UNIT)
        self._coloring = np.linalg.pinv(self._whitening)
        self._white = np.float32(np.log(255 + TOE)) - encoder.center[:, None]

    def relit(self, codes: Codes, sample: Codes, random: np.random.Generator) -> View:
        """Relight a crop. Its image's mean color is taken from `sample` (components, count), in the same light."""
        strength = random.uniform(0, 2)  # most crops stay close to the true colors, and a few go far from them
        brightness = strength * self._light.brightness * random.normal(DIMMING, 1)
        gains = random.normal(brightness, strength * self._light.tint, self._white.shape)
        contrast = random.lognormal(0, strength * self._light.contrast)
        codes = np.ascontiguousarray(codes)
        crop, whole = (
            self._changed(part.reshape(len(part), -1).astype(np.float32), gains.astype(np.float32), contrast)
            for part in (codes, sample)
        )
        relit = crop.clip(MISSING + 1, -MISSING - 1).astype(np.int16).reshape(codes.shape)
        np.putmask(relit, codes == MISSING, MISSING)
        return View(relit, whole.mean(axis=1) / UNIT)

    def _changed(self, planes: Floats, gains: Floats, contrast: float) -> Floats:
        if self._light.clips:
            return self._whitening @ np.minimum(contrast * self._coloring @ planes + gains, self._white)
        return contrast * planes + self._whitening @ gains


# Draw batches of crops from the cutouts, turned, stretched and relit, so that the network ignores that.

CROP = 128
CROPS = 4  # in a batch
STRETCHED, STRETCH = 0.6, 0.25  # the share of crops, and the standard deviation of the logarithm of their scale
OVERHANG = 8  # a crop may reach this far beyond its image, which shows the network what no data looks like


class Batches:
    def __init__(self, cutouts: Sequence[Cutout], encoder: Encoder, light: Light, side: int = CROP) -> None:
        self._cutouts, self._encoder, self._relighting = cutouts, encoder, Relighting(encoder, light)
        self._side = min(side, rounded_up(max(min(cutout.labels.shape) for cutout in cutouts), STRIDE))
        by_label: dict[int, list[Array]] = {}
        for index, cutout in enumerate(cutouts):
            for label, positions in cutout.anchors.items():
                by_label.setdefault(label, []).append(np.column_stack([np.full(len(positions), index), positions]))
        self._anchors = [np.vstack(parts) for parts in by_label.values()]

    def draw(self, random: np.random.Generator) -> tuple[Planes, Bytes]:
        """Return the network's input, and the true labels laid out like it."""
        views, labels = zip(*(self._crop(random) for _ in range(CROPS)), strict=True)
        cells, half = cells_of(self._encoder, views), self._side // 2
        targets = np.zeros((CELL, cells.layout.length), np.uint8)
        by_cell = np.reshape(labels, (CROPS, half, 2, half, 2)).transpose(2, 4, 0, 1, 3)
        cells.layout.images(targets)[:] = by_cell.reshape(CELL, CROPS, half, half)
        return cells, targets

    def _crop(self, random: np.random.Generator) -> tuple[View, Bytes]:
        """Every class is as likely as any other to be the one that a crop is sure to show."""
        anchors = self._anchors[random.integers(len(self._anchors))]
        index, position = anchors[random.integers(len(anchors))].tolist()
        codes, labels, sample, _ = self._cutouts[index]
        (height, width), stretched = labels.shape, random.random() < STRETCHED
        top, rows = self._place(position // width, height, random, stretched=stretched)
        left, columns = self._place(position % width, width, random, stretched=stretched)
        turn = int(random.integers(8))
        codes, labels = (
            _turned(
                padded(array, top, left, rows[-1] + 1, columns[-1] + 1, fill).take(rows, -2).take(columns, -1), turn
            )
            for array, fill in ((codes, MISSING), (labels, 0))
        )
        return self._relighting.relit(codes, sample, random), labels

    def _place(self, anchor: int, length: int, random: np.random.Generator, *, stretched: bool) -> tuple[int, Counts]:
        """Place a crop along one axis so that it holds the anchor, and as much of the image as it can.

        Returns where it starts, and the pixels that it takes from there.
        """
        offsets = (np.arange(self._side) * random.lognormal(0, STRETCH * stretched)).round().astype(np.int64)
        span = int(offsets[-1]) + 1
        overhang, spare = int(random.integers(min(OVERHANG + 1, span))), length - span
        start = anchor - int(random.integers(span))
        return min(max(start, min(spare, 0) - overhang), max(spare, 0) + overhang), offsets


def _turned(array: Array, turn: int) -> Array:
    """Apply one of the eight symmetries of a square to the last two axes."""
    array = array[..., :: -1 if turn & 1 else 1, :: -1 if turn & 2 else 1]
    return array.swapaxes(-1, -2) if turn & 4 else array


# Train a network for as long as that pays.

SHARDS = 2  # batches in a step. Each may have a thread, but their number is fixed so that results do not vary.
RATE, DECAY = 0.01, 0.01  # of AdamW
HIDDEN_RATE, HIDDEN_DECAY = 0.03, 0.1  # of Muon
MEMORY = 0.98  # of the running moments of the batch norms
LEAST_GAIN = 0.005  # in mean IoU on the batches, for which it is worth doubling the steps
FIRST_LOOK, LOOK_EVERY = 100, 20  # in steps
COOLING = 1.5  # a training that has stalled goes on to so many times its steps, while its rate falls to 0


class Trainer:
    def __init__(self, inputs: int, classes: int, seed: int) -> None:
        first, *self._randoms = np.random.default_rng(seed).spawn(1 + SHARDS)
        self._parameters = Parameters(shapes(inputs, classes))
        self._parameters.randomize(first)
        self._moments = [np.zeros_like(affine) for affine in self._parameters.affine]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._parameters.folded(self._moments)

    def train(self, batches: Batches, steps: int) -> None:
        """Take at most so many steps, on the workspace's threads."""
        for _ in workspace().watch(self._steps(batches, steps), steps):
            pass

    def _steps(self, batches: Batches, steps: int) -> Iterator[None]:
        adam, muon = AdamW(self._parameters.others, decay=DECAY), Muon(self._parameters.hidden, decay=HIDDEN_DECAY)
        gradient, learn = Parameters(self._parameters.shapes), functools.partial(self._learn, batches)
        scores: list[float] = []
        with ThreadPoolExecutor(min(workspace().threads, SHARDS)) as pool:
            while (step := len(scores)) < steps:
                gradients, moments, overlaps = zip(*pool.map(learn, self._randoms), strict=True)
                np.mean(gradients, axis=0, out=gradient.flat)
                adam.step(gradient.others, RATE * trapezoid(step, steps))
                muon.step(gradient.hidden, HIDDEN_RATE * trapezoid(step, steps))
                share = max(1 - MEMORY, 1 / (step + 1))
                for running, *seen in zip(self._moments, *moments, strict=True):
                    running += share * (sum(seen) / SHARDS - running)
                intersections, unions = np.sum(overlaps, axis=0) + 1
                scores.append(float(np.mean(intersections / unions)))
                if has_stalled(scores):
                    steps = min(steps, round(COOLING * len(scores)))
                yield

    def _learn(self, batches: Batches, random: np.random.Generator) -> tuple[Floats, list[Floats], Counts]:
        """Return the gradient on a new batch, its moments at each layer, and its `overlaps`."""
        cells, targets = batches.draw(random)
        loss = functools.partial(loss_gradient, targets=targets)
        gradient, moments, logits = backpropagate(self._parameters, cells, loss)
        return gradient, moments, _overlaps(logits, targets)


def _overlaps(logits: Planes, targets: Bytes) -> Counts:
    """Count each class's intersection and union with the truth, on the first pixel of each cell."""
    scores, labels = logits.flat[::CELL], targets[0]
    found = (scores == scores.max(axis=0)) & (labels > 0)
    true = labels == np.arange(1, len(scores) + 1, dtype=np.uint8)[:, None]
    return np.count_nonzero([found & true, found | true], axis=2)


def has_stalled(scores: Sequence[float]) -> bool:
    """Whether less than `LEAST_GAIN` is left to gain, or the last doubling of the steps surely gained less.

    `scores` are each step's mean IoU. They vary from batch to batch, so two standard errors are added to the gain.
    """
    count = len(scores)
    if count < FIRST_LOOK or count % LOOK_EVERY:
        return False
    before, after = np.array(scores[count // 4 : count // 2]), np.array(scores[count // 2 :])
    error = np.sqrt(before.var() / len(before) + after.var() / len(after))
    return bool(min(1 - after.mean(), after.mean() - before.mean() + 2 * error) < LEAST_GAIN)


# Move a trained network's scores for how common each class is.

MAX_CUTOUTS = 32
MAX_SHIFT = 3.0
FAVOR, MAX_FAVOR = 0.4, 0.5  # in logits: for being e times rarer than the commonest class, and at most


def favoring_rare(layers: Sequence[Layer], cutouts: Sequence[Cutout]) -> tuple[Layer, ...]:
    """For full masks. In doubt a network says the commonest class, so on new images the others come out too small."""
    marked = _marked(layers, cutouts)
    return _shifted(layers, np.minimum(FAVOR * np.log(marked.max() / marked), MAX_FAVOR))


def rebalanced(layers: Sequence[Layer], encoder: Encoder, cutouts: Sequence[Cutout]) -> tuple[Layer, ...]:
    """For strokes and polygons, in which people mark a rare class about as much as a common one.

    By Bayes' rule, a class's logit moves by the logarithm of its share of the images over its share of the truth.
    The network's own labels estimate the first.
    """
    marked = _marked(layers, cutouts)
    found = np.ones(len(marked))
    for codes, _, sample, _ in cutouts[:: -(-len(cutouts) // MAX_CUTOUTS)]:
        mean = (sample.mean(axis=1) / UNIT).astype(np.float32)
        for rows, columns in product(*(spans(length, 2 * WINDOW) for length in codes.shape[1:])):
            part = codes[:, rows, columns]
            winners = pixel_logits(layers, encoder, View(part, mean)).argmax(axis=0)
            found += np.bincount(winners[part[0] != MISSING], minlength=len(marked))
    return _shifted(layers, np.log(found / found.sum() / (marked / marked.sum())).clip(-MAX_SHIFT, MAX_SHIFT))


def _marked(layers: Sequence[Layer], cutouts: Sequence[Cutout]) -> Doubles:
    """Count each class's pixels in the truth, and one more."""
    size = len(layers[-1].bias) // CELL + 1
    counts = (np.bincount(cutout.labels.reshape(-1), minlength=size)[1:] for cutout in cutouts)
    return np.asarray(sum(counts), np.float64) + 1


def _shifted(layers: Sequence[Layer], shifts: Doubles) -> tuple[Layer, ...]:
    *body, head = layers
    return *body, head._replace(bias=head.bias + shifts.repeat(CELL).astype(np.float32))
