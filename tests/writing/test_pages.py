"""The review page and the sweep's report, in a real browser."""

import io
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from browser import browsing
from helpers import PALETTE, ROOT, column, save, scene, wait_for
from numpy.testing import assert_allclose
from PIL import Image

from colorseg_cli.writing.class_colors import class_color

MARKUP = "<img src=x onerror=throw(1)>&amp;\"'"
LOADED = "document.querySelector('.card') && !document.querySelector('.frame:empty')"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with browsing(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def review(run, photos, page):
    Path("in/broken.png").write_text("no image")
    run("classes", ROOT / "tests/stored/v1/model.json", f"</script>{MARKUP}=green", "-o", "m.json")
    run("segment", "in", "--model", "m.json", "-o", "out", code=1)
    run("review", "out", "--ratio", "warm=red/blue+red", "--truth", "truth")
    page.open("out/review.html")
    page.until(LOADED)
    yield page
    assert not page.problems


def color_at(page, x, y):
    """The color on the screen, at a point of the larger view's image that is given in shares of its size."""
    page.until("document.querySelector('#zoomed canvas')")
    box = page.value("byId('stage').getBoundingClientRect().toJSON()")
    height = min(box["height"], box["width"] / 1.5)
    point = box["x"] + box["width"] / 2 + (x - 0.5) * 1.5 * height, box["y"] + box["height"] / 2 + (y - 0.5) * height
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB").getpixel(point)


def test_classes_lie_over_the_photo(review):
    in_red, in_blue = (0.1, 0.2), (0.8, 0.15)
    review.press("ArrowRight", "Enter")
    review.enter("#opacity", "1")
    assert [bytes(color_at(review, *point)) for point in (in_blue, in_red)] == [class_color(1), class_color(2)]
    review.enter("#opacity", "0.5")
    assert_allclose(color_at(review, *in_red), np.mean([PALETTE[1], list(class_color(2))], axis=0), atol=10)
    review.enter("#opacity", "1")
    review.click("#legend input[value='2']")
    assert_allclose(color_at(review, *in_red), PALETTE[1], atol=12)
    assert bytes(color_at(review, *in_blue)) == class_color(1)
    for key in "ho":  # all hidden, and then only outlines
        review.press(key)
        assert_allclose(color_at(review, *in_blue), PALETTE[0], atol=12)


def test_sorting_and_filters(review):
    red = dict(zip(("a.png", "b.png", "c.png"), column("out/clusters.csv", "fraction", float)[1::3], strict=True))
    by_red = sorted(red, key=red.get, reverse=True)
    assert review.texts(".name")[0] == "broken.png"
    assert "not an image" in review.texts(".frame")[0]
    review.enter("#sort", "red")
    assert review.texts(".name") == [*by_red, "broken.png"]
    assert review.texts(".values")[0].startswith(f"red {max(red.values()):.2%} · warm")
    review.click("#reverse")
    assert review.texts(".name") == [*by_red[::-1], "broken.png"]

    review.enter("#measure", "red")
    review.enter("#least", f"{100 * red[by_red[1]] - 0.01}")
    assert (review.texts(".name"), review.texts("#count")) == (by_red[1::-1], ["2 of 4 images"])
    review.enter("#least", "")
    review.enter("#show", "failed (1)")
    assert review.texts(".name") == ["broken.png"]
    review.enter("#search", "nothing")
    review.press("Enter", "ArrowRight")
    assert review.texts(".name") == []


def test_the_keyboard(review):
    review.enter("#sort", "name")
    review.press("End", "Enter")
    assert review.texts("#facts h2") == ["c.png"]
    review.press("Home", "ArrowRight")
    review.until("document.querySelector('#zoomed canvas')")
    review.click("#stage")
    assert (review.texts("#facts h2"), review.texts("#pointed")) == (["b.png"], ["blue"])
    assert f"</script>{MARKUP}" in review.texts("#facts td")
    review.press("Escape")
    assert review.value("[byId('viewer').hidden, document.activeElement.title]") == [True, "b.png"]
    review.press("/", "c", "1")
    assert review.value("[byId('search').value, toggles[0].checked]") == ["c1", True]


def test_odd_names_stay_text_and_a_moved_page_works(run, page):
    names = [f"{MARKUP}.png", os.fsdecode(b"caf\xe9 #1?.png")]
    for name in names:
        save(f"in/{name}", scene()[0])
    run("segment", "in", "-k", 3, "-o", "out")
    run("review", "out")
    page.open("out/review.html")
    page.press("End", "Enter")
    address = page.value("document.querySelector('#facts a').href")
    assert page.value(f"Object.assign(new Image(), {{src: {json.dumps(address)}}}).decode().then(() => true)")

    os.mkdir("sent")
    for name in ("review.html", "review_files"):
        shutil.move(f"out/{name}", "sent")
    shutil.rmtree("in")
    page.open("sent/review.html")
    page.until(LOADED)
    assert page.texts(".name")[0] == names[0]
    assert page.value("[...document.images].map(image => image.naturalWidth)") == [96, 96]


def test_only_the_cards_in_sight_exist(review):
    text = Path("out/review.html").read_text()
    data = re.search(r'type="application/json">(.*?)</script>', text)[1]
    many = json.loads(data)
    many["images"] = [{**many["images"][1], "name": str(number)} for number in range(20_000)]
    Path("out/many.html").write_text(text.replace(data, json.dumps(many).replace("<", "\\u003c")))
    review.open("out/many.html")
    review.press("End")
    wait_for(lambda: review.texts(".name")[-1] == "19999")
    review.until(LOADED)
    assert len(review.texts(".card")) < 40


def test_the_report_fits_a_laptop(run, photos, page):
    for folder in ("in", "truth"):
        shutil.copy(f"{folder}/a.png", f"{folder}/{MARKUP}.png")
    grid = "preset=colorrcp-geman-mcclure,kmeans", "clusters=2,3", "intensity_weight=0.125", "estimator=geman-mcclure"
    run("sweep", "in", "--truth", "truth", *(f"--grid={each}" for each in grid), "--rank", "boundary_f", "-o", "out")
    assert not re.search(r"<script|href=|src=\"(?!data:)", Path("out/report.html").read_text())
    page.open("out/report.html")
    assert {"scored", "boundary f ↑"} < set(page.texts(".ranking th"))
    assert len(page.texts(".ranking tr")) == 1 + 4
    assert page.value("document.querySelector('.ranking').getBoundingClientRect().right") < 1280 - 15
    assert f"{MARKUP}.png" in page.texts(".sheet td")
    page.value("[...document.images].forEach(image => image.loading = 'eager')")
    page.until("[...document.images].filter(image => image.naturalWidth).length == 4 * 5")
    plots = page.value("[...document.querySelectorAll('svg')].filter(plot => plot.getBBox().width > 200).length")
    assert plots == 2 * len(page.texts(".optima tbody tr"))
    assert not page.problems
