"""`colorseg change`."""

import os
from collections import Counter

import numpy as np
import pytest
import rasterio
from drawn import geojson
from gis import PARTS, PLACE, write_scene
from helpers import PALETTE, column, load, rows, save

from colorseg_cli.measuring import change
from colorseg_cli.writing.class_colors import class_palette

NAMES = "water", "soil", "forest"
LATER = np.where(np.indices(PARTS.shape)[1] % 30 < 10, np.minimum(PARTS, 2), PARTS).astype(np.uint8)


def kinds(before, after, names=NAMES):
    return Counter((names[old - 1], names[new - 1]) for old, new in zip(before.flat, after.flat, strict=True) if new)


def counted(**where):
    chosen = (row for row in rows("out/changes.csv") if where.items() <= row.items())
    return {(row["from"], row["to"]): int(row["pixels"]) for row in chosen if row["pixels"] != "0"}


@pytest.fixture
def dates(run):
    """Two folders of `segment`, in which a.png changes and b.png stays."""
    for name, parts in {"2020/a": PARTS, "2020/b": PARTS, "2024/a": LATER, "2024/b": PARTS}.items():
        save(f"{name}.png", PALETTE[parts - 1])
    run("fit", "2020/a.png", "--truth", save("t.png", PARTS), "--names", ",".join(NAMES), "-k", 3, "-o", "m.json")
    for year, folder in ((2020, "before"), (2024, "after")):
        run("segment", year, "--model", "m.json", "--set", "smoothing=0", "-o", folder)


def test_folders_pair_by_name(run, dates):
    run("change", "before", "after", "-o", "out", "--pixel-size", "2m")
    assert ",".join(rows("out/changes.csv")[0]).startswith("image,zone,from,to,pixels,area,unit,hectares,observed")
    assert (counted(image="a.png"), counted(image="b.png")) == (kinds(PARTS, LATER), kinds(PARTS, PARTS))
    labels = load("out/changes/a.png")
    for row in rows("out/changes.csv")[:9]:
        where = (NAMES.index(row["from"]) + 1 == PARTS) & (NAMES.index(row["to"]) + 1 == LATER)
        assert ((labels == int(row["label"])) == where).all()
        assert float(row["area"]) == 4 * where.sum()
    run("measure", "out/changes/a.png", "-o", "patches", "--objects", "forest to soil")
    assert sum(column("patches/objects.csv", "pixels", int)) == kinds(PARTS, LATER)["forest", "soil"] > 0


@pytest.mark.parametrize("streamed", [False, True])
def test_parcels_count_what_both_dates_show(run, monkeypatch, streamed):
    monkeypatch.setattr(change, "STREAM_ABOVE", 1 if streamed else 1 << 30)
    clouded = LATER * (np.indices(PARTS.shape)[0] >= 16).astype(np.uint8)
    write_scene("2020/june.tif", PARTS, blockysize=8)
    write_scene("2024/july.tif", clouded, nodata=0, blockysize=8)
    boxes = {"cloud": (0, 0, 20, 10), "=half": (10, 8, 50, 24)}
    rings = ([PLACE * at for at in ((x, y), (x2, y), (x2, y2), (x, y2), (x, y))] for x, y, x2, y2 in boxes.values())
    parcels = (({"name": name}, "Polygon", [ring]) for name, ring in zip(boxes, rings, strict=True))
    run("change", 2020, 2024, "-o", "out", "--zones", geojson("p.geojson", *parcels, crs="EPSG:32633"))
    assert counted(zone="'=half") == kinds(PARTS[8:24, 10:50], clouded[8:24, 10:50], "123")
    assert column("out/changes.csv", "observed", float) == [0] * 9 + [0.5] * 9
    assert column("out/changes.csv", "hectares")[:9] == [""] * 9
    with rasterio.open("out/changes/june.tif") as file:
        assert (file.transform, file.nodata, file.tags(1)["CLASS_8"]) == (PLACE, 0, "3 to 2")
        assert (file.read(1) == np.where(clouded, 3 * PARTS + clouded - 3, 0)).all()


def test_a_map_without_a_partner_or_out_of_date_is_named(run, dates):
    save("2020/old.png", PALETTE[PARTS - 1]), save("2024/new.png", PALETTE[PARTS[::-1] - 1])
    os.truncate("2024/b.png", 50)
    for year, folder, code in ((2020, "before", 0), (2024, "after", 1)):
        run("segment", year, "--model", "m.json", "--set", "smoothing=0", "-o", folder, code=code)
    said = run("change", "before", "after", "-o", "out", code=1).stderr
    assert all(words in said for words in ("old.png: after has no", "new.png: before has no", "b.png: its label map"))
    assert set(column("out/changes.csv", "image")) == {"a.png"}


def test_a_rerun_does_only_what_changed_and_a_correction_counts(run, dates):
    command = "change", "before", "after", "-o", "out"
    run(*command)
    assert "0 done, 2 unchanged" in run(*command).stderr
    save("after/labels/b.png", np.frombuffer(class_palette(3), np.uint8).reshape(-1, 3)[LATER])
    assert "1 done, 1 unchanged" in run(*command).stderr
    assert counted(image="b.png", corrected="yes", status="ok") == kinds(PARTS, LATER)
    assert "2 done" in run(*command, "--zones", "grid:1x2").stderr


def test_rows_in_a_segment_folder_go_stale_with_their_map(run, dates):
    run("change", "before", "after", "-o", "after")
    save("2024/b.png", PALETTE[LATER - 1])
    run("segment", 2024, "--model", "m.json", "--set", "smoothing=0", "-o", "after")
    assert column("after/changes.csv", "status") == ["ok"] * 9 + ["stale"] * 9


def test_pairs_add_up_in_one_folder_and_stay_until_they_are_dropped(run):
    for name in "ab":
        run("change", save(f"one/{name}.png", PARTS), save(f"other/{name}.png", LATER), "-o", "out")
    os.remove("one/a.png"), os.remove("other/a.png")
    run("change", "one", "other", "-o", "out")
    assert column("out/compared.csv", "status") == ["stale", "ok"]
    run("change", "one", "other", "-o", "out", "--remove-missing")
    assert (column("out/compared.csv", "image"), os.listdir("out/changes")) == (["b.png"], ["b.png"])


def test_maps_with_other_names_pair_only_if_they_are_given_or_placed(run):
    save("one/a.png", PARTS), save("other/b.png", LATER)
    assert "give the files" in run("change", "one", "other", "-o", "out", code=1).stderr
    run("change", "one/a.png", "other/b.png", "-o", "out")
    assert counted() == kinds(PARTS, LATER, "123")
    save("other/c.png", LATER)
    assert "pair by name" in run("change", "one", "other", "-o", "out", code=2).stderr


def test_clusters_are_compared_only_if_they_are_of_one_model(run):
    for name, parts in (("a", PARTS), ("b", LATER)):
        run("segment", save(f"{name}/x.png", PALETTE[parts - 1] // (1 + (name == "b"))), "-k", 3, "-o", f"alone-{name}")
        run("fit", name, "-k", 3, "-o", f"{name}.json")
        run("segment", name, "--model", f"{name}.json", "-o", f"own-{name}")
    run("segment", "b", "--model", "a.json", "-o", "shared")
    run("change", "own-a", "shared", "-o", "out")
    assert "different models" in run("change", "own-a", "own-b", "-o", "out", code=2).stderr
    assert "clustered alone" in run("change", "alone-a", "alone-b", "-o", "out", code=2).stderr
    os.rename("alone-a/labels/x.png", "loose.png")
    assert "clustered alone" in run("change", "loose.png", "loose.png", "-o", "more", code=1).stderr
