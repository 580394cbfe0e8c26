"""`colorseg sweep` and its report."""

import json
import os
import shutil
import statistics
from pathlib import Path

import pytest
from helpers import ROOT, column, rows, save, scene

from colorseg_cli import load_settings
from colorseg_cli.features import histogram
from colorseg_cli.reading import image
from colorseg_cli.reading.truth import files as truth
from colorseg_cli.scoring.metrics import USUAL_METRICS
from colorseg_cli.support.signature import stamp

GRID = "--grid", "algorithm=colorrcp,kmeans", "--grid", "clusters=2..4"


def test_a_row_equals_segment_then_evaluate(run, photos):
    Path("grid.yaml").write_text("grid:\n  smoothing: [0, 2]\n  space: jk,lab\n  clusters: 2,12\n")
    run("sweep", "in", "--truth", "truth", "-c", "grid.yaml", "-o", "sweep")
    for summary in rows("sweep/summary.csv"):
        run(
            "segment", "in", *(f"--set={key}={summary[key]}" for key in ("smoothing", "space", "clusters")), "-o", "out"
        )
        run("evaluate", "out", "--truth", "truth", "-o", "out")
        results = [row for row in rows("sweep/results.csv") if row["setting"] == summary["setting"]]
        for ours, theirs in zip([*results, summary], rows("out/metrics.csv") + rows("out/summary.csv"), strict=True):
            assert [float(ours[name]) for name in USUAL_METRICS] == pytest.approx(
                [float(theirs[name]) for name in USUAL_METRICS], rel=1e-8
            )


def test_ranking_spread_and_optima(run, photos):
    save("truth/c.png", scene(2)[1].clip(1, 2))
    assert (
        "OIS" in run("sweep", "in", "--truth", "truth", "--grid", "clusters=1..3", "--rank", "voi", "-o", "out").stdout
    )
    scores = [column("out/results.csv", "voi", float)[start : start + 3] for start in (0, 3, 6)]
    assert column("out/summary.csv", "voi_std", float) == pytest.approx([statistics.stdev(row) for row in scores])
    assert column("out/summary.csv", "rank") == ["3", "2", "1"]
    optimum = next(row for row in rows("out/optima.csv") if row["metric"] == "voi")
    assert float(optimum["ods"]) == pytest.approx(min(map(statistics.mean, scores)))
    assert float(optimum["ois"]) == pytest.approx(statistics.mean(map(min, *scores)))
    run("segment", "in", "-c", "out/best.yaml", "-o", "best")
    assert column("best/images.csv", "clusters") == ["3"] * 3


def test_without_truth_turi_ranks(run, photos):
    run("sweep", "in", "--grid", "clusters=1..3", "--grid", "clusters=4,5", "-o", "out")
    assert load_settings("out/best.yaml").clusters == 3
    run("sweep", "in", "--rank", "pri", "-o", "out", code=2)


def test_shared_work_is_done_once(run, photos, monkeypatch):
    calls = []
    for module, name in ((image, "read_image"), (truth, "read_truths"), (histogram, "_bin")):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=function, n=name, **k: calls.append(n) or f(*a, **k))
    run("sweep", "in/a.png", "--truth", "truth", "--subset", *GRID, "--grid", "space=jk,rgb", "-o", "out")
    assert sorted(calls) == ["_bin", "_bin", "read_image", "read_truths"]


def test_changes_are_redone_and_failures_named(run, photos):
    arguments = "sweep", "in", "--truth", "truth", *GRID, "-o", "out"
    run(*arguments)
    save("truth/a.png", scene(7)[1])
    os.remove("truth/b.png")
    assert "1 done, 1 unchanged, 1 failed" in run(*arguments, code=1).stderr
    assert set(column("out/summary.csv", "images")) == {"2"}
    assert "b.png: no truth" in Path("out/report.html").read_text()
    assert "2 done" in run(*arguments, "--match", "majority", code=1).stderr


def test_presets_compare_methods(run, photos):
    run("sweep", "in", "--truth", "truth", "--grid", "preset=kmeans,fcm", "-k", 3, "--rank", "boundary_f", "-o", "out")
    assert column("out/summary.csv", "preset") == ["kmeans", "fcm"]
    assert column("out/summary.csv", "boundary_f", float) == [1, 1]
    assert load_settings("out/best.yaml") == load_settings("kmeans", clusters=3)
    assert (
        "3 unchanged"
        in run("sweep", "in", "--truth", "truth", "--grid", "preset=kmeans,fcm", "-k", 3, "-o", "out").stderr
    )
    assert "boundary_f" not in rows("out/summary.csv")[0]
    run("sweep", "in", "--grid", "preset=kmeans,nothing", "-o", "out", code=2)
    run("sweep", "in", "--grid", "preset=kmeans,regions", "-c", "fcm", "-o", "out", code=2)


@pytest.mark.parametrize("rank", USUAL_METRICS)
def test_leaving_pixels_out_does_not_win(run, rank):
    image, parts = scene(noise=2)
    image[parts == 1] = 0
    image[:8, 60:] = 0
    parts[:8, 60:] = 2  # no setting gets these right
    options = "--truth", save("t.png", parts), "-k", 3, "--grid", "nodata=0,auto", "--rank", rank
    run("sweep", save("a.png", image), *options, "-o", "out")
    assert column("out/summary.csv", "rank") == ["2", "1"]


def test_the_scores_of_a_missing_image_stay_until_they_are_removed(run, photos):
    run("sweep", "in", "-o", "out")
    before = rows("out/results.csv")
    os.rename("in/b.png", "b.png")
    assert "b.png" in run("sweep", "in", "-o", "out", "-q").stderr
    assert rows("out/results.csv") == before
    os.rename("b.png", "in/renamed.png")
    run("sweep", "in", "-o", "out")
    assert column("out/results.csv", "image") == ["a.png", "c.png", "renamed.png"]
    os.remove("in/c.png")
    run("sweep", "in", "-o", "out", "--remove-missing")
    assert column("out/results.csv", "image") == ["a.png", "renamed.png"]
    run("sweep", os.path.dirname(save("other/z.png", scene()[0])), "-o", "out")
    assert column("out/results.csv", "image") == ["z.png"]


def test_band_files_are_one_scene(run):
    image, parts = scene(noise=3)
    for band, ending in enumerate(("_r", "_g", "_b")):
        save(f"in/a{ending}.png", image[..., band])
    save("truth/a.png", parts)
    run("sweep", "in", "--stack", "_r,_g,_b", "--truth", "truth", "-k", 3, "-o", "out")
    assert column("out/results.csv", "accuracy") == ["1"]
    run("segment", "in", "-c", "out/best.yaml", "-o", "best")
    assert len(rows("best/images.csv")) == 1


@pytest.fixture
def version_1(run):
    """A sweep by colorseg 1.0 of a.png and gone.png. Returns its tables."""
    for name in ("in", "truth", "sweep"):
        shutil.copytree(ROOT / "tests/stored/v1/more" / name, name)
    journal = Path("sweep/.colorseg/sweep.jsonl")
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    lines[1]["stamp"] = stamp(["in/a.png", "truth/a.png"])  # copying has changed their dates
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return {name: rows(f"sweep/{name}.csv") for name in ("results", "summary", "optima")}


def test_a_version_1_sweep_opens_whole(run, version_1):
    for _ in range(2):
        said = run("sweep", "in", "--truth", "truth", "--grid", "clusters=2,3", "-o", "sweep").stderr
        assert "0 done, 1 unchanged, 1 kept" in said
        for name, old in version_1.items():
            assert [list(row.items())[: len(old[0])] for row in rows(f"sweep/{name}.csv")] == [
                list(row.items()) for row in old
            ]


def test_version_1_scores_that_do_not_carry_over_are_kept_aside(run, version_1):
    assert "version1" in run("sweep", "in", "--truth", "truth", "--grid", "clusters=2,4", "-o", "sweep", "-q").stderr
    assert {name: rows(f"sweep/version1/{name}.csv") for name in version_1} == version_1
