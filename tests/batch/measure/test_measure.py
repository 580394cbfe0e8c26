"""The `measure` command: what it reads, what it writes, and what a rerun keeps."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import rasterio.features
import shapely
from helpers import UTM_33N, column, contents, load, rows, save, save_tiff, scene, with_palette

import colorseg_cli as colorseg
from colorseg_cli.batch.ledger import rows as row_tables
from colorseg_cli.batch.ledger.folder import locked
from colorseg_cli.batch.measure import task
from colorseg_cli.reading import image as reader
from colorseg_cli.reading import raster

EVERYTHING = "--objects", "3", "--ratio", "r=3/2+3", "--outlines"
NAMED = "--objects", "disk", "--ratio", "r=disk/box+disk"
TRUTH = [scene(seed)[1] for seed in range(3)]
DISKS = [int((parts == 3).sum()) for parts in TRUTH]


@pytest.fixture
def named(run, photos):
    """A model's results in `out`."""
    run("fit", "in", "--truth", "truth", "--names", "ground,box,disk", "-k", 3, "-o", "model.json")
    run("segment", "in", "--model", "model.json", "-o", "out")


def written(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


def save_map(path, labels, crs, transform, **options):
    Path(path).parent.mkdir(exist_ok=True)
    with rasterio.open(path, "w", "GTiff", *labels.shape[::-1], 1, crs, transform, labels.dtype, **options) as file:
        file.write(labels, 1)


def test_a_segment_folder_gives_names_colors_and_suspects(run, named):
    run("measure", "out", "-o", "out", *NAMED, "--pixel-size", "254dpi")
    for name in ("image", "label", "class", "pixels", "fraction"):
        assert column("out/areas.csv", name) == column("out/clusters.csv", name)
    assert column("out/ratios.csv", "r", float) == pytest.approx([(t == 3).sum() / (t > 1).sum() for t in TRUTH])
    assert column("out/ratios.csv", "suspect") == column("out/images.csv", "suspect")
    assert column("out/objects.csv", "area", float) == pytest.approx(np.divide(DISKS, 100))
    assert column("out/objects.csv", "color") == column("out/clusters.csv", "color")[2::3]
    assert set(column("out/objects.csv", "unit")) == {"mm"}


def test_the_tables_go_into_a_segment_folder_but_no_other_unasked(run, named):
    run("measure", "out", *NAMED)
    assert len(rows("out/ratios.csv")) == len(TRUTH)
    assert "name a folder for the tables with -o" in run("measure", "truth", code=2).stderr


def test_python_gives_what_the_command_does(run, named):
    run("measure", "out", "-o", "m", *NAMED, "--zones", "grid:1x2")
    result = colorseg.segment(colorseg.read("in/a.png"), model=colorseg.Model.load("model.json"))
    from_file = {"names": {1: "ground", 2: "box", 3: "disk"}, "image": load("in/a.png")}
    for labels, options in (result, {}), ("out/labels/a.png", from_file):
        found = colorseg.measure(labels, objects="disk", ratios={"r": "disk/box+disk"}, zones="grid:1x2", **options)
        assert found.ratios["r"] == pytest.approx(column("m/ratios.csv", "r", float)[:2])
        assert found.objects["color"].tolist() == column("m/objects.csv", "color")[:1]


@pytest.mark.parametrize("zones", ["objects:3", "objects:each", "grid:2x2"])
def test_maps_without_objects_or_without_data(run, zones):
    for name, labels in {"flat": np.ones((4, 5)), "void": np.full((4, 5), np.nan)}.items():
        save_tiff(f"maps/{name}.tif", labels, "minisblack")
        save(f"in/{name}.png", np.full((4, 5), 999, np.uint16))
    run("measure", "maps", "-o", "m", *EVERYTHING, "--split", "--min-size", 2, "--zones", zones, "--images", "in")
    assert rows("m/objects.csv") == []
    assert set(column("m/ratios.csv", "r")) <= {""}
    assert json.loads(Path("m/outlines/void.geojson").read_text())["features"] == []


def test_an_unknown_class_is_refused_before_anything_is_written(run, named):
    assert "ground (1), box (2), disk (3)" in run("measure", "out", "-o", "m", "--objects", "cat", code=2).stderr
    assert "has 1, 2, 3" in run("measure", "truth", "-o", "m", "--ratio", "r=cat/2", code=2).stderr
    assert not written("m")
    assert "no label map has 7" in run("measure", "truth", "-o", "m", "--ratio", "r=7/7").stderr
    assert column("m/ratios.csv", "r") == [""] * 3


@pytest.mark.parametrize("form", ["gray", "rgb", "palette"])
def test_a_corrected_label_map_counts_however_it_was_saved(run, named, form):
    run("measure", "out", "-o", "out", *NAMED)
    labels = TRUTH[1].copy()
    labels[-1, :5], labels[0] = 3, 0
    reversed_grays = with_palette(3 - labels, np.repeat([3, 2, 1, 0], 3))
    forms = {"gray": labels, "rgb": np.dstack([labels] * 3), "palette": reversed_grays}
    save("out/labels/b.png", forms[form])
    assert "1 done, 2 unchanged" in run("measure", "out", "-o", "out", *NAMED).stderr
    assert column("out/objects.csv", "pixels", int) == [DISKS[0], DISKS[1], 5, DISKS[2]]
    assert column("out/ratios.csv", "zone_pixels", int) == [64 * 96, 63 * 96, 64 * 96]


def test_what_segment_could_not_do_does_not_pass_as_current(run, named):
    Path("in/b.png").write_bytes(b"damaged")
    Path("in/d.png").write_bytes(b"damaged")
    run("segment", "in", "--model", "model.json", "-o", "out", code=1)
    for _ in range(2):
        run("measure", "out", "-o", "m", *NAMED, code=1)
        assert column("m/measured.csv", "status") == ["ok", "stale", "ok", "failed"]
        assert column("m/objects.csv", "status") == column("m/ratios.csv", "status") == ["ok", "stale", "ok"]


def test_the_tables_follow_segment(run, named):
    run("measure", "out", "-o", "out", *NAMED)
    shutil.copy("in/a.png", "in/b.png")
    os.remove("in/c.png")
    run("segment", "in", "--model", "model.json", "-o", "out", "--remove-missing")
    assert column("out/objects.csv", "status") == ["ok", "stale", "stale"]
    assert "1 done, 1 unchanged, 1 removed" in run("measure", "out", "-o", "out", *NAMED).stderr
    assert column("out/objects.csv", "pixels", int) == [DISKS[0]] * 2


def test_colors_outlive_their_image_but_never_come_from_another(run, named):
    run("measure", "out", "-o", "m", *NAMED)
    before = column("m/objects.csv", "color")
    os.remove("in/a.png")
    save("in/b.png", 255 - load("in/b.png"))
    assert "its input has changed" in run("measure", "out", "-o", "m", *NAMED, code=1).stderr
    assert (column("m/objects.csv", "color"), column("m/objects.csv", "status")) == (before, ["ok", "stale", "ok"])


def test_a_rerun_touches_nothing_and_loads_no_numpy(run, photos):
    run("measure", "truth", "-o", "m", *EVERYTHING, "--images", "in")
    assert all(column("m/objects.csv", "color"))
    dates = {path: path.stat().st_mtime_ns for path in Path("m").rglob("*.*") if path.is_file()}
    command = [sys.executable, "-X", "importtime", "-m", "colorseg_cli", "measure", "truth", "-o", "m", *EVERYTHING]
    log = subprocess.run([*command, "--images", "in"], capture_output=True, text=True, check=True).stderr
    assert "3 unchanged" in log
    assert "numpy" not in log
    assert dates == {path: path.stat().st_mtime_ns for path in dates}


def test_rows_are_kept_as_stale_until_their_label_map_is_back_or_dropped(run, photos):
    run("measure", "truth", "-o", "m", *EVERYTHING)
    before = written("m")
    os.rename("truth/a.png", "a.png")
    Path("truth/b.png").write_bytes(b"damaged")
    run("measure", "truth", "-o", "m", *EVERYTHING, code=1)
    assert column("m/objects.csv", "status") == ["stale", "stale", "ok"]
    assert column("m/objects.csv", "pixels", int) == DISKS
    assert "other settings" in run("measure", "truth", "-o", "m", code=2).stderr

    os.rename("a.png", "truth/a.png")
    save("truth/b.png", TRUTH[1])
    run("measure", "truth", "-o", "m", *EVERYTHING)
    assert written("m") == before
    os.remove("truth/a.png")
    run("measure", "truth", "-o", "m", *EVERYTHING, "--remove-missing")
    assert column("m/ratios.csv", "image") == ["b.png", "c.png"]
    assert sorted(os.listdir("m/outlines")) == ["b.geojson", "c.geojson"]


def test_a_stopped_run_mixes_no_options_unmarked_and_resumes(run, photos, monkeypatch):
    run("measure", "truth", "-o", "m", "--ratio", "old=1/2")
    measure = task.Measurer.__call__

    def stop_at_c(measurer, item, stage):
        if item.source.name == "c.png":
            raise KeyboardInterrupt
        return measure(measurer, item, stage)

    with monkeypatch.context() as patch:
        patch.setattr(task.Measurer, "__call__", stop_at_c)
        run("measure", "truth", "-o", "m", *EVERYTHING, "-j", 1, code=130)
    last = rows("m/ratios.csv")[2]
    assert (last["status"], last["r"], last["zone_pixels"]) == ("stale", "", str(64 * 96))
    assert "1 done, 2 unchanged" in run("measure", "truth", "-o", "m", *EVERYTHING).stderr
    run("measure", "truth", "-o", "fresh", *EVERYTHING)
    assert written("m") == written("fresh")


@pytest.mark.parametrize("victim", ["measure.jsonl", "measure.rows/*"])
@pytest.mark.parametrize("damage", [os.remove, lambda path: path.write_bytes(path.read_bytes()[:40])])
def test_damaged_state_is_made_again(run, photos, victim, damage, monkeypatch):
    monkeypatch.setattr(row_tables, "MOST_IN_JOURNAL", 0)
    run("measure", "truth", "-o", "m", *EVERYTHING)
    before = written("m")
    damage(min(Path("m/.colorseg").glob(victim)))
    lost_its_mark = damage is os.remove and victim == "measure.jsonl"
    run("measure", "truth", "-o", "m", *EVERYTHING, code=2 if lost_its_mark else 0)
    assert written("m") == before


def test_other_peoples_work_is_not_replaced(run, photos):
    run("measure", "truth", "-o", "m", *EVERYTHING)
    shutil.copytree("truth", "tuesday")
    assert "another a.png" in run("measure", "tuesday", "-o", "m", *EVERYTHING, code=2).stderr
    with locked("m"):
        run("measure", "truth", "-o", "m", code=3)

    outlines = Path("m/outlines/a.geojson")
    outlines.write_text(edited := outlines.read_text() + "\n")
    assert "was edited" in run("measure", "truth", "-o", "m", *EVERYTHING, "--min-size", 9999, code=1).stderr
    run("measure", "truth", "-o", "m")
    assert os.listdir("m/outlines") == ["a.geojson"]
    assert outlines.read_text() == edited
    assert not Path("m/objects.csv").exists()


def test_names_stay_text_and_colors_are_classes(run):
    save('maps/=100%,"a".png', np.array([[(255, 0, 0), (0, 0, 0), (255, 0, 0)]], np.uint8))
    zones = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shapely.box(*box).__geo_interface__}
        for name, box in {"@home, 5%": (0, 0, 2, 1), "b": (2, 0, 3, 1)}.items()
    ]
    Path("zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": zones}))
    run("measure", "maps", "-o", "m", "--zones", "zones.geojson", "--objects", "#ff0000")
    assert column("m/objects.csv", "image") == ['./=100%,"a".png'] * 2
    assert column("m/objects.csv", "zone") == ["'@home, 5%", "b"]
    assert column("m/areas.csv", "label") == ["0", "#ff0000"] * 2


def test_zone_maps_are_one_for_all_or_one_each_and_their_changes_count(run, photos):
    halves = np.repeat([[5, 9]], 48, axis=1).repeat(64, axis=0).astype(np.uint8)
    save("pots.png", halves)
    run("measure", "truth", "-o", "m", "--zones", "pots.png")
    assert column("m/ratios.csv", "zone") == ["5", "9"] * 3
    save("pots.png", halves * (halves == 9))
    run("measure", "truth", "-o", "m", "--zones", "pots.png")
    assert column("m/ratios.csv", "zone") == ["9"] * 3

    save("truth/a_pots.png", halves)
    assert (
        "no zones named b_pots"
        in run("measure", "truth", "-o", "n", "--zones", "truth", "--zone-suffix", "_pots", code=1).stderr
    )
    assert column("n/ratios.csv", "image") == ["a.png"] * 2


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:32633", rasterio.Affine(24, 12, 500_000, 18, -16, 5_000_000)),  # turned
        ("EPSG:3857", rasterio.Affine(1000, 0, 1_000_000, 0, -1000, 8_400_000)),
        ("EPSG:4326", rasterio.Affine(0.01, 0, 10, 0, -0.01, 50)),
        ("EPSG:2263", rasterio.Affine(10, 0, 1_000_000, 0, -10, 200_000)),  # in feet
        ("+proj=laea +lat_0=10 +lon_0=21 +datum=WGS84", rasterio.Affine(10, 0, 0, 0, 10, 0)),
    ],
)
def test_maps_are_measured_on_the_ground_and_outlined_in_place(run, crs, transform):
    save_map("map.tif", TRUTH[0], crs, transform)
    run("measure", "map.tif", "-o", "m", "--objects", 3, "--outlines")
    facts, _, (geometry,), _ = pyogrio.raw.read("m/outlines/map.geojson")
    outline = shapely.from_wkb(geometry)
    assert outline.exterior.is_ccw
    assert pyproj.CRS(facts["crs"]).equals(crs, ignore_axis_order=True)
    assert np.array_equal(rasterio.features.rasterize([outline], TRUTH[0].shape, transform=transform), TRUTH[0] == 3)

    to_degrees, earth = pyproj.Transformer.from_crs(crs, 4326, always_xy=True), pyproj.Geod(ellps="WGS84")
    area, _ = earth.polygon_area_perimeter(*to_degrees.transform(*outline.exterior.xy))
    (disk,) = rows("m/objects.csv")
    assert (float(disk["area"]), disk["unit"]) == (pytest.approx(area, rel=0.002), "m")
    assert float(disk["major_axis"]) * float(disk["minor_axis"]) * np.pi / 4 == pytest.approx(area, rel=0.01)
    for inner, axis in ("length", "major_axis"), ("width", "minor_axis"):
        assert float(disk[inner]) == pytest.approx(float(disk[axis]), rel=0.05)
    assert column("m/areas.csv", "hectares", float)[2] == pytest.approx(area / 10_000, rel=0.002)


def test_a_lone_geotiff_knows_its_classes(run, named):
    save_tiff("scene.tif", load("in/a.png"), extratags=UTM_33N)
    run("segment", "scene.tif", "--model", "model.json", "-o", "classes.tif")
    run("measure", "classes.tif", "-o", "m", *NAMED)
    assert column("m/areas.csv", "class") == ["ground", "box", "disk"]
    assert column("m/objects.csv", "area", float) == [DISKS[0] * 600]
    assert "ground (1)" in run("measure", "classes.tif", "-o", "m", "--objects", "cat", code=2).stderr


def test_parcels_need_not_reach_every_tile(run):
    for name, east in ("near", 500_000), ("far", 600_000):
        save_map(f"tiles/{name}.tif", TRUTH[0], "EPSG:32633", rasterio.Affine(10, 0, east, 0, -10, 5_000_000))
    parcel = shapely.to_wkb([shapely.box(500_000, 4_999_900, 500_100, 5_000_000)])
    pyogrio.raw.write("p.gpkg", parcel, [np.array([17])], ["id"], crs="EPSG:32633", geometry_type="Polygon")
    assert "far.tif: it has no zone" in run("measure", "tiles", "-o", "m", "--zones", "p.gpkg", "--objects", 2).stderr
    assert [(row["zone"], row["zone_area"]) for row in rows("m/ratios.csv")] == [("17", "10000")]
    run("measure", "tiles/far.tif", "-o", "n", "--zones", "p.gpkg", code=1)


def test_a_microscope_gives_a_scale_and_a_camera_does_not(run):
    image = scene()[0]
    save_tiff("in/micro.tif", image, imagej=True, resolution=(2, 4), metadata={"unit": "micron"})
    save_tiff("in/camera.tif", image, resolution=(72, 72), resolutionunit="inch")
    run("segment", "in", "-k", 3, "-o", "out")
    for _ in ("as written", "as an editor saves it"):
        run("measure", "out", "-o", "m")
        assert [(row["zone_area"], row["unit"]) for row in rows("m/ratios.csv")] == [("6144", "px"), ("768", "um")]
        save("out/labels/micro.png", load("out/labels/micro.png"))


def test_streamed_equals_in_memory(run, monkeypatch):
    labels = np.random.default_rng(0).choice(4, (40, 50), p=[0.1, 0.2, 0.3, 0.4]).astype(np.uint8).repeat(2, 0)
    save_map("map.tif", labels, "EPSG:4326", rasterio.Affine(0.1, 0, 10, 0, -0.1, 50), nodata=0, blockysize=4)
    options = *EVERYTHING, "--zones", "objects:2", "--objects", "1+2"
    run("measure", "map.tif", "-o", "whole", *options)
    monkeypatch.setattr(reader, "STREAM_ABOVE", 0)
    monkeypatch.setattr(row_tables, "MOST_IN_JOURNAL", 0)
    monkeypatch.setattr(raster, "BLOCK_PIXELS", 50)
    assert reader.read_image("map.tif", 1, raw=True).streamed
    run("measure", "map.tif", "-o", "streamed", *options, "-j", 2)
    assert written("streamed") == written("whole")
