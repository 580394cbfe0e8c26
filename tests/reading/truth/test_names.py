"""Whatever carries class names is matched by them, and later truth covers earlier."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn import SHAPE, boxes, coco, flat, geojson, labelme, ring
from helpers import column, load, rows, save, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError, UsageError
from colorseg_cli.models.classes import class_names
from colorseg_cli.reading.truth.labelmap import LabelMap

IMAGE, PARTS = scene()
NAMES = np.array(["", "sky", "rust", "moss"])
LEAF, LESION = (10, 8, 70, 50), (20, 20, 30, 26)


@pytest.fixture(autouse=True)
def images(run):
    for name in "ab":
        save(f"in/{name}.png", IMAGE)


@pytest.fixture
def own_maps(run):
    """Label maps that count from 1, of a model whose truth in `t` has 0, 10 and 20."""
    save("t/a.png", 10 * (PARTS - 1))
    save("m/a.png", boxes(blank=255))
    save("m/b.png", boxes((0, 0, 0, 96, 4), blank=255))
    run("fit", "in", "--truth", "t", "--names", "sky,rust,moss", "-k", 3, "-o", "m.json")
    run("segment", "in", "--model", "m.json", "--masks", "m", "-o", "out")


def named(paths, image="a", **options):
    """Return each pixel's class name, among the truth of both images."""
    (truth,) = colorseg.read_truth(paths, ["in/a.png", "in/b.png"], **options)["ab".index(image)].maps
    names = {each.value: each.name for each in truth.names}
    return np.array(["", *(names.get(value, str(value)) for value in truth.values)])[truth.ids]


def with_table(path, labels, names):
    listed = "".join(f"<Category>{name}</Category>" for name in names)
    band = f'<PAMRasterBand band="1"><CategoryNames>{listed}</CategoryNames></PAMRasterBand>'
    Path(f"{save(path, labels.astype(np.uint8))}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")


def box(name, corners):
    return {"class": name}, "Polygon", [ring(*corners)]


@pytest.mark.usefixtures("own_maps")
def test_our_label_maps_go_by_their_names(run):
    shutil.copy("out/labels/b.png", "t")
    assert_array_equal(named("t"), NAMES[PARTS])
    assert_array_equal(named("t", "b"), NAMES[PARTS * (load("m/b.png") > 0)])
    assert_array_equal(
        named("t", "b", ignore=["Rust"], outside="background") == "", (PARTS == 2) | (load("m/b.png") == 0)
    )
    run("fit", "in", "--truth", "t", "-k", 3, "-o", "again.json")
    run("segment", "in", "--model", "again.json", "-o", "again")
    assert column("again/clusters.csv", "class")[:3] == ["sky", "rust", "moss"]
    run("evaluate", "again", "--truth", "t", "-o", "scores")
    assert column("scores/metrics.csv", "accuracy", float) == [1, 1]


@pytest.mark.usefixtures("own_maps")
def test_a_map_that_lost_its_names_is_not_taken_for_other_classes():
    save("t/a.png", load("out/labels/a.png"))
    shutil.copy("out/labels/b.png", "t")
    with pytest.raises(InputError, match="--names '1=NAME'"):
        named("t")


@pytest.mark.usefixtures("own_maps")
def test_our_map_as_a_mask_lets_no_unlabeled_pixel_through():
    valid = colorseg.read("in/b.png", mask="out/labels", mask_values="not:rust").whole().valid
    assert_array_equal(valid, (PARTS != 2) & (load("m/b.png") > 0))


def test_a_number_that_is_ignored_is_one_that_the_file_stores():
    with_table("t/a.png", PARTS - 1, ["", "background", "moss"])
    assert_array_equal(named("t", ignore=[0]), np.array(["", "background", "moss"])[PARTS - 1])


def test_tables_that_number_the_names_differently():
    with_table("t/a.png", PARTS, NAMES)
    with_table("t/b.png", 4 - PARTS, ["", "Moss", "Rust", "Sky"])
    assert_array_equal(named("t"), NAMES[PARTS])
    assert_array_equal(named("t", "b"), NAMES[PARTS])


def test_a_table_keeps_its_numbers_for_results_without_names(run):
    for name in "ab":
        with_table(f"t/{name}.png", PARTS, NAMES)
        save(f"other/{name}.png", PARTS)
    run("evaluate", "other", "--truth", "t", "--match", "none", "-o", "scores")
    assert [(row["class"], row["name"], row["iou"]) for row in rows("scores/classes.csv")] == [
        (str(value), NAMES[value], "1") for value in (1, 2, 3)
    ]


@pytest.mark.parametrize("names", ["sky,rust,moss", "3=moss,1=sky,2=rust"])
def test_names_join_numbered_masks_with_polygons(run, names):
    save("t/a.png", PARTS)
    geojson("p/b.geojson", box("sky", (80, 0, 96, 8)), box("Rust", (0, 0, 20, 20)))
    arguments = "fit", "in", "--truth", "t", "--truth", "p", "-k", 3, "-o", "m.json"
    assert "--names '1=NAME'" in run(*arguments, code=1).stderr
    Path("m.json").unlink()
    run(*arguments, "--names", names)
    model = colorseg.Model.load("m.json")
    assert_array_equal(np.array(["", *model.names])[colorseg.segment(IMAGE, model=model).labels], NAMES[PARTS])


def test_names_never_swap_named_classes():
    classes = {0: "background", 1: "blight", 2: "leaf"}
    assert class_names(classes, ["background", "Leaf", "blight"]) == ("background", "blight", "Leaf")
    assert class_names(classes, ["leaf", "blight", "paper"]) == ("paper", "blight", "leaf")
    assert class_names(classes, ["blight=lesion"]) == ("background", "lesion", "leaf")
    assert class_names(classes, ["a", "b", "c"], {0: "0", 1: "1", 2: "2"}) == ("a", "b", "c")
    for wrong in ("background,foliage,spot", "leaf,leaf,blight", "blight=leaf", "rust=red", "leaf=a,leaf=b", "1=a"):
        with pytest.raises(UsageError):
            class_names(classes, wrong.split(","))


def test_later_truth_covers_earlier():
    labelme("leaves/a.json", ("leaf", "rectangle", [[10, 8], [69, 49]]))
    labelme("spots/a.json", ("lesion", "rectangle", [[20, 20], [29, 25]]))
    geojson("fixes/a.geojson", box("lesion", LESION))
    geojson("fixes/b.geojson", box("lesion", LEAF))
    names = np.array(["background", "leaf", "lesion"])
    both = names[boxes((1, *LEAF), (2, *LESION))]
    assert_array_equal(named(["leaves", "fixes"]), both)
    assert_array_equal(named(["leaves", "fixes"], "b") == "lesion", boxes((1, *LEAF)))
    assert_array_equal(named(["fixes", "leaves"]), names[boxes((1, *LEAF))])
    assert_array_equal(named(["leaves", "spots"]), names[boxes((2, *LESION))])
    assert_array_equal(named(["leaves", "spots"], outside="background"), both)


def test_an_image_fails_only_if_none_of_its_truth_is_there(run):
    for name in "ab":
        save(f"labels/{name}.png", boxes((1, *LEAF)))
    coco("first.json", {"a.png": [("leaf", flat(*LEAF))], "b.png": []})
    coco("second.json", {"a.png": [], "b.png": [("leaf", flat(*LEAF))]})
    run("evaluate", "labels", "--truth", "first.json", "--truth", "second.json", "-o", "both")
    assert column("both/metrics.csv", "accuracy", float) == [1, 1]
    shutil.copy("first.json", "second.json")
    said = run("evaluate", "labels", "--truth", "first.json", "--truth", "second.json", "-o", "one", code=1).stderr
    assert "b.png: truth" in said


def test_later_points_replace_earlier_ones_in_their_pixel():
    geojson("p.geojson", ({"class": "a"}, "MultiPoint", [[1, 1], [5, 5], [500, 5]]))
    geojson("q.geojson", ({"class": "b"}, "Point", [5, 5]))
    (truth,) = colorseg.read_truth(["p.geojson", "q.geojson"], ["in/a.png"])[0].maps
    assert truth.points.rows.tolist() == [1, -1, 5]
    assert truth.values[truth.points.ids - 1].tolist() == [1, 1, 2]


@given(st.integers(0, 10_000).map(np.random.default_rng))
def test_covering_is_a_choice_in_each_pixel(random):
    low, high = (random.integers(0, random.choice([3, 300, 10**7]), SHAPE) for _ in range(2))
    has_low, has_high = random.random((2, *SHAPE)) < random.random((2, 1, 1))
    both = LabelMap.from_array(low, has_low).covered_by(LabelMap.from_array(high, has_high))
    assert_array_equal(np.append(-1, both.values)[both.ids], np.where(has_high, high, np.where(has_low, low, -1)))


@pytest.mark.usefixtures("own_maps")
def test_a_sweep_shows_named_truth(run):
    run("sweep", "in", "--truth", "out/labels", "--grid", "clusters=3", "-o", "swept")
    assert "rust" in Path("swept/report.html").read_text(encoding="utf-8")


def test_another_tools_results_are_scored_by_their_names(run):
    """Its map has the right shapes, and calls two of them by each other's names."""
    with_table("t/a.png", PARTS, NAMES)
    with_table("other/a.png", PARTS + 4, ["", "", "", "", "", "sky", "moss", "rust"])
    run("evaluate", "other", "--truth", "t", "-o", "scores")
    assert column("scores/metrics.csv", "accuracy", float) == pytest.approx([np.mean(PARTS == 1)], abs=1e-4)


@pytest.mark.usefixtures("own_maps")
def test_an_output_folder_is_a_mask_and_as_truth_gives_only_corrections():
    assert_array_equal(colorseg.read("in/a.png", mask="out", mask_values="moss").whole().valid, PARTS == 3)
    assert colorseg.read_truth("out", ["in/a.png"]) == [None]
    save("out/labels/a.png", corrected := np.maximum(PARTS, 2))
    assert_array_equal(named(["t", "out"]), NAMES[corrected])
