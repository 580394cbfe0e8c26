"""A pixel classifier as ilastik and Trainable Weka build it: a random forest on a bank of filters.

    peer_forest.py fit IMAGES TRUTH MODEL [FACTOR]
    peer_forest.py label IMAGES MODEL OUTPUT

Images are reduced by FACTOR, 4 unless given, as colorseg's network reduces the leaves. Truth 0 is unlabeled. Files get
a process for each core, and the forest is grown on all cores. It writes full-size labels and counts them.
"""

import functools
import multiprocessing
import os
import pickle
import sys
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

CORES = len(os.sched_getaffinity(0))
TREES, DEPTH, PIXELS = 50, 16, 200_000  # the last is how many it is trained on


def features(image, factor):
    small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return multiscale_basic_features(small, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1)


def examples(path, truths, factor, count):
    planes = features(cv2.imread(str(path)), factor)
    truth = cv2.imread(str(next(truths.glob(f"{path.stem}.*"))), cv2.IMREAD_UNCHANGED)
    truth = cv2.resize(truth, planes.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).ravel()
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(truth))[:count]
    return planes.reshape(truth.size, -1)[chosen], truth[chosen]


def fit(images, truths, model, factor=4):
    paths = sorted(Path(images).iterdir())
    task = functools.partial(examples, truths=Path(truths), factor=int(factor), count=PIXELS // len(paths))
    with multiprocessing.Pool(CORES) as pool:
        points, classes = map(np.concatenate, zip(*pool.map(task, paths), strict=True))
    forest = RandomForestClassifier(TREES, max_depth=DEPTH, n_jobs=CORES, random_state=0).fit(points, classes)
    Path(model).write_bytes(pickle.dumps((forest.set_params(n_jobs=1), int(factor))))


@functools.cache
def load(model):
    return pickle.loads(Path(model).read_bytes())


def label_one(path, model, output):
    (forest, factor), image = load(model), cv2.imread(str(path))
    planes = features(image, factor)
    labels = forest.predict(planes.reshape(-1, planes.shape[2])).reshape(planes.shape[:2]).astype("u1")
    labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    cv2.imwrite(str(output / f"{path.stem}.png"), labels)
    return ",".join([path.name, *(str(np.count_nonzero(labels == value)) for value in forest.classes_)]) + "\n"


def label(images, model, output):
    Path(output).mkdir()
    with multiprocessing.Pool(CORES) as pool:
        rows = pool.map(functools.partial(label_one, model=model, output=Path(output)), sorted(Path(images).iterdir()))
    Path(output, "pixels.csv").write_text("".join(rows))


if __name__ == "__main__":
    {"fit": fit, "label": label}[sys.argv[1]](*sys.argv[2:])
