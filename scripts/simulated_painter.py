"""Let a simulated painter correct a model: simulated_painter.py JOB... [--learner quick|pretrained|forest] [--seeds N]

A JOB is a folder with fit/ and test/, each with images/ and truth/, in which 0 is unlabeled. The painter begins with
one stroke for each class. In each of 20 rounds it looks at the next image of fit/, and draws a stroke of up to 60 × 3
pixels in each of the three wrong patches that cost the most IoU. Strokes grow with images over 750 pixels across. The
script prints the mean IoU on test/ after those 60 corrections. The forest is that of the benchmarks.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
from PIL import Image
from scipy import ndimage

from colorseg_cli.features.prepared import Cache
from colorseg_cli.labelers.training import TrainingImage, TrainingSet
from colorseg_cli.painting.learning import quick_model
from colorseg_cli.reading.raster import Raster
from colorseg_cli.reading.truth.labelmap import LabelMap
from colorseg_cli.settings import Settings

ROUNDS, STROKES, LENGTH, WIDTH = 20, 3, 60, 3


class Quick:
    """What `colorseg paint` does after a stroke."""

    def __init__(self, seed, *, pretrained=False):
        self.settings, self.images, self.caches, self.training = (
            Settings(seed=seed, pretrained=pretrained),
            {},
            {},
            None,
        )

    def mark(self, name, image, strokes):
        raster, truth = Raster.from_array(image), LabelMap.from_array(strokes, strokes > 0)
        known = self.images.get(name) or TrainingImage.read(raster, [], self.settings)
        self.images[name] = known.with_truth(raster, truth, self.settings)
        self.caches[name] = self.images[name].examples[0].of_pixels

    def fit(self):
        images = tuple(self.images[name] for name in sorted(self.images))
        is_same = self.training and len(self.training.images) == len(images)
        self.training = replace(self.training, images=images) if is_same else TrainingSet.of(images, self.settings)
        self.labeler = quick_model(self.training).labeler

    def label(self, name, image):
        labeling = self.labeler.using(self.caches.get(name, Cache())).label(Raster.from_array(image))
        return np.array([0, *self.training.values], np.uint8)[labeling.store[:]]


class Forest:
    def __init__(self, seed):
        self.seed, self.planes, self.marked = seed, {}, {}

    def features(self, name, image):
        from skimage.feature import multiscale_basic_features

        if name not in self.planes:
            small = np.asarray(Image.fromarray(image).reduce(scale_of(image)))
            self.planes[name] = multiscale_basic_features(small, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1)
        return self.planes[name]

    def mark(self, name, image, strokes):
        step = scale_of(image)
        small = strokes[step // 2 :: step, step // 2 :: step]
        self.marked[name] = self.features(name, image)[np.nonzero(small)], small[small > 0]

    def fit(self):
        from sklearn.ensemble import RandomForestClassifier

        points, classes = map(np.concatenate, zip(*self.marked.values(), strict=True))
        self.forest = RandomForestClassifier(50, max_depth=16, random_state=self.seed).fit(points, classes)

    def label(self, name, image):
        planes, step = self.features(name, image), scale_of(image)
        small = self.forest.predict(planes.reshape(-1, planes.shape[2])).reshape(planes.shape[:2])
        if name not in self.marked:
            del self.planes[name]
        return small.repeat(step, 0).repeat(step, 1)[: image.shape[0], : image.shape[1]]


LEARNERS = {"quick": Quick, "pretrained": lambda seed: Quick(seed, pretrained=True), "forest": Forest}


def scale_of(image):
    """About how many pixels make one that matters."""
    return max(round((image.shape[0] * image.shape[1]) ** 0.5 / 500), 1)


def stroke_in(patch, scale, random):
    """A straight stroke along the patch's longer axis, through one of its deepest pixels, and no further than it."""
    depth = ndimage.distance_transform_cdt(np.pad(patch, 1))[1:-1, 1:-1]
    places = np.argwhere(patch)
    offsets = places - random.choice(np.argwhere(depth >= min(depth.max(), 4 * scale)))
    near = offsets[np.hypot(*offsets.T) <= LENGTH * scale / 2]
    across, along = np.linalg.eigh(near.T @ near)[1].T
    covered = (np.abs(offsets @ along) <= LENGTH * scale / 2) & (np.abs(offsets @ across) <= WIDTH * scale / 2)
    return tuple(places[covered].T)


def corrections(labels, truth, strokes):
    """List the wrong patches that cost the most IoU, each with its window and its true class."""
    classes = np.arange(max(labels.max(), truth.max()) + 1)
    unions = np.array([np.count_nonzero((truth > 0) & ((labels == each) | (truth == each))) for each in classes])
    unions = unions.clip(1)
    found = []
    for value in classes[1:]:
        patches, count = ndimage.label((truth == value) & (labels != value) & (strokes == 0))
        inside = patches > 0
        costs = np.bincount(patches[inside], 1 / unions[value] + 1 / unions[labels[inside]], count + 1)[1:]
        windows = ndimage.find_objects(patches)
        for index in np.argsort(-costs)[:STROKES]:
            found.append((costs[index], windows[index], patches[windows[index]] == index + 1, value))
    return [each[1:] for each in sorted(found, key=lambda each: -each[0])[:STROKES]]


def painted(learner, examples, seed):
    random, scale = np.random.default_rng(seed), scale_of(examples[0][1])
    strokes = {name: np.zeros_like(truth) for name, _, truth in examples}
    for value in sorted({value for *_, truth in examples for value in np.unique(truth)} - {0}):
        name, image, truth = next(each for each in examples if (each[2] == value).any())
        strokes[name][stroke_in(truth == value, scale, random)] = value
        learner.mark(name, image, strokes[name])
    learner.fit()
    for turn in range(ROUNDS):
        name, image, truth = examples[turn % len(examples)]
        for window, patch, value in corrections(learner.label(name, image), truth, strokes[name]):
            strokes[name][window][stroke_in(patch, scale, random)] = value
        learner.mark(name, image, strokes[name])
        learner.fit()
    return learner


def mean_iou(learner, examples):
    pairs = (256 * truth.astype(np.uint16) + learner.label(name, image) for name, image, truth in examples)
    table = sum(np.bincount(each.ravel(), minlength=1 << 16) for each in pairs).reshape(256, 256)[1:, 1:]
    true, hits = table.sum(axis=1), table.diagonal()
    return np.mean(hits[true > 0] / (true + table.sum(axis=0) - hits)[true > 0])


def examples_in(folder):
    return [
        (str(path), np.array(Image.open(path).convert("RGB")), np.array(Image.open(folder / f"truth/{path.stem}.png")))
        for path in sorted((folder / "images").iterdir())
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="+", type=Path)
    parser.add_argument("--learner", choices=LEARNERS, default="quick")
    parser.add_argument("--seeds", type=int, default=1)
    options, means = parser.parse_args(), []
    for job in options.jobs:
        fit, test = examples_in(job / "fit"), examples_in(job / "test")
        scores = [mean_iou(painted(LEARNERS[options.learner](seed), fit, seed), test) for seed in range(options.seeds)]
        means.append(np.mean(scores))
        print(f"{job.name:10} {means[-1]:.3f}", flush=True)
    print(f"{'mean':10} {np.mean(means):.3f}")


if __name__ == "__main__":
    main()
