"""Polygons as truth and as masks."""

import base64
import io
import itertools
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from drawn import SHAPE, boxes, coco, flat, geojson, labelme, ring, vector, write_json
from gis import PLACE, with_data, write_scene
from helpers import column, load, rows, save, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.features import rasterize
from rasterio.warp import transform

import colorseg_cli as colorseg
from colorseg_cli.errors import ColorsegError
from colorseg_cli.reading.annotations import formats
from colorseg_cli.reading.annotations.drawing import Drawing, _count_showing, _paint, run_spans
from colorseg_cli.reading.annotations.formats import parse_geojson
from colorseg_cli.reading.annotations.layer import RunLengths
from colorseg_cli.reading.grid import Grid

IMAGE, PARTS = scene()
LEAF, LESION = (10, 8, 70, 50), (20, 20, 30, 26)
UNLABELED = 99
seeds = st.integers(0, 10_000).map(np.random.default_rng)


@pytest.fixture(autouse=True)
def images(run):
    save("a.png", IMAGE)
    write_scene("a.tif", IMAGE)


def read(path, image="a.png", **options):
    """Return the truth's values, and its names."""
    (truth,) = colorseg.read_truth(path, [image], **options)[0].maps
    return np.append(UNLABELED, truth.values)[truth.ids], tuple(each.name for each in truth.names)


def on_map(box, crs="EPSG:32633"):
    return np.transpose(transform("EPSG:32633", crs, *(PLACE * np.transpose(ring(*box))))).tolist()


def run_lengths(mask):
    lengths = [len(list(run)) for _, run in itertools.groupby(mask.T.flat)]
    return [0] * int(mask[0, 0]) + lengths


def compressed(lengths):
    text = ""
    for index, length in enumerate(lengths):
        number = length - (lengths[index - 2] if index > 2 else 0)
        while not -16 <= number < 16:
            text += chr(48 + 32 + number % 32)
            number //= 32
        text += chr(48 + number % 32)
    return text


def qupath(name):
    return {"objectType": "annotation", "classification": {"name": name, "color": [200, 0, 0]}}


def corners(left, top, right, bottom):
    return [[right - 1, bottom - 1], [left, top]]


def runs(box, pack=list):
    return {"size": SHAPE, "counts": pack(run_lengths(boxes((1, *box))))}


BOTH = ("leaf", LEAF), ("lesion", LESION)
IN_PIXELS = {
    "labelme": lambda: labelme("t.json", *((name, "rectangle", corners(*box)) for name, box in BOTH)),
    "COCO polygons": lambda: coco("t.json", {"images\\a.png": [(name, flat(*box)) for name, box in BOTH], "b.png": []}),
    "COCO, lesion first": lambda: coco("t.json", {"a.jpg": [(name, flat(*box)) for name, box in BOTH[::-1]]}),
    "COCO runs": lambda: coco("t.json", {"a.png": [(name, runs(box)) for name, box in BOTH]}),
    "COCO packed runs": lambda: coco("t.json", {"a.png": [(name, runs(box, compressed)) for name, box in BOTH]}),
    "QuPath": lambda: geojson("t.geojson", *((qupath(name), "Polygon", [ring(*box)]) for name, box in BOTH)),
}
ON_A_MAP = {
    "longitude": lambda: geojson("t.json", *(({"type": n}, "Polygon", [on_map(box, "EPSG:4326")]) for n, box in BOTH)),
    "own CRS": lambda: geojson("t.geojson", *(({"class": n}, "MultiPolygon", [[on_map(box)]]) for n, box in BOTH)),
    "named CRS": lambda: geojson(
        "t.geojson",
        *(({"Class": name, "by": "me"}, "Polygon", [on_map(box, "EPSG:3857")]) for name, box in BOTH),
        crs="urn:ogc:def:crs:EPSG::3857",
    ),
    "shapefile": lambda: vector("t.shp", [on_map(LEAF), on_map(LESION)], code=[7, 3], cover=["leaf", "lesion "]),
    "GeoPackage": lambda: vector(
        "t.gpkg", [on_map(box, "EPSG:32632") for _, box in BOTH], "EPSG:32632", kind=["leaf", "lesion"]
    ),
    "QuPath on a scene": IN_PIXELS["QuPath"],
}


@pytest.mark.parametrize("form", [*IN_PIXELS, *ON_A_MAP])
def test_every_format_gives_the_same_classes(form):
    path, image = (IN_PIXELS[form](), "a.png") if form in IN_PIXELS else (ON_A_MAP[form](), "a.tif")
    usual = 0 if form.startswith(("labelme", "COCO")) else UNLABELED
    for outside, blank in ((None, usual), ("background", 0), ("ignore", UNLABELED)):
        values, names = read(path, image, outside=outside)
        assert_array_equal(values, boxes((1, *LEAF), (2, *LESION), blank=blank))
        assert names == ("background", "leaf", "lesion")
    assert_array_equal(read(path, image, ignore=["leaf"])[0], boxes((UNLABELED, *LEAF), (1, *LESION), blank=usual))
    assert_array_equal(with_data(colorseg.read(image, mask=path)), boxes((1, *LEAF)))
    assert_array_equal(with_data(colorseg.read(image, mask=path, mask_values=["lesion"])), boxes((1, *LESION)))


def test_every_shape_of_labelme():
    stamp = io.BytesIO()
    Image.fromarray(np.eye(5, dtype=np.uint8)).save(stamp, "PNG")
    shapes = [
        ("a", "circle", [[20, 20], [26, 28]]),
        ("b", "line", [[40, 10], [59, 10]]),
        ("c", "linestrip", [[40, 30], [59, 30], [79, 30]]),
        ("d", "point", [[10, 50]]),
        ("e", "mask", [[30, 50], [34, 54]], base64.b64encode(stamp.getvalue()).decode()),
        ("f", None, [[50, 45], [59, 45], [59, 54], [50, 54]]),
        ("_background_", "rectangle", [[50, 45], [59, 46]]),
        ("__ignore__", "oriented_rectangle", [[80, 50], [83, 50], [83, 53], [80, 53]]),
    ]
    values, names = read(labelme("t.json", *shapes))
    assert names == ("background", *"abcdef")
    counts = np.bincount(values.ravel())
    assert counts[[2, 3, 5, 6, UNLABELED]].tolist() == [200, 400, 5, 80, 16]
    assert counts[[1, 4]] == pytest.approx(np.pi * np.array([10.5, 5.5]) ** 2, rel=0.05)


@given(seeds)
def test_polygons_cover_what_gdal_says_in_any_block_of_rows(random):
    def polygon():
        return [
            (points := random.uniform(-20, 110, (random.integers(3, 9), 2)).tolist()) + points[:1] for _ in range(2)
        ]

    geometry = {"type": "MultiPolygon", "coordinates": [polygon(), polygon()]}
    expected = rasterize([{"type": "Polygon", "coordinates": each} for each in geometry["coordinates"]], SHAPE)
    drawing, cut = Drawing(parse_geojson(geometry), Grid(SHAPE), np.ones(1)), random.integers(1, 64)
    assert_array_equal(np.vstack([drawing.rows(slice(0, cut)), drawing.rows(slice(cut, 64))]), expected)


@given(seeds, st.sampled_from([0, 0.002, 0.3, 0.998, 1]), st.sampled_from([list, compressed]))
def test_run_lengths_give_back_their_mask(random, share, pack):
    mask, painted = random.random((40, 30)) < share, np.zeros((40, 30), bool)
    for row, start, stop, _ in run_spans(RunLengths(pack(run_lengths(mask))), 0, mask.shape):
        painted[row, start:stop] = True
    assert_array_equal(painted, mask)


@given(seeds)
def test_painting_and_counting_what_shows_equal_their_twin(random):
    count, shown = random.integers(30), np.full((4, 20), -1)
    ends = np.sort(random.integers(21, size=(count, 2)))
    runs = np.column_stack([np.sort(random.integers(4, size=count)), ends, random.integers(5, size=count)]).astype("i")
    for row, start, stop, feature in runs:
        shown[row, start:stop] = feature
    canvas, pixels = np.full(shown.shape, -1, np.int32), np.zeros(5, np.int64)
    _paint(runs, np.arange(5, dtype=np.int32), 0, canvas)
    _count_showing(runs, np.empty(20, np.int32), pixels)
    assert_array_equal(canvas, shown)
    assert_array_equal(pixels, np.bincount(shown[shown >= 0], minlength=5))


def test_later_shapes_cover_earlier_ones_unless_that_buries_a_smaller_one():
    def drawn(*parts):
        return read(
            geojson("t.geojson", *(({"class": n}, "Polygon", [ring(*box)]) for n, *box in parts)), outside="background"
        )[0]

    overlapping = (1, 0, 0, 20, 20), (2, 10, 10, 60, 60)
    tiled_over = (1, 0, 0, 40, 40), (2, 0, 0, 40, 20), (3, 0, 20, 40, 40)
    for parts in (overlapping, tiled_over):
        assert_array_equal(drawn(*parts), boxes(*parts))
    assert_array_equal(drawn((1, 9, 12, 20, 20), overlapping[1]), boxes(overlapping[1], (1, 9, 12, 20, 20)))


def test_points_and_lines_label_the_pixels_under_them():
    features = (
        ({"class": 4.0}, "MultiPoint", [[3.9, 5.1, 7], [500, 2, 0]]),
        ({"class": 9}, "LineString", [[-50, 9], [9.5, 9]]),
    )
    values, names = read(geojson("t.geojson", *features, ({"class": None}, "Point", [1, 1])))
    assert_array_equal(values, boxes((4, 3, 5, 4, 6), (9, 0, 9, 10, 10), blank=UNLABELED))
    assert not names


def test_a_box_without_an_outline_is_a_rectangle():
    path = coco("t.json", {"a.png": [("pot", [])]}, bbox=[20, 10, 20, 10], attributes={"rotation": 90})
    assert_array_equal(read(path)[0], boxes((1, 25, 5, 35, 25)))


def test_the_class_field_is_chosen_or_asked_for():
    path = vector("t.shp", [on_map(LEAF), on_map(LESION)], crop=["rye", "oat"], owner=["Ann", "Ann"], code=[7, 3])
    assert read(path, "a.tif")[1] == ("background", "oat", "rye")
    assert np.unique(read(path, "a.tif", class_field="CODE")[0]).tolist() == [3, 7, UNLABELED]
    with pytest.raises(ColorsegError, match="its fields are crop, owner, code"):
        read(path, "a.tif", class_field="kind")
    with pytest.raises(ColorsegError, match="crop, owner; choose with --class-field"):
        read(vector("u.shp", [on_map(LEAF), on_map(LESION)], crop=["rye", "oat"], owner=["Ann", "Ann"]), "a.tif")


def cut(path, size):
    os.truncate(path, size)
    return path


def without(path, part):
    os.remove(Path(path).with_suffix(part))
    return path


def with_text(path, text):
    Path(path).write_text(text)
    return path


def two_layers():
    vector("t.gpkg", [on_map(LEAF)], layer="train", code=[1])
    return vector("t.gpkg", [on_map(LESION)], layer="test", code=[1])


REFUSED = {
    "Pascal VOC": lambda: with_text("t.xml", "<annotation/>"),
    "VGG Image Annotator": lambda: write_json("t.json", {"a.png123": {"filename": "a.png", "regions": []}}),
    "panoptic": lambda: coco("t.json", {"a.tif": [("leaf", [])]}, segments_info=[]),
    "damaged or incomplete": lambda: cut(IN_PIXELS["labelme"](), 50),
    "'points' is missing": lambda: labelme("t.json", ("leaf", "polygon")),
    "shape 1 has no label": lambda: labelme("t.json", ("", "point", [[1, 1]])),
    "type 'cuboid'": lambda: labelme("t.json", ("leaf", "cuboid", [[1, 1]])),
    "drawn on an image of 9x6": lambda: write_json("t.json", {"shapes": [], "imageHeight": 6, "imageWidth": 9}),
    "do not add up": lambda: coco("t.json", {"a.tif": [("leaf", {"size": SHAPE, "counts": [5, 10**12]})]}),
    "no finite numbers": lambda: geojson("t.geojson", ({}, "Point", [float("nan"), 1])),
    "do not overlap": lambda: vector("t.shp", [on_map(LEAF)], "EPSG:32610", code=[1]),
    "no EPSG or ESRI code": lambda: geojson("t.geojson", crs="local.prj"),
    "t.dbf is missing": lambda: without(ON_A_MAP["shapefile"](), ".dbf"),
    "cut short": lambda: cut(ON_A_MAP["shapefile"](), 250),
    "train, test": two_layers,
    "neither a shapefile": lambda: with_text(
        "t.gpkg",
        f"<OGRVRTDataSource><OGRVRTLayer name='t'><SrcDataSource>{ON_A_MAP['shapefile']()}</SrcDataSource>"
        "</OGRVRTLayer></OGRVRTDataSource>",
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_used_is_refused_with_the_cause(cause):
    with pytest.raises(ColorsegError, match=cause):
        read(REFUSED[cause](), "a.tif")


@pytest.mark.parametrize("form", ["longitude", "named CRS", "shapefile"])
def test_map_coordinates_need_a_georeferenced_image(form):
    with pytest.raises(ColorsegError, match="map coordinates"):
        read(ON_A_MAP[form]())


def test_a_missing_extra_is_named(monkeypatch):
    path = ON_A_MAP["shapefile"]()
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(ColorsegError, match=r"\[vector\]"):
        read(path, "a.tif")


def test_names_have_one_value_in_all_files(run):
    for name, label in (("a", "weed"), ("b", "crop")):
        save(f"in/{name}.png", IMAGE)
        labelme(f"in/{name}.json", (label, "rectangle", corners(*LEAF)), image=f"C:\\photos\\{name}.png")
        save(f"labels/{name}.png", boxes((2 if label == "weed" else 1, *LEAF)))
    run("evaluate", "labels", "--truth", "in", "--match", "none", "-o", "out")
    assert [(row["class"], row["name"], row["iou"]) for row in rows("out/classes.csv")] == [
        ("0", "background", "1"),
        ("1", "crop", "1"),
        ("2", "weed", "1"),
    ]
    assert "(crop, weed)" in run("evaluate", "labels", "--truth", "in", "--ignore", "weeds", "-o", "out", code=2).stderr


def test_one_file_for_all_is_parsed_once(run, photos, monkeypatch):
    parsed, parse = [], formats._parse
    monkeypatch.setattr(formats, "_parse", lambda *given: parsed.append(given) or parse(*given))
    coco("roi/all.json", {f"export/{name}.png": [("leaf", flat(0, 0, 10, 1 + n))] for n, name in enumerate("abc")})
    run("segment", "in", "--masks", "roi", "-k", 1, "-o", "out")
    assert (column("out/clusters.csv", "pixels", int), len(parsed)) == ([10, 20, 30], 1)


def test_a_changed_table_or_choice_of_classes_redoes_the_result(run):
    def labeled(*options):
        run("segment", "a.tif", "-k", 1, "-o", "out", *options)
        return load("out/labels/a.tif")

    options = "--masks", ON_A_MAP["shapefile"](), "--class-field", "code", "--mask-values"
    assert_array_equal(labeled(*options, "7,3"), boxes((1, *LEAF)))
    assert_array_equal(labeled(*options, 3), boxes((1, *LESION)))
    os.replace(vector("u.shp", [on_map(LEAF)] * 2, code=[3, 7]).replace(".shp", ".dbf"), "t.dbf")
    assert_array_equal(labeled("-c", "out/config.yaml"), boxes((1, *LEAF), (0, *LESION)))


def test_a_model_is_fitted_to_the_tiles_that_polygons_reach(run):
    image = np.uint8([(40, 140, 40), (170, 90, 40)])[boxes((1, *LESION))]
    write_scene("tiles/near.tif", image)
    write_scene("tiles/far.tif", image, transform=PLACE * PLACE.translation(500, 0))
    run("fit", "tiles", "--truth", ON_A_MAP["shapefile"](), "-k", 2, "-o", "model.json")
    assert [each["name"] for each in json.loads(Path("model.json").read_text())["classes"]] == ["leaf", "lesion"]
    run("segment", "tiles", "--model", "model.json", "--set", "smoothing=0", "-o", "out")
    assert "far.tif: truth" in run("evaluate", "out", "--truth", "t.shp", "-o", "out", code=1).stderr
    assert rows("out/summary.csv")[0].items() >= {"match": "model", "accuracy": "1", "images": "1"}.items()
