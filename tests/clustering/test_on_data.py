"""The algorithms on real data. These tests skip without the data sets."""

import subprocess
import sys

import numpy as np
from helpers import ROOT, column

import colorseg_cli as colorseg


def test_table_1(data, tmp_path):
    printed = subprocess.run(
        [sys.executable, ROOT / "scripts/paper.py", data / "bsds500", tmp_path],
        capture_output=True,
        text=True,
        check=True,
    )
    *estimators, regions = (
        [[float(number.strip("()")) for number in cell.split()] for cell in line.split("|")[2:-1]]
        for line in printed.stdout.splitlines()[2:8]
    )
    for pri, voi, gce, _ in estimators:
        assert (pri[0] >= pri[1], voi[0] <= voi[1]) == (True, True)
        assert (regions[0][0] > pri[1], regions[1][0] < voi[1], regions[2][0] < gce[1]) == (True, True, True)


def test_rough_kmeans_halves_the_index_of_random_kmeans(data):
    indices = []
    for path in sorted((data / "bsds500/images/val").glob("*.jpg")):
        image = colorseg.read(path)
        rough = colorseg.segment(image, colorseg.load_settings("rough-kmeans-joint"))
        plain = colorseg.segment(
            image, algorithm="kmeans", space="rgb", init="random", starts=1, clusters=rough.clusters
        )
        indices.append((rough.turi, plain.turi))
    rough, plain = np.mean(indices, axis=0)
    assert rough <= plain / 2


def test_land_cover(run, data):
    scene = data / "landsat5-amazon"
    run(
        "sweep",
        scene / "images",
        "--truth",
        scene / "truth",
        "--ignore",
        0,
        "-c",
        "landcover",
        "-k",
        4,
        "--grid",
        "seed=0..9",
        "-o",
        "out",
    )
    assert min(column("out/results.csv", "kappa", float)) >= 0.88
