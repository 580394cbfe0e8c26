"""`colorseg sweep` and its report."""

import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from helpers import column, rows, save, scene

from colorseg_cli import load_settings
from colorseg_cli.features import histogram
from colorseg_cli.reading import image
from colorseg_cli.reading.truth import files as truth
from colorseg_cli.scoring.metrics import USUAL_METRICS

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


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_in_a_browser(run, photos, tmp_path):
    shutil.copy("in/a.png", "in/<svg onload=x>.png")
    run("sweep", "in", *GRID, "-o", "out")
    page = Path("out/report.html").read_text()
    assert not re.search(r"<script|href=|src=\"(?!data:)", page)
    probe = """<script>onload = () => {
        const images = [...document.images].filter(image => image.naturalWidth > 0);
        const plots = [...document.querySelectorAll("svg")].filter(plot => plot.getBBox().width > 200);
        document.title = [images.length, plots.length, document.querySelector(".ranking").rows.length];
    }</script>"""
    Path("probe.html").write_text(page.replace(' loading="lazy"', "") + probe)  # so that onload waits for the images
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update"
    command = [
        "chromium",
        *flags.split(),
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={tmp_path}/profile",
    ]
    shown = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert "<title>28,2,7</title>" in shown.stdout
