"""`colorseg summarize`, and its page in a browser."""

import os
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import PALETTE, column, rows, save
from scipy import stats

import colorseg_cli as colorseg
from colorseg_cli.summarizing.samples import Pattern, Sample
from colorseg_cli.summarizing.sheet import read_sheet

PLANTS = {"p01": "control", "p02": "control", "p03": "control", "p04": "copper", "p05": "copper", "p06": "zinc"}
DAYS = (2, 3, 10)
SPOTS = dict(
    zip([(plant, day) for plant in PLANTS for day in DAYS], np.random.default_rng(0).integers(0, 9, 18), strict=True)
)
PATTERN = "--pattern", "{plant}_d{day}"
SHEET = "plant,treatment,dose\n" + "".join(f"{p},{t},{0.5 * (t != 'control')}\n" for p, t in PLANTS.items())


def leaf(spots):
    """A leaf of 400 pixels, with spots of 4 in its upper half."""
    labels = np.ones((12, 40), np.uint8)
    labels[1:11] = 2
    for spot in range(spots):
        labels[2:4, 1 + 4 * spot : 3 + 4 * spot] = 3
    return labels


def measure(run, *options):
    run("measure", "maps", "-o", "out", "--ratio", "severity=3/2+3", "--objects", 3, *options)


@pytest.fixture
def trial(run):
    for (plant, day), spots in SPOTS.items():
        save(f"maps/{plant}_d{day}.png", leaf(spots))
    measure(run)


def summarize(run, sheet=SHEET, by="treatment,day", *options, code=0):
    Path("sheet.csv").write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
    return run("summarize", "out", *PATTERN, "--sheet", "sheet.csv", "--by", by, *options, code=code).stderr


def groups(measure="severity"):
    return [row for row in rows("out/groups.csv") if row["measure"] == measure]


def test_total_lengths_are_compared(run):
    for name, lines in {"old_1": 2, "old_2": 1, "new_1": 0}.items():
        labels = np.ones((20, 60), np.uint8)
        labels[5 : 5 + 8 * lines : 8, 5:55] = 2
        save(f"maps/{name}.png", labels)
    run("measure", "maps", "-o", "out", "--objects", 2, "--shape", "--pixel-size", "2mm")
    totals = [float(cell) for cell in column("out/counts.csv", "skeleton_length")]
    assert totals == pytest.approx([0, 200, 100], rel=0.02)
    run("summarize", "out", "--pattern", "{road}_*", "--by", "road")
    found = [(float(row["mean"]), row["unit"]) for row in groups("2_skeleton_length")]
    assert found == [(0, "mm"), (pytest.approx(150, rel=0.02), "mm")]


def test_names_that_the_sheet_lacks_are_shown_as_the_pattern_reads_them(run, trial):
    assert "the pattern reads p01_d10.png as plant 'p01'" in summarize(run, SHEET.replace("p0", ""), code=2)


@pytest.mark.filterwarnings("ignore")  # SciPy's, on one sample
def test_groups_agree_with_scipy(run, trial):
    summarize(run)
    assert list(rows("out/groups.csv")[0])[:8] == ["treatment", "day", "measure", "n", "mean", "sd", "sem", "median"]
    for name, factor in (("severity", 0.01), ("3_area", 4), ("3_count", 1)):
        assert [row["day"] for row in groups(name)] == ["2", "3", "10"] * 3
        for row in groups(name):
            values = [factor * SPOTS[plant, int(row["day"])] for plant in PLANTS if PLANTS[plant] == row["treatment"]]
            expected = len(values), np.mean(values), stats.tstd(values), stats.sem(values), np.median(values)
            found = [float(row[each] or "nan") for each in ("n", "mean", "sd", "sem", "median")]
            assert found == pytest.approx(expected, nan_ok=True)
    samples = rows("out/samples.csv")
    assert {(row["plant"], int(row["day"])): int(row["3_count"]) for row in samples} == SPOTS
    assert all(row["treatment"] == PLANTS[row["plant"]] for row in samples)


@pytest.mark.parametrize(
    "sheet",
    [
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        SHEET.replace(",", ";").replace(".", ","),
        SHEET.replace(",", "\t"),
        SHEET.replace("0.5", '"0,5"'),
        "sep=;\n" + SHEET.replace(",", " ; "),
        "Plant,trial 3\n\n" + SHEET.replace("\n", ",,\n,,,,\n"),
        SHEET.replace("plant,treatment", "PLANT ,Treatment").replace("p0", "P0"),
        SHEET.replace("p02,control", "p02,Control\u00a0"),
        SHEET + SHEET,
        SHEET.replace("p01", "ｐ０１"),
    ],
)
def test_the_sheet_as_spreadsheets_save_it(run, trial, sheet):
    summarize(run, SHEET, "treatment,dose")
    expected = groups()
    summarize(run, sheet, "treatment,dose")
    assert (groups(), rows("out/left_out.csv")) == (expected, [])


@pytest.mark.parametrize(
    ("sheet", "words"),
    [
        (SHEET.encode("utf-16"), "CSV UTF-8"),
        (SHEET.replace("plant", "pot"), "it has pot, treatment, dose"),
        (SHEET.replace("treatment", "spray"), "no column 'treatment'"),
        (SHEET.replace("dose", "Treatment"), "two columns named treatment"),
        (SHEET.replace("0.5", "0,5"), "row 5 has more cells"),
        (SHEET + "p01,zinc,1\n", "rows 2 and 8"),
        (SHEET.replace("p0", "q0"), "no sample is in any group"),
        ("plant,treatment\np01,01/02/2024\n", "2024-01-02 or 2024-02-01"),
        ("", "it has none"),
    ],
)
def test_a_sheet_that_cannot_be_read_names_the_cause_and_costs_no_table(run, trial, sheet, words):
    summarize(run)
    before = groups()
    assert words in summarize(run, sheet, code=2)
    assert groups() == before


def test_what_has_no_partner_is_named(run, trial):
    save("maps/ruler.png", leaf(0))
    measure(run)
    said = summarize(run, SHEET.replace("p06", "p60").replace("p05,copper", "p05,"))
    assert all(words in said for words in ("ruler.png", "p06_d2.png", "row 7 (plant p60)", "treatment is empty"))
    assert (len(rows("out/left_out.csv")), len(rows("out/samples.csv"))) == (8, 19)
    assert [row["n"] for row in groups()] == ["3"] * 3 + ["1"] * 3


def test_a_sheet_names_images_as_people_do(run):
    for name in ("may/007.png", "june/007.png", "june/b.1.png"):
        save(f"maps/{name}", leaf(len(name) - 8))
    measure(run)
    Path("s.csv").write_text("Image;Genotype\nC:\\photos\\May\\007.JPG;AA\njune/7;Aa\nb.1;aa\n")
    run("summarize", "out", "--sheet", "s.csv", "--by", "genotype")
    assert [(row["genotype"], row["mean"]) for row in groups("3_count")] == [("AA", "3"), ("Aa", "4"), ("aa", "4")]
    Path("s.csv").write_text("image,genotype\n007,AA\n")
    assert "its folder too" in run("summarize", "out", "--sheet", "s.csv", "--by", "genotype", code=2).stderr


@pytest.mark.parametrize("doses", ["2.5|1,250.5", "2,5|1.250,5", "2,5|1\u202f250,5", "2.5|1'250.5", "2,5|1,2505E+03"])
def test_numbers_are_read_in_any_style(tmp_path, doses):
    (tmp_path / "s.csv").write_text("image;dose\na;{}\nb;{}\nc;#N/A\n".format(*doses.split("|")), encoding="utf-8")
    assert [row["dose"] for row in read_sheet(tmp_path / "s.csv", ["image"], []).rows.values()] == ["2.5", "1250.5", ""]


def test_dates_are_joined_however_they_are_written(run):
    for date in ("20240502", "20240513"):
        save(f"maps/{date}.png", leaf(1))
    measure(run)
    for first, second in (("5/2/2024", "5/13/2024"), ("02.05.24", "13.05.24"), ("2-May-24", "13-May-24")):
        Path("s.csv").write_text(f"date,weather\n{second},dry\n{first},wet\n")
        run("summarize", "out", "--pattern", "{date}", "--sheet", "s.csv", "--by", "weather")
        assert column("out/samples.csv", "weather") == ["wet", "dry"]


@pytest.mark.parametrize(
    ("pattern", "image", "values", "in_doubt"),
    [
        ("{a}_*", "control_p1_d3.jpg", ["control"], False),
        ("*_{a}", "control_p1_d3.jpg", ["d3"], False),
        ("LC08_{a}_{b}_*", "LC08_190028_20240612_20240824_02_T1", ["190028", "20240612"], False),
        ("{a}/*", "2024/low_dose/IMG_1.JPG", ["low_dose"], False),
        ("{a}_d{b}", "leaf_disc_d14.png", ["leaf_disc", "14"], True),
        ("{a}_d{b}*", "p1_d14.png", ["p1", "14"], True),
    ],
)
def test_how_a_pattern_cuts_a_name(pattern, image, values, in_doubt):
    sample = Sample({"image": image})
    notes = Pattern(pattern).apply([sample])
    assert (list(sample.columns.values())[1:], bool(notes)) == (values, in_doubt)


def test_n_says_what_it_counts(run, trial):
    measure(run, "--zones", "grid:2x1")
    assert "--per image" in summarize(run, SHEET, "treatment")
    assert [groups()[0][name] for name in ("n", "n_counts", "images")] == ["18", "zones", "9"]
    summarize(run, SHEET, "treatment", "--per", "plant")
    means = [np.mean([SPOTS[plant, day] for day in DAYS]) / 2 for plant in ("p01", "p02", "p03")]
    assert [float(groups("3_count")[0][name]) for name in ("n", "sem")] == pytest.approx([3, stats.sem(means)])


def test_stale_rows_are_left_out_and_suspect_ones_marked(run):
    for name in ("a_1", "a_2", "a_3"):
        save(f"in/{name}.png", PALETTE[leaf(3) - 1])
    run("fit", "in", "-k", 3, "-o", "model.json")
    save("in/a_4.png", 255 - PALETTE[leaf(3) - 1])
    run("segment", "in", "--model", "model.json", "-o", "out")
    os.truncate("in/a_1.png", 50)
    run("segment", "in", "--model", "model.json", "-o", "out", code=1)
    run("measure", "out", "-o", "out", code=1)
    said = run("summarize", "out", "--pattern", "{kind}_*", "--by", "kind").stderr
    assert "1 sample(s): a_1.png (its rows are stale" in said
    assert [rows("out/groups.csv")[0][name] for name in ("n", "suspect")] == ["3", "1"]
    assert column("out/samples.csv", "suspect") == ["no", "no", "yes"]
    assert column("out/samples.csv", "corrected") == ["no"] * 3


def test_a_label_map_that_changed_since_it_was_measured_is_left_out(run, trial):
    summarize(run)
    save("maps/p01_d2.png", leaf(9))
    assert "1 sample(s): p01_d2.png (its rows are stale" in summarize(run)
    assert (groups()[0]["n"], column("out/left_out.csv", "image")) == ("2", ["p01_d2.png"])
    measure(run)
    assert not os.path.exists("out/groups.csv")


def test_a_sheet_in_the_folder_is_never_overwritten(run, trial):
    Path("out/samples.csv").write_text(SHEET)
    run("summarize", "out", *PATTERN, "--sheet", "out/samples.csv", "--by", "treatment", code=2)
    run("summarize", "out", *PATTERN, "--by", "day", code=2)
    assert Path("out/samples.csv").read_text() == SHEET


def test_the_python_api_does_the_same(run, trial):
    summarize(run)
    options = {"by": ["treatment", "day"], "pattern": PATTERN[1], "sheet": "sheet.csv"}
    measured = {
        f"{plant}_d{day}": colorseg.measure(leaf(spots), ratios={"severity": "3/2+3"}, objects=3)
        for (plant, day), spots in SPOTS.items()
    }
    expected = {(row["measure"], row["treatment"], row["day"]): float(row["mean"]) for row in rows("out/groups.csv")}
    for source in ("out", measured):
        table = colorseg.summarize(source, **options).groups
        keys = zip(table["measure"], table["treatment"], table["day"], strict=True)
        assert dict(zip(keys, table["mean"], strict=True)) == pytest.approx(expected)


def test_the_page_draws_every_sample_and_saves_its_plots(run, trial, chromium):
    summarize(run, SHEET.replace("zinc", "=<b>zinc"))
    assert "'=<b>zinc" in column("out/groups.csv", "treatment")
    chromium.open("out/groups.html")
    chromium.value("HTMLAnchorElement.prototype.click = function () { window.saved = [this.download, this.href] }")
    chromium.click("figure button")
    chromium.until("window.saved")
    name, address = chromium.value("saved")
    assert chromium.value("document.querySelectorAll('b').length") == 0
    svg = ElementTree.fromstring(unquote(address.partition(",")[2]))
    points = {each[0].text: float(each.get("cy")) for each in svg.findall(".//{*}circle")}
    heights = [points[f"{plant}_d{day}.png: {spots / 100:g}"] for (plant, day), spots in SPOTS.items()]
    assert (name, np.corrcoef(heights, list(SPOTS.values()))[0, 1]) == ("severity.svg", pytest.approx(-1, abs=1e-4))
    lines = [
        [float(point.split(",")[0]) for point in each.get("points").split()] for each in svg.findall(".//{*}polyline")
    ]
    assert [(last - middle) / (middle - first) for first, middle, last in lines] == pytest.approx([7] * 3, rel=0.01)
