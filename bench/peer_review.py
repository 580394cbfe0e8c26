"""The gallery script that people write instead of `colorseg review`: peer_review.py IMAGES LABELS OUTPUT

For each image it blends class colors over a thumbnail and over a larger view, and counts the classes for its caption.
It gets a process for each core.
"""

import html
import multiprocessing
import os
import sys
from pathlib import Path

import cv2
import numpy as np

SIDES = {"large": 2048, "small": 512}
COLORS = np.random.default_rng(0).integers(0, 256, (256, 1, 3), np.uint8)


def draw(path, labels_folder, output):
    image = cv2.imread(str(path))
    labels = cv2.imread(str(labels_folder / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)
    shares = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel() / labels.size
    files = []
    for name, side in SIDES.items():
        scale = side / max(labels.shape)
        if scale < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
            labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        if scale < 1 or not files:
            files.append(f"{path.stem}-{name}.jpg")
            blend = cv2.addWeighted(image, 0.55, cv2.applyColorMap(labels, COLORS), 0.45, 0)
            cv2.imwrite(str(output / files[-1]), blend, [cv2.IMWRITE_JPEG_QUALITY, 80])
    caption = ", ".join([path.name, *(f"{label}: {shares[label]:.1%}" for label in np.flatnonzero(shares))])
    large, small, caption = map(html.escape, (files[0], files[-1], caption))
    return f'<figure><a href="{large}"><img loading="lazy" src="{small}"></a>{caption}</figure>'


def main(images, labels, output):
    Path(output).mkdir()
    jobs = [(path, Path(labels), Path(output)) for path in sorted(Path(images).iterdir())]
    cv2.setNumThreads(1)
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        figures = pool.starmap(draw, jobs, chunksize=max(1, len(jobs) // 100))
    Path(output, "index.html").write_text("<!doctype html>" + "\n".join(figures), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
