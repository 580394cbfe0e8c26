import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import measure as reference

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.measuring import splitting

Y, X = np.mgrid[-70:70, -70:70]
angles = st.floats(0, math.pi)


def disk(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def parts(mask):
    return colorseg.measure(mask, objects=1, split=True).objects


def plain_flood(order, ids, depth, width):
    """Parts as sets of pixels, by their peaks."""
    members = {}

    def slope(high, low):
        return (depth[high] - depth[low]) / math.dist(divmod(high, width), divmod(low, width))

    def peak_of(pixel):
        return next((peak for peak, part in members.items() if pixel in part), None)

    for pixel in order:
        around = pixel + np.array([-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1])
        seen = [other for other in around if ids[other] == ids[pixel] and peak_of(other)]
        members.setdefault(peak_of(max(seen, key=lambda other: slope(other, pixel))) if seen else pixel, set()).add(
            pixel
        )
        for other in seen:
            lower, higher = sorted((peak_of(pixel), peak_of(other)), key=depth.__getitem__)
            neck = (
                depth[lower] >= splitting.MIN_PEAK
                and depth[pixel] <= splitting.NECK * depth[lower]
                and depth[pixel] < depth[lower] - splitting.MIN_DIP
                and max(slope(lower, pixel), slope(higher, pixel)) >= splitting.MIN_SLOPE
            )
            if lower != higher and not neck:
                members[higher] |= members.pop(lower)
    return [peak_of(pixel) for pixel in order]


@pytest.mark.parametrize("seed", range(5))
def test_the_flood_equals_its_twin(seed):
    random = np.random.default_rng(seed)
    ids = np.pad(random.choice(3, (6, 6), p=[0.1, 0.8, 0.1]).repeat(3, 0).repeat(3, 1), 1).astype(np.int32).ravel()
    depth = (5 + 12 * ndimage.gaussian_filter(random.normal(size=(20, 20)), 1.5)).astype(np.float32).ravel()
    order = np.flatnonzero(ids)[np.argsort(-depth[ids > 0])]
    peaks = np.zeros(400, np.int32)
    splitting._flood(order, ids, depth, 20, peaks)
    assert peaks[order].tolist() == plain_flood(order.tolist(), ids, depth, 20)


@given(st.floats(10, 30), st.floats(1.5, 1.95), angles)
def test_two_disks_are_cut_between_them(radius, apart, angle):
    x, y = radius * apart / 2 * np.array([math.cos(angle), math.sin(angle)])
    mask = disk(x, y, radius) | disk(-x, -y, radius)
    pixels = parts(mask)["pixels"]
    assert pixels.sum() == mask.sum()
    assert pixels / mask.sum() == pytest.approx([0.5, 0.5], abs=0.04)


def test_a_cluster_of_unequal_disks_with_a_pinhole():
    disks = [(-20, -20, 22), (14, -22, 14), (-4, 12, 16), (-4, 33, 8)]
    mask = np.any([disk(*each) for each in disks], axis=0) & ~disk(-22, -20, 1.5)
    found = parts(mask)
    assert np.column_stack([found["x"], found["y"]]) - 70 == pytest.approx(np.array(disks)[:, :2], abs=2)


@given(st.floats(20, 60), st.floats(1.5, 15), angles, st.floats(0, 0.008))
def test_a_lone_long_object_stays_whole(length, width, angle, bend):
    along, across = X * math.cos(angle) + Y * math.sin(angle), Y * math.cos(angle) - X * math.sin(angle)
    across = across - bend * along**2
    for mask in (along / length) ** 2 + (across / width) ** 2 < 1, (abs(along) < length) & (abs(across) < width):
        assert len(parts(mask)["pixels"]) == reference.label(mask).max()


def test_windows_change_nothing_and_have_a_limit(monkeypatch):
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=X.shape), 3) > 0.01
    whole = parts(mask)["pixels"].tolist()
    assert len(whole) > reference.label(mask).max()
    monkeypatch.setattr(splitting, "WINDOW_PIXELS", 2000)
    assert parts(mask)["pixels"].tolist() == whole
    monkeypatch.setattr(splitting, "MAX_BOX_PIXELS", 100)
    with pytest.raises(InputError, match="too many to split"):
        parts(mask)


def test_real_nuclei_are_split_where_they_clump(data):
    mask = colorseg.read(min((data / "nuclei/check/truth").iterdir())).whole().pixels[..., 0] == 2
    numbered = reference.label(mask)
    solidity = np.array([0, *(region.solidity for region in reference.regionprops(numbered))])[numbered]
    lone, clumps = mask & (solidity > 0.93), mask & (solidity < 0.85)
    assert len(parts(lone)["pixels"]) <= 1.01 * reference.label(lone).max()
    assert len(parts(clumps)["pixels"]) >= 1.7 * reference.label(clumps).max()
