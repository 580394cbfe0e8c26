"""What `-c landcover` does, with scikit-learn, OpenCV and rasterio: peer_mixture.py INPUT OUTPUT [CLUSTERS]

It takes a 5×5 median of each band, fits a Gaussian mixture to a sample, labels every pixel, and takes a 5×5 majority
vote. INPUT is a folder of GeoTIFFs. Strips of rows are shared among all cores.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import cv2
import numpy as np
import rasterio
from sklearn.mixture import GaussianMixture

ROWS = 256
HALO = 4  # two rows for the median, and two for the vote
SAMPLE_STRIPS, SAMPLE_PIXELS = 8, 32768
BATCH = 16384  # pixels to label at once, so that scikit-learn's temporaries stay in the cache


def filtered(path, top, bottom):
    with rasterio.open(path) as source:
        bands = source.read(window=((top, bottom), (0, source.width)))
    return np.dstack([cv2.medianBlur(band, 5) for band in bands])


def fitted(path, height, clusters, pool):
    tops = np.unique(np.linspace(0, max(height - 16, 0), SAMPLE_STRIPS).astype(int)).tolist()
    strips = np.concatenate(list(pool.map(lambda top: filtered(path, top, min(top + 16, height)), tops)))
    pixels = strips.reshape(-1, strips.shape[2])
    sample = pixels[:: 1 + len(pixels) // SAMPLE_PIXELS].astype("f")
    ridge = 1e-3 * float(sample.var(axis=0).sum())
    return GaussianMixture(clusters, reg_covar=ridge, max_iter=16, tol=0.01, random_state=0).fit(sample)


def labeled(path, height, mixture, top):
    start = max(top - HALO, 0)
    image = filtered(path, start, min(top + ROWS + HALO, height))
    pixels = image.reshape(-1, image.shape[2])
    labels = np.concatenate(
        [mixture.predict(pixels[at : at + BATCH].astype("f")) for at in range(0, len(pixels), BATCH)]
    )
    labels = labels.astype("u1").reshape(image.shape[:2])
    winners, most = np.zeros_like(labels), np.zeros_like(labels)
    for label in range(mixture.n_components):
        votes = cv2.boxFilter((labels == label).view("u1"), -1, (5, 5), normalize=False)
        np.copyto(winners, label + 1, where=votes > most)
        np.maximum(most, votes, out=most)
    return winners[top - start : top - start + ROWS]


def classify(path, output, clusters, pool):
    with rasterio.open(path) as source:
        height, width = source.shape
        profile = {**source.profile, "count": 1, "dtype": "uint8", "nodata": 0, "predictor": 1, "zlevel": 1}
    mixture, tops = fitted(path, height, clusters, pool), range(0, height, ROWS)
    with rasterio.open(output / path.name, "w", **profile) as target:
        for top, labels in zip(tops, pool.map(lambda top: labeled(path, height, mixture, top), tops), strict=True):
            target.write(labels, 1, window=((top, top + len(labels)), (0, width)))


def main(folder, output, clusters=4):
    Path(output).mkdir()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for path in sorted(Path(folder).glob("*.tif")):
            classify(path, Path(output), int(clusters), pool)


if __name__ == "__main__":
    main(*sys.argv[1:])
