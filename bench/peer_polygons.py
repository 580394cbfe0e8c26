"""Turn polygons into masks and score against them, with a process for each core.

    peer_polygons.py LABELS TRUTH OUTPUT

TRUTH holds a labelme file, or one GeoJSON polygon, for each PNG in LABELS. The scores are those of `colorseg evaluate`.
"""

import csv
import json
import multiprocessing
import os
import sys
from pathlib import Path


def mask_of(path):
    """Return each pixel's class, or -1 where it is to be ignored."""
    import numpy as np
    from PIL import Image, ImageDraw

    document = json.loads(path.read_bytes())
    values = {"__ignore__": -1, "_background_": 0}
    canvas = Image.new("I", (document["imageWidth"], document["imageHeight"]))
    pen = ImageDraw.Draw(canvas)
    for shape in document["shapes"]:
        value, points = values.setdefault(shape["label"], len(values) - 1), list(map(tuple, shape["points"]))
        if shape["shape_type"] == "rectangle":
            pen.rectangle([*np.min(points, axis=0), *np.max(points, axis=0)], value, value)
        else:
            pen.polygon(points, value, value)
    return np.asarray(canvas)


def filled(path, shape):
    import cv2
    import numpy as np

    rings = json.loads(path.read_bytes())["geometry"]["coordinates"]
    return cv2.fillPoly(np.zeros(shape, "u1"), [(np.array(ring) * 256).astype("i") for ring in rings], 1, shift=8)


def boundary(labels):
    import cv2
    import numpy as np

    padded = np.pad(labels, 1, mode="edge")
    on = (padded[1:-1, :-2] != padded[1:-1, 2:]) | (padded[:-2, 1:-1] != padded[2:, 1:-1])
    return on, cv2.distanceTransform((~on).view("u1"), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def score(path, folder):
    import cv2
    import numpy as np
    from scipy import optimize

    cv2.setNumThreads(1)
    labels, drawn = cv2.imread(str(path), cv2.IMREAD_UNCHANGED), folder / f"{path.stem}.json"
    truth = mask_of(drawn) if drawn.exists() else filled(drawn.with_suffix(".geojson"), labels.shape)
    width = int(labels.max()) + 1
    table = np.bincount(((truth + 1) * width + labels).ravel(), minlength=(truth.max() + 2) * width)
    table = table.reshape(-1, width)[1:]
    p = table[table.any(axis=1)][:, table.any(axis=0)] / table.sum()
    a, b = p.sum(axis=1, keepdims=True), p.sum(axis=0, keepdims=True)
    iou, matched = p / (a + b - p), optimize.linear_sum_assignment(-p)
    accuracy, chance = p[matched].sum(), (a * b)[matched].sum()
    (on, distance), (true_on, true_distance) = boundary(labels), boundary(truth)
    return {
        "image": path.name,
        "pri": 1 - (a**2).sum() - (b**2).sum() + 2 * (p**2).sum(),
        "voi": (p * np.log2(a * b / np.maximum(p, 1e-30) ** 2)).sum(),
        "gce": 1 - max((p**2 / a).sum(), (p**2 / b).sum()),
        "bde": (distance[true_on].mean() + true_distance[on].mean()) / 2,
        "covering": a[:, 0] @ iou.max(axis=1),
        "kappa": (accuracy - chance) / (1 - chance),
        "accuracy": accuracy,
        "miou": iou[matched].sum() / len(a),
    }


def main(labels, truth, output):
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        rows = pool.starmap(score, [(path, truth) for path in sorted(labels.glob("*.png"))])
    output.mkdir()
    with open(output / "metrics.csv", "w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
