"""`colorseg review`: what it writes. `tests/writing/pages` opens it in a browser."""

import base64
import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, UTM_33N, addresses, column, contents, load, save, save_tiff, scene
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms
from PIL.ImageOps import exif_transpose

from colorseg_cli.batch.review import pictures, stored
from colorseg_cli.inputs.discovery import find_inputs
from colorseg_cli.reading import image as reading
from colorseg_cli.writing.pages.pyramid import Pyramid
from colorseg_cli.writing.pages.tiles import map_part

MODEL = ROOT / "tests/stored/v1/model.json"  # blue, red and green


def page_data(folder):
    return json.loads(re.search(r'id="data".*?>(.*?)</script>', Path(folder, "review.html").read_text())[1])


def shown(folder="out"):
    """The page's images by name, in its order, each with its values by column."""
    data = page_data(folder)
    names = [each["name"] for each in data["columns"]]
    return {each["name"]: {**each, **dict(zip(names, each["values"], strict=True))} for each in data["images"]}


def picture(name, step=None):
    """Join the tiles of one step, by default the finest."""
    image = shown()[name]
    pyramid, tiles = Pyramid(**image["pyramid"]), {}
    for address in addresses(pyramid):
        if address.step == (step or pyramid.steps[0]):
            script = Path(f"out/review_files/{image['key']}-{address.name}.js").read_text()
            for part, text in json.loads(re.search("{.*}", script)[0]).items():
                tiles.setdefault(part, {}).setdefault(address.row, []).append(base64.b64decode(text))
    parts = {
        part: np.vstack(
            [np.hstack([exif_transpose(Image.open(io.BytesIO(tile))) for tile in row]) for row in rows.values()]
        )
        for part, rows in tiles.items()
    }
    return {"photo": None, "jpeg": tiles.get("photo", {0: [b""]})[0][0], **parts}


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.fixture
def out(run, photos):
    run("segment", "in", "--model", MODEL, "-o", "out")


def test_shares_ratios_and_scores_are_the_tables(run, out):
    save("truth/b.png", scene(5)[1])
    run("measure", "out", "--ratio", "warm=red/red+green", "-o", "out")
    run("evaluate", "out", "--truth", "truth", "-o", "scores")
    run("review", "out", "--scores", "scores", "--ratio", "again=red/red+green", "--truth", "truth")
    assert next(iter(shown())) == "b.png"
    images = [shown()[f"{name}.png"] for name in "abc"]
    for name, expected in {
        "red": column("out/clusters.csv", "fraction", float)[1::3],
        "warm": column("out/ratios.csv", "warm", float),
        "again": column("out/ratios.csv", "warm", float),
        "miou": column("scores/metrics.csv", "miou", float),
    }.items():
        assert [image[name] for image in images] == pytest.approx(expected, rel=1e-5)
    assert_array_equal(picture("b.png")["labels"], load("out/labels/b.png"))
    assert len(set(zip(picture("b.png")["truth"].flat, scene(5)[1].flat, strict=True))) == 3


def test_counts_of_objects_are_no_percentages(run, out):
    run("evaluate", "out", "--truth", "truth", "--objects", "red", "--ratio", "r=red/blue", "-o", "out")
    run("review", "out")
    columns = {each["name"]: (each["percent"], each["lowestFirst"]) for each in page_data("out")["columns"]}
    expected = {"objects_found": (False, False), "object_f1": (False, True), "r_error": (True, False)}
    assert {name: columns[name] for name in expected} == expected


def test_an_image_with_zones_goes_by_its_highest(run, out):
    run("measure", "out", "--ratio", "r=red/blue+red", "--zones", "grid:2x2", "-o", "zones")
    run("review", "out", "--measures", "zones")
    values = column("zones/ratios.csv", "r", float)[:4]
    assert [value for _, _, value in shown()["a.png"]["zones"]] == pytest.approx(values, rel=1e-5)
    assert shown()["a.png"]["r (highest zone)"] == pytest.approx(max(values), rel=1e-5)


def test_the_doubtful_come_first(run, photos):
    run("fit", "in", "-k", 3, "-o", "m.json")
    Path("in/z-broken.png").write_text("no image")
    save("in/y-other.png", np.full((20, 30, 3), (255, 0, 255), np.uint8))
    run("segment", "in", "--model", "m.json", "-o", "out", code=1)
    save("in/c.png", scene(9)[0])
    run("review", "out")
    flags = [(name, image["flags"]) for name, image in shown().items()]
    assert flags[:3] == [("z-broken.png", ["failed"]), ("y-other.png", ["suspect"]), ("c.png", ["stale"])]
    assert "not an image" in shown()["z-broken.png"]["notes"][0]


def test_a_rerun_draws_only_what_changed(run, out):
    run("review", "out")
    first = contents("out")
    probe = "import sys; from colorseg_cli.commands.main import cli; cli(['review', 'out'], standalone_mode=False)"
    rerun = subprocess.run([sys.executable, "-c", f"{probe}; assert 'numpy' not in sys.modules"], capture_output=True)
    assert (rerun.returncode, b"3 unchanged" in rerun.stderr) == (0, True), rerun.stderr
    assert contents("out") == first

    save("in/a.png", scene(9)[0])
    run("segment", "in", "--model", MODEL, "-o", "out")
    assert not os.path.exists("out/review.html")
    assert "1 done, 2 unchanged" in run("review", "out").stderr
    assert_array_equal(picture("a.png")["labels"], scene(9)[1])
    assert len(os.listdir("out/review_files")) == 3
    os.remove(f"out/review_files/{shown()['b.png']['key']}-1-0-0.js")
    assert "1 done, 2 unchanged" in run("review", "out").stderr


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_corrected_label_map_is_counted_again_and_loses_its_scores(run, out, mode):
    run("evaluate", "out", "--truth", "truth", "-o", "out")
    os.utime("out/metrics.csv", (0, 0))
    labels = load("out/labels/a.png").copy()
    labels[:32], labels[32:48], labels[48:] = 0, 2, 7
    save("out/labels/a.png", Image.fromarray(labels).convert(mode))
    assert "a.png" in run("review", "out").stderr
    image = shown()["a.png"]
    assert [image[key] for key in ("flags", "blue", "red", "label 7", "miou")] == [["corrected"], 0, 0.5, 0.5, None]
    assert shown()["b.png"]["miou"] == 1
    assert_array_equal(picture("a.png")["labels"], labels)


def test_what_cannot_be_shown_is_named_and_the_rest_is(run, out):
    shutil.copy("in/a.png", "out/labels/a.png")
    save("in/b.png", scene(shape=(30, 40))[0])
    os.remove("out/labels/c.png")
    messages = run("review", "out", code=1).stderr
    assert re.search(r"a.png: the label map .* no label.*b.png: the input .* 40x30.*c.png: the label", messages, re.S)
    assert "labels" not in picture("a.png")
    assert picture("b.png")["photo"] is None
    assert difference(picture("c.png")["photo"], load("in/c.png")) < 8


def test_inputs_that_are_gone(run, out):
    os.remove("in/a.png")
    run("review", "out")
    os.remove("in/b.png")
    run("review", "out", "--force")
    assert [shown()[f"{name}.png"]["flags"] for name in "abc"] == [["gone"], ["gone"], []]
    assert picture("a.png")["photo"] is None
    assert_array_equal(picture("a.png")["labels"], scene(0)[1])
    assert difference(picture("b.png")["photo"], scene(1)[0]) < 8


def test_a_folder_of_release_1(run):
    shutil.copytree(ROOT / "tests/stored/v1", "v1")
    run("review", "v1/out")
    assert shown("v1/out")["gone.png"]["red"] == 0.203125


def test_inputs_that_no_browser_shows(run, monkeypatch):
    rgb, parts = scene(shape=(128, 192))
    deep = rgb.astype(np.uint16) * 257
    save_tiff("in/deep.tif", deep)
    save_tiff("in/float.tif", rgb.astype(np.float32) / 255)
    save_tiff("in/bands.tif", np.tile(deep, 2), "minisblack", planarconfig="contig", extratags=UTM_33N, tile=(32, 32))
    save("in/gray.png", rgb[..., 1])
    monkeypatch.setattr(reading, "STREAM_ABOVE", 0)
    run("segment", "in", "-k", 3, "-o", "out")
    run("review", "out")
    for name in ("deep.tif", "float.tif"):
        assert difference(picture(name)["photo"], rgb) < 4
        assert_array_equal(picture(name)["labels"], parts)
    assert difference(picture("gray.png")["photo"], rgb[..., 1:2]) < 4
    assert_array_equal(picture("bands.tif")["labels"], load("out/labels/bands.tif"))
    means = [picture("bands.tif")["photo"][parts == part].mean(axis=0) for part in (1, 2, 3)]
    assert min(np.linalg.norm(np.diff([*means, means[0]], axis=0), axis=1)) > 100


def test_band_files_are_shown_as_one_scene(run):
    rgb = scene()[0]
    for band, ending in enumerate(("_r", "_g", "_b")):
        save(f"in/a{ending}.png", rgb[..., band])
    run("segment", "in", "--stack", "_r,_g,_b", "-k", 3, "-o", "out")
    run("review", "out")
    (name,) = shown()
    assert (shown()[name]["flags"], shown()[name]["original"]) == ([], "")
    assert difference(picture(name)["photo"], rgb) < 6


@pytest.mark.parametrize("orientation", [None, 3, 6])
@pytest.mark.parametrize("shape", [(90, 120), (70, 1100), (300, 2100)])
def test_a_jpeg_lies_under_its_labels_and_tells_no_place(run, monkeypatch, orientation, shape):
    monkeypatch.setattr(stored, "MOST_SIDE_AS_IS", 2048)
    exif = Image.Exif()
    exif.update({274: orientation, 270: "my garden"} if orientation else {})
    save("in/a.jpg", scene(shape=shape)[0], exif=exif if orientation else b"", comment="my garden")
    with open("in/a.jpg", "ab") as file:
        file.write(b"a video of my garden\xff\xd9")
    run("segment", "in", "--model", MODEL, "-o", "out", "--no-preview")
    run("review", "out")
    for step in shown()["a.jpg"]["pyramid"]["steps"]:
        parts = picture("a.jpg", step)
        assert_array_equal(parts["labels"], load("out/labels/a.png")[::step, ::step])
        assert np.mean(np.array([2, 3, 1])[parts["photo"].argmax(axis=2)] == parts["labels"]) > 0.95
        assert b"my garden" not in parts["jpeg"]


def test_small_plain_jpegs_need_no_decoding(run):
    save("in/a.jpg", scene()[0])
    run("segment", "in", "--model", MODEL, "-o", "out")
    probe = "import sys; from colorseg_cli.commands.main import cli; cli(['review', 'out'], standalone_mode=False)"
    subprocess.run([sys.executable, "-c", f"{probe}; assert 'numpy' not in sys.modules"], check=True)
    assert picture("a.jpg")["jpeg"] == Path("in/a.jpg").read_bytes()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_only_whole_unfiltered_label_maps_are_taken_as_they_are(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(stored, "INFLATED_BYTES", 100)
    values = (np.add.outer(np.arange(40), np.arange(70)) * 201).astype(dtype)
    data, path = map_part(values), tmp_path / "a.png"
    path.write_bytes(data)
    lines = np.frombuffer(b"".join(stored.PlainPng.of(path).lines()), np.uint8).reshape(40, -1)
    assert_array_equal(lines[:, 1:].view(f">u{values.itemsize}"), values)
    for damaged in (data[:20], data[:-60], data[:-60] + bytes(60)):
        path.write_bytes(damaged)
        assert stored.PlainPng.of(path) is None
    assert stored.PlainPng.of(save(path, values, optimize=True)) is None


def test_the_longest_images_are_reduced_first():
    slide, scene, photo, small = (8000, 8000), (20_000, 20_000), (3000, 4000), (321, 481)
    assert pictures.steps_within_limit([slide, scene, *[photo] * 100]) == [1] * 102
    assert pictures.steps_within_limit([slide, photo, *[scene] * 5]) == [1, 1, *[2] * 5]
    assert pictures.steps_within_limit([small, slide, *[photo] * 5000]) == [1, 4, *[2] * 5000]


@pytest.mark.parametrize("progressive", [False, True])
def test_a_camera_photo_is_not_encoded_again(run, progressive):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    save("in/a.jpg", scene(shape=(60, 4000))[0], icc_profile=profile, progressive=progressive)
    run("segment", "in", "--model", MODEL, "-o", "out", "--no-preview")
    run("review", "out")
    assert picture("a.jpg")["jpeg"] == Path("in/a.jpg").read_bytes()
    assert len(os.listdir("out/review_files")) == 2


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_limit_on_space_is_stated_and_can_be_lifted(run, monkeypatch, name):
    monkeypatch.setattr(pictures, "MOST_MEGAPIXELS", 0.1)
    save(f"in/{name}", scene(shape=(101, 2101))[0])
    run("segment", "in", "--model", MODEL, "-o", "out", "--no-preview")
    for options, step in (((), 2), (["--full-size"], 1)):
        run("review", "out", *options)
        assert_array_equal(picture(name)["labels"], load("out/labels/a.png")[::step, ::step])
        assert difference(picture(name)["photo"], load(f"in/{name}")[::step, ::step]) < 4
        assert ("1 image is shown with fewer pixels" in Path("out/review.html").read_text()) == (step > 1)


@pytest.mark.parametrize("options", [(), ("--ratio", "r=red/blue"), ("--truth", "truth")])
def test_a_run_in_which_every_image_failed_has_a_page(run, photos, options):
    for name in "abc":
        Path(f"in/{name}.png").write_text("no image")
    run("segment", "in", "--model", MODEL, "-o", "out", code=1)
    run("review", "out", *options)
    assert [image["flags"] for image in shown().values()] == [["failed"]] * 3


def test_its_files_are_no_inputs_and_replace_nobody_elses(run, out):
    Path("out/review.html").write_text("mine")
    assert "in the way" in run("review", "out", code=2).stderr
    assert Path("out/review.html").read_text() == "mine"
    os.remove("out/review.html")
    mine = [save("out/review_files/mine.png", scene()[0]), "out/review_files/abc.js", "out/ratios.csv"]
    for path in mine[1:]:
        Path(path).write_text("mine")
    run("review", "out")
    assert all(map(os.path.exists, mine))
    assert [file.name for file in find_inputs(["out"])] == ["review_files/mine.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in", "not an output folder"),
        ("out --ratio r=rust/red", "the classes are blue (1), red (2), green (3)"),
        ("out --scores in", "no in/metrics.csv"),
        ("out --truth truth --truth-suffix _mask", "no file in truth"),
    ],
)
def test_refusals(run, out, arguments, message):
    assert message in run("review", *arguments.split(), code=2).stderr
    assert not os.path.exists("out/review.html")
