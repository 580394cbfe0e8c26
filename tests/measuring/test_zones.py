import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import colorseg_cli as colorseg
from colorseg_cli.errors import ColorsegError

NAMES = {0: "paper", 1: "leaf", 2: "lesion"}


def drawn(*lines):
    return np.array([[".#o".index(char) for char in line] for line in lines])


LEAVES = drawn(
    "#####..##o",
    "#o#.#..###",
    "#####.....",
    ".......o..",
)


def pixels_of(areas):
    rows = zip(areas["zone"], areas["label"].tolist(), areas["pixels"].tolist(), strict=True)
    return {(zone, label): pixels for zone, label, pixels in rows if pixels}


def counted(zones, labels):
    pairs, counts = np.unique([zones[zones > 0], labels[zones > 0]], axis=1, return_counts=True)
    return dict(zip(map(tuple, pairs.T.tolist()), counts.tolist(), strict=True))


def test_lesions_belong_to_their_leaf():
    result = colorseg.measure(
        LEAVES, names=NAMES, zones="objects:leaf+lesion", objects="lesion", ratios={"s": "lesion/leaf+lesion"}
    )
    assert result.ratios["s"] == pytest.approx([1 / 14, 1 / 6, 1])
    assert result.objects["zone"].tolist() == [2, 1, 3]
    assert result.ratios["zone_pixels"].tolist() == [14, 6, 1]  # the hole is no part of the leaf


def test_a_speck_can_be_an_object_but_no_zone():
    result = colorseg.measure(LEAVES, names=NAMES, zones="objects:leaf+lesion", objects="lesion", min_zone_size=2)
    assert result.objects["zone"].tolist() == [2, 1, None]
    assert result.counts["objects"].tolist() == [1, 1]


def test_a_hole_counts_if_its_class_is_being_measured():
    result = colorseg.measure(LEAVES, names=NAMES, zones="objects:leaf+lesion", ratios={"eaten": "paper/paper+1+2"})
    assert result.ratios["eaten"] == pytest.approx([1 / 15, 0, 0])


@given(st.integers(0, 10**6))
def test_holes_go_to_the_innermost_object_around_them(seed):
    labels = np.random.default_rng(seed).choice(3, (14, 15), p=[0.2, 0.5, 0.3])
    objects, count = ndimage.label(labels == 1, np.ones((3, 3)))
    zones = objects.copy()
    for number in range(1, count + 1):  # outer objects come first
        zones[ndimage.binary_fill_holes(objects == number) & (labels == 2)] = number
    assert pixels_of(colorseg.measure(labels, zones="objects:1", objects="2").areas) == counted(zones, labels)


@given(st.integers(1, 5), st.integers(1, 7))
def test_a_grid_is_numbered_in_reading_order(rows, columns):
    labels = np.random.default_rng(rows).integers(0, 3, (11, 16))
    y, x = np.indices(labels.shape) + 0.5
    zones = (y * rows // 11 * columns + x * columns // 16 + 1).astype(int)
    assert pixels_of(colorseg.measure(labels, zones=f"grid:{rows}x{columns}").areas) == counted(zones, labels)


def test_an_object_lies_where_most_of_it_does():
    zones = np.array([[7, 900, 900, 0, 0, 0, 0, 7, 7, 0, 0]])
    labels = np.array([[1, 1, 1, 1, 0, 1, 1, 1, 0, 0, 1]])
    result = colorseg.measure(labels, zones=zones, objects="1")
    assert result.objects["zone"].tolist() == ["900", None, None]
    assert pixels_of(result.areas) == {("7", 0): 1, ("7", 1): 2, ("900", 1): 2}


def test_a_ratio_over_nothing_is_undefined_and_named_classes_keep_their_rows():
    result = colorseg.measure(drawn("..#o"), names=NAMES, zones="grid:1x2", ratios={"s": "lesion/leaf+lesion"})
    assert result.ratios["s"] == pytest.approx([np.nan, 0.5], nan_ok=True)
    assert result.areas["pixels"].tolist() == [2, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    "options",
    [
        {"zones": "grid:9x1"},
        {"zones": "grid:0x1"},
        {"zones": "pots"},
        {"zones": np.ones((2, 2), int)},
        {"image": np.ones((2, 2))},
        {"pixel_size": "0.05"},
        {"pixel_size": "0mm"},
        {"pixel_size": 0.05},
        {"ratios": {"zone": "1/2"}},
        {"objects": "leaf"},
        {"min_zone_size": 5},
    ],
)
def test_misuse_is_refused(options):
    with pytest.raises(ColorsegError):
        colorseg.measure(LEAVES, **options)
