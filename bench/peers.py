"""The short scripts that people write instead of using colorseg: peers.py NAME INPUT OUTPUT [CLUSTERS]

Each imports only what it needs, and gets a process for each core or, with one file, all cores as threads.
"""

import functools
import multiprocessing
import os
import sys
from pathlib import Path


def faiss_model(pixels, clusters):
    import faiss

    model = faiss.Kmeans(pixels.shape[1], clusters, niter=20)  # it trains on 256 pixels for each cluster
    model.train(pixels)
    return model


def by_faiss(pixels, clusters):
    return faiss_model(pixels, clusters).index.search(pixels, 1)[1]


def by_saved_centers(pixels, clusters):
    import faiss
    import numpy as np

    return faiss.knn(pixels, np.random.default_rng(0).uniform(0, 255, (clusters, 3)).astype("f"), 1)[1]


def by_opencv(pixels, clusters):
    import cv2

    stop = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 20, 1.0
    return cv2.kmeans(pixels, clusters, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1]


def by_scikit_learn(pixels, clusters):
    from sklearn.cluster import KMeans

    return KMeans(clusters, n_init=1, random_state=0).fit(pixels).labels_


def by_scikit_fuzzy(pixels, clusters):
    import skfuzzy

    return skfuzzy.cmeans(pixels.T, clusters, 2, error=0.005, maxiter=100, seed=0)[1].argmax(axis=0)


def by_mixture(pixels, clusters):
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(clusters, reg_covar=1, max_iter=16, tol=0.01, random_state=0)
    return mixture.fit(pixels[:: 1 + len(pixels) // 4096]).predict(pixels)


def cluster(method, path, output, clusters, smooth=False, median=False):
    import cv2

    image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    image = cv2.medianBlur(image, 5) if median else image
    labels = method(image.reshape(-1, 3).astype("f"), clusters).reshape(image.shape[:2]).astype("u1")
    if output:
        cv2.imwrite(str(output / f"{path.stem}.png"), cv2.medianBlur(labels, 5) if smooth else labels)


def felzenszwalb(path, output, _):
    import cv2
    from skimage import segmentation

    labels = segmentation.felzenszwalb(cv2.imread(str(path)), scale=300, sigma=0.8, min_size=1000)
    cv2.imwrite(str(output / f"{path.stem}.png"), labels.astype("u2"))


def read_and_write(path, output, _, write=True):
    """The floor: decode with the fastest library, and compress and write a plane of four levels."""
    import imagecodecs
    from isal import isal_zlib

    decode = {".jpg": imagecodecs.jpeg8_decode, ".png": imagecodecs.png_decode, ".tif": imagecodecs.tiff_decode}
    image = decode[path.suffix](path.read_bytes())
    if write:
        plane = (image[..., 1] >> 8 * image.itemsize - 2).astype("u1", copy=False)
        (output / path.stem).write_bytes(isal_zlib.compress(plane, 1))


def raster(paths, output, clusters, classify=True):
    """A scene in one file, or in a file for each band."""
    import numpy as np
    import rasterio

    sources = [rasterio.open(path, num_threads="all_cpus") for path in paths]
    height, width = sources[0].shape

    def read(**options):
        parts = [source.read(**options) for source in sources]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def pixels(block):
        return np.ascontiguousarray(block.reshape(len(block), -1).T, "f")

    index = faiss_model(pixels(read(out_shape=(256, 256))), clusters).index if classify else None
    layout = {"count": 1, "dtype": "uint8", "predictor": 1, "zlevel": 1, "num_threads": "all_cpus"}
    with rasterio.open(output / paths[0].name, "w", **{**sources[0].profile, **layout}) as target:
        for top in range(0, height, 256):
            window = (top, min(top + 256, height)), (0, width)
            block = read(window=window)
            labels = index.search(pixels(block), 1)[1] if classify else block[1] >> 8 * block.itemsize - 2
            target.write(labels.reshape(block.shape[1:]).astype("u1"), 1, window=window)


def mosaic(paths, output, clusters):
    """Merge tiles in memory, and label that."""
    import rasterio
    from rasterio.merge import merge

    sources = [rasterio.open(path, num_threads="all_cpus") for path in paths]
    bands, place = merge(sources)
    step = bands.shape[1] // 256
    index = faiss_model(bands[:, ::step, ::step].reshape(3, -1).T.astype("f", "C"), clusters).index
    layout = {"count": 1, "predictor": 1, "zlevel": 1, "num_threads": "all_cpus", "transform": place}
    profile = {**sources[0].profile, **layout, "height": bands.shape[1], "width": bands.shape[2]}
    with rasterio.open(output / "mosaic.tif", "w", **profile) as target:
        for top in range(0, target.height, 256):
            block = bands[:, top : top + 256]
            labels = index.search(block.reshape(3, -1).T.astype("f", "C"), 1)[1].reshape(block.shape[1:])
            target.write(labels.astype("u1"), 1, window=((top, top + len(labels)), (0, target.width)))


def sample(path, *_):
    import cv2

    return cv2.imread(str(path)).reshape(-1, 3)[::97].astype("f")


def evaluate(path, *_):
    """All of colorseg's metrics in NumPy and SciPy. The truth is in `truth`, beside the label maps' folder."""
    import cv2
    import numpy as np
    from scipy import io, ndimage, optimize

    def boundary(labels):
        padded = np.pad(labels, 1, mode="edge")
        on = (padded[1:-1, :-2] != padded[1:-1, 2:]) | (padded[:-2, 1:-1] != padded[2:, 1:-1])
        return on, ndimage.distance_transform_edt(~on)

    labels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED).astype(np.intp)
    on, distance = boundary(labels)
    scores = []
    for cell in io.loadmat(path.parent.parent / "truth" / f"{path.stem}.mat")["groundTruth"][0]:
        truth, width = cell["Segmentation"][0, 0].astype(np.intp), labels.max() + 1
        table = np.bincount((truth * width + labels).ravel(), minlength=(truth.max() + 1) * width).reshape(-1, width)
        p = table[table.any(axis=1)][:, table.any(axis=0)] / labels.size
        a, b = p.sum(axis=1, keepdims=True), p.sum(axis=0, keepdims=True)
        iou, matched, (true_on, true_distance) = p / (a + b - p), optimize.linear_sum_assignment(-p), boundary(truth)
        chance = (a * b)[matched].sum()
        scores.append(
            {
                "pri": 1 - (a**2).sum() - (b**2).sum() + 2 * (p**2).sum(),
                "voi": (p * np.log2(a * b / np.maximum(p, 1e-30) ** 2)).sum(),
                "gce": 1 - max((p**2 / a).sum(), (p**2 / b).sum()),
                "covering": a[:, 0] @ iou.max(axis=1),
                "bde": (distance[true_on].mean() + true_distance[on].mean()) / 2,
                "kappa": (p[matched].sum() - chance) / (1 - chance),
                "miou": iou[matched].sum() / len(p),
            }
        )
    return scores


def in_memory(path, _, clusters):
    cluster(by_faiss, path, None, clusters)


PEERS = {
    "faiss": functools.partial(cluster, by_faiss),
    "faiss + median": functools.partial(cluster, by_faiss, smooth=True),
    "faiss search": functools.partial(cluster, by_saved_centers),
    "faiss on arrays": in_memory,
    "faiss fit": sample,
    "faiss + rasterio": raster,
    "faiss + rasterio.merge": mosaic,
    "OpenCV": functools.partial(cluster, by_opencv),
    "scikit-learn": functools.partial(cluster, by_scikit_learn),
    "scikit-fuzzy": functools.partial(cluster, by_scikit_fuzzy),
    "scikit-learn mixture": functools.partial(cluster, by_mixture, smooth=True, median=True),
    "Felzenszwalb": felzenszwalb,
    "NumPy + SciPy": evaluate,
    "files": read_and_write,
    "reading": functools.partial(read_and_write, write=False),
    "raster files": functools.partial(raster, classify=False),
}


def main(name, folder, output, clusters=4):
    paths, cores = sorted(Path(folder).iterdir()), len(os.sched_getaffinity(0))
    Path(output).mkdir()
    jobs = [(path, Path(output), int(clusters)) for path in paths]
    if len(jobs) == 1 or "raster" in name:
        PEERS[name](paths if "raster" in name else paths[0], Path(output), int(clusters))
        return
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    with multiprocessing.Pool(cores) as pool:
        results = pool.starmap(PEERS[name], jobs, chunksize=max(1, len(jobs) // 100))
    if name == "faiss fit":
        import numpy as np

        np.save(Path(output, "centers"), faiss_model(np.vstack(results), int(clusters)).centroids)


if __name__ == "__main__":
    main(*sys.argv[1:])
