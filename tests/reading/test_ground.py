"""Areas are square meters on the ground."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from rasterio.crs import CRS
from rasterio.transform import Affine

from colorseg_cli.reading import ground
from colorseg_cli.reading.grid import Georeference, Grid
from colorseg_cli.reading.ground import ground_area, label_areas

EARTH = 510_065_622e6


def grid_of(crs, *transform, shape=(40, 60)):
    return Grid(shape, Georeference(crs and CRS.from_user_input(crs), Affine(*transform)))


@pytest.mark.parametrize(
    ("crs", "transform", "steps"),
    [
        ("EPSG:32633", (30, 0, 5e5, 0, -20, 4e6), (30, 20)),
        ("EPSG:2263", (10, 0, 1e6, 0, -10, 2e5), (3.048, 3.048)),  # in feet
        ("EPSG:4326", (1e-4, 0, 10, 0, -1e-4, 60), (5.580, 11.141)),
        ("EPSG:4326", (1e-4, 0, 179.997, 0, -1e-4, 0), (11.132, 11.057)),  # across the date line
        ("EPSG:3857", (10, 0, 0, 0, -10, 8_399_738), (5.0126, 5.0042)),
        ("EPSG:3031", (10, 0, -300, 0, -10, 200), (10.280, 10.280)),  # around the pole
        ("EPSG:6933", (10, 0, 0, 0, -10, 6_351_420), (5.783, 17.292)),  # keeps areas, not shapes
        ('LOCAL_CS["site",UNIT["metre",1]]', (2, 0, 0, 0, -3, 0), (2, 3)),
    ],
)
def test_a_pixels_sides_and_area(crs, transform, steps):
    pixels, at = ground_area(grid_of(crs, *transform)), np.array([20])
    assert_allclose(np.linalg.norm(pixels.steps(at, at)[0], axis=1), steps, rtol=1e-3)
    assert_allclose(pixels.at(at, at), np.prod(steps), rtol=1e-3)


def test_without_a_crs_there_is_no_area():
    assert ground_area(grid_of(None, 30, 0, 0, 0, -30, 0)) is None
    assert label_areas(Grid((2, 2)), None, np.array([4])) is None


def test_each_label_of_a_world_map_has_the_area_where_it_lies():
    labels = np.where(np.abs(np.arange(180) - 89.5) < 30, 1, 2)[:, None].repeat(360, axis=1)
    grid = grid_of("EPSG:4326", 1, 0, -180, 0, -1, 90, shape=labels.shape)
    areas = label_areas(grid, labels.__getitem__, np.array([60 * 360, 120 * 360, 0]))
    assert_allclose(areas / EARTH, [0.4983, 0.5017, 0], atol=3e-4)


def test_a_map_whose_corners_lie_off_the_earth():
    pixels = ground_area(grid_of("ESRI:54009", 1e5, 0, -1.8e7, 0, -1e5, 9e6, shape=(180, 360)))
    assert_allclose(pixels.rows(slice(0, 180)), 1e10, rtol=0.02)


def test_sampled_rows_give_nearly_the_same_areas(monkeypatch):
    labels = np.random.default_rng(0).integers(1, 4, (40, 50)).repeat(10, 0).repeat(10, 1)
    grid, counts = grid_of("EPSG:4326", 1e-3, 0, 0, 0, -1e-3, 45, shape=labels.shape), np.bincount(labels.ravel())[1:]
    exact = np.bincount(labels.ravel(), ground_area(grid).at(*np.ogrid[:400, :500]).ravel())[1:]
    assert_allclose(label_areas(grid, labels.__getitem__, counts), exact, rtol=1e-12)
    monkeypatch.setattr(ground, "SUMMED_PIXELS", 1000)
    monkeypatch.setattr(ground, "SAMPLED_PIXELS", 20_000)
    assert_allclose(label_areas(grid, labels.__getitem__, counts), exact, rtol=2e-4)
