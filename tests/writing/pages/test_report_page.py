"""The sweep's report, in real browsers."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from browser import MARKUP
from helpers import PALETTE, ROOT, column, invoke, load, save, scene
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from colorseg_cli import __version__
from colorseg_cli.batch.sweep import pictures
from colorseg_cli.batch.sweep.report import score_plot
from colorseg_cli.scoring.metrics import DIRECTIONS, MEANINGS
from colorseg_cli.writing.class_colors import class_palette
from colorseg_cli.writing.pages.render import number, round_levels

SIZE = (800, 500)
LONG = "colorrcp-geman-mcclure"
COLORS = np.frombuffer(class_palette(3), np.uint8).reshape(-1, 3)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Two presets by two counts on two photos, with truth, and on a file that is no image."""
    with chdir(folder := tmp_path_factory.mktemp("sweep")):
        for seed, name in enumerate(("a", MARKUP, "broken")):
            image, parts = scene(seed)
            save(f"in/{name}.png", image)
            save(f"truth/{name}.png", np.array([0, 7, 9, 8], np.uint8)[parts])
        Path("in/broken.png").write_text("no image")
        grid = f"--grid=preset={LONG},kmeans", "--grid=clusters=3,2", "--grid=intensity_weight=0.125"
        invoke("sweep", "in", "--truth", "truth", *grid, "--rank=miou", "--boundaries", "-o", "out", code=1)
    return folder / "out"


def facts(page):
    return page.texts("#run")[0].split("\n")


def test_it_says_what_was_run(chromium, out):
    chromium.open(out / "report.html")
    assert chromium.texts("h1") == ["Sweep of 4 settings on 3 images"]
    assert {"in", "clusters 2, 3", f"colorseg {__version__}"} < set(facts(chromium))
    assert any(re.fullmatch("kmeans: .*algorithm kmeans.*", line) for line in facts(chromium))
    assert re.search("Fixed\n.*intensity_weight 0.125.*\nAt default\n.*max_iterations 300", chromium.texts("#run")[0])
    assert chromium.texts(".ranking th")[2:4] == ["segments", "miou ↑"]
    assert chromium.texts(".ranking td:nth-child(3)") == ["3", "3", "2", "2"]
    assert set(chromium.texts(".optima td:nth-child(2)")) == {MEANINGS[metric] for metric in DIRECTIONS}
    assert chromium.value("$('.scroll').scrollWidth == $('.scroll').clientWidth")


def test_the_sheet_shows_the_photo_the_truth_and_each_setting(browser, out, tmp_path):
    """A right result has the truth's colors, whatever the truth's values. The page is whole by itself."""
    browser.open(shutil.copy(out / "report.html", tmp_path), SIZE)
    browser.settle()
    assert browser.texts("#sheet h3") == [f"{MARKUP}.png", "a.png"]
    assert [text.split()[0] for text in browser.texts(".cell")[:6]] == ["Photo", "Truth", "1.", "2.", "3.", "4."]
    browser.value("$('#sheet').scrollIntoView()")
    shown, boxes = browser.screenshot(), browser.value("$$('.cell img').map(each => each.getBoundingClientRect())")
    assert boxes[0]["width"] >= 220
    photo, truth, best = (shown[int(box["y"] + 0.2 * box["height"]), int(box["x"] + 20)] for box in boxes[:3])
    assert_allclose(photo, PALETTE[1], atol=12)
    assert_allclose([truth, best], [np.mean([PALETTE[1], COLORS[2]], axis=0)] * 2, atol=12)


def test_a_picture_opens_and_settings_are_compared_at_one_zoom(browser, out):
    browser.open(out / "report.html", SIZE)
    browser.click(".cell[value=truth]")
    assert browser.texts(".facts li:not([hidden]) button") == ["class 7", "class 9", "class 8"]
    browser.press("+", "ArrowRight")
    browser.reload()
    browser.settle()
    assert (browser.texts(".facts p")[0].split()[0], browser.texts(".zoom button")[1]) == ("1.", "800%")
    assert browser.texts(".readout")[0].startswith("label ")
    browser.press("ArrowDown")
    assert (browser.texts("#shown"), browser.texts(".facts p")[0].split()[0]) == (["a.png"], "1.")
    browser.press("Escape", "Tab", "Enter")
    assert browser.texts(".facts p")[0].split()[0] == "2."
    browser.until("history.state == 'open' && location.hash.includes('cell=') && location.hash.includes('a.png')")
    browser.value("history.back()")
    browser.until("!$('.lightbox').open")


@pytest.mark.parametrize("width", [800, 420])
def test_names_stay_whole_in_narrow_windows(chromium, out, width):
    chromium.open(out / "report.html", (width, 600))
    assert max(chromium.value("$$('.ranking tr').map(row => row.offsetHeight)")) < 90
    assert chromium.value("document.documentElement.scrollWidth") <= width


def test_all_rows_and_pictures_are_printed(chromium, out):
    chromium.open(out / "report.html", (720, 400))  # as wide as the text on A4
    chromium.settle()
    chromium.emulate("print", "dark")
    cut = "$$('main *').filter(each => each.getBoundingClientRect().right > innerWidth).length"
    assert (chromium.value(cut), chromium.screenshot()[2, 2].min()) == (0, 255)
    assert chromium.pdf().count(b"/Subtype /Image") == len(set(chromium.value("$$('img').map(each => each.src)"))) >= 6
    chromium.emulate("screen", "dark")
    assert chromium.screenshot()[2, 2].max() < 60


def test_lines_join_numbers_and_not_presets(chromium, out):
    chromium.open(out / "report.html")
    plots = """$$('.plots').map(plots => ['polyline', 'circle', '.tick'].map(
        kind => [...plots.firstElementChild.querySelectorAll(kind)].map(each => each.textContent)))"""
    (lines, points, ticks), (joined, _, counts) = chromium.value(plots)
    assert (len(lines), len(points), ticks, len(joined), counts) == (0, 4, [LONG, "kmeans"], 2, ["2", "3"])
    axes = chromium.value(
        "$$('.plots svg').map(plot => [...plot.querySelectorAll('.level')].map(each => each.innerHTML))"
    )
    assert all(len(set(levels)) == len(levels) > 2 for levels in axes)


def test_a_failure_names_its_settings(chromium, out, run):
    chromium.open(out / "report.html")
    assert chromium.texts("#failures span") == ["(under every setting)"]
    save("in/gray.png", scene()[0][..., 0])
    run("sweep", "in", "--grid", "bands=all,3", "-k", 2, "-o", "out", code=1)
    chromium.open("out/report.html")
    assert chromium.texts("#failures span") == ["(under 1 of 2 settings: bands=3)"]
    assert chromium.texts(".ranking td:last-child") == ["1", "0"]


def test_a_sweep_in_which_every_image_failed_has_a_report(chromium, run):
    Path("a.png").write_text("no image")
    run("sweep", "a.png", "--grid", "clusters=2,3", "-o", "out", code=1)
    chromium.open("out/report.html")
    assert chromium.texts("h2") == ["Failures", "Ranking"]


def test_one_setting_and_a_tiny_value(chromium, run):
    said = run("sweep", save("a.png", scene()[0]), "--grid", "tolerance=1e-6", "-o", "out").stdout
    assert said.splitlines()[1].split()[1] == "1e-06"
    chromium.open("out/report.html")
    assert chromium.texts("h1") == ["Sweep of 1 setting on 1 image"]


def test_a_limit_on_size_is_stated_and_can_be_lifted(chromium, run, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_MEGAPIXELS", 0.1)
    save("in/a.png", PALETTE[np.random.default_rng(0).integers(0, 3, (460, 600))], compress_level=1)
    keys = "-c", "kmeans", "-k", 3, "--set", "smoothing=0"
    run("segment", "in", *keys, "-o", "labeled", "--no-preview")
    for options in ((), ["--full-size"]):
        assert "1 done" in run("sweep", "in", *keys, "-o", "out", *options).stderr
        chromium.open("out/report.html#open=a.png&cell=1&opacity=1&zoom=0_0_1", SIZE)
        assert len(chromium.texts(".warning")) == chromium.texts("main")[0].count("--full-size") == (not options)
    chromium.settle()
    top = round(chromium.box(".viewer")["top"])
    assert_array_equal(chromium.screenshot()[top : top + 400, :500], COLORS[load("labeled/labels/a.png")[:400, :500]])
    assert column("out/summary.csv", "found") == ["3"]


def test_the_thumbnails_of_release_1_still_show(chromium, run):
    for name in ("in", "truth", "sweep"):
        shutil.copytree(ROOT / "tests/stored/v1/more" / name, name)
    run("sweep", "in", "--truth", "truth", "--grid", "clusters=2,3", "-o", "sweep")
    chromium.open("sweep/report.html#open=gone.png&cell=1", SIZE)
    chromium.settle()
    assert chromium.value("$$('img').map(each => each.naturalWidth > 0)") == [True] * 7
    assert np.ptp(chromium.screenshot()[250, 280]) > 50


def test_numbers_have_no_exponent():
    assert [number(value, 2) for value in (312.4, 0.0999, 1e-6, 3e-17, -1234.5)] == [
        *("312", "0.10", "0.0000010", "0", "-1,234")
    ]


@given(st.floats(-1e7, 1e7).map(lambda value: round(value, 9)), st.sampled_from([0, 1e-9, 3e-6, 1e-4, 0.7, 5e3]))
def test_an_axis_spans_its_values_with_texts_that_differ(low, span):
    levels = round_levels(low, low + span, 4)
    step = max(np.diff(list(levels)))
    assert min(levels) - step / 1000 <= low <= low + span <= max(levels) + step / 1000
    assert 2 <= len(levels) <= 8
    assert [float(text.replace(",", "")) for text in levels.values()] == pytest.approx(list(levels), abs=step / 1000)


def test_a_line_stops_at_a_word_and_at_a_gap():
    (series,) = score_plot("", ["auto", 1, 2, 3, 4, 5], {"mean": [1, 1, 2, None, 3, 4]}).series
    assert [[point.text[0] for point in line] for line in series.lines] == [["1", "2"], ["4", "5"]]
    assert len(series.points) == 5
