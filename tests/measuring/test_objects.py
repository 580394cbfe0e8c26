"""Objects, against scikit-image, shapely and GDAL."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize
from skimage import measure as reference

import colorseg_cli as colorseg
from colorseg_cli.measuring import runs
from colorseg_cli.reading import raster


@st.composite
def label_maps(draw):
    """Noise has every way in which pixels can touch."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape, density, zoom = random.integers(1, 18, 2), random.uniform(0.1, 1), random.integers(1, 3)
    labels = (random.random(shape) < density) * random.choice([1, 2, 300], shape, p=[0.8, 0.1, 0.1])
    return labels.repeat(zoom, 0).repeat(zoom, 1)


def ellipse(long, short, degrees, shape=(200, 200), spacing=(1, 1)):
    y, x = (np.indices(shape).T - np.divide(shape, 2) + 0.3).T * np.reshape(spacing, (2, 1, 1))
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return ((x * cosine + y * sine) / long) ** 2 + ((y * cosine - x * sine) / short) ** 2 < 1


def assert_as_regionprops(objects, numbered):
    regions = reference.regionprops(numbered)
    assert objects["pixels"].tolist() == [region.area for region in regions]
    boxes = np.column_stack([objects["top"], objects["left"], objects["bottom"] + 1, objects["right"] + 1])
    assert boxes.tolist() == [list(region.bbox) for region in regions]
    assert objects["y"] == pytest.approx([region.centroid[0] for region in regions])
    assert objects["x"] == pytest.approx([region.centroid[1] for region in regions])
    assert objects["perimeter"] == pytest.approx([region.perimeter_crofton for region in regions])
    assert objects["major_axis"] == pytest.approx([region.axis_major_length for region in regions], abs=1e-5)
    assert objects["minor_axis"] == pytest.approx([region.axis_minor_length for region in regions], abs=1e-5)
    assert objects["solidity"] == pytest.approx([region.solidity for region in regions])
    assert objects["feret_max"] == pytest.approx([region.feret_diameter_max for region in regions])


@given(label_maps())
def test_measures_equal_regionprops(labels):
    assert_as_regionprops(
        colorseg.measure(labels, objects="1+2", shape=True).objects, reference.label(np.isin(labels, (1, 2)))
    )
    pieces = reference.label(labels)
    assert_as_regionprops(colorseg.measure(pieces, shape=True).objects, pieces)


def test_real_nuclei_equal_regionprops(data):
    path = min((data / "nuclei/check/truth").iterdir())
    labels, image = (
        colorseg.read(each).whole().pixels for each in (path, min((data / "nuclei/check/images").iterdir()))
    )
    objects = colorseg.measure(labels, objects="2", shape=True, intensity=True, image=image).objects
    assert_as_regionprops(objects, numbered := reference.label(labels[..., 0] == 2))
    assert objects["mean_2"] == pytest.approx(
        [each.intensity_mean[1] for each in reference.regionprops(numbered, image)]
    )


def test_a_number_in_pieces_is_one_object():
    cells = np.zeros((40, 40), np.uint16)
    cells[5:15, 5:15], cells[20:30, 5:30], cells[18:33, 15:20], cells[35:37, 2:4] = 1, 2, 3, 1
    cells[0, 30:34], cells[2, 30:34] = 4, 5
    cells = np.array([0, 3, 5, 4, 1, 2])[cells]  # in reading order
    for options in {}, {"split": True}:
        result = colorseg.measure(cells, objects="each", shape=True, **options)
        assert_as_regionprops(result.objects, cells)
        assert result.notes[0].startswith("2 label(s) in several pieces")


def test_many_numbers_are_objects_even_if_all_are_in_pieces():
    fibers = np.arange(1, 101) * np.array([[1], [0], [1]])
    assert colorseg.measure(fibers, objects="each").objects["pixels"].tolist() == [2] * 100


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ([[255, 0, 255]], 2),
        ([[1, 0, 1, 0, 2, 0, 2]], 4),
        ([[1, 0, 1, 0, 1, 0, 1, 2]], 5),
        ([[0, 1, 1, 1, 1, 1], [0, 1, 2, 1, 2, 1], [0, 1, 1, 1, 1, 1]], 3),  # a leaf with two lesions
    ],
)
def test_the_pieces_of_a_class_stay_apart(rows, count):
    assert colorseg.measure(np.array(rows), objects="each").counts["objects"].tolist() == [count]


@given(label_maps())
def test_outlines_are_valid_and_give_the_label_map_back(labels):
    features = colorseg.measure(labels, objects="each").outlines()["features"]
    drawn = np.zeros(labels.shape, np.int32)
    for feature in features:
        shape, properties = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        assert shape.is_valid
        assert shape.area == properties["pixels"]
        assert all(part.exterior.is_ccw for part in shapely.get_parts(shape))
        rasterize([(feature["geometry"], int(properties["class"]))], out=drawn)
    assert np.array_equal(drawn, labels)


@given(label_maps(), st.integers(1, 9))
def test_blocks_and_chunks_change_nothing(labels, size):
    def everything():
        image = np.random.default_rng(0).integers(0, 256, (*labels.shape, 3), np.uint8)
        result = colorseg.measure(
            labels,
            ratios={"r": "2/1+2"},
            objects=["1", "2"],
            zones="objects:1",
            image=image,
            shape=True,
            intensity=True,
        )
        return result.areas, result.ratios, result.counts, result.objects, result.outlines()

    whole = everything()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raster, "BLOCK_PIXELS", size)
        patch.setattr(runs, "CHUNK", size)
        for table, expected in zip(everything(), whole, strict=True):
            assert {name: repr(list(cells)) for name, cells in table.items()} == {
                name: repr(list(cells)) for name, cells in expected.items()
            }


def test_a_ring_has_a_hole():
    labels = np.ones((3, 4), int)
    labels[1, 1] = 0
    (feature,) = colorseg.measure(labels, objects="tumor", names={1: "tumor"}).outlines()["features"]
    assert shapely.geometry.shape(feature["geometry"]).equals(shapely.box(0, 0, 4, 3) - shapely.box(1, 1, 2, 2))
    assert [len(ring) for ring in feature["geometry"]["coordinates"]] == [5, 5]
    assert feature["properties"]["classification"] == {"name": "tumor", "color": [0, 114, 178]}
    assert "color" not in feature["properties"]  # QuPath would read it as a number


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_pixels_need_not_be_square(degrees):
    labels = ellipse(40, 25, degrees, spacing=(1, 0.5))
    objects = colorseg.measure(labels, objects="1", pixel_size="0.5x1um").objects
    measured = [objects[column][0] for column in ("area", "perimeter", "length", "width")]
    assert measured == pytest.approx([np.pi * 40 * 25, 206.93, 80, 50], rel=0.03)


@pytest.mark.parametrize("size", ["1x4um", "6x1um", "1x1.5um"])
def test_a_perimeter_is_as_long_in_pixels_that_are_not_square(size):
    across, down = map(float, size[:-2].split("x"))
    box = np.ones((int(120 / down), int(240 / across)), int)
    square = colorseg.measure(np.ones((120, 240), int), objects=1).objects["perimeter"]
    assert colorseg.measure(box, objects=1, pixel_size=size).objects["perimeter"] == pytest.approx(square, rel=0.015)


def test_specks_are_dropped_and_the_rest_renumbered():
    labels = np.array([[1, 0, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 0], [1, 1, 1, 0, 1]])
    result = colorseg.measure(labels, objects="1", min_size=2)
    assert result.objects["object"].tolist() == [1, 2]
    assert result.objects["pixels"].tolist() == [2, 3]
    assert result.objects["touches_edge"].tolist() == [False, True]
    assert result.areas["pixels"].tolist() == [13, 7]


def test_colors_are_means_over_the_pixels_with_data():
    image = np.ma.array([[(10, 20, 30), (30, 40, 250), (9, 9, 9), (0, 0, 0), (1, 1, 1)]], np.uint8)
    image[0, [2, 4]] = np.ma.masked
    objects = colorseg.measure(np.array([[1, 1, 1, 0, 1]]), objects="1", image=image).objects
    assert objects["color"].tolist() == ["#141e8c", None]
