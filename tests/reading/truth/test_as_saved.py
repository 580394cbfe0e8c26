"""Truth and masks as people really save them give the clean file's result, or an error that names the cause."""

from pathlib import Path

import numpy as np
import pytest
from gis import PLACE, with_data, write_scene
from helpers import PALETTE, column, rows, save, save_tiff, scene, with_palette
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageFilter
from rasterio.transform import Affine
from rasterio.warp import transform
from scipy.io import savemat

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.reading.truth import soft
from colorseg_cli.reading.truth.berkeley import read_seg, read_segmentations
from colorseg_cli.reading.truth.labelmap import LabelMap

IMAGE, PARTS = scene()
DISC = PARTS == 3
seeds = st.integers(0, 10_000).map(np.random.default_rng)


def scores(run, truth, *options, labels=DISC, code=0):
    run("evaluate", save("labels/a.png", np.uint8(labels)), "--truth", truth, *options, "-o", "out", code=code)
    return rows("out/metrics.csv")[0]


def blurred(array, radius=1):
    return np.asarray(Image.fromarray(array).filter(ImageFilter.GaussianBlur(radius)))


def resized(array, method):
    return np.asarray(Image.fromarray(array.repeat(3, 0).repeat(3, 1)).rotate(0.3).resize((96, 64), method))


WHITE = np.uint8(255) * DISC
SOFT = {
    "blurred": lambda: blurred(WHITE),
    "feathered": lambda: blurred(WHITE, 2),
    "ringing": lambda: resized(WHITE, Image.LANCZOS),
    "dim": lambda: blurred(np.uint8(20) * DISC),
    "deep": lambda: blurred(WHITE) * np.uint16(257),
    "red": lambda: blurred(np.uint8([(0, 0, 0), (255, 0, 0)])[DISC * 1]),
    "palette": lambda: Image.fromarray(blurred(np.uint8([(0, 0, 0), (0, 200, 90)])[DISC * 1])).quantize(16),
    "alpha": lambda: np.dstack([np.full_like(IMAGE, 255), blurred(WHITE, 2)]),
}


@pytest.mark.parametrize("form", SOFT)
def test_soft_edges_are_cut_in_the_middle(run, form):
    path = save("soft.png", SOFT[form]())
    assert float(scores(run, path, "--outside", "background")["miou"]) > 0.98
    assert len(rows("out/classes.csv")) == 2
    assert (with_data(colorseg.read(save("a.png", IMAGE), mask=path)) != DISC).sum() < 0.03 * DISC.sum()


@pytest.mark.parametrize(
    ("truth", "cause"),
    [(blurred(PARTS * 80), "soft edges"), (blurred(PALETTE[PARTS - 1]), "soft edges"), (scene(noise=9)[0], "a photo")],
)
def test_blends_of_several_classes_are_refused(run, truth, cause):
    assert cause in scores(run, save("t.png", truth), code=1)["error"]


@given(seeds, st.sampled_from([(1, 0.1), (2, 0.5), (2, 1), (3, 1), (8, 0.1)]))
def test_small_classes_are_no_soft_edges(random, layout):
    grain, share = layout
    patches = random.integers(1, 256, (12, 12)) * (random.random((12, 12)) < share)
    array = np.pad(patches.repeat(grain, 0).repeat(grain, 1), 4)
    labels = LabelMap.from_array(array)
    assert soft.hardened(labels) is labels


@given(seeds)
def test_the_survey_of_edges_against_its_twin(random):
    ids, shades = (
        random.integers(0, 4, (5, 4), np.int32).repeat(3, 0).repeat(random.integers(1, 4), 1),
        random.permutation(4),
    )
    around = shades[np.pad(ids, 1, "edge")]
    left, right, up, down = (
        part - shades[ids] for part in (around[1:-1, :-2], around[1:-1, 2:], around[:-2, 1:-1], around[2:, 1:-1])
    )
    flat = (left == 0) & (right == 0) & (up == 0) & (down == 0)
    flat[:, -1] = False
    counts = np.zeros((3, 4), np.int64)
    soft._count_edges(ids, shades, counts)
    expected = [
        np.bincount(ids[where], minlength=4) for where in (ids >= 0, (left * right < 0) | (up * down < 0), flat)
    ]
    assert_array_equal(counts, expected)


@pytest.mark.parametrize("paint", [(255, 0, 0), (0, 0, 0)])
def test_one_class_on_a_transparent_layer(run, paint):
    path = save("t.png", np.uint8([(0, 0, 0, 0), (*paint, 128)])[DISC * 1])
    assert "--outside background" in scores(run, path, code=1)["error"]
    assert scores(run, path, "--outside", "background").items() >= {"kappa": "1", "pixels": str(DISC.size)}.items()
    assert scores(run, path, "--outside", "ignore")["pixels"] == str(DISC.sum())
    run("segment", save("a.png", IMAGE), "--masks", path, "-o", "masked", code=0 if any(paint) else 1)


def test_one_class_on_nodata(run):
    labels = write_scene("labels.tif", np.uint8(DISC))
    options = "-o", "out", "--truth"
    assert "--outside" in run("evaluate", labels, *options, write_scene("t.tif", WHITE, nodata=0), code=1).stderr
    run("evaluate", labels, *options, write_scene("corner.tif", WHITE[:9, :9]))


def test_a_palettes_color_can_be_ignored(run):
    path = save("t.png", with_palette(PARTS - 1, PALETTE))
    assert scores(run, path, "--ignore", "#6ed25a")["pixels"] == str((~DISC).sum())


MIXED = {
    "is RGB": (with_palette(PARTS - 1, PALETTE), PALETTE[PARTS - 1]),
    "with 255": (np.uint8(DISC), WHITE),
    "palettes differ": (with_palette(PARTS - 1, PALETTE), with_palette(3 - PARTS, PALETTE[::-1])),
}


@pytest.mark.parametrize("cause", MIXED)
def test_files_that_write_a_class_differently_are_not_pooled(run, cause):
    for name, truth in zip("ab", MIXED[cause], strict=True):
        save(f"in/{name}.png", IMAGE)
        save(f"truth/{name}.png", truth)
        save(f"labels/{name}.png", PARTS)
    for command in (("fit", "in"), ("sweep", "in", "--match", "none"), ("evaluate", "labels", "--match", "none")):
        assert cause in run(*command, "--truth", "truth", "-o", command[0], code=1).stderr
    assert column("evaluate/metrics.csv", "status") == ["failed"] * 2
    assert cause in run("evaluate", "labels", "--truth", "truth", "-o", "out", code=1).stderr
    assert (column("out/metrics.csv", "status"), rows("out/classes.csv")) == (["ok"] * 2, [])


@pytest.mark.parametrize("shape", [(1, 64, 96), (64, 96, 1, 1), (1, 1, 64, 96, 1), (64, 1, 96)])
def test_axes_of_length_one_are_dropped(run, shape):
    np.save("t.npy", PARTS.reshape(shape))
    savemat("t.mat", {"mask": PARTS.reshape(shape)})
    assert [scores(run, path, labels=PARTS)["accuracy"] for path in ("t.npy", "t.mat")] == ["1", "1"]
    assert colorseg.evaluate(PARTS.reshape(shape), PARTS)["accuracy"] == 1


def test_other_variables_in_a_mat_file(run):
    savemat("t.mat", {"centers": np.ones((3, 2)), "map": PARTS, "types": [[1], [2]], "by": "me", "photo": IMAGE})
    assert scores(run, "t.mat", labels=PARTS)["pixels"] == str(PARTS.size)
    savemat("t.mat", {"inst_map": PARTS, "type_map": DISC})
    assert "inst_map, type_map" in scores(run, "t.mat", code=1)["error"]


@pytest.mark.parametrize("compress", [False, True])
def test_a_damaged_mat_file_never_gives_some_of_its_truths(run, compress):
    cells = np.empty((1, 2), object)
    cells[0] = [{"Segmentation": np.eye(3, dtype=np.uint8), "Boundaries": np.eye(3) > 0}] * 2
    savemat("t.mat", {"groundTruth": cells}, do_compression=compress)
    data, refused = Path("t.mat").read_bytes(), 0
    for at in range(128, len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 0x44]) + data[at + 1 :]):
            try:
                found = read_segmentations(damaged)
            except Exception:
                refused += 1
            else:
                assert len(found) == 2, at
    assert refused > len(data) - 128


@pytest.mark.parametrize("runs", ["0 0 0 1 1 5 0 1", "0 0 0 1 1 0 0 1", "0 0 0 2 1 1 1 1", "0 0 0 1"])
def test_a_damaged_seg_file_is_refused(runs):
    with pytest.raises(InputError, match="each pixel once"):
        read_seg(f"width 2 height 2 data {runs}", 1)


def test_the_first_frame_is_mentioned(run):
    save("a.png", IMAGE)
    path = save_tiff("t.tif", np.stack([PARTS, PARTS * 0]), "minisblack")
    for command in (("evaluate", save("l.png", PARTS)), ("sweep", "a.png"), ("fit", "a.png", "-k", 3)):
        assert "its truth has several frames" in run(*command, "--truth", path, "-o", command[0]).stderr
    assert "its mask has several frames" in run("segment", "a.png", "--masks", path, "-o", "out").stderr


def test_truth_and_masks_are_placed_by_their_georeference(run):
    image, labels = write_scene("a.tif", IMAGE), write_scene("labels/a.tif", PARTS)
    finer = write_scene(
        "finer.tif", PARTS[10:, 6:].repeat(3, 0).repeat(3, 1), transform=PLACE * Affine(1 / 3, 0, 6, 0, 1 / 3, 10)
    )
    run("evaluate", labels, "--truth", finer, "--match", "none", "-o", "out")
    assert rows("out/metrics.csv")[0].items() >= {"accuracy": "1", "pixels": str(54 * 90)}.items()
    expected = np.pad(PARTS[10:, 6:] != 2, ((10, 0), (6, 0)))
    assert_array_equal(with_data(colorseg.read(image, mask=finer, mask_values=[1, 3])), expected)

    (west,), (north,) = transform("EPSG:32633", "EPSG:4326", [PLACE.c - 500], [PLACE.f + 500])
    degrees = Affine(1e-4, 0, west, 0, -1e-4, north)
    x, y = transform("EPSG:4326", "EPSG:32633", *(degrees * (np.indices((240, 520))[::-1].reshape(2, -1) + 0.5)))
    columns, lines = np.floor(~PLACE * (np.array(x), np.array(y))).astype(int)
    warped = PARTS[lines.clip(0, 63), columns.clip(0, 95)].reshape(240, 520)
    run("evaluate", labels, "--truth", write_scene("warped.tif", warped, "EPSG:4326", degrees), "-o", "out")
    assert rows("out/metrics.csv")[0].items() >= {"accuracy": "1", "pixels": str(PARTS.size)}.items()

    away = write_scene("away.tif", PARTS, transform=PLACE * Affine.translation(100, 0))
    assert "does not overlap" in run("evaluate", labels, "--truth", away, "-o", "out", code=1).stderr
    assert "does not overlap" in run("segment", image, "--masks", away, "-o", "masked", code=1).stderr


def test_one_mosaic_serves_all_tiles(run):
    for name, left in (("west", 0), ("east", 48)):
        write_scene(f"labels/{name}.tif", PARTS[:, left : left + 48], transform=PLACE * Affine.translation(left, 0))
    run("evaluate", "labels", "--truth", write_scene("all.tif", PARTS), "--match", "none", "-o", "out")
    assert column("out/metrics.csv", "accuracy") == ["1", "1"]
    assert (
        "georeferenced"
        in run("evaluate", "labels", "--truth", save("all.png", PARTS[:, :48]), "-o", "out", code=1).stderr
    )


@pytest.mark.parametrize(
    ("mask", "values"),
    [(PARTS - 1, "0,1"), (PALETTE[PARTS - 1], "#283caa,#C84632"), (with_palette(PARTS - 1, PALETTE), "0,#c84632")],
)
def test_mask_values(run, mask, values):
    run("segment", save("a.png", IMAGE), "--masks", save("m.png", mask), "--mask-values", values, "-k", 1, "-o", "out")
    assert column("out/clusters.csv", "pixels", int) == [(~DISC).sum()]
    run("segment", "a.png", "--mask-values", values, "-o", "other", code=2)
