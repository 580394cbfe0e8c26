"""Scores against polygons, in folders as people keep them."""

import pytest
from drawn import boxes, coco, flat, geojson, ring
from helpers import column, save, save_tiff, scene

BOX = 10, 10, 50, 40
PHOTO = scene(noise=4)[0]


def evaluate(run, *options, code=0):
    return run("evaluate", "labels", "--truth", "truth", "-o", "scores", *options, code=code).stderr


@pytest.mark.parametrize(
    "photo",
    [
        lambda: save("truth/a.png", PHOTO),
        lambda: save("truth/images/a.png", PHOTO[..., 1].copy()),
        lambda: save_tiff("truth/a.tif", PHOTO.astype("uint16") * 200),
    ],
)
@pytest.mark.parametrize(
    "annotation",
    [
        lambda: geojson("truth/a.geojson", ({"class": "leaf"}, "Polygon", [ring(*BOX)])),
        lambda: coco("truth/instances.json", {"a.png": [("leaf", flat(*BOX))]}),
    ],
)
def test_a_photo_beside_its_annotations_is_no_truth(run, photo, annotation):
    save("labels/a.png", boxes((1, *BOX)).astype("uint8"))
    photo()
    annotation()
    evaluate(run, "--outside", "background")
    assert column("scores/summary.csv", "accuracy", float) == [1]
    assert column("scores/classes.csv", "name") == ["background", "leaf"]


def test_polygons_of_one_class_give_a_constant_label_no_perfect_score(run):
    save("labels/a.png", boxes().astype("uint8"))
    geojson("truth/a.geojson", ({"class": "leaf"}, "Polygon", [ring(*BOX)]))
    assert "--outside background" in evaluate(run, code=1)
    evaluate(run, "--outside", "background")
    assert column("scores/summary.csv", "miou", float)[0] < 0.5
    evaluate(run, "--outside", "ignore")
    assert column("scores/metrics.csv", "pixels", int) == [1200]
