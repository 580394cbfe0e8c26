"""Real files in many formats. These tests skip without the data sets."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import column, load, rows
from numpy.testing import assert_allclose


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
