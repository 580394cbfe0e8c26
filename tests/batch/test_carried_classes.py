"""A model's label maps keep their meaning wherever they lie, and however the truth is saved."""

import numpy as np
import pytest
import rasterio
from gis import write_scene
from helpers import column, save, scene, with_palette

IMAGE, PARTS = scene(noise=4)
COLORS = np.array([(0, 0, 0), (0, 0, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
SWAP = np.array([0, 1, 3, 2], np.uint8)


def evaluate(run, labels, code=0):
    return run("evaluate", labels, "--truth", "later", "-o", "scores", code=code).stderr


@pytest.mark.parametrize(("image", "labels"), [("in/a.png", "a.png"), ("in/a.png", "a.tif"), ("scene.tif", "a.tif")])
def test_a_label_map_on_its_own_has_the_models_classes(run, image, labels):
    save("in/a.png", IMAGE)
    write_scene("scene.tif", IMAGE)
    save("truth/a.png", PARTS * 10)
    run("fit", "in", "--truth", "truth", "-k", 2, "--names", "sol,blätter,lesion", "-o", "m.json")
    run("segment", image, "--model", "m.json", "-o", f"maps/{labels}")
    save("later/a.png", SWAP[PARTS] * 10)
    evaluate(run, "maps")
    assert column("scores/summary.csv", "accuracy", float) == pytest.approx([np.mean(PARTS == 1)])
    run("measure", "maps", "--ratio", "share=lesion/blätter+lesion", "-o", "m")
    assert column("m/ratios.csv", "share", float) == pytest.approx([np.mean(PARTS[PARTS > 1] == 3)])


def test_label_maps_of_models_with_other_classes_are_not_pooled(run, photos):
    for name, classes in (("a", "x,y,z"), ("b", "z,y,x")):
        run("fit", "in", "--truth", "truth", "-k", 2, "--names", classes, "-o", f"{name}.json")
        run("segment", f"in/{name}.png", "--model", f"{name}.json", "-o", f"maps/{name}.png")
        save(f"later/{name}.png", PARTS)
    assert "different classes" in evaluate(run, "maps", code=2)


def test_a_model_knows_the_palette_of_its_truth(run):
    save("in/a.png", IMAGE)
    save("later/a.png", PARTS)  # makes the folder
    with_palette(PARTS, COLORS).save("later/a.png")
    run("fit", "in", "--truth", "later", "-k", 2, "-o", "m.json")
    run("segment", "in", "--model", "m.json", "-o", "out")
    for same in (COLORS[PARTS], PARTS):
        save("later/a.png", same)
        evaluate(run, "out")
        assert column("scores/summary.csv", "accuracy", float) == [1]
    with_palette(SWAP[PARTS], COLORS[SWAP]).save("later/a.png")
    assert "the palettes differ" in evaluate(run, "out", code=1)


def test_gdal_opens_a_label_map_without_a_warning(run, photos, caplog):
    write_scene("scene.tif", IMAGE)
    run("fit", "in", "--truth", "truth", "-k", 2, "-o", "m.json")
    run("segment", "scene.tif", "--model", "m.json", "-o", "a.tif")
    with rasterio.open("a.tif") as file:
        assert file.tags(1)["CLASS_3"] == "3"
    assert not [record for record in caplog.records if record.name.startswith("rasterio")]
