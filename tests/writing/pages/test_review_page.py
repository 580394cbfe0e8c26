"""The review page and the viewer in it, in real browsers."""

import json
import os
import re
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from browser import MARKUP, TWO_FRAMES
from helpers import PALETTE, ROOT, UTM_33N, column, invoke, load, save, save_tiff, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from colorseg_cli.writing.class_colors import class_color, class_palette

MODEL = ROOT / "tests/stored/v1/model.json"  # blue, red and green
DECOMPOSED = "cafe\u0301.png"
LONG = "trial_2026_north_greenhouse_bench_04_plant_117_leaf_2_upper_side_rep3.png"
ODD = os.fsdecode(b"d\xe9 #1?.png")
SIZE = (800, 500)  # a small window draws faster


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Five photos under a model, with truth and a ratio, and one that failed."""
    with chdir(folder := tmp_path_factory.mktemp("review")):
        for seed, name in enumerate(("a.png", "b.png", DECOMPOSED, ODD, LONG)):
            image, parts = scene(seed)
            save(f"in/{name}", image)
            save(f"truth/{name}", parts)
        Path(f"in/{MARKUP}.png").write_text("no image")
        invoke("classes", MODEL, f"</script>{MARKUP}=green", "-o", "m.json")
        invoke("segment", "in", "--model", "m.json", "-o", "out", code=1)
        invoke("review", "out", "--ratio", "warm=red/blue+red", "--truth", "truth")
    return folder / "out"


@pytest.fixture(scope="module")
def many(out):
    """The same page with 2,000 images."""
    text = (out / "review.html").read_text()
    data = re.search(r'id="data" type="application/json">(.*?)</script>', text)[1]
    more = json.loads(data)
    more["images"] = [{**more["images"][1], "name": str(number)} for number in range(2000)]
    (out / "many.html").write_text(text.replace(data, json.dumps(more).replace("<", "\\u003c")))
    return out / "many.html"


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    """An image of several tiles each way, in which neighboring pixels often differ."""
    with chdir(folder := tmp_path_factory.mktemp("slide")):
        parts = np.random.default_rng(0).integers(0, 3, (800, 2100))
        parts[:, 1400:] = np.kron(parts[:16, :14], np.ones((50, 50), int))
        save("in/slide.png", PALETTE[parts], compress_level=1)
        invoke("segment", "in", "--model", MODEL, "--set", "smoothing=0", "--no-preview", "-o", "out")
        invoke("review", "out")
    return folder / "out"


def stage(page):
    """The pixels of the larger view, less the captions at its bottom."""
    page.settle()
    box = page.box(".viewer")
    return page.screenshot()[round(box["top"]) : round(box["bottom"]) - 50, round(box["left"]) : round(box["right"])]


def spot(page, x, y):
    """Where a point of a fitted 3:2 image is in the larger view, given in shares of the image's size."""
    box = page.box(".viewer")
    height = min(box["height"], box["width"] / 1.5)
    return round(box["width"] / 2 + (x - 0.5) * 1.5 * height), round(box["height"] / 2 + (y - 0.5) * height)


def top_card(page):
    return page.value("$$('.card').find(card => card.getBoundingClientRect().bottom > $('main').offsetTop + 9).title")


def in_window(page, selector):
    """Whether all these elements are in the window, with nothing over them."""
    return page.value(
        f"""$$({json.dumps(selector)}).every(each => {{
            const {{left, top, right, bottom}} = each.getBoundingClientRect();
            const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
            return corners.every(corner => each.contains(document.elementFromPoint(...corner)));
        }})"""
    )


def test_at_full_zoom_every_label_is_the_label_maps(browser, slide):
    colors = np.frombuffer(class_palette(3), np.uint8).reshape(-1, 3)[load(slide / "labels/slide.png")]
    browser.open(f"{slide}/review.html#open=slide.png&opacity=1&zoom=0_0_1", SIZE)
    shown = stage(browser)
    height, width = shown.shape[:2]
    assert_array_equal(shown, colors[:height, :width])
    browser.drag((500, 400), (300, 200), (100, 100))  # to where four tiles meet
    assert_array_equal(stage(browser), colors[300 : 300 + height, 400 : 400 + width])


def test_outlines_are_one_or_two_pixels_wide_at_any_zoom(chromium, slide):
    for scale, expected in ((0.5, 1), (3, 2), (6, 2)):
        view = f"opacity=1&outlines=true&gray=true&zoom=1750_350_{scale}"
        chromium.open(f"{slide}/review.html#open=slide.png&{view}", SIZE)
        colored = np.ptp(stage(chromium)[:, -330:], axis=2) > 100
        runs = [len(run) for lines in (colored, colored.T) for line in lines for run in bytes(line).split(b"\0") if run]
        assert np.median(runs) == expected
        assert colored.mean() < 0.1


def test_the_view_follows_the_wheel_keys_and_fingers(chromium, slide):
    chromium.open(f"{slide}/review.html#open=slide.png&zoom=1000_350_1", SIZE)

    def place():
        chromium.settle()
        return [int(number) for number in re.findall(r"[xy] (\d+)", chromium.texts(".readout")[0])]

    chromium.point(100.5, 200.5)
    x, y = place()
    chromium.wheel(100.5, 200.5, -200)
    assert_allclose(place(), (x, y), atol=1)
    assert chromium.texts(".zoom button")[1] == "200%"
    chromium.press("Shift+ArrowRight")
    assert_allclose(place(), (x + chromium.box(".viewer")["width"] / 8, y), atol=1)
    chromium.touch([(200, 200), (300, 200)], [(175, 200), (325, 200)], [(150, 200), (350, 200)])
    chromium.settle()
    assert chromium.texts(".zoom button")[1] == "400%"


def test_classes_lie_over_the_photo(browser, out):
    browser.open(f"{out}/review.html#open=a.png&opacity=1", SIZE)
    points = [spot(browser, *point) for point in ((0.8, 0.15), (0.1, 0.2))]

    def colors():
        shown = stage(browser)
        return [shown[y, x] for x, y in points]

    blue, red = (list(class_color(label)) for label in (1, 2))
    assert_array_equal(colors(), [blue, red])
    browser.click(".facts input[value='2']")
    assert_allclose(colors(), [blue, PALETTE[1]], atol=8)
    browser.press("Shift+2", *"[[[[[")
    assert_allclose(colors(), [PALETTE[0], np.mean([PALETTE[1], red], axis=0)], atol=8)
    browser.press("a", "h")
    assert_allclose(colors(), PALETTE[:2], atol=8)


def test_a_turned_jpeg_is_shown_upright(browser, run):
    exif = Image.Exif()
    exif[274] = 6
    save("in/a.jpg", np.rot90(scene()[0]), exif=exif, quality=95)
    run("segment", "in", "--model", MODEL, "-o", "out", "--no-preview")
    run("review", "out")
    browser.open("out/review.html#open=a.jpg&opacity=0", SIZE)
    shown, points = stage(browser), [spot(browser, *point) for point in ((0.8, 0.15), (0.1, 0.2), (0.65, 0.7))]
    assert_allclose([shown[y, x] for x, y in points], PALETTE, atol=8)


def test_the_class_under_the_pointer_follows_the_keys(chromium, out):
    chromium.open(f"{out}/review.html#open=a.png", SIZE)
    x, y = spot(chromium, 0.1, 0.2)
    chromium.point(x, y + chromium.box(".viewer")["top"])
    for keys, name in ((["+", "+"], "red"), (["Shift+ArrowRight"] * 8, "blue"), (["0"], "red")):
        chromium.press(*keys)
        chromium.settle()
        assert chromium.texts(".readout")[0].startswith(f"{name} · ")


def test_sorting_and_filters(chromium, out):
    page, fractions = chromium, column(out / "clusters.csv", "fraction", float)[1::3]
    page.open(out / "review.html", SIZE)
    assert page.texts(".name")[0] == f"{MARKUP}.png"
    assert "not an image" in page.texts(".notice")[0]
    assert page.value("$('#measure').selectedOptions[0].text") == "warm"
    page.choose("#sort", "red")
    captions = [f"red {fraction:.2%}" for fraction in sorted(fractions)]
    assert [text.partition(" ·")[0] for text in page.texts(".values")] == [*captions[::-1], ""]
    page.click("#reverse")
    assert [text.partition(" ·")[0] for text in page.texts(".values")] == [*captions, ""]

    page.type("#least", f"{100 * sorted(fractions)[-2] - 0.01:.2f}".replace(".", ","))
    assert page.texts("#count") == ["2 of 6 images"]
    page.type("#least", "x")
    assert page.value("[$('#count').value, $('#least').ariaInvalid]") == ["6 images", "true"]
    for text in ("CAFÉ", "cafe"):
        page.type("#search", text)
        assert page.texts(".name") == [DECOMPOSED]
    page.choose("#show", "failed (1)")
    page.press("Enter", "ArrowRight")
    assert page.texts("main") == ["No image passes the filters."]


def test_keys_do_what_the_list_says_after_a_sort(browser, out):
    browser.open(out / "review.html", SIZE)
    for key in ("t", "ArrowDown", "ArrowUp", "ArrowRight"):
        browser.choose("#sort", "name")
        browser.press(key)
        assert browser.value("$('#sort').value") == "name"
    assert browser.value("[document.activeElement.title, $('[name=truth]').checked]") == ["a.png", False]
    browser.press("Enter", "ArrowRight")
    assert browser.texts("#shown") == ["b.png"]
    assert f"</script>{MARKUP}" in browser.texts(".facts button")
    browser.press("Escape")
    assert browser.value("[$('.lightbox').open, document.activeElement.title]") == [False, "b.png"]
    browser.press("/", "c", "1")
    assert browser.value("[$('#search').value, $('.legend input').checked]") == ["c1", True]


def test_the_keyboard_alone_reaches_everything(chromium, out):
    chromium.open(out / "review.html", SIZE)
    chromium.press("Tab", "ArrowDown")
    assert chromium.value("$('#sort').value") == "name"
    controls = "$$('header :is(input, select, button)').filter(each => each.checkVisibility())"
    for index in range(chromium.value(f"{controls}.length")):
        assert chromium.value(f"{controls}.indexOf(document.activeElement)") == index
        chromium.press("Tab")
    chromium.press("Enter", "?")
    assert chromium.value("$$('dialog').map(each => each.open)") == [True, True]
    chromium.press("Escape")
    assert chromium.value("[$('#help').open, $('.lightbox').open]") == [False, True]


def test_the_address_keeps_the_view(browser, many):
    page = browser
    page.open(f"{many}#search=1999&size=400", SIZE)
    page.type("#search", "x")
    page.reload()
    assert page.value("$('#search').value") == "x"
    page.type("#search", "")
    page.wheel(400, 300, 400)
    page.value("$('main').scrollTop = 30000")
    page.until("$('main').scrollTop > 29000 && location.hash.includes(`top=${$$('.card')[2].title}&`)")
    first, scrolled = top_card(page), page.value("$('main').scrollTop")
    page.reload()
    page.settle()
    assert page.value("$('main').scrollTop") == pytest.approx(scrolled, abs=1)
    for size in ((420, 500), SIZE):
        page.resize(*size)
        assert top_card(page) == first

    page.press("ArrowRight", "Enter", "o", "+")
    (opened,), percent = page.texts("#shown"), "800%"
    assert int(opened) - int(first) in range(4)
    page.until("location.hash.includes('_8&')")
    page.reload()
    page.settle()
    assert (page.texts("#shown"), page.texts(".zoom button")[1]) == ([opened], percent)
    page.press("ArrowRight")
    page.value("history.back()")
    page.until("!$('.lightbox').open")
    assert page.value("[document.activeElement.title, $('[name=outlines]').checked]") == [str(int(opened) + 1), True]


def test_loads_that_are_no_longer_wanted_are_dropped(browser, many):
    """Loads are held back during a scroll and a held key, as on a slow disk, and those that follow are counted."""
    browser.open(many, SIZE)
    browser.settle()
    hold = "window.held = [], document.head.append = script => held.push(script), 0"
    release = """window.loads = 0, document.head.append = script => (loads++, document.head.appendChild(script)),
        held.forEach(script => document.head.append(script))"""
    browser.value(hold)
    for top in range(5000, 20_000, 5000):
        browser.value(f"$('main').scrollTop = {top}, {TWO_FRAMES}")
    browser.until("held.length")
    assert browser.value("$$('.card').length") == browser.value("$$('.card [aria-busy=true]').length") < 25
    browser.value(release)
    browser.settle()
    assert browser.value("loads - $$('.card').length") <= 6

    browser.value(hold)
    browser.press("Enter", *["ArrowRight"] * 8)
    assert browser.value("getComputedStyle($('.viewer'), '::after').animationName") == "turning"
    browser.value(release)
    assert_allclose(np.median(stage(browser)[:, :50], axis=(0, 1))[0], 120, atol=110)
    assert browser.value("loads - $$('.card').length") <= 7


@pytest.mark.parametrize("width", [800, 420])
def test_narrow_windows(chromium, out, width):
    chromium.open(out / "review.html", (width, 700))
    card = chromium.box(".card .picture")
    ending = """(() => {
        const name = $$('.name').find(each => each.innerText.endsWith('rep3.png')), range = new Range();
        range.selectNodeContents(name.firstChild);
        const [text, box] = [range, name].map(each => each.getBoundingClientRect());
        return text.left < box.left && text.right <= box.right + 1;
    })()"""
    assert chromium.value(ending)
    chromium.click("#keys")
    assert in_window(chromium, "#help td, #help th")
    chromium.press("Escape", "ArrowRight", "Enter")
    assert all(chromium.box(".viewer")[side] > card[side] for side in ("width", "height"))
    assert chromium.value("$('.lightbox').scrollWidth") <= width
    assert max(chromium.value("$$('.facts .legend button').slice(0, 2).map(each => each.offsetHeight)")) < 30


def test_the_dark_theme_and_paper(chromium, out):
    chromium.open(out / "review.html", SIZE)
    for media, dark in (("screen", True), ("print", False)):
        chromium.emulate(media, "dark")
        assert (chromium.screenshot()[2, 2].max() < 60) == dark


def test_the_original_is_linked_only_where_it_is(chromium, out, tmp_path):
    chromium.open(f"{out}/review.html#sort=name&open={DECOMPOSED}", SIZE)
    chromium.press("ArrowRight")
    chromium.until("!$('.facts a').hidden")  # the one with the odd name
    shutil.copy(out / "review.html", tmp_path)
    chromium.open(f"{tmp_path}/review.html#open=a.png", SIZE)
    chromium.settle()
    assert chromium.texts(".viewer .notice") == ["This page needs the folder review_files beside it."]
    shutil.copytree(out / "review_files", tmp_path / "review_files")
    chromium.reload()
    chromium.until("performance.now() > 500 && !$('[aria-busy=true]')")
    assert chromium.value("[$('.facts a').hidden, $('.viewer .notice').innerText]") == [True, ""]


def test_the_legend_of_a_scene_with_many_classes(chromium, run):
    bands = np.random.default_rng(0).integers(1, 9000, (40, 50, 6), np.uint16)
    bands[:10] = 0
    save_tiff("in/scene.tif", bands, "minisblack", planarconfig="contig", extratags=UTM_33N)
    run("segment", "in", "-k", 32, "--set", "nodata=0", "--set", "bands=6,5,4,3,2", "-o", "out")
    run("review", "out")
    chromium.open("out/review.html", SIZE)
    assert chromium.texts("header li:not([hidden])") == [*(f"label {label}" for label in range(1, 33)), "no data"]
    assert in_window(chromium, "header li:not([hidden])")
    chromium.click("header li:nth-child(20) button")
    assert chromium.value("$$('header .legend :checked').map(box => box.value)") == ["20"]
    chromium.press("Enter")
    assert "Bands 3, 4 and 5 are drawn as red, green and blue." in chromium.texts(".facts p")
    hectares = [float(text.removesuffix(" ha")) for text in chromium.texts(".facts button + span")[:-1]]
    assert hectares == pytest.approx(column("out/clusters.csv", "hectares", float), rel=1e-3)
    assert chromium.texts(".facts li")[-2].split("\n") == ["no data", "500 px"]


def test_regions_have_sizes(chromium, run):
    save("in/a.png", scene()[0])
    run("segment", "in", "-c", "regions", "-k", 3, "-o", "out")
    run("review", "out")
    chromium.open("out/review.html#open=a.png", SIZE)
    assert chromium.texts(".facts button + span") == [
        f"{size:,} px" for size in column("out/clusters.csv", "pixels", int)
    ]


def test_doubt_sorts_and_a_corrected_result_comes_last(chromium, run):
    for name, noise in zip("abc", (2, 60, 40), strict=True):
        save(f"in/{name}.png", scene(noise=noise)[0])
    run("fit", "in", "-k", 3, "-o", "m.json")
    run("segment", "in", "--model", "m.json", "-o", "out")
    doubts = column("out/images.csv", "doubt", float)
    assert doubts[1] > doubts[2] > doubts[0]
    save("out/labels/b.png", scene()[1])
    run("review", "out")
    chromium.open("out/review.html", SIZE)
    assert chromium.texts(".name") == ["c.png", "a.png", "b.png"]
    assert float(chromium.texts(".values")[0].partition("doubt ")[2]) == pytest.approx(doubts[2], abs=1e-4)
    chromium.choose("#show", "corrected (1)")
    assert chromium.texts(".name, .flag") == ["b.png", "corrected"]


def test_a_run_in_which_every_image_failed(chromium, run):
    Path("a.png").write_text("no image")
    run("segment", "a.png", "-o", "out", code=1)
    run("review", "out")
    chromium.open("out/review.html", SIZE)
    chromium.press("Enter")
    assert chromium.texts(".facts .flag") == ["failed"]
    assert "not an image" in chromium.texts(".facts")[0]
