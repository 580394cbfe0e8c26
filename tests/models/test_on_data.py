"""Models on real data. These tests skip without the data sets."""

from pathlib import Path

import numpy as np
from helpers import column, load, rows


def summary(folder):
    return {name: float(cell) for name, cell in rows(f"{folder}/summary.csv")[0].items() if cell[:1].isdigit()}


def test_leaf_disease(run, data):
    leaves = data / "coffee-leaves"
    run("fit", leaves / "fit/images", "--truth", leaves / "fit/truth", "-o", "model.json")
    run("segment", leaves / "check/images", "--model", "model.json", "--no-preview", "-o", "out")
    run("evaluate", "out", "--truth", leaves / "check/truth", "--match", "none", "-o", "out")
    found = np.reshape(column("out/clusters.csv", "pixels", int), (-1, 3))
    true = np.array(
        [
            np.bincount(load(leaves / "check/truth" / f"{Path(name).stem}.png").ravel(), minlength=4)[1:]
            for name in column("out/images.csv", "image")
        ]
    )
    found, true = (100 * pixels[:, 2] / pixels[:, 1:].sum(axis=1) for pixels in (found, true))
    assert summary("out")["pooled_kappa"] >= 0.98
    assert column("out/classes.csv", "iou", float)[2] >= 0.70
    assert np.abs(found - true).mean() <= 1.25
