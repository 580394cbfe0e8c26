"""Test images, and ways to look at what colorseg wrote."""

import csv
import subprocess
import sys
import time
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import tifffile
from click.testing import CliRunner
from PIL import Image

from colorseg_cli.commands.main import cli
from colorseg_cli.writing.pages.pyramid import Address

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "colorseg_cli"]
PALETTE = np.array([(40, 60, 170), (200, 70, 50), (110, 210, 90)], np.uint8)  # from dark to light
UTM_33N = [
    (33550, "d", 3, (30, 20, 0), True),
    (33922, "d", 6, (0, 0, 0, 400000, 5000000, 0), True),
    (34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633), True),
]


def scene(seed=0, *, noise=0, shape=(64, 96)):
    """Return an image of three colors with no symmetry, and the labels that colorseg should give it."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[: shape[0], : shape[1]] / np.array(shape)[:, None, None]
    parts = np.ones(shape, np.uint8)
    parts[(y < 0.5) & (x < random.uniform(0.3, 0.5))] = 2
    parts[(y - 0.7) ** 2 + (x - random.uniform(0.6, 0.7)) ** 2 < 0.05] = 3
    image = PALETTE[parts - 1] + random.normal(0, noise, (*shape, 3))
    return image.round().clip(0, 255).astype(np.uint8), parts


def save(path, array, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (array if isinstance(array, Image.Image) else Image.fromarray(array)).save(path, **options)
    return path


def save_tiff(path, array, photometric="rgb", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, array, photometric=photometric, **{"metadata": None, **options})
    return path


def with_palette(indices, colors):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.asarray(colors, np.uint8).tobytes())
    return image


def load(path):
    return tifffile.imread(path) if str(path).endswith(".tif") else imageio.imread(Path(path).read_bytes())


def rows(path):
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name, kind=str):
    return [kind(row[name]) for row in rows(path)]


def contents(folder):
    """Every file in an output folder but the journal and the lock."""
    paths = (
        path
        for path in Path(folder).rglob("*")
        if path.is_file() and path.name != "lock" and path.suffix not in (".jsonl", ".settled")
    )
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def invoke(*arguments, code=0, stdin=None):
    """Call colorseg in this process, and check its exit code."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    assert "internal error" not in result.stderr
    return result


def colorseg(*arguments, **options):
    """Run colorseg as a real process."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False, **options
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)


def addresses(pyramid):
    """List all tiles of a pyramid."""
    grids = {step: pyramid.shape(step * pyramid.tile) for step in pyramid.steps}
    return [Address(step, column, row) for step, grid in grids.items() for row, column in np.ndindex(grid)]
