"""Intensities, stains, clean-up and scale."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import color
from skimage import measure as reference

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError, UsageError

RANDOM = np.random.default_rng(0)
MASK = RANDOM.random((30, 40)) < 0.3
NUMBERED = reference.label(MASK)
NAMES = {0: "paper", 1: "leaf", 2: "coin"}


def by_object(values, summary=ndimage.mean):
    return summary(values, NUMBERED, range(1, NUMBERED.max() + 1))


@pytest.mark.parametrize(("dtype", "bands"), [("uint8", 3), ("uint16", 1), ("int16", 5), ("float32", 2)])
def test_intensities_are_the_files_own_values(dtype, bands):
    image = (np.random.default_rng(1).uniform(-0.9, 1, (*MASK.shape, bands)) * 900).astype(int).astype(dtype)
    objects = colorseg.measure(MASK, intensity=True, image=image).objects
    assert list(objects)[-3:] == [f"mean_{bands}", f"min_{bands}", f"max_{bands}"]
    for band in range(bands):
        for name, summary in ("mean", ndimage.mean), ("min", ndimage.minimum), ("max", ndimage.maximum):
            assert objects[f"{name}_{band + 1}"] == pytest.approx(by_object(image[..., band], summary))


def test_pixels_without_data_have_no_intensity():
    image = np.ma.masked_equal([[5, 99, 7, 0, 99]], 99).astype(np.uint8)
    result = colorseg.measure(np.array([[1, 1, 1, 0, 1]]), intensity=True, positive="max_1 >= 7", image=image)
    assert result.objects["mean_1"] == pytest.approx([6, np.nan], nan_ok=True)
    assert (result.counts["positive"][0], result.counts["positive_fraction"][0]) == (1, 0.5)
    assert [each["properties"]["max_1"] for each in result.outlines()["features"]] == [7, None]


@pytest.mark.parametrize(("stains", "second", "matrix"), [("he", "eosin", "hed"), ("hdab", "dab", "hdx")])
def test_stains_equal_scikit_images_in_optical_densities(stains, second, matrix):
    image = np.random.default_rng(1).integers(1, 256, (*MASK.shape, 3), np.uint8)
    expected = 6 * color.separate_stains(image, getattr(color, f"{matrix}_from_rgb"))  # its unit is a density of 6
    for each in image, image * np.uint16(257):
        objects = colorseg.measure(MASK, stains=stains, image=each).objects
        assert objects["hematoxylin"] == pytest.approx(by_object(expected[..., 0]))
        assert objects[second] == pytest.approx(by_object(expected[..., 1]))


def test_stains_are_the_same_from_a_camera_of_12_bits():
    image = np.random.default_rng(1).integers(30, 256, (*MASK.shape, 3), np.uint8)
    shallow, deep = (colorseg.measure(MASK, stains="hdab", image=each) for each in (image, image * np.uint16(16)))
    assert deep.objects["dab"] == pytest.approx(shallow.objects["dab"], abs=0.005)


def test_a_lookup_table_or_a_color_profile_changes_no_intensity(tmp_path):
    rgb = np.random.default_rng(1).integers(0, 256, (*MASK.shape, 3), np.uint8)
    Image.fromarray(rgb).save(tmp_path / "adobe.png", icc_profile=imagecodecs.cms_profile("adobergb"))
    tifffile.imwrite(tmp_path / "green.tif", rgb[..., 0], colormap=np.outer([0, 257, 0], range(256)).astype("u2"))
    tifffile.imwrite(tmp_path / "inverted.tif", rgb[..., 0], photometric="miniswhite")
    for name, last in ("adobe.png", "max_3"), ("green.tif", "max_1"), ("inverted.tif", "max_1"):
        objects = colorseg.measure(MASK, intensity=True, image=colorseg.read(tmp_path / name)).objects
        assert (objects["mean_1"], list(objects)[-1]) == (pytest.approx(by_object(rgb[..., 0])), last)


def test_a_color_means_the_same_in_every_image():
    def shown(others, dtype):
        image = np.array([[(2570, 5140, 7710), (others,) * 3]], dtype)
        return colorseg.measure(np.array([[1, 0]]), objects=1, image=image).objects["color"][0]

    assert shown(0, "uint16") == shown(60000, "uint16") == "#0a141e"
    assert shown(0, "float32") is None


def test_holes_are_filled_as_scipy_fills_them():
    mask = np.random.default_rng(2).random((40, 40)) < 0.45
    filled = reference.regionprops(reference.label(ndimage.binary_fill_holes(mask)))
    result = colorseg.measure(mask, objects=1, fill_holes=True)
    assert result.objects["pixels"].tolist() == [region.area for region in filled]
    assert result.areas["pixels"][1] == mask.sum()


def test_a_gap_between_two_objects_is_no_hole_of_either():
    cells = np.array([[1, 1, 2, 2, 2, 2], [1, 0, 0, 2, 0, 2], [1, 1, 2, 2, 2, 2]])
    assert colorseg.measure(cells, fill_holes=True).objects["pixels"].tolist() == [5, 11]


def test_objects_and_zones_at_the_edge_can_be_dropped():
    whole = colorseg.measure(MASK, objects=1).objects
    inner = colorseg.measure(MASK, objects=1, zones="objects:1", drop_edge=True)
    assert inner.objects["x"].tolist() == whole["x"][~whole["touches_edge"]].tolist()
    assert inner.ratios["zone_pixels"].tolist() == inner.objects["pixels"].tolist()


@pytest.mark.parametrize("size", [3, "3px", "0.03mm2", "30000 µm²", "3e-12ha"])
def test_a_least_size_may_be_an_area(size):
    pixels = colorseg.measure(MASK, min_size=size, pixel_size="0.1mm").objects["pixels"]
    assert pixels.tolist() == [count for count in np.bincount(NUMBERED.ravel())[1:] if count >= 3]


def photo(*coins):
    labels = np.zeros((60, 90), int)
    labels[5:15, 5:45] = 1
    for top, left, side in coins:
        labels[top : top + side, left : left + side] = 2
    return labels


@pytest.mark.parametrize("others", [[], [(55, 5, 3)], [(30, 60, 20)]])
def test_a_reference_object_gives_the_scale(others):
    labels = photo((30, 20, 20), *others)
    labels[35:40, 25:30] = 0  # glare
    result = colorseg.measure(labels, names=NAMES, objects="leaf", scale="coin=4cm2", ratios={"cover": "leaf/all"})
    assert (result.objects["area"][0], result.objects["unit"][0]) == (pytest.approx(4), "cm")
    assert result.ratios["cover"] == pytest.approx([400 / labels.size])


@pytest.mark.parametrize(
    ("coins", "cause"),
    [([], "no coin"), ([(30, 20, 4)], "specks"), ([(45, 20, 20)], "edge"), ([(30, 20, 20), (30, 60, 16)], "several")],
)
def test_an_image_without_a_sound_reference_fails(coins, cause):
    with pytest.raises(InputError, match=cause):
        colorseg.measure(photo(*coins), names=NAMES, scale="coin=4cm2")


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"positive": "dab>0.2"}, UsageError, "--stains hdab"),
        ({"positive": "mean_1>2"}, UsageError, "--intensity"),
        ({"positive": "tips>2"}, UsageError, "--shape"),
        ({"positive": "class>2"}, UsageError, "circularity"),
        ({"positive": "area"}, UsageError, "quotes"),
        ({"min_size": "2mm"}, UsageError, "0.5mm2"),
        ({"scale": "1=4"}, UsageError, "CLASS=AREA"),
        ({"scale": "1=4cm2", "pixel_size": "1mm"}, UsageError, "not both"),
        ({"stains": "pas"}, UsageError, "he or hdab"),
        ({"min_size": "2mm2"}, InputError, "no scale"),
        ({"intensity": True}, InputError, "need the image"),
        ({"stains": "he", "image": NUMBERED.astype("uint8")}, InputError, "red, green and blue"),
        ({"intensity": True, "positive": "mean_2>1", "image": NUMBERED}, InputError, "too few bands"),
    ],
)
def test_misuse_names_its_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        colorseg.measure(MASK, **options)
