"""`colorseg evaluate` against validation points."""

import numpy as np
import pytest
from drawn import geojson
from gis import PLACE, write_scene
from helpers import column, rows
from rasterio.transform import Affine
from sklearn import metrics

LABELS = np.random.default_rng(0).integers(0, 4, (4, 12)).astype(np.uint8)  # 0 is no data


def write_truth(points, *others):
    """Each point is a row, a column and a class."""
    features = [({"class": int(value)}, "Point", PLACE * (float(x) + 0.5, float(y) + 0.5)) for y, x, value in points]
    return geojson("truth.geojson", *features, *others, crs="EPSG:32633")


@pytest.mark.parametrize("tiles", [1, 3])
@pytest.mark.parametrize("unlabeled", ["wrong", "ignore"])
def test_each_point_counts_once_and_those_off_all_tiles_lower_the_share_scored(run, tiles, unlabeled):
    for index, tile in enumerate(np.split(LABELS, tiles, axis=1)):
        write_scene(f"labels/{index}.tif", tile, transform=PLACE * Affine.translation(4 * index, 0), nodata=0)
    points = np.random.default_rng(1).integers((0, 0, 1), (4, 15, 4), (200, 3))
    y, x, true = points[points[:, 1] < 12].T
    said = LABELS[y, x]
    options = "--match", "none", "--unlabeled", unlabeled, "-o", "scores"
    assert f"{200 - len(y)} of 200 points" in run("evaluate", "labels", "--truth", write_truth(points), *options).stderr

    (summary,), counted = rows("scores/summary.csv"), (said > 0) | (unlabeled == "wrong")
    pair = true[counted], said[counted]
    expected = metrics.accuracy_score(*pair), metrics.cohen_kappa_score(*pair), np.count_nonzero(said) / 200
    assert [float(summary[name]) for name in ("pooled_accuracy", "pooled_kappa", "scored")] == pytest.approx(expected)
    shares = [(said > 0)[x // 4 == tile].mean() for tile in range(3)] if tiles > 1 else expected[2:]
    assert column("scores/metrics.csv", "scored", float) == pytest.approx(shares)
    assert summary["bde"] == ""


def test_points_count_beside_polygons(run):
    write_scene("labels/a.tif", np.ones((4, 12), np.uint8))
    square = {"class": 1}, "Polygon", [[PLACE * corner for corner in ((6, 0), (9, 0), (9, 2), (6, 2), (6, 0))]]
    truth = write_truth([(0, 0, 1), (0, 0, 2), (0, 0, 2)], square)
    run("evaluate", "labels", "--truth", truth, "--match", "none", "-o", "scores")
    assert column("scores/classes.csv", "pixels", int) == [7, 2]
    assert "points" in run("evaluate", "labels", "--truth", truth, "--objects", 1, "-o", "scores", code=1).stderr
