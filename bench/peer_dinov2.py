"""A linear probe on DINOv2 in PyTorch, with the backbone, the blocks and about the number of tokens that colorseg uses.

    peer_dinov2.py fit IMAGES TRUTH MODEL
    peer_dinov2.py label IMAGES MODEL OUTPUT

Truth 0 is unlabeled. Files get a process for each core, unless there is only one, which gets all of PyTorch's threads.
It writes full-size labels and counts them.
"""

import functools
import multiprocessing
import os
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import Dinov2Model, logging

NAME, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
PATCH, TOKENS = 14, 36  # the second is across a square picture
MEAN, DEVIATION = 255 * np.float32([0.485, 0.456, 0.406]), 255 * np.float32([0.229, 0.224, 0.225])
RIDGE = 1000
CORES = len(os.sched_getaffinity(0))


@functools.cache
def backbone():
    logging.disable_progress_bar()
    return Dinov2Model.from_pretrained(NAME, revision=REVISION).eval()


@torch.inference_mode()
def features(image):
    """Return (rows, columns, 768)."""
    rows, columns = (round(side * TOKENS / np.sqrt(image[..., 0].size)) for side in image.shape[:2])
    small = cv2.resize(image, (PATCH * columns, PATCH * rows), interpolation=cv2.INTER_AREA)
    pixels = torch.from_numpy((small[..., ::-1] - MEAN) / DEVIATION).permute(2, 0, 1)[None]
    states = backbone()(pixels, output_hidden_states=True)
    tokens = torch.cat([backbone().layernorm(states.hidden_states[6]), states.last_hidden_state], dim=2)
    return tokens[0, 1:].reshape(rows, columns, -1).numpy()


def each(task, images):
    paths = sorted(Path(images).iterdir())
    if len(paths) == 1:
        return [task(paths[0])]
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    backbone()  # before forking, so that it is loaded once
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        return pool.map(task, paths, chunksize=1)


def examples(path, truths):
    grid = features(cv2.imread(str(path)))
    truth = cv2.imread(str(next(truths.glob(f"{path.stem}.*"))), cv2.IMREAD_UNCHANGED)
    truth = cv2.resize(truth, grid.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return grid[truth > 0], truth[truth > 0]


def fit(images, truths, model):
    """Ridge regression on one-hot classes."""
    found = each(functools.partial(examples, truths=Path(truths)), images)
    points, truth = map(np.concatenate, zip(*found, strict=True))
    classes, center = np.unique(truth), points.mean(axis=0)
    points, targets = points - center, np.float32(truth[:, None] == classes)
    weights = np.linalg.solve(points.T @ points + RIDGE * np.eye(len(center), dtype="f"), points.T @ targets)
    np.savez(model, weights=weights, bias=targets.mean(axis=0) - center @ weights, classes=classes)


def label_one(path, probe, output):
    image = cv2.imread(str(path))
    logits = cv2.resize(features(image) @ probe["weights"] + probe["bias"], image.shape[1::-1])
    labels = probe["classes"][logits.argmax(axis=2)]
    cv2.imwrite(str(output / f"{path.stem}.png"), labels)
    return ",".join([path.name, *(str(np.count_nonzero(labels == value)) for value in probe["classes"])]) + "\n"


def label(images, model, output):
    Path(output).mkdir()
    rows = each(functools.partial(label_one, probe=dict(np.load(model)), output=Path(output)), images)
    Path(output, "pixels.csv").write_text("".join(rows))


if __name__ == "__main__":
    {"fit": fit, "label": label}[sys.argv[1]](*sys.argv[2:])
