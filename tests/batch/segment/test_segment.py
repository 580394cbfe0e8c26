"""`colorseg segment`: what it writes, and how it keeps a folder up to date."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, column, contents, load, rows, save, scene
from numpy.testing import assert_allclose, assert_array_equal

IMAGE, PARTS = scene()


def assert_tables_describe(folder):
    listed = [row for row in rows(f"{folder}/images.csv") if row["status"] == "ok"]
    assert sorted(row["labels"] for row in listed) == sorted(
        name for name in contents(folder) if name.startswith("labels/")
    )
    assert column(f"{folder}/clusters.csv", "image") == [
        row["image"] for row in listed for _ in range(int(row["clusters"]))
    ]
    assert len({row["image"] for row in listed}) == len(listed)


def test_outputs(run, photos):
    result = run("segment", "in", "-o", "out", "--set", "memberships=true")
    assert (result.stdout, result.stderr.splitlines()[-1][:19]) == ("", "colorseg: 3 done in")
    labels = load("out/labels/b.png")
    assert_array_equal(labels, load("truth/b.png"), strict=True)
    assert (
        rows("out/images.csv")[1].items()
        >= {"image": "b.png", "status": "ok", "error": "", "width": "96", "height": "64", "clusters": "3"}.items()
    )
    for row in rows("out/clusters.csv")[3:6]:
        inside = labels == int(row["label"])
        assert (int(row["pixels"]), float(row["fraction"])) == (inside.sum(), pytest.approx(inside.mean()))
        assert (load("out/previews/b.png")[inside] == list(bytes.fromhex(row["color"][1:]))).all()
        assert len([float(value) for value in row["prototype"].split()]) == 3
    assert_array_equal(load("out/memberships/b.tif").argmax(axis=2) + 1, labels)


def test_many_labels_take_16_bits(run):
    run("segment", ROOT / "sample_images/photos/chelsea.jpg", "-k", 300, "--set", "starts=1", "-o", "out")
    labels = load("out/labels/chelsea.png")
    assert (labels.dtype, labels.max()) == (np.uint16, column("out/images.csv", "clusters", int)[0])
    assert_allclose(
        load("out/previews/chelsea.png").mean(), load(ROOT / "sample_images/photos/chelsea.jpg").mean(), atol=0.5
    )


@pytest.mark.parametrize("name", ["deep/er/a.png", "a.tif"])
def test_a_single_label_map(run, name):
    save("in/a.png", IMAGE)
    for _ in range(2):
        assert run("segment", "in/a.png", "-o", f"out/{name}", "-q").stderr == ""
    assert list(contents("out")) == [name]
    assert_array_equal(load(f"out/{name}"), PARTS)


def test_workers_and_copies_do_not_change_results(run):
    for index in range(40):
        save(f"in/{index:02}.png", scene(index % 20, noise=30)[0])
    run("segment", "in", "-o", "one", "-j", 1)
    run("segment", "in", "-o", "five", "-j", 5)
    assert contents("one") == contents("five")
    assert contents("one")["labels/03.png"] == contents("one")["labels/23.png"]


def test_clutter_is_no_input_and_a_bad_image_stops_nothing(run, photos):
    for name in (".DS_Store", "._a.png", "Thumbs.db", "notes.txt", "a.png.aux.xml", "__MACOSX/b.png", "bad.jpg"):
        Path("in", name).parent.mkdir(exist_ok=True)
        Path("in", name).write_text("text")
    os.symlink(".", "in/loop")
    os.symlink("nowhere", "in/dangling.png")
    os.mkfifo("in/pipe.png")
    assert "error: bad.jpg: not an image" in run("segment", "in", "-o", "out", "-q", code=1).stderr
    failed = {row["image"]: row["status"] == "failed" and bool(row["error"]) for row in rows("out/images.csv")}
    assert failed == {
        "a.png": False,
        "b.png": False,
        "bad.jpg": True,
        "c.png": False,
        "dangling.png": True,
        "pipe.png": True,
    }


@pytest.mark.parametrize("output", ["in/out", "in"])
def test_outputs_among_the_inputs_are_not_read_back(run, photos, output):
    run("segment", "in", "-o", "in/earlier")
    for _ in range(2):
        run("segment", "in", "-o", output)
    assert column(f"{output}/images.csv", "image") == ["a.png", "b.png", "c.png"]


def test_a_rerun_does_only_what_changed(run, photos):
    run("segment", "in", "-o", "out")
    before = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*.*")}
    assert "0 done, 3 unchanged" in run("segment", "in", "-o", "out").stderr
    assert before == {path: path.stat().st_mtime_ns for path in before}
    save("in/a.png", IMAGE[::-1])
    save("in/0.png", IMAGE)
    os.remove("out/previews/b.png")
    assert "3 done, 1 unchanged" in run("segment", "in", "-o", "out").stderr
    os.remove("out/clusters.csv")
    assert "0 done, 4 unchanged" in run("segment", "in", "-o", "out").stderr
    run("segment", "in", "-o", "clean")
    assert contents("out") == contents("clean")
    assert "4 done" in run("segment", "in", "-o", "out", "--force").stderr


def test_a_change_that_keeps_size_and_date_is_noticed(run):
    run("segment", save("a.bmp", IMAGE), "-o", "out")
    status = os.stat("a.bmp")
    os.utime(save("a.bmp", IMAGE[::-1]), ns=(status.st_atime_ns, status.st_mtime_ns))
    run("segment", "a.bmp", "-o", "out")
    assert_array_equal(load("out/labels/a.png"), PARTS[::-1])


def test_new_settings_redo_everything_and_leave_nothing_stale(run, photos):
    run("segment", "in", "-o", "out", "--set", "memberships=true")
    assert "3 done" in run("segment", "in/a.png", "-o", "out", "-k", 2, "--no-preview", "--force").stderr
    run("segment", "in", "-o", "clean", "-k", 2, "--no-preview")
    assert contents("out") == contents("clean")


def test_results_can_outlive_their_inputs(run, photos):
    run("segment", "in", "-o", "out")
    before = contents("out")
    os.remove("in/a.png")
    run("segment", "in", "-o", "out", "--keep-missing")
    run("segment", "--files-from", "-", "-o", "out", stdin="in/a.png\nin/b.png")
    assert (
        "does not cover 1 of its images (a.png)"
        in run("segment", "in", "-o", "out", "--keep-missing", "-k", 2, code=2).stderr
    )
    shutil.rmtree("in")
    os.mkdir("in")  # as when a drive is not mounted
    run("segment", "in", "-o", "out", code=2)
    assert run("segment", "in", "-o", "out", "--keep-missing", "-q").stderr == ""
    assert contents("out") == before


def test_moved_folders_keep_their_names(run, photos):
    run("segment", "in", "-o", "out")
    before = contents("out")
    os.rename("in", "renamed")
    run("segment", "renamed", "-o", "out")
    os.renames("out", "deeper/out")
    run("segment", "renamed", "-o", "deeper/out")
    assert contents("deeper/out") == before
    os.rename("renamed", "again")
    os.remove("again/b.png")
    run("segment", "again", "-o", "deeper/out", "--remove-missing")
    assert column("deeper/out/images.csv", "image") == ["a.png", "c.png"]


@pytest.mark.parametrize("together", [True, False])
def test_inputs_never_share_an_output(run, together):
    names = ["x/a.png", "x/a.bmp", "x/A.tif", "y/a.png", "x/a.png.png", "z/x/a.png"]
    for index, name in enumerate(names):
        save(name, IMAGE[: 40 + index])
    for inputs in [["x", "y", "z/x"]] if together else [[name] for name in names]:
        run("segment", *inputs, "-o", "out")
    assert_tables_describe("out")
    assert sorted(len(load(f"out/{path}")) for path in column("out/images.csv", "labels")) == list(range(40, 46))
    assert len({path.lower() for path in column("out/images.csv", "labels")}) == 6
    assert "0 done, 6 unchanged" in run("segment", *names, "-o", "out").stderr


def test_other_files_are_never_overwritten_or_deleted(run, photos):
    mine = [
        Path(save(path, IMAGE))
        for path in ("out/labels/a.png", "out/previews/b.png", "out/labels/extra.png", "mine.png")
    ]
    data = mine[0].read_bytes()
    assert "colorseg did not write it" in run("segment", "in", "-o", "out", code=1).stderr
    shutil.copy("out/labels/c.png", "out/labels/copy.png")
    save("out/labels/c.png", IMAGE)
    os.remove("in/c.png")
    run("segment", "in", "-o", "out", "--force", "--no-preview", code=1)
    run("segment", "in/a.png", "-o", "mine.png", code=2)
    run("segment", "out/labels/copy.png", "-o", "out/labels/copy.png", code=2)
    run("segment", "out/labels", "-o", "out", code=2)
    assert all(path.read_bytes() == data for path in [*mine, Path("out/labels/c.png")])
    assert Path("out/labels/copy.png").exists()


@pytest.mark.parametrize(
    ("command", "name"), [("segment", "config.yaml"), ("sweep", "results.csv"), ("evaluate", "summary.csv")]
)
def test_tables_of_other_origin_are_left_alone(run, photos, command, name):
    Path("in", name).write_text("mine")
    run(command, "truth", "-o", "in", *(["--truth", "truth"] if command == "evaluate" else []), code=2)
    assert Path("in", name).read_text() == "mine"


def test_names_survive_as_text_and_as_paths(run):
    names = [
        "=1+1.png",
        "-a.png",
        "@b.png",
        'two, "words".png',
        "画像.png",
        "line\nbreak.png",
        os.fsdecode(b"caf\xe9.png"),
        "<img src=x>.png",
        "x" * 250 + ".png",
    ]
    for name in names:
        save(f"in/{name}", IMAGE)
        save(f"truth/{name}", PARTS)
    run("segment", "in", "-o", "out")
    run("evaluate", "out", "--truth", "truth", "-o", "out")
    run("sweep", "in", "-o", "sweep")
    for table in ("out/images.csv", "out/clusters.csv", "out/metrics.csv", "sweep/results.csv"):
        cells = set(column(table, "image"))
        assert {Path("in", cell) for cell in cells} == set(Path("in").iterdir())
        assert not any(cell.startswith(("=", "-", "@")) for cell in cells)
    assert all(Path("out", path).exists() for path in column("out/images.csv", "labels"))
    page = Path("sweep/report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("&lt;img src=x&gt;.png", "画像.png", r"caf\xe9.png"))


def test_file_lists_from_stdin(run, photos):
    assert (
        "gone.png"
        in run("segment", "--files-from", "-", "-o", "out", stdin="in/a.png\0gone.png\0in/a.png\0", code=1).stderr
    )
    run("segment", "--files-from", "-", "-o", "out", stdin="")
    assert column("out/images.csv", "image") == ["a.png"]
