"""`colorseg paint` as its page uses it."""

import json
import os
import resource
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PALETTE, UTM_33N, column, load, save, save_tiff, scene
from painter import started

NAMES = "--names", "water,rust,moss"
PLACES = {1: [(60, 8), (88, 10), (90, 30)], 2: [(5, 6), (22, 24)], 3: [(60, 42), (66, 48)]}  # in every scene


def paint_all(painter, image=0, **more):
    return [painter.paint(image, paint, *points, **more) for paint, points in PLACES.items()]


def segmented(run, model, image, *options):
    run("segment", image, "--model", model, "-o", "labels.png", "--force", *options)
    return load("labels.png")


def classes_in(path, key="name"):
    return [each[key] for each in json.loads(Path(path).read_text())["classes"]]


def test_the_saved_model_is_the_one_on_the_screen_and_fit_repeats_it(run, photos):
    save("in/d.png", np.linspace(PALETTE[0], PALETTE[1], 96).astype(np.uint8)[None].repeat(64, 0))
    with started("in", "-o", "m.json", *NAMES, "--ratio", "rusty=rust/rust+moss", "--ratio", "odd=x/moss") as painter:
        painter.paint(0, 1, *PLACES[1])
        assert painter.settled()["model"] is None
        assert not Path("m.json").exists()
        painter.ask("/images/2")
        paint_all(painter, 1, seen=[2])
        shown = painter.whole(2)
        assert np.mean(shown == scene(2)[1]) > 0.9
        assert np.array_equal(shown, segmented(run, "m.json", "in/c.png"))

        numbers, counts = painter.ask("/images/2/numbers"), np.bincount(shown.ravel())
        assert numbers["shares"] == pytest.approx({str(each): counts[each] / shown.size for each in PLACES})
        assert [each["value"] for each in numbers["ratios"]] == [counts[2] / counts[2:].sum(), None]

        shown, unsure = painter.whole(3)[32], painter.whole(3, "unsure")[32]
        assert abs(unsure.argmax() - np.argmax(shown != shown[0])) <= 2  # where one color has faded into another
        assert unsure.max() > 200 > 20 > unsure[[0, -1]].max()

        painter.process.send_signal(signal.SIGINT)
        assert "colorseg segment in --model m.json -o out" in painter.process.stdout.read()
        assert painter.process.wait() == 0

    assert sorted(os.listdir("m.strokes")) == [
        "a.png.strokes",
        "b.png.strokes",
        "c.png.strokes",
        "colorseg-strokes.json",
    ]
    run("fit", "in", "--truth", "m.strokes", "-o", "fitted.json")
    live, fitted = (json.loads(Path(path).read_text()) for path in ("m.json", "fitted.json"))
    assert (fitted["classes"], fitted["perceptron"]) == (live["classes"], live["perceptron"])


def test_all_goes_on_after_a_kill(photos):
    with started("in", "-o", "m.json", *NAMES) as painter:
        paint_all(painter, 1)
        right = painter.whole(1)
        wrong = painter.paint(1, 2, (5, 40), (40, 60), size=15)
        assert not np.array_equal(painter.whole(1), right)
        painter.ask("/classes/2", {"name": "=rost <b>", "color": "#102030"})
        painter.undo(1, wrong)
        before, port = painter.ask("/images/1/strokes"), painter.port
    with started("in", "-o", "m.json", *NAMES) as painter:
        assert painter.port == port
        assert b'"first":1' in painter.send("/").content
        assert painter.ask("/images/1/strokes") == before
        assert np.array_equal(painter.whole(1), right)
        assert classes_in("m.json") == ["water", "=rost <b>", "moss"]
        painter.undo(1, wrong, undone=False)
        assert not np.array_equal(painter.whole(1), right)

        stroke = before["strokes"][0]
        painter.ask("/images/1/strokes", {"stroke": stroke, "seen": []})  # as after an answer that was lost
        assert len(painter.ask("/images/1/strokes")["strokes"]) == 4
        painter.ask("/classes/2/remove", {})
        assert set(np.unique(painter.whole(1))) == {1, 3}
        assert classes_in("m.json") == ["water", "moss"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_loses_nothing_and_is_reported(photos):
    def allow(size):
        resource.prlimit(painter.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with started("in", "-o", "m.json", *NAMES) as painter:
        paint_all(painter)
        number = painter.settled()["model"]["number"]
        files = {path: path.read_bytes() for path in [Path("m.json"), *Path("m.strokes").iterdir()]}
        allow(100)
        stroke = {"stroke": {"id": "late", "paint": 1, "size": 3, "points": [5, 60, 20, 60]}, "seen": []}
        assert painter.send("/images/0/strokes", stroke).status == 507
        assert len(painter.ask("/images/0/strokes")["strokes"]) == 3
        assert {path: path.read_bytes() for path in [Path("m.json"), *Path("m.strokes").iterdir()]} == files

        allow(2000)  # room for the stroke, but not for the model
        painter.ask("/images/0/strokes", stroke)
        state = painter.settled()
        assert state["problem"].startswith("m.json: ")
        assert (state["model"]["number"], Path("m.json").read_bytes()) == (number, files[Path("m.json")])
        allow(resource.RLIM_INFINITY)
        assert painter.until(lambda state: not state["problem"])["model"]["number"] == number + 1


def test_other_peoples_files_are_not_replaced(run, photos):
    run("fit", "in", "-k", "3", "-o", "m.json")
    Path("notes.json").write_text("{}")
    fitted = Path("m.json").read_bytes()
    assert "--force" in run("paint", "in", "-o", "m.json", code=2).stderr
    assert "in the way" in run("paint", "in", "-o", "notes.json", "--force", code=2).stderr
    assert "other files" in run("paint", "in", "-o", "new.json", "--strokes", "truth", code=2).stderr
    with started("in", "-o", "m.json", "--force", *NAMES) as painter:
        paint_all(painter)
        painter.settled()
        assert classes_in("m.json") == ["water", "rust", "moss"]
        Path("m.json").write_bytes(fitted)
        paint_all(painter, 1)
        assert "another program" in painter.settled()["problem"]
    assert Path("m.json").read_bytes() == fitted


def test_a_model_does_not_lose_what_it_learned_unasked(run, photos):
    with started("in", "-o", "m.json", "--truth", "truth/a.png", *NAMES) as painter:
        paint_all(painter, 1)
        painter.settled()
    assert "--truth" in run("paint", "in", "-o", "m.json", code=2).stderr
    assert "other images (b.png)" in run("paint", "in/a.png", "--truth", "truth", "-o", "m.json", code=2).stderr


def test_results_of_another_model_are_corrected_and_that_stays(run, photos):
    run("fit", "in", "--truth", "truth", *NAMES, "--set", "learner=prototypes", "-o", "m.json")
    save("in/d.png", scene(3, noise=60)[0])
    run("segment", "in", "--model", "m.json", "-o", "out")
    model, expected = Path("m.json").read_bytes(), load("out/labels/d.png").copy()
    with started("out") as painter:
        assert np.array_equal(painter.whole(0), expected)  # the most doubtful comes first
        painter.ask("/images/0/strokes", {"stroke": {"id": "a", "paint": 3, "boxes": [0, 0, 9, 5]}, "seen": []})
        assert "just changed" in painter.refusal("/images/0/keep", {"model": 7})
        painter.ask("/images/0/keep", {"model": 1})
        expected[:5, :9] = 3
        assert np.array_equal(load("out/labels/d.png"), expected)
        assert column("out/images.csv", "corrected") == ["no", "no", "no", "yes"]

    expected[60:] = 2
    save("out/labels/d.png", expected)  # in an editor
    with started("out") as painter:
        assert np.array_equal(painter.whole(0), expected)
        spot = painter.ask("/classes", {"name": "spot"})
        painter.paint(0, spot, (50, 30), size=1)
        painter.ask("/images/0/keep", {"model": 1})
        expected[30, 50] = 4
        assert np.array_equal(load("out/labels/d.png"), expected)
        assert "by its name" in painter.refusal("/classes/1", {"name": "lake", "color": "#000000"})
    assert Path("m.json").read_bytes() == model
    assert column("out/clusters.csv", "class")[-1] == "spot"

    with started("out", "-o", "new.json") as painter:
        painter.paint(1, 1, *PLACES[1])
        painter.paint(1, 2, *PLACES[2])
        assert painter.settled()["model"]["origin"] == "run"
        painter.paint(1, 3, *PLACES[3])
        assert painter.settled()["model"]["origin"] == "quick"
    assert Path("m.json").read_bytes() == model


def test_a_large_scene_in_band_files_shows_what_segment_makes_of_it(run):
    image, parts = scene(noise=6, shape=(1100, 700))
    for band, plane in enumerate(np.moveaxis(image, 2, 0)[[0, 1, 2, 0]] * np.uint16(40), 1):
        save_tiff(f"in/s_B{band}.tif", plane, "minisblack", tile=(64, 64), extratags=UTM_33N)
    streaming = (
        "import colorseg_cli.reading.image as i; i.STREAM_ABOVE = 0; import colorseg_cli.__main__ as m; m.main()"
    )
    options = "--stack", "_B1,_B2,_B3,_B4", "--set", "learner=features"
    with started("in", "-o", "m.json", *NAMES, *options, command=[sys.executable, "-c", streaming]) as painter:
        assert painter.ask("/images/0")["streamed"]
        for paint, points in PLACES.items():
            painter.paint(0, paint, *(np.array(points) * (7, 17)), size=21)
        shown = painter.whole(0)
        assert np.mean(shown == parts) > 0.9
        assert np.array_equal(painter.whole(0, step=4), shown[::4, ::4])
        painter.until(lambda _: painter.ask("/images/0/numbers")["surveyed"] == 1)
        assert painter.ask("/images/0/numbers")["shares"]["2"] == pytest.approx(np.mean(shown == 2), abs=0.01)
        assert painter.whole(0, "photo", 2).shape == (550, 350, 3)
    run("segment", "in", "--model", "m.json", "-o", "labels.tif")
    assert np.mean(load("labels.tif") == shown) > 0.9999


def test_pretrained_features_serve_too(run, photos, real_backbone):
    with started("in", "-o", "m.json", "--pretrained", *NAMES) as painter:
        paint_all(painter)
        shown = painter.whole(1)
    assert "pretrained" in json.loads(Path("m.json").read_text())
    assert np.mean(shown == segmented(run, "m.json", "in/b.png")) > 0.999


def test_strokes_add_to_masks_and_cover_them(run, photos):
    os.remove("truth/b.png")
    os.remove("truth/c.png")
    mask = Path("truth/a.png").read_bytes()
    with started("in", "-o", "m.json", "--truth", "truth", "--names", "water,rust,moss,spot") as painter:
        assert np.mean(painter.whole(2) == scene(2)[1]) > 0.9
        assert np.array_equal(painter.whole(0, "truth") - 1, scene(0)[1])
        painter.paint(0, 4, (62, 45), size=40)
        assert painter.whole(0)[45, 62] == 4
        painter.ask("/classes/1", {"name": "lake", "color": "#000000"})
        assert "truth has" in painter.refusal("/classes/1/remove", {})
        painter.settled()
    assert classes_in("m.json") == ["lake", "rust", "moss", "spot"]
    assert classes_in("m.json", "value") == ["1", "2", "3", "spot"]
    assert Path("truth/a.png").read_bytes() == mask
    run("fit", "in", "--truth", "truth", "--truth", "m.strokes", "-o", "fitted.json")
    assert classes_in("fitted.json") == classes_in("m.json")


def test_a_longer_training_is_cancelled_kept_and_left(run, photos):
    with started("in", "-o", "m.json", *NAMES) as painter:
        paint_all(painter)
        painter.settled()
        quick = Path("m.json").read_bytes()
        painter.ask("/full/start", {})
        painter.ask("/full/end", {"keep": False})
        assert painter.settled()["full"] is None

        painter.ask("/full/start", {})
        full = painter.until(lambda state: state["full"]["result"] or state["full"]["error"])["full"]
        assert not full["error"]
        assert Path("m.json").read_bytes() == quick
        painter.ask("/full/end", {"keep": True})
        assert painter.settled()["model"]["origin"] == "full"
        kept = Path("m.json").read_bytes()
    with started("in", "-o", "m.json") as painter:
        assert np.array_equal(painter.whole(1), segmented(run, "m.json", "in/b.png"))
        stroke = painter.paint(1, 1, *PLACES[1])
        assert painter.settled()["model"]["origin"] == "quick"
        painter.undo(1, stroke)
        painter.settled()
        assert Path("m.json").read_bytes() == kept
        painter.ask("/full/end", {"keep": False})
        assert painter.settled()["model"]["origin"] == "quick"


def test_a_fill_takes_a_region_and_the_most_doubtful_image_is_found(photos):
    save("in/d.png", np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))
    Path("in/broken.png").write_bytes(b"\x89PNG")
    with started("in", "-o", "m.json", *NAMES) as painter:
        boxes = np.reshape(painter.ask("/images/0/region", {"x": 10, "y": 10, "step": 1}), (-1, 4))
        filled = np.zeros((64, 96), bool)
        for left, top, right, bottom in boxes:
            filled[top:bottom, left:right] = True
        assert not (filled & (scene(0)[1] != 2)).any()
        assert filled.sum() > 0.9 * np.sum(scene(0)[1] == 2)

        assert painter.send("/images/2").status == 422
        paint_all(painter)
        painter.whole(0)
        assert any(painter.ask("/images/0/doubtful", {"seen": []}) == 4 for _ in range(20))
        assert painter.ask("/images/0/doubtful", {"seen": [4]}) not in (0, 4)
