"""Other tools' files mean what they mean there."""

import base64
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from drawn import SHAPE, boxes, coco, flat, geojson, labelme, ring, vector, write_json
from gis import PLACE, with_data, write_scene
from helpers import save, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from rasterio.crs import CRS
from rasterio.warp import transform

import colorseg_cli as colorseg
from colorseg_cli.errors import ColorsegError
from colorseg_cli.reading.annotations.drawing import Drawing, area_spans, line_spans
from colorseg_cli.reading.annotations.formats import parse_geojson, read_layers
from colorseg_cli.reading.annotations.outlines import outlines_of
from colorseg_cli.reading.grid import Georeference, Grid
from colorseg_cli.reading.truth.classes import names_in

IMAGE, _ = scene()
UNLABELED = 99
LEAF, LESION = (10, 8, 70, 50), (20, 20, 30, 26)


@pytest.fixture(autouse=True)
def images(run):
    save("a.png", IMAGE)
    write_scene("a.tif", IMAGE)


def truth_of(path, image="a.png", **options):
    return colorseg.read_truth(path, [image], **options)[0].maps[0]


def read(path, image="a.png", **options):
    truth = truth_of(path, image, **options)
    return np.append(UNLABELED, truth.values)[truth.ids]


def qupath(name, box, *children, **geometry):
    properties = {"objectType": "annotation", "classification": {"name": name}, "childObjects": list(children)}
    shape = {"type": "Polygon", "coordinates": [ring(*box)], **geometry}
    return {"type": "Feature", "properties": properties, "geometry": shape}


def test_qupaths_children_planes_and_ignored_classes():
    later = qupath("b", (0, 0, 50, 50), plane={"c": -1, "z": 0, "t": 2})
    family = qupath("a", LEAF, qupath("b", LESION, plane={"c": 1, "z": 0, "t": 0}), later)
    objects = [family, qupath("a: Fold*", (60, 0, 96, 10)), qupath("Region*", (5, 5, 96, 60))]
    root = {"type": "Feature", "geometry": None, "properties": {"objectType": "root", "childObjects": objects}}
    parts = (1, *LEAF), (2, *LESION), (UNLABELED, 60, 0, 96, 10)
    for document in (objects, root, {"root": root}):
        path = write_json("t.geojson", document)
        assert_array_equal(read(path), boxes(*parts, blank=UNLABELED))
    assert_array_equal(read(path, outside="background", ignore=["Region*"]), boxes(*parts))
    assert "time points" in truth_of(path).notes[0]
    assert_array_equal(with_data(colorseg.read("a.png", mask=path, mask_values="Region*")), boxes((1, 5, 5, 96, 60)))
    with pytest.raises(ColorsegError, match="later slices"):
        read(write_json("t.geojson", [later]))


def test_labelme_raises_only_what_is_buried():
    def rectangle(name, left, top, right, bottom):
        return name, "rectangle", [[left, top], [right - 1, bottom - 1]]

    edge, inner = (60, 40, 80, 55), (22, 22, 25, 25)
    drawn = ("b", *LESION), ("c", *edge), ("a", *LEAF), ("c", *inner)
    expected = boxes((3, *edge), (1, *LEAF), (2, *LESION), (3, *inner))
    assert_array_equal(read(labelme("t.json", *(rectangle(*each) for each in drawn))), expected)


def test_labelmes_joints_and_masks():
    points, expected, stamp = [(5, 50), (30, 10), (55, 50)], Image.new("L", SHAPE[::-1]), io.BytesIO()
    ImageDraw.Draw(expected).line(points, 1, 10, joint="curve")
    expected.paste(1, (71, 0, 81, 7))
    Image.new("L", (10, 10), 1).save(stamp, "PNG")
    mask = "a", "mask", [[70.8, -3.2], [79.8, 5.8]], base64.b64encode(stamp.getvalue()).decode()
    assert_array_equal(read(labelme("t.json", ("a", "linestrip", points), mask)), expected)


@pytest.mark.parametrize(
    "name",
    [
        "/data/local-files/?d=photos%5Cmy%20leaf.png",
        "/data/upload/3/0a1b2c3d-my%20leaf.png",
        "images/0a1b2c3d__my%20leaf.png",
        "s3://bucket/my%20leaf.png?signature=1",
    ],
)
def test_label_studios_names(name):
    save("my leaf.png", IMAGE)
    path = coco("t.json", {name: [("leaf", [[]])]}, bbox=[10, 8, "60.00", "42.00"])
    assert_array_equal(read(path, "my leaf.png"), boxes((1, *LEAF)))


def test_a_date_is_part_of_a_name():
    assert colorseg.read_truth(coco("t.json", {"20240101-a.png": [("leaf", flat(*LEAF))]}), ["a.png"]) == [None]


def test_sizes_from_before_the_exif_turn():
    outline = (np.reshape(flat(*LEAF), (4, 2)) * (64 / 96, 96 / 64)).ravel().tolist()
    path = coco("t.json", {"a.png": [("leaf", [outline]), ("lesion", [])]}, bbox=[20, 20, 10, 6])
    document = json.loads(Path(path).read_text())
    document["images"][0] |= {"height": 96, "width": 64}
    with pytest.raises(ColorsegError, match="EXIF"):
        read(write_json(path, document))
    document["info"] = {"contributor": "Label Studio"}
    assert_array_equal(read(write_json("u.json", document)), boxes((1, *LEAF), (2, *LESION)))


def test_images_without_annotations_are_no_truth_unless_that_is_said():
    save("b.png", IMAGE)
    path = coco("t/one.json", {"a.png": [("leaf", flat(*LEAF))], "b.png": []})
    assert colorseg.read_truth(path, ["a.png", "b.png"])[1] is None
    assert not read(path, "b.png", outside="background").any()
    coco("t/two.json", {"a.png": [], "b.png": [("leaf", flat(*LESION))]})
    assert_array_equal(read("t", "b.png"), boxes((1, *LESION)))


GRIDS = {
    "a parallel in UTM": ("EPSG:32633", Affine(2000, 0, 4e5, 0, -2000, 5.5e6), [(12, 49, 18, 50)]),
    "half the earth": ("EPSG:32633", Affine(2000, 0, 4e5, 0, -2000, 5.5e6), [(-180, 49, 180, 90)]),
    "UTM at 180°": ("EPSG:32660", Affine(2000, 0, 7e5, 0, -2000, 3e6), [(179.5, 26, 180, 27), (-180, 26, -179.5, 27)]),
    "past 180°": ("EPSG:4326", Affine(0.5, 0, 165, 0, -0.5, 15), [(175, 0, 180, 5), (-180, 0, -175, 5)]),
    "0° to 360°": ("EPSG:4269", Affine(3.75, 0, 0, 0, -2, 64), [(-30, 0, 30, 20)]),
    "a pole": ("EPSG:3031", Affine(5e4, 0, -2.4e6, 0, -5e4, 1.6e6), [(-180, -90, 180, -79.9)]),
    "Mercator's edge": ("EPSG:3857", Affine(1e4, 0, -20037508, 0, -1e4, 6e5), [(170, 0, 180, 3), (-180, 1, -178, 2)]),
}


@pytest.mark.parametrize("case", GRIDS)
def test_edges_are_straight_in_longitude_and_latitude(case):
    crs, place, parts = GRIDS[case]
    rows, columns = np.indices(SHAPE).reshape(2, -1) + 0.5
    x, y = np.array(transform(crs, "EPSG:4326", *(place * (columns, rows))))
    x = (x + 180) % 360 - 180
    expected = np.any([(x > west) & (x < east) & (y > south) & (y < north) for west, south, east, north in parts], 0)
    layer = parse_geojson({"type": "MultiPolygon", "coordinates": [[ring(*part)] for part in parts]})
    drawn = Drawing(layer, Grid(SHAPE, Georeference(CRS.from_string(crs), place)), np.ones(1)).rows(slice(0, 64))
    assert 100 < expected.sum() < 6000
    assert np.count_nonzero(drawn.ravel() != expected) <= 4  # centers within a hundredth of a pixel of an edge


def on_map(box):
    return np.transpose(PLACE * np.transpose(ring(*box))).tolist()


def test_a_crs_without_a_code():
    path = geojson("t.geojson", ({}, "Polygon", [on_map(LEAF)]), crs=CRS.from_epsg(32633).to_wkt())
    assert_array_equal(read(path, "a.tif", outside="background"), boxes((1, *LEAF)))


def test_ids_name_features_but_are_no_classes():
    def layer(*ids):
        return parse_geojson([{"type": "Feature", "id": each, "geometry": None} for each in ids])

    assert names_in(layer("west", 7), None) == ["west", "7"]
    assert (names_in(layer(0, 1), None), names_in(layer(0, 1), "id")) == (["1", "2"], ["0", "1"])
    assert not layer("west").fields


def test_a_geopackages_layers_ids_and_undefined_crs(run):
    vector("t.gpkg", [on_map(LEAF)] * 2, layer="train", code=[1, 1])
    vector("t.gpkg", [on_map(LESION)], layer="test", code=[1])
    with closing(sqlite3.connect("t.gpkg")) as file, file:
        file.execute("update gpkg_geometry_columns set srs_id = -1 where table_name = 'test'")
        file.execute("delete from train where fid = 1")
    assert names_in(read_layers("t.gpkg", "train")[0], "FID") == ["2"]
    for layer, box in (("train", LEAF), ("test", LESION)):
        assert_array_equal(read(f"t.gpkg:{layer}", "a.tif", outside="background"), boxes((1, *box)))
        run("segment", "a.tif", "--masks", f"t.gpkg:{layer}", "-k", 1, "-o", "map.tif")
        assert_array_equal(with_data(colorseg.read("map.tif")), boxes((1, *box)))
    with pytest.raises(ColorsegError, match="no layer val; choose one of train, test"):
        read("t.gpkg:val", "a.tif")


def test_every_point_is_listed():
    path = geojson(
        "t.geojson",
        ({"class": "a"}, "MultiPoint", [[3.9, 5.1], [500, 2]]),
        ({"class": None}, "Point", [1, 1]),
        ({"class": "b"}, "Point", [3.2, 5.5]),
    )
    assert np.transpose(truth_of(path).points).tolist() == [[5, 3, 2], [-1, -1, 2], [5, 3, 3]]


def test_positions_may_differ_in_length():
    points = [[*point, 7][: 2 + index % 2] for index, point in enumerate(ring(*LEAF))]
    assert_array_equal(read(geojson("t.geojson", ({}, "Polygon", [points])), outside="background"), boxes((1, *LEAF)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"type": "Point", "coordinates": [1, 1]}\n{"type": "Point", "coordinates": [2, 2]}', "JSON lines"),
        ('{"type": "Polygon", "coordinates": [[1, 1], [2, 2]]}', "no pairs of numbers"),
        ('{"shapes": [{"label": "a", "points": [[1]]}]}', "shape 1 does not have the form"),
        ('{"shapes": [{"label": "a", "points": [[1, 1]], "shape_type": "mask"}]}', "no PNG picture"),
        ('{"images": ["a.tif"], "annotations": []}', "valid JSON, but"),
        ('[{"data": {}, "annotations": [], "predictions": []}]', "Label Studio"),
        ('{"type": "Point", "coordinates": [1, 1], "crs": "EPSG:1"}', "EPSG:1, is not known"),
    ],
)
def test_sound_json_is_not_called_damaged(text, cause):
    Path("t.json").write_text(text)
    with pytest.raises(ColorsegError, match=cause):
        read("t.json", "a.tif")


@given(st.integers(0, 10_000), st.sampled_from([3, 40]))
def test_lines_equal_their_twin(seed, count):
    points, shape = np.random.default_rng(seed).uniform(-5, 15, (count, 2)), (9, 12)
    expected = set()
    for start, end in zip(points, [*points[1:], points[-1]], strict=True):
        axis = np.abs(end - start).argmax()
        for place in range(*np.floor(sorted([start[axis], end[axis]])).astype(int) + np.array([0, 1])):
            share = np.clip((place + 0.5 - start[axis]) / ((end - start)[axis] or 1), 0, 1)
            expected.add(tuple(np.floor(start + share * (end - start)).astype(int)[::-1]))
    spans = line_spans(outlines_of(parse_geojson({"type": "LineString", "coordinates": points.tolist()})), shape)
    assert set(map(tuple, spans[:, :2])) == expected & set(np.ndindex(shape))


def test_a_zigzag_takes_no_more_room_than_its_pixels():
    points = np.column_stack([np.linspace(0, 96, 20_000), np.arange(20_000) % 2 * 64]).tolist()
    for kind, coordinates, spans_of in (("Polygon", [points], area_spans), ("LineString", points, line_spans)):
        spans = spans_of(outlines_of(parse_geojson({"type": kind, "coordinates": coordinates})), SHAPE)
        assert 0 < len(spans.base) <= 64 * 96
