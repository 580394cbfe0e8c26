"""The colors that deep files and scenes are reported in."""

import numpy as np
import pytest
from helpers import UTM_33N, save_tiff, scene
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import colorseg_cli as colorseg
from colorseg_cli.features.display import display_levels

PARTS = scene(shape=(40, 60))[1] - 1
SHADES = np.array([(0.12, 0.1, 0.07), (0.22, 0.73, 0.24), (0.9, 0.6, 0.5)])
WHITES = [("uint16", 255), ("uint16", 4095), ("int16", 255), ("float32", 1), ("float32", 255)]


@pytest.mark.parametrize(("dtype", "white"), WHITES)
@pytest.mark.parametrize("factor", [1.05, 1.7, 7, -0.5])
def test_a_few_extreme_pixels_change_no_color(dtype, white, factor):
    image = (SHADES[PARTS] * white).astype(dtype)
    plain = colorseg.segment(image, clusters=3)
    assert_allclose(plain.colors, 255 * SHADES, atol=1)
    image[-1, :15] = max(factor * white, 0) if dtype == "uint16" else factor * white
    assert_allclose(colorseg.segment(image, clusters=3).colors, plain.colors, atol=6)


@pytest.mark.parametrize("depth", ["uint16", "int32", "float"])
@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize("offset", [0, 0.1])
def test_a_little_more_light_changes_the_colors_little(depth, measured, offset):
    shown = []
    for light in np.geomspace(0.05 if depth == "float" else 20, 65535, 700):
        pixels = ((SHADES - offset) * light).astype(np.float32).repeat(5, axis=0)
        levels = display_levels(pixels, depth, measured=measured)
        shown.append(((pixels - levels.black) * levels.gain).clip(0, 255))
    assert np.abs(np.diff(shown, axis=0)).max() < 16


def test_a_small_object_on_black_keeps_its_color():
    image = np.zeros((100, 100, 3), np.uint16)
    image[:7, :7] = np.array([200, 90, 30]) * 257
    assert colorseg.segment(image, clusters=2).colors[1].tolist() == [200, 90, 30]


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 7])
@pytest.mark.parametrize(("dtype", "scale"), [("uint16", 10_000), ("int16", 10_000), ("float32", 1)])
def test_reflectance_is_not_black(tmp_path, bands, dtype, scale):
    spectra = np.array([[0.02], [0.05], [0.09]]) * [1, 1.2, 1.4, 5, 4, 3, 2][:bands]
    image = (spectra[PARTS] * scale).astype(dtype)
    image[0, :10] = 0.9 * scale  # a cloud
    options = {"planarconfig": "contig"} if bands > 1 else {}
    path = save_tiff(tmp_path / "a.tif", image.squeeze(), "minisblack", extratags=UTM_33N, **options)
    assert colorseg.segment(colorseg.read(path), clusters=3).colors.max() > 150
    assert colorseg.segment(image, clusters=3).colors.max() > 50


HAZY = np.array([(60, 22, 15, 70), (63, 26, 12, 11), (66, 30, 22, 50)])


@pytest.mark.parametrize("bands", [3, 4])
@pytest.mark.parametrize(("dtype", "gain", "offset"), [("uint8", 1, 0), ("uint16", 60, 6000), ("float32", 0.001, 0.05)])
def test_a_hazy_scene_gets_colors_that_differ(tmp_path, bands, dtype, gain, offset):
    image = (HAZY[PARTS, :bands] * gain + offset).astype(dtype)
    path = save_tiff(tmp_path / "a.tif", image, "minisblack", extratags=UTM_33N, planarconfig="contig")
    assert pdist(colorseg.segment(colorseg.read(path), clusters=3).colors).min() > 100


@pytest.mark.parametrize(
    ("colors", "tags"),
    [(HAZY[:, :3], []), (HAZY[:, :3] + 150, UTM_33N), (HAZY[[0, 0, 0], :3], UTM_33N), (SHADES * 190, UTM_33N)],
    ids=["dim photo", "bright scene", "one color", "rich scene"],
)
def test_other_8_bit_images_keep_their_colors(tmp_path, colors, tags):
    colors = colors.astype(np.uint8)
    result = colorseg.segment(colorseg.read(save_tiff(tmp_path / "a.tif", colors[PARTS], extratags=tags)), clusters=3)
    assert_allclose(result.colors, colors[: result.clusters])
