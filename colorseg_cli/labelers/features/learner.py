"""Fit the perceptron to pixels that are sampled from a training set.

Strokes show neither edges nor how common each class is. So the perceptron is also shown pixels whose surroundings are
borrowed from others, and it then learns again with the unpainted pixels that it is sure of, as weak truth. Batches
favor rare classes, so its scores are finally corrected for each class's share of the images.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array, Counts, Doubles, Floats, spans
from ...support.parallel import thread_map, workspace
from ..encoding import CALIBRATED, CAMERA, MISSING, box_majority
from ..optimizer import AdamW, one_cycle
from ..tiled import TILE, softmax
from ..training import Example, TrainingSet, usual_factor
from .filters import DEPTH, features_at, interpolated, layout, pyramid
from .labeler import FeatureLabeler, Perceptron, Pretrained, cached_tokens, token_places

POOL, LEAST_DRAWN, MOST_DRAWN = 1 << 15, 64, 2048  # pixels of each class: from all examples, and from each
HIDDEN, BATCH, RATE, DECAY = 48, 256, 0.012, 0.05
MASK_STEPS, STROKE_STEPS = 600, 200
FADING = 0.8  # how much each level counts, against the next finer one
NOISE = 0.25  # in standard deviations of a feature; weak truth gets twice as much
CONTRAST = 0.3  # the standard deviation of the logarithm of a picture's contrast
BORROWING = 0.75  # the share of a batch of strokes that gets other surroundings
COLOR_DECIDES = 0.9, 1.0  # as color alone tells so many strokes apart, from none to half of those keep only that
SURE = 0.6  # the probability from which an unpainted pixel is weak truth
MASK_CORRECTION, STROKE_CORRECTION = 0.4, 0.8  # of `_share_shifts`; all of it would cost a rare class IoU
LEAST_SHARE = 0.005  # of the images, that a class is taken to have, so that no correction makes it vanish
TOKEN_AXES, TOKEN_SAMPLE = 64, 4096  # the backbone's features are reduced to the principal axes of so many tokens
TOKEN_NOISE = 2.5  # times `NOISE`, since these features would let the perceptron learn each image by heart
TOKEN_WEIGHT = 0.5  # their total spread, against that of the filters if no level faded


class Drawn(NamedTuple):
    """Pixels of one example at the working size."""

    ys: Counts
    xs: Counts
    ids: Counts  # of their true classes; 0 for those that stand for the whole example
    counts: Counts  # how many pixels have each id
    features: Floats  # (pixels, features)


class Pixels(NamedTuple):
    """What batches are drawn from."""

    features: Floats  # (pixels, features), standardized
    classes: Counts  # from 0
    chances: Doubles  # of being drawn; they sum to 1
    noise: Floats


def fit_features(training: TrainingSet) -> FeatureLabeler:
    """It takes a fraction of a second. The examples cache their pixels' features, and the backbone's tokens."""
    frame, count, random = training.frame, len(training.values), np.random.default_rng(training.settings.seed)
    threads, _, watch = workspace()
    examples = training.examples
    drawn = list(watch(thread_map(functools.partial(_drawn, training), examples, threads), len(examples)))
    features = np.vstack([each.features for each in drawn])
    backbone = _Backbone(training, random) if training.settings.pretrained else None
    if backbone:
        features = np.hstack([features, backbone.features_at(drawn)])
    labels, chances = _labels_and_chances(training, drawn)

    trainer = _Trainer(training, features[random.choice(len(labels), 4096, p=_half_each(chances, labels == 0))], random)
    features = trainer.standardized(features)
    marked, unmarked = labels > 0, features[labels == 0]
    pixels = Pixels(features[marked], labels[marked] - 1, chances[marked], np.full(marked.sum(), NOISE, np.float32))
    plain = np.interp(_told_by_color(pixels, len(frame.encoder.whitening)), COLOR_DECIDES, (0, 0.5)).item()
    trainer.train(pixels, unmarked, plain)
    if training.is_sparse:
        pixels = _with_weak_truth(pixels, unmarked, trainer.perceptron)
        trainer.train(pixels, unmarked, plain)
    correction = STROKE_CORRECTION if training.is_sparse else MASK_CORRECTION
    trainer.perceptron.second_bias[:] += correction * _share_shifts(pixels, trainer.perceptron.logits(unmarked))

    perceptron, pretrained = trainer.for_plain_features(), None
    if backbone:
        own, borrowed = np.split(perceptron.first, [-TOKEN_AXES])
        perceptron, pretrained = perceptron._replace(first=own), Pretrained(backbone.step, backbone.axes @ borrowed)
    outputs = np.arange(1, count + 1, dtype=np.uint16)
    return FeatureLabeler(
        frame.space, frame.display, frame.encoder, training.factor, perceptron, pretrained, outputs, count
    )


def _drawn(training: TrainingSet, example: Example) -> Drawn:
    encoder, factor = training.frame.encoder, training.factor
    size = min(max(POOL // training.frame.examples, LEAST_DRAWN), MOST_DRAWN)

    def draw() -> Drawn:
        encoded, random = encoder.encode(example.raster, factor), np.random.default_rng(0)
        present = encoded.planes[0][:] != MISSING
        ids = box_majority(np.asarray(example.ids), factor) * present
        groups = [np.flatnonzero(ids == each if each else present) for each in range(len(example.values) + 1)]
        chosen = [np.sort(random.choice(group, min(len(group), size), replace=False)) for group in groups]
        ys, xs = np.divmod(np.concatenate(chosen), ids.shape[1])
        features = np.empty((len(ys), len(layout(len(encoder.whitening)).levels)), np.float32)
        for rows in spans(ids.shape[0], TILE):
            for columns in spans(ids.shape[1], TILE):
                if (inside := (ys // TILE == rows.start // TILE) & (xs // TILE == columns.start // TILE)).any():
                    levels = pyramid(encoded, rows, columns, relative=encoder.relative)
                    features[inside] = features_at(levels, ys[inside], xs[inside])
        own = np.arange(len(groups)).repeat([len(each) for each in chosen])
        return Drawn(ys, xs, own, np.array([len(group) for group in groups]), features)

    key = size, encoder.levels, encoder.relative, encoder.center.tobytes(), encoder.whitening.tobytes()
    return example.of_truth.reuse(f"pixels reduced by {factor}", key, draw)


def _labels_and_chances(training: TrainingSet, drawn: Sequence[Drawn]) -> tuple[Counts, Doubles]:
    """An example counts by the root of its pixels of a class. So does a class in full masks; strokes count alike."""
    labels, chances, totals = [], [], np.zeros(len(training.values) + 1)
    for example, (_, _, ids, counts, _) in zip(training.examples, drawn, strict=True):
        own = np.append(0, np.searchsorted(training.values, example.values) + 1).clip(max=len(training.values))
        np.add.at(totals, own, counts)
        labels.append(own[ids])
        chances.append(np.sqrt(counts[ids]) / np.bincount(ids)[ids])
    label, chance = np.concatenate(labels), np.concatenate(chances)
    shares = np.append(0, totals[1:] > 0 if training.is_sparse else np.sqrt(totals[1:]))
    return label, chance / np.bincount(label, chance)[label] * shares[label] / shares.sum()


def _half_each(*weights: Array) -> Doubles:
    return np.mean([each / each.sum() for each in weights], axis=0, dtype=np.float64)


def _told_by_color(pixels: Pixels, components: int) -> float:
    """Return the share of pixels whose class is that of the nearest other one by color, under the usual noise."""
    random, colors = np.random.default_rng(0), pixels.features[:, :components]
    asked, known = random.choice(len(colors), (2, 2 * BATCH), p=pixels.chances)
    noisy = colors[asked] + random.normal(0, NOISE, (len(asked), components))
    nearest = (np.square(colors[known]).sum(axis=1) - 2 * noisy @ colors[known].T).argmin(axis=1)
    return float(np.mean(pixels.classes[asked] == pixels.classes[known[nearest]]))


def _with_weak_truth(pixels: Pixels, unmarked: Floats, perceptron: Perceptron) -> Pixels:
    """Give half of the chances to the pixels that the perceptron is sure of, and an even share to each class."""
    logits = perceptron.logits(unmarked)
    probabilities = softmax(logits + _share_shifts(pixels, logits)[:, None])
    if not (sure := probabilities.max(axis=0) > SURE).any():
        return pixels
    classes = probabilities.argmax(axis=0)[sure]
    chances = 1 / np.bincount(classes)[classes]
    return Pixels(
        np.vstack([pixels.features, unmarked[sure]]),
        np.append(pixels.classes, classes),
        np.append(pixels.chances, chances / chances.sum()) / 2,
        np.append(pixels.noise, np.full(len(classes), 2 * NOISE, np.float32)),
    )


def _share_shifts(pixels: Pixels, logits: Floats) -> Floats:
    """By Bayes' rule, a logit moves by the logarithm of its class's share of the images over that of the batches."""
    found = np.bincount(logits.argmax(axis=0), minlength=len(logits)) / logits.shape[1]
    shown = np.bincount(pixels.classes, pixels.chances, len(logits))
    return np.log(found.clip(LEAST_SHARE) / shown.clip(LEAST_SHARE)).astype(np.float32)


class _Backbone:
    """The pretrained features of a training set."""

    def __init__(self, training: TrainingSet, random: np.random.Generator) -> None:
        from ..pretrained.dinov2 import PATCH
        from ..pretrained.tokens import usual_step

        frame, self._training = training.frame, training
        finest = PATCH * usual_factor(frame.shape, photographic=frame.photographic)
        self.step = round(min(usual_step(frame.shape), finest), 1)
        threads, _, watch = workspace()
        examples, size = training.examples, -(-TOKEN_SAMPLE // len(training.examples))
        grids = watch(thread_map(self._grid, examples, threads), len(examples))
        sample = np.vstack([random.choice(grid.reshape(-1, grid.shape[2]), size) for grid in grids])
        spreads = sample.std(axis=0) + 1e-3
        sample = (sample - sample.mean(axis=0)) / spreads
        axes = random.standard_normal((sample.shape[1], TOKEN_AXES), np.float32)
        for _ in range(3):  # subspace iteration, which is far quicker than finding all axes
            axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
        self.axes: Floats = axes / spreads[:, None]

    def features_at(self, drawn: Sequence[Drawn]) -> Floats:
        parts = []
        for example, (ys, xs, *_) in zip(self._training.examples, drawn, strict=True):
            grid = self._grid(example)
            planes = (self.axes.T @ grid.reshape(-1, grid.shape[2]).T).reshape(-1, *grid.shape[:2])
            parts.append(
                interpolated(planes, *token_places((ys, xs), self._training.factor, example.shape, grid.shape[:2]))
            )
        return np.vstack(parts)

    def _grid(self, example: Example) -> Floats:
        tokens = cached_tokens(example.of_pixels, example.raster, self._training.frame.display, self.step)
        return tokens.window(slice(None), slice(None))


class _Trainer:
    """Trains a perceptron on standardized features, which it disturbs as other light and other surroundings would."""

    def __init__(self, training: TrainingSet, sample: Floats, random: np.random.Generator) -> None:
        encoder, self._is_sparse, self._random = training.frame.encoder, training.is_sparse, random
        levels, colors, linear, energies = layout(len(encoder.whitening), relative=encoder.relative)
        own, features, self._components = len(levels), sample.shape[1], len(encoder.whitening)

        def widened(values: Array, fill: float = 0) -> Floats:
            return np.pad(
                values.astype(np.float32), [*[(0, 0)] * (values.ndim - 1), (0, features - own)], constant_values=fill
            )

        light = CAMERA if training.frame.photographic else CALIBRATED
        gains = np.vstack([light.tint * np.eye(len(encoder.center)), np.full(len(encoder.center), light.brightness)])
        lights = widened(np.linalg.qr(gains @ encoder.whitening.T, "r") @ colors)
        # The light counts into a feature's spread. Otherwise it would drown all else in gray or pale images.
        self._mean, spreads = sample.mean(axis=0), np.sqrt(sample.var(axis=0) + np.square(lights).sum(axis=0)) + 1e-3
        weight = TOKEN_WEIGHT * (own / TOKEN_AXES) ** 0.5
        if features > own:
            spreads[own:] = np.sqrt(np.square(spreads[own:]).mean())
        self._scale = widened(FADING**levels, weight) / spreads
        self._noise, self._levels = widened(np.ones(own), TOKEN_NOISE * weight), widened(levels, DEPTH - 1)

        self._lights = lights * self._scale
        self._contrast = CONTRAST * light.contrast / CAMERA.contrast
        self._linear = widened(linear)
        self._by_contrast = (self._linear * self._mean + 2 * widened(energies)) * self._scale
        self._normals = random.standard_normal(4 * BATCH * features, np.float32)

        shapes = (features, HIDDEN), (HIDDEN,), (HIDDEN, len(training.values)), (len(training.values),)
        self._flat = np.zeros(sum(int(np.prod(shape)) for shape in shapes), np.float32)
        parts = np.split(self._flat, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        self.perceptron = Perceptron(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))
        for weights, inputs in ((self.perceptron.first, own), (self.perceptron.second, HIDDEN)):
            weights[:] = random.normal(0, 0.6 / inputs**0.5, weights.shape)

    def standardized(self, features: Floats) -> Floats:
        return (features - self._mean) * self._scale

    def for_plain_features(self) -> Perceptron:
        first = self.perceptron.first * self._scale[:, None]
        return self.perceptron._replace(first=first, first_bias=self.perceptron.first_bias - self._mean @ first)

    def train(self, pixels: Pixels, unmarked: Floats, plain: float) -> None:
        """Strokes borrow surroundings from each other, and from `unmarked` pixels, which also lie at edges.

        A share `plain` of those keeps nothing but its own color, so that edges end up where the color changes.
        """
        steps, optimizer = STROKE_STEPS if self._is_sparse else MASK_STEPS, AdamW(self._flat, decay=DECAY)
        batches = self._random.choice(len(pixels.chances), (steps, BATCH), p=pixels.chances)
        for step, batch in enumerate(workspace().watch(iter(batches), steps)):
            features = self._disturbed(pixels.features[batch], pixels.noise[batch], unmarked, plain)
            optimizer.step(gradient(self.perceptron, features, pixels.classes[batch]), RATE * one_cycle(step, steps))

    def _disturbed(self, features: Floats, noise: Floats, unmarked: Floats, plain: float) -> Floats:
        random = self._random
        if self._is_sparse:
            count = int(BORROWING * BATCH)
            shares = random.random((count, 1), np.float32) * (self._levels >= random.integers(1, DEPTH + 1, (count, 1)))
            shares[count - int(plain * count) :, self._components :] = 1
            donors = np.vstack([features[-count // 2 :], unmarked[random.integers(len(unmarked), size=count // 2)]])
            features[:count] += shares * (donors - features[:count])
        draws = random.standard_normal((BATCH, len(self._lights) + 1), np.float32)
        features += self._contrast * draws[:, :1] * (features * self._linear + self._by_contrast)
        features += draws[:, 1:] @ self._lights
        normals = self._normals[random.integers(len(self._normals) - features.size) :][: features.size]
        features += normals.reshape(features.shape) * noise[:, None] * self._noise
        return features


def gradient(perceptron: Perceptron, features: Floats, classes: Counts) -> Floats:
    """Return that of the mean cross-entropy, flat and in the order of the perceptron's fields."""
    hidden = np.maximum(features @ perceptron.first + perceptron.first_bias, 0)
    errors = softmax(perceptron.second.T @ hidden.T + perceptron.second_bias[:, None])
    errors[classes, np.arange(len(classes))] -= 1
    errors /= len(classes)
    back = errors.T @ perceptron.second.T * (hidden > 0)
    return np.concatenate([features.T @ back, back.sum(axis=0), hidden.T @ errors.T, errors.sum(axis=1)], axis=None)
