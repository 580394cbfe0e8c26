"""Parcels that a scene does not show whole."""

import numpy as np
import pyogrio
import rasterio
import shapely
from gis import write_scene
from helpers import column

WEST, NORTH = 500_000, 5_000_000
WHOLE = {"whole": (1, 1, 5, 5)}  # left, top, right and bottom, in pixels
BEYOND = {"west": (-2, 8, 2, 10), "north": (8, -2, 10, 2), "east": (28, 8, 32, 10), "south": (8, 18, 10, 22)}


def measured(run, parcels):
    labels = np.ones((20, 30), np.uint8)
    labels[12:14, 12:14] = 0
    write_scene("map.tif", labels, "EPSG:32633", transform=rasterio.Affine(10, 0, WEST, 0, -10, NORTH), nodata=0)
    boxes = shapely.box(*(np.array(list(parcels.values())) * [10, -10, 10, -10] + [WEST, NORTH, WEST, NORTH]).T)
    names = np.array(list(parcels), object)
    pyogrio.raw.write("p.gpkg", shapely.to_wkb(boxes), [names], ["name"], crs="EPSG:32633", geometry_type="Polygon")
    return run("measure", "map.tif", "--zones", "p.gpkg", "--zone-field", "name", "-o", "m", "-q").stderr


def test_a_whole_parcel_gets_no_warning(run):
    assert measured(run, WHOLE) == ""
    assert column("m/areas.csv", "hectares", float) == [0.16]


def test_parcels_that_are_not_measured_whole_are_named(run):
    said = measured(run, WHOLE | BEYOND | {"away": (40, 0, 50, 5), "cloudy": (11, 11, 15, 15)})
    lists = [set(line.rpartition(": ")[2].split(", ")) for line in said.splitlines()]
    assert lists == [{"away"}, {"cloudy"}, set(BEYOND)]
    assert "cloudy" in column("m/measured.csv", "note")[0]
