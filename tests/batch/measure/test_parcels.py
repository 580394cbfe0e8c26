"""Polygons as zones, against exact geometry."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from drawn import geojson, ring
from gis import write_scene
from helpers import column, rows, save

import colorseg_cli as colorseg
from colorseg_cli.measuring import polygons
from colorseg_cli.reading import raster

WEST, NORTH = 500_000, 5_000_000
LABELS = np.random.default_rng(0).integers(0, 4, (10, 15)).astype(np.uint8).repeat(2, 0).repeat(2, 1)  # 0 is no data


def measured(run, parcels, labels=LABELS, *options):
    """`parcels` are pairs of a name and a shape in pixels, each of which is 100 m²."""
    write_scene("map.tif", labels, "EPSG:32633", transform=rasterio.Affine(10, 0, WEST, 0, -10, NORTH), nodata=0)
    placed = [(name, shapely.transform(shape, lambda xy: xy * [10, -10] + [WEST, NORTH])) for name, shape in parcels]
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape and shape.__geo_interface__}
        for name, shape in placed
    ]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32633"}}
    Path("p.geojson").write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    return run("measure", "map.tif", "--zones", "p.geojson", "--zone-field", "name", "-o", "m", "-q", *options).stderr


def star(random, reach):
    angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(3, 12)))
    ring = (
        random.uniform(-2, (32, 22))
        + reach * random.uniform(0.3, 1, (len(angles), 1)) * np.c_[np.cos(angles), np.sin(angles)]
    )
    return shapely.Polygon(ring).buffer(0)


def test_random_polygons_have_their_exact_areas(run, monkeypatch):
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 50)
    monkeypatch.setattr(polygons, "CROSSINGS_AT_ONCE", 999)
    random = np.random.default_rng(1)
    shapes = [star(random, random.choice([0.4, 3, 15])) for _ in range(200)]
    shapes[::4] = [shape - shape.centroid.buffer(shape.area**0.5 / 5, 2) for shape in shapes[::4]]
    shapes[::5] = [shape | star(random, 3) for shape in shapes[::5]]
    shapes[::2] = shapely.reverse(shapes[::2])
    measured(run, [(f"p{number}", shape) for number, shape in enumerate(shapes)])

    classes = {}
    for label in (1, 2, 3):
        y, x = np.nonzero(label == LABELS)
        classes[label] = shapely.union_all(shapely.box(x, y, x + 1, y + 1)), x + 0.5, y + 0.5
    seen = shapely.union_all([area for area, _, _ in classes.values()])
    table = rows("m/areas.csv")
    assert len(table) == 3 * len(shapes)
    for row in table:
        shape, (area, x, y) = shapes[int(row["zone"][1:])], classes[int(row["label"])]
        assert float(row["area"] or 0) == pytest.approx(100 * (shape & area).area, abs=1e-3)
        assert int(row["pixels"]) == shapely.contains_xy(shape, x, y).sum()
        assert float(row["observed"]) == pytest.approx((shape & seen).area / shape.area, abs=1e-5)
        assert (row["area"] == "") == ((shape & seen).area == 0)
        if row["area"]:
            assert (row["touches_edge"] == "no") == shapely.box(0, 0, 30, 20).contains_properly(shape)


def test_no_zone_vanishes_and_one_without_data_has_no_area(run):
    labels = np.ones((20, 30), np.uint8)
    labels[10:, 10:20] = 0
    parcels = {
        "whole": shapely.box(1, 1, 5, 5),
        "half": shapely.box(8, 12, 12, 14),
        "cloud": shapely.box(12, 12, 14, 14),
        "away": shapely.box(400, 0, 500, 5),
        "blank": None,
        "exclave": shapely.box(1, 6, 3, 8) | shapely.box(900, 0, 906, 2),
    }
    said = measured(run, parcels.items(), labels, "--objects", 1)
    assert column("m/areas.csv", "zone") == column("m/counts.csv", "zone") == list(parcels)
    assert column("m/areas.csv", "hectares") == ["0.16", "0.04", "", "", "", "0.04"]
    assert column("m/counts.csv", "objects") == ["0", "0", "", "", "", "0"]
    assert column("m/ratios.csv", "observed", float) == [1, 0.5, 0, 0, 0, 0.25]
    assert [line.rpartition(": ")[2] for line in said.splitlines()] == ["cloud, away, blank", "half, exclave"]


def test_features_of_one_name_count_their_overlap_once(run):
    parcels = [("a", shapely.box(1, 1, 4.5, 5)), ("a", shapely.box(4.5, 1, 7, 5)), ("a", shapely.box(2, 2, 9, 4))]
    assert measured(run, parcels, np.ones((20, 30), np.uint8)) == ""
    assert column("m/areas.csv", "area", float) == [2800]


def test_python_takes_a_file_of_zones(run):
    measured(run, [("a", shapely.box(0.5, 1, 9, 8.25)), ("b", shapely.box(5, 5, 40, 10))])
    areas = colorseg.measure("map.tif", zones=Path("p.geojson"), zone_field="name").areas
    assert areas["zone"].tolist() == column("m/areas.csv", "zone")
    assert areas["hectares"] == pytest.approx(column("m/areas.csv", "hectares", float))


def test_points_and_lines_cover_whole_pixels(run):
    parcels = {"well": shapely.Point(3.2, 4.7), "road": shapely.LineString([(1.5, 1.5), (5.5, 1.5), (5.5, 3.5)])}
    measured(run, parcels.items(), np.ones((20, 30), np.uint8))
    assert column("m/areas.csv", "area", float) == [100, 700]


def test_an_object_counts_in_each_zone_that_holds_most_of_it(run):
    labels = np.ones((20, 30), np.uint8)
    labels[2:4, 2:6] = labels[2:4, 8:12] = 2  # the second lies across the border of two fields
    parcels = {"west": shapely.box(0, 0, 10, 9), "east": shapely.box(10, 0, 20, 9), "farm": shapely.box(0, 0, 20, 9)}
    measured(run, list(parcels.items())[:2], labels, "--objects", 2)
    assert column("m/counts.csv", "objects", int) == [2, 0]
    measured(run, parcels.items(), labels, "--objects", 2)
    assert column("m/counts.csv", "objects", int) == [1, 0, 2]
    assert column("m/objects.csv", "zone") == ["west", "farm"]


def test_a_zone_is_weighed_by_the_ground_under_each_of_its_pixels(run):
    """Around the pole, pixels differ in area along the rows too."""
    place = rasterio.Affine(200_000, 0, -1_000_000, 0, -200_000, 2_000_000)
    write_scene("map.tif", LABELS, "EPSG:3413", transform=place)
    save("all.png", np.ones_like(LABELS))
    run("measure", "map.tif", "-o", "plain")
    run("measure", "map.tif", "-o", "zoned", "--zones", "all.png")
    assert column("zoned/areas.csv", "area", float) == pytest.approx(column("plain/areas.csv", "area", float), rel=1e-4)


def test_a_zigzag_with_more_crossings_than_pixels_has_its_area(run):
    save("m/a.png", np.ones((64, 96), np.uint8))
    teeth = np.column_stack([np.linspace(8, 88, 10_001), np.where(np.arange(10_001) % 2, 60, 10)]).tolist()
    zones = ({"name": "comb"}, "Polygon", [[*teeth, [88, 4], [8, 4]]]), ({"name": "box"}, "Polygon", [ring(0, 0, 5, 4)])
    run("measure", "m", "--zones", geojson("z.geojson", *zones), "-o", "out")
    assert column("out/areas.csv", "area", float) == pytest.approx([80 * (6 + 25), 20])


def test_a_zone_on_none_of_the_tiles_keeps_a_row(run):
    measured(run, [("across", shapely.box(25, 0, 35, 10)), ("off", shapely.box(70, 0, 80, 10))])
    for name, east in ("a", -3000), ("b", 0), ("c", 300), ("d", 600):
        place = rasterio.Affine(10, 0, WEST + east, 0, -10, NORTH)
        write_scene(f"tiles/{name}.tif", np.ones_like(LABELS), "EPSG:32633", transform=place)
        if name in "cd":
            told = run("measure", "tiles", "--zones", "p.geojson", "-o", "t").stderr
            found = [(row["image"], row["zone"], row["area"], row["observed"]) for row in rows("t/areas.csv")]
            last = ("", "off", "", "0") if name == "c" else ("d.tif", "off", "10000", "1")
            assert found == [("b.tif", "across", "5000", "0.5"), ("c.tif", "across", "5000", "0.5"), last]
            assert ("lie on no image" in told) == (name == "c")
            run("summarize", "t", "--by", "zone")
            assert ("it lies on no image" in Path("t/left_out.csv").read_text()) == (name == "c")


def test_a_map_of_zones_on_another_grid_loses_none(run):
    write_scene("map.tif", np.ones_like(LABELS), "EPSG:32633", transform=rasterio.Affine(10, 0, WEST, 0, -10, NORTH))
    zones = np.zeros((200, 600), np.uint8)
    zones[:50, :50], zones[100:150, 280:360], zones[61:63, 61:63], zones[:50, 500:] = 1, 2, 3, 4
    write_scene("zones.tif", zones, "EPSG:32633", transform=rasterio.Affine(1, 0, WEST, 0, -1, NORTH))
    run("measure", "map.tif", "--zones", "zones.tif", "-o", "m")
    found = [(row["zone"], row["zone_area"], row["observed"]) for row in rows("m/ratios.csv")]
    assert found == [("1", "2500", "1"), ("2", "1000", "0.25"), ("3", "", "0"), ("4", "", "0")]
