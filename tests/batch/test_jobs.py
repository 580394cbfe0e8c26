"""Other tools' label maps, which are named with an ending or cover only a part of the truth."""

import pytest
from helpers import column, save, scene

IMAGE, PARTS = scene(noise=5)


@pytest.mark.parametrize(("maps", "image"), [("maps", "in/a.jpg"), ("in", "in/a.jpg"), ("in", "in/a.png")])
def test_a_suffix_pairs_label_maps_with_images_zones_and_truth(run, maps, image):
    save(image, IMAGE)
    save(f"{maps}/a_mask.png", PARTS)
    for name in "ab":
        save(f"truth/{name}.png", PARTS)
    common = maps, "--label-suffix", "_mask", "--images", "in"
    run("measure", *common, "--objects", 3, "--zones", "truth", "-o", "m")
    assert column("m/objects.csv", "image") == ["a_mask.png"]
    assert column("m/objects.csv", "zone") == ["3"]
    assert all(column("m/objects.csv", "color"))
    run("evaluate", *common, "--truth", "truth", "--subset", "-o", "scores")
    assert column("scores/metrics.csv", "kappa", float) == [1]
    assert column("scores/metrics.csv", "turi", float)[0] > 0


def test_a_missing_or_wrong_suffix_is_named(run):
    save("in/a.jpg", IMAGE)
    save("maps/a_mask.png", PARTS)
    command = "measure", "maps", "--images", "in", "--objects", 3, "-o", "m"
    assert "--label-suffix" in run(*command, code=1).stderr
    assert "the first is a_mask.png" in run(*command, "--label-suffix", "_seg", code=2).stderr


def test_much_truth_without_label_maps_is_one_message(run):
    save("maps/0.png", PARTS)
    for number in range(9):
        save(f"truth/{number}.png", PARTS)
    said = run("evaluate", "maps", "--truth", "truth", "-o", "scores", code=1).stderr
    assert said.count("--subset") == 1
    assert "1 done, 8 failed" in said
    assert column("scores/metrics.csv", "status").count("failed") == 8
