"""The docs say what the product does."""

import ast
import graphlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from drawn import geojson
from gis import HOLE, PARTS, PLACE, reflectance, write_scene, write_sentinel
from helpers import ROOT, UTM_33N, column, load, rows, save_tiff, scene
from rasterio.transform import Affine
from rasterio.warp import transform_geom

from colorseg_cli import Settings, load_settings
from colorseg_cli.clustering.colorrcp import ESTIMATORS
from colorseg_cli.config import presets
from colorseg_cli.settings import ABOUT, ALLOWED

COVERS = ("water", "forest", "soil")
CLEARED = np.pad(np.ones((12, 10), bool), ((4, 48), (20, 66)))


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_recipes(run, tmp_path):
    shutil.copytree(ROOT / "sample_images", "sample_images")
    save_tiff("scene.tif", np.tile(scene(noise=5)[0], 2), "minisblack", planarconfig="contig", extratags=UTM_33N)
    write_bands_and_polygons()
    write_a_product_and_tiles()
    write_a_trial()
    write_two_dates()
    scripts = str(Path(sys.executable).parent)
    environment = {"PATH": f"{scripts}:{os.defpath}", "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    runners = {
        "sh": ["sh", "-e"],
        "crontab": ["sh", "-e"],
        "make": ["make", "-j2", "-f", "-"],
        "python": [sys.executable],
    }
    for language, code in blocks(page("recipes.md")):
        if language == "crontab":
            code = code.split(maxsplit=5)[5].replace("/opt/colorseg/.venv/bin", scripts)
        if language != "console":
            result = subprocess.run(
                runners[language], input=code, env=environment, capture_output=True, text=True, check=False
            )
            assert result.returncode == 0, code + result.stderr
    assert column("comparison.csv", "method") == ["colorrcp-hampel", "rough-kmeans-joint", "regions"]
    assert column("leaves/classes.csv", "iou", float)[2] > 0.9
    assert column("nightly/images.csv", "status") == ["ok"] * 4
    check_the_measurements()
    check_the_map()
    check_the_product_and_tiles()
    check_the_trial_and_the_loss()


def write_bands_and_polygons():
    """Four bands, the last of them coarser, and two squares of each class in degrees."""
    bands = reflectance()
    for index in range(3):
        write_scene(f"landsat/june_B{index + 2}.TIF", bands[..., index])
    write_scene("landsat/june_B5.TIF", bands[::2, ::2, 3], transform=Affine(60, 0, 400000, 0, -40, 5000000))
    corners = [(50, 3), (3, 70), (3, 3), (18, 15), (38, 55), (45, 63)]
    boxes = [shapely.box(400000 + 30 * x, 4999880 - 20 * y, 400180 + 30 * x, 5000000 - 20 * y) for y, x in corners]
    shapes = [shapely.geometry.shape(transform_geom("EPSG:32633", "EPSG:4326", box)) for box in boxes]
    names = np.array([COVERS[PARTS[corner] - 1] for corner in corners], object)
    pyogrio.raw.write(
        "training.shp", shapely.to_wkb(shapes), [names], ["cover"], geometry_type="Polygon", crs="EPSG:4326"
    )


def write_a_product_and_tiles():
    """Four tiles of 6.5 m square cover a plot of 8 m square."""
    write_sentinel("sentinel/S2A_MSIL2A.SAFE", reflectance())
    plot = scene(shape=(80, 80))[0]
    for top, left in ((0, 0), (0, 15), (15, 0), (15, 15)):
        place = Affine(0.1, 0, 500000 + left / 10, 0, -0.1, 5000000 - top / 10)
        write_scene(f"flight/{top}-{left}.tif", plot[top : top + 65, left : left + 65], transform=place)


def write_a_trial():
    """Both plants start as the first leaf, and only the control becomes the second."""
    os.mkdir("trial")
    for name, leaf in {"p01_d0": 1, "p01_d14": 2, "p02_d0": 1, "p02_d14": 1}.items():
        shutil.copy(f"sample_images/scenes/leaf{leaf}.png", f"trial/{name}.png")
    Path("plants.csv").write_text("Plant;Treatment\np01;control\np02;copper\n")


def write_two_dates():
    """The later scene starts two pixels further east. Some forest is cleared, half of it under a cloud."""
    later, clouds = (
        np.where(CLEARED[..., None], reflectance()[PARTS == 3][0], reflectance()),
        np.zeros((2, *PARTS.shape), bool),
    )
    clouds[1, :10] = True
    for year, bands, cloud, left in ((2020, reflectance(), clouds[0], 0), (2024, later, clouds[1], 2)):
        name, place = f"{year}/LC08_L2SP_190028_{year}0612_{year}0824_02_T1", PLACE * Affine.translation(left, 0)
        stored = ((np.where(cloud[..., None], 6000, bands) / 1e4 + 0.2) / 2.75e-5).astype("uint16")
        files = {f"SR_B{band + 2}": stored[..., band] for band in range(5)}
        for ending, pixels in {**files, "QA_PIXEL": np.where(cloud, 22280, 21824).astype("uint16")}.items():
            write_scene(f"{name}_{ending}.TIF", pixels[:, left:], transform=place, nodata=int(ending == "QA_PIXEL"))
        terms = {"MULT": 2.75e-5, "ADD": -0.2}
        scales = {f"REFLECTANCE_{term}_BAND_{band}": str(terms[term]) for term in terms for band in range(2, 7)}
        document = {"LANDSAT_METADATA_FILE": {"LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": scales}}
        Path(f"{name}_MTL.json").write_text(json.dumps(document))
    rings = {
        "west": shapely.box(*PLACE * (0, 40), *PLACE * (40, 0)),
        "east": shapely.box(*PLACE * (40, 40), *PLACE * (96, 0)),
    }
    parcels = (({"name": name}, "Polygon", [list(box.exterior.coords)]) for name, box in rings.items())
    geojson("parcels.geojson", *parcels, crs="EPSG:32633")


def check_the_trial_and_the_loss():
    first, second = (
        (mask == 3).sum() / (mask > 1).sum()
        for mask in map(load, sorted(Path("sample_images/truth").glob("leaf?.png")))
    )
    assert column("trial-out/groups.csv", "mean", float)[:4] == pytest.approx([first, second, first, first], rel=0.1)
    lost = [row for row in rows("loss/changes.csv") if (row["from"], row["to"]) == ("forest", "soil")]
    assert [float(row["hectares"]) for row in lost] == pytest.approx([0.06 * CLEARED[10:].sum(), 0], rel=0.05)
    assert [float(row["observed"]) for row in lost] == pytest.approx([0.75 * 38 / 40, 0.75])


def check_the_product_and_tiles():
    clear = ~HOLE[::2, ::2].repeat(2, 0).repeat(2, 1)
    assert sorted(column("sentinel-map/clusters.csv", "pixels", int)) == sorted(np.bincount(PARTS[clear])[1:])
    assert sum(column("flight-map/areas.csv", "area", float)) == pytest.approx(64)


def check_the_map():
    expected = {name: 0.06 * (label == PARTS).sum() for label, name in enumerate(COVERS, 1)}
    found = {row["class"]: float(row["hectares"]) for row in rows("map/clusters.csv")}
    assert found == pytest.approx(expected, rel=0.05)
    with rasterio.open("map/labels/june.tif") as labels:
        assert (labels.shape, labels.tags(1)["CLASS_1"], labels.colormap(1)[1][3]) == (PARTS.shape, "forest", 255)


def check_the_measurements():
    """Compare the recipes' numbers with the masks that the images were drawn from."""
    leaves, tray = (load(f"sample_images/measuring/{name}_mask.png") for name in ("leaves", "tray"))
    thirds = np.array_split(leaves[:175], 3, axis=1)  # without the crumb
    severities = [(third == 3).sum() / (third > 1).sum() for third in thirds]
    assert column("each-leaf/ratios.csv", "severity", float) == pytest.approx(severities, rel=0.1)
    assert column("each-leaf/counts.csv", "objects") == ["1", "2", "4"]
    assert sum(column("each-leaf/objects.csv", "area", float)) == pytest.approx((leaves == 3).sum() / 16, rel=0.1)
    pots = [(pot == 3).sum() for half in np.split(tray, 2) for pot in np.array_split(half, 3, axis=1)]
    assert column("pots/areas.csv", "area", float)[2::3] == pots
    assert [(row["objects"], row["positive_fraction"]) for row in rows("nuclei/counts.csv")] == [("20", "0.25")]
    (crack,) = rows("cracks/objects.csv")
    found = [float(crack[name]) for name in ("length", "skeleton_length", "mean_width", "tips")]
    assert found == pytest.approx([160 * np.pi, 160 * np.pi + 100, 6, 3], rel=0.03)
    hectares = Counter()
    for row in rows("farms/areas.csv"):
        hectares[row["zone"]] += float(row["hectares"])
    assert hectares == pytest.approx({"Mill Farm": 150, "Hill Farm": 180}, rel=1e-4)


def test_the_configuration_page(tmp_path):
    text = page("configuration.md")
    table = re.findall(r"^\| `(\w+)` \| `(.+?)` \| (.+) \| (.+) \|$", text, re.MULTILINE)
    assert [(key, rule, about) for key, _, rule, about in table] == [
        (key, str(ALLOWED[key]), ABOUT[key]) for key in ALLOWED
    ]
    assert Settings(**{key: default for key, default, _, _ in table}) == Settings()
    assert all(f"`{name}`" in text for name in presets())
    for name, (_, radius) in ESTIMATORS.items():
        assert re.search(rf"{radius:g} for (\S+ and )?{name}", text, re.IGNORECASE)
        assert f"# {radius:g} for this estimator" in presets()[f"colorrcp-{name}"].read_text()
    (tmp_path / "c.yaml").write_text(dict(blocks(text))["yaml"])
    assert load_settings(tmp_path / "c.yaml").space == "jk"


def test_links_lead_somewhere():
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
            file = path.parent / (target or path.name)
            assert file.exists(), (path, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in file.read_text(encoding="utf-8").lower(), (
                path,
                anchor,
            )


def test_no_modules_or_folders_import_each_other():
    """Within each folder, its files and folders have an order. Imports that only name types do not count."""
    package, needs = ROOT / "colorseg_cli", defaultdict(set)
    for path in package.rglob("*.py"):
        own, tree = path.relative_to(package).with_suffix("").parts, ast.parse(path.read_text(encoding="utf-8"))
        code = [node for node in tree.body if not (isinstance(node, ast.If) and "TYPE_CHECKING" in ast.dump(node.test))]
        for node in (node for top in code for node in ast.walk(top) if isinstance(node, ast.ImportFrom) and node.level):
            for name in [node.module] if node.module else [alias.name for alias in node.names]:
                other = (*own[: -node.level], *name.split("."))
                for depth in [at for at, pair in enumerate(zip(own, other, strict=False), 1) if len(set(pair)) > 1][:1]:
                    needs[own[:depth]].add(other[:depth])
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) > 100


def test_imports_run_one_way():
    lines = re.findall(r"^\| (`.+`) \| [A-Z]", page("architecture.md"), re.MULTILINE)
    layers = {"__version__": 0} | {
        name: level for level, line in enumerate(lines) for name in re.findall(r"`(\w+)`", line)
    }
    for path in (ROOT / "colorseg_cli").rglob("*.py"):
        parts = path.relative_to(ROOT / "colorseg_cli").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts) and parts != ("__init__",):
                imported = (node.module or node.names[0].name).split(".")[0]
                assert layers[imported] <= layers[parts[0]], f"{path} imports {imported}"
