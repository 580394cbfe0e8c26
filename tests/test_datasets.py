"""Quality on real data. These tests skip without the data sets."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, column, load, rows
from numpy.testing import assert_allclose

import colorseg_cli as colorseg


def summary(folder):
    return {name: float(cell) for name, cell in rows(f"{folder}/summary.csv")[0].items() if cell[:1].isdigit()}


def test_the_berkeley_benchmarks_own_figures(run, data):
    bench = data / "berkeley-bench"
    for expected in rows(bench / "expected.csv"):
        run("evaluate", bench / expected.pop("labels"), "--truth", bench / "truth", "-o", "out")
        for name, value in expected.items():
            assert summary("out")[name] == pytest.approx(float(value), abs=1e-3 if name == "bde" else 1e-5)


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


def test_regions_on_bsds500(run, data):
    run("segment", data / "bsds500/images/val", "-c", "regions", "--no-preview", "-o", "out")
    run("evaluate", "out", "--truth", data / "bsds500/groundTruth/val", "-o", "out")
    scores = summary("out")
    assert (scores["pri"] >= 0.815, scores["voi"] <= 1.51, scores["covering"] >= 0.62) == (True, True, True), scores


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


def test_every_public_format_sample(run, data):
    run("segment", data / "formats", "-k", 3, "-o", "out")
    assert column("out/images.csv", "status") == ["ok"] * 165
    assert (load("out/labels/rasterio/RGB.byte.tif") == 0).sum() == 184_823


@pytest.mark.parametrize("seed", range(4))
def test_the_ordinary_file_forms(run, data, seed):
    subprocess.run([sys.executable, data.parent / "checks/make_cases.py", "cases", "--seed", str(seed)], check=True)
    run("segment", "cases/images", "cases/broken", "-k", 3, "-o", "out", code=1)
    images, clusters = (
        {row["image"].removeprefix("./"): row for row in rows("out/images.csv")},
        rows("out/clusters.csv"),
    )
    for case in rows("cases/manifest.csv"):
        name = Path(case["file"]).name
        assert images[name]["status"] == ("failed" if case["expect"] == "refuse" else "ok"), images[name]
        if case["expect"] == "refuse":
            continue
        labels, parts = load(f"out/{images[name]['labels']}"), np.load(f"cases/expected/{name}.npy")
        numbers = np.array([*(np.bincount(labels[parts == part]).argmax() for part in range(3)), 0])
        assert len(set(numbers)) == 4, name
        assert (numbers[parts] == labels).mean() >= (0.98 if case["lossy"] == "yes" else 1), name
        colors = {int(row["label"]): row["color"] for row in clusters if row["image"] == images[name]["image"]}
        for number, color in zip(numbers, case["colours"].split(), strict=False):
            # Chroma subsampling itself moves the mean of these small shapes by up to 11 levels.
            tolerance = 12 if case["lossy"] == "yes" else 6
            found, true = (list(bytes.fromhex(code[1:])) for code in (colors[number], color))
            assert_allclose(found, true, atol=tolerance, err_msg=name)
