"""One scene in the forms that people have it."""

import io
import struct
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import PALETTE, UTM_33N, column, load, rows, save, save_tiff, scene, with_palette
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

import colorseg_cli as colorseg

RGB, PARTS = scene()
DEEP, GRAY, PLANES = RGB * np.uint16(257), PARTS * np.uint8(70), np.moveaxis(RGB, 2, 0)
HOLE = np.add.outer(np.arange(64), np.arange(96)) < 20
HIDDEN = np.where(HOLE[..., None], np.uint8([255, 0, 255]), RGB)
ALPHA = np.uint8(255) * ~HOLE
RGBA = np.dstack([HIDDEN, ALPHA])
INKS = np.dstack([255 - RGB, np.zeros_like(PARTS)])
ADOBE = imagecodecs.cms_profile("adobergb")


def write(path, data):
    Path(path).write_bytes(data)
    return path


def nodata(value):
    return [*UTM_33N, (42113, "s", 0, value, True)]


def pages(path, *parts):
    with tifffile.TiffWriter(path) as tiff:
        for array, photometric, kind in parts:
            tiff.write(array, photometric=photometric, subfiletype=kind, metadata=None)
    return path


def in_adobe_rgb():
    return ImageCms.profileToProfile(Image.fromarray(RGB), ImageCms.createProfile("sRGB"), io.BytesIO(ADOBE))


def frames(path, **options):
    return save(path, RGB, save_all=True, append_images=[Image.fromarray(RGB[::-1])], **options)


def heic(path):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(path, quality=95, chroma=444)
    return path


def padded_jpeg(path):
    data = Path(save(path, RGB, quality=95, subsampling=0)).read_bytes()
    return write(path, data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1))


COLOR = {
    **{f"plain.{ending}": lambda p: save(p, RGB) for ending in ("png", "bmp", "ppm", "gif", "jp2", "tif")},
    **{f"lossy.{ending}": lambda p: save(p, RGB, quality=95) for ending in ("jpg", "webp", "avif")},
    "lossy.heic": heic,
    "lossy progressive.jpg": lambda p: save(p, RGB, quality=95, progressive=True),
    "lossless.webp": lambda p: save(p, RGB, lossless=True),
    "opaque.png": lambda p: save(p, np.dstack([RGB, ALPHA | 255])),
    "really webp.png": lambda p: save(p, RGB, format="WEBP", lossless=True),
    "12 bits.png": lambda p: write(p, imagecodecs.png_encode(RGB * np.uint16(16))),
    "float levels.tif": lambda p: save_tiff(p, RGB.astype(np.float32)),
    "lossy padded.jpg": padded_jpeg,
    "lossy cmyk.jpg": lambda p: save(p, Image.frombytes("CMYK", (96, 64), INKS.tobytes()), quality=95),
    "lossy frames.mpo": lambda p: frames(p, quality=95),
    "lossy ycbcr.tif": lambda p: save_tiff(p, RGB, compression="jpeg"),
    "really png.jpg": lambda p: save(p, RGB, format="PNG"),
    "really tiff.png": lambda p: save_tiff(p, RGB),
    "palette.png": lambda p: save(p, with_palette(PARTS - 1, PALETTE)),
    "palette.tif": lambda p: save(p, with_palette(PARTS - 1, PALETTE)),
    "deep.png": lambda p: write(p, imagecodecs.png_encode(DEEP)),
    "deep.jp2": lambda p: write(p, imagecodecs.jpeg2k_encode(DEEP, codecformat="jp2")),
    "deep.ppm": lambda p: write(p, b"P6 96 64 65535\n" + DEEP.astype(">u2").tobytes()),
    "big-endian.tif": lambda p: save_tiff(p, DEEP, byteorder=">", compression="lzw"),
    "lzw.tif": lambda p: save_tiff(p, RGB, compression="lzw", predictor=True, tile=(16, 32)),
    "float.tif": lambda p: save_tiff(p, RGB / 255),
    "cmyk.tif": lambda p: save_tiff(p, INKS, "separated"),
    "infrared.tif": lambda p: save_tiff(p, np.dstack([RGB, GRAY - 70]), extrasamples=["unspecified"]),
    "planar.tif": lambda p: save_tiff(p, PLANES, planarconfig="separate"),
    "imagej.tif": lambda p: save_tiff(p, PLANES, None, imagej=True, metadata={"axes": "CYX"}),
    "imagej one page.tif": lambda p: save_tiff(p, PLANES, None, imagej=True, truncate=True, metadata={"axes": "CYX"}),
    "ome frames.tif": lambda p: save_tiff(
        p, np.stack([PLANES, PLANES[::-1]], 1), "minisblack", ome=True, metadata={"axes": "CZYX"}
    ),
    "thumbnail first.tif": lambda p: pages(p, (RGB[::4, ::4], "rgb", 1), (RGB, "rgb", 0)),
    "frames.tif": lambda p: pages(p, (RGB, "rgb", 0), (RGB[::-1], "rgb", 0)),
    "frames.gif": frames,
    "frames.png": frames,
    "adobe.png": lambda p: save(p, in_adobe_rgb(), icc_profile=ADOBE),
    "adobe.tif": lambda p: save(p, in_adobe_rgb(), icc_profile=ADOBE),
    "broken profile.png": lambda p: save(p, RGB, icc_profile=ADOBE[:100]),
    **{name: lambda p: save(p, RGB) for name in ("imageio:x.png", "<video0>.png", "http:/x.png")},
}
WITH_HOLE = {
    "alpha.png": lambda p: save(p, RGBA),
    "deep alpha.png": lambda p: write(p, imagecodecs.png_encode(RGBA * np.uint16(257))),
    "clear entry.png": lambda p: save(p, with_palette(PARTS * ~HOLE, [(9, 9, 9), *PALETTE]), transparency=0),
    "alpha.webp": lambda p: save(p, RGBA, lossless=True, exact=True),
    "alpha.jp2": lambda p: save(p, RGBA),
    "alpha.tif": lambda p: save_tiff(p, RGBA, extrasamples=["unassalpha"]),
    "premultiplied.tif": lambda p: save_tiff(
        p, np.dstack([RGB, ALPHA]) // 2 * ~HOLE[..., None], extrasamples=["assocalpha"]
    ),
    "color key.png": lambda p: save(p, HIDDEN, transparency=(255, 0, 255)),
    "clear entry.gif": lambda p: save(p, with_palette(PARTS * ~HOLE, [(9, 9, 9), *PALETTE]), transparency=0),
    "nan.tif": lambda p: save_tiff(p, np.where(HOLE[..., None], [np.nan, 0, 0], RGB / 255)),
    "nodata.tif": lambda p: save_tiff(
        p, np.where(HOLE[..., None], 40, RGB), extratags=nodata("40")
    ),  # one band of part 1
    "undeclared fill.tif": lambda p: save_tiff(p, np.where(HOLE[..., None], -9999, RGB / 255)),
    "mask page.tif": lambda p: pages(p, (HIDDEN, "rgb", 0), (~HOLE, "mask", 4)),
}
SHADES = {
    "gray.png": lambda p: save(p, GRAY),
    "lossy.jpg": lambda p: save(p, GRAY, quality=95),
    "as color.png": lambda p: save(p, np.dstack([GRAY] * 3)),
    "with alpha.png": lambda p: save(p, np.dstack([GRAY, ALPHA | 255])),
    "big-endian.tif": lambda p: save_tiff(p, GRAY * np.uint16(257), "minisblack", byteorder=">"),
    "deep.png": lambda p: save(p, GRAY * np.uint16(257)),
    "deep.pgm": lambda p: save(p, GRAY * np.uint16(257)),
    "miniswhite.tif": lambda p: save_tiff(p, 255 - GRAY, "miniswhite"),
}
UNSCALED = {
    "dim.png": lambda p: write(p, imagecodecs.png_encode(RGB + np.uint16(256))),
    "dim.jp2": lambda p: write(p, imagecodecs.jpeg2k_encode(RGB + np.uint16(256), codecformat="jp2")),
    "signed.tif": lambda p: save_tiff(p, RGB * np.int16(40) - 3000),
    "bare array.tif": lambda p: tifffile.imwrite(p, np.dstack([DEEP, DEEP])) or p,
}


def check(run, path, parts, colors=None):
    run("segment", path, "-k", 3, "-o", "out")
    (row,) = rows("out/images.csv")
    assert (load(f"out/{row['labels']}") == parts).mean() >= (0.98 if "lossy" in path else 1)
    if colors is not None:
        assert_allclose(
            [list(bytes.fromhex(color[1:])) for color in column("out/clusters.csv", "color")],
            colors,
            atol=10 if "lossy" in path else 2,
        )
    assert ("first" in row["note"]) == ("frames" in path)


@pytest.mark.parametrize("name", COLOR)
def test_color(run, name):
    check(run, COLOR[name](name), PARTS, PALETTE)


@pytest.mark.parametrize("name", WITH_HOLE)
def test_no_data(run, name):
    check(run, WITH_HOLE[name](name), PARTS * ~HOLE, PALETTE)


@pytest.mark.parametrize("name", SHADES)
def test_gray(run, name):
    check(run, SHADES[name](name), PARTS, [[70] * 3, [140] * 3, [210] * 3])


@pytest.mark.parametrize("name", UNSCALED)
def test_data_without_a_conventional_white(run, name):
    run("segment", UNSCALED[name](name), "-k", 3, "-o", "labels.png")
    assert colorseg.evaluate(load("labels.png"), PARTS)["kappa"] == 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["lossy.jpg", "lossy.webp", "lossy.avif", "palette.png", "plain.tif"])
def test_orientation(run, orientation, form):
    exif = Image.Exif()
    exif[274] = orientation
    save(form, with_palette(PARTS - 1, PALETTE) if "palette" in form else RGB, exif=exif.tobytes())
    check(run, form, np.asarray(ImageOps.exif_transpose(Image.open(save("parts.png", PARTS, exif=exif)))))


@pytest.mark.parametrize("ending", ["png", "tif", "pbm", "bmp"])
def test_black_and_white(run, ending):
    run("segment", save(f"a.{ending}", HOLE), "-o", "labels.png")
    assert_array_equal(load("labels.png"), HOLE + 1)


def test_a_declared_stack_is_not_taken_for_bands(tmp_path):
    path = save_tiff(tmp_path / "a.tif", np.stack([GRAY.T] * 70), "minisblack", metadata={"axes": "TYX"})
    assert colorseg.read(path).whole().pixels.shape == (96, 64, 1)


def test_band_choice(run):
    save_tiff(
        "a.tif",
        np.dstack([np.random.default_rng(0).integers(0, 256, PARTS.shape, np.uint8), RGB[..., ::-1]]),
        "minisblack",
        planarconfig="contig",
    )
    run("segment", "a.tif", "--set", "bands=4,3,2", "-o", "out")
    assert column("out/clusters.csv", "color") == ["#" + color.tobytes().hex() for color in PALETTE]
    assert "only 4" in run("segment", "a.tif", "--set", "bands=5", "-o", "out", code=1).stderr


def test_a_nodata_value_of_the_users(run):
    run("segment", save("a.png", RGB * ~HOLE[..., None]), "--set", "nodata=0", "-o", "labels.png")
    assert_array_equal(load("labels.png"), PARTS * ~HOLE)


def test_one_nan_pixel(run):
    image, parts = RGB / 255, PARTS.copy()
    image[3, 4, 1], parts[3, 4] = np.nan, 0
    check(run, save_tiff("a.tif", image), parts, PALETTE)


def test_all_transparent_gives_zeros_and_a_warning(run):
    result = run(
        "segment", save("a.png", RGBA * np.uint8([1, 1, 1, 0])), "-o", "out", "-q", "--set", "memberships=true"
    )
    assert "warning: a.png: no pixel holds data" in result.stderr
    assert not load("out/labels/a.png").any()
    assert (column("out/images.csv", "clusters"), rows("out/clusters.csv")) == (["0"], [])


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp", "gif", "bmp", "ppm", "jp2", "avif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_file_that_is_still_being_copied_fails_now_and_is_done_later(run, ending, kept):
    path = save(f"in/a.{ending}", scene(noise=9)[0])
    data = Path(path).read_bytes()
    write(path, data[: int(kept * len(data))])
    assert f"error: a.{ending}: " in run("segment", "in", "-o", "out", code=1).stderr
    assert column("out/images.csv", "status") == ["failed"]
    write(path, data)
    run("segment", "in", "-o", "out")
    assert column("out/images.csv", "status") == ["ok"]


def test_a_cut_jpeg_with_an_end_marker_is_not_padded_with_gray(run):
    data = Path(save("a.jpg", scene(noise=9)[0])).read_bytes()
    assert (
        "damaged"
        in run("segment", write("a.jpg", data[: len(data) * 2 // 3] + b"\xff\xd9"), "-o", "out", code=1).stderr
    )


def test_the_pixel_limit_is_checked_on_the_header(run):
    data = bytearray(Path(save("a.png", RGB)).read_bytes())
    assert "megapixels" in run("segment", "a.png", "--set", "max_megapixels=0.001", "-o", "out", code=1).stderr
    for side, complaint in (
        (30_000, "past the limit of 500 megapixels"),
        (16_000, "damaged"),
    ):  # Pillow would refuse both
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
        assert complaint in run("segment", write("a.png", data), "-o", "out", code=1).stderr


def test_heic_without_its_extra_says_what_to_install(run, monkeypatch):
    heic("a.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "pip install '.[heic]'" in run("segment", "a.heic", "-o", "out", code=1).stderr


def test_masks(run):
    save("in/a.png", HIDDEN)
    save("in/a_roi.png", ALPHA)
    run("segment", "in", "--masks", "in", "--mask-suffix", "_roi", "-o", "out")
    assert_array_equal(load("out/labels/a.png"), PARTS * ~HOLE)
    run("segment", "in", "-c", "out/config.yaml", "-o", "again")
    assert rows("again/clusters.csv") == rows("out/clusters.csv")
    save("in/a_roi.png", ALPHA | 1)
    run("segment", "in", "-c", "out/config.yaml", "-o", "out")
    assert load("out/labels/a.png").all()


@pytest.mark.parametrize(
    ("name", "mask", "cause"),
    [("a.jpg", ALPHA, "JPEG"), ("a.png", ALPHA[1:], "96x63"), ("b.png", ALPHA, "no mask named a")],
)
def test_bad_masks(run, name, mask, cause):
    save(f"masks/{name}", mask)
    assert cause in run("segment", save("a.png", RGB), "--masks", "masks", "-o", "out", code=1).stderr
