"""The images that the region networks learn from: BSDS500's photos, altered copies of them, and flat mosaics."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from colorseg_cli import Settings
from colorseg_cli.labelers.regions.appearance import describe
from colorseg_cli.labelers.regions.cues import Cues, gather_cues
from colorseg_cli.labelers.regions.graph import Graph, build_graph, flat_patches
from colorseg_cli.labelers.regions.labeler import first_division
from colorseg_cli.reading.truth.berkeley import read_segmentations

SHAPE = 321, 481
ALGORITHMS = ("colorrcp", "colorrcp", "kmeans", "fcm")  # varied, so that the networks lean on none of them


class Picture(NamedTuple):
    rgb: np.ndarray
    truths: list[np.ndarray]
    valid: np.ndarray | None = None
    weight: float = 1  # how much its lessons count

    def changed(self, change):
        """Move the pixels of the image and of its truths alike."""
        return Picture(change(self.rgb), [change(truth) for truth in self.truths])


class Example(NamedTuple):
    graph: Graph
    cues: Cues
    overlaps: list[np.ndarray]  # for each truth, the pixels by superpixel and true segment
    weight: float


def read_photos(bsds: Path, split: str):
    for path in sorted((bsds / "images" / split).glob("*.jpg")):
        truths = read_segmentations((bsds / "groundTruth" / split / f"{path.stem}.mat").read_bytes())
        yield Picture(np.asarray(Image.open(path).convert("RGB")), [truth.astype(np.uint8) for truth in truths])


def prepare(picture, settings):
    look = describe(np.ascontiguousarray(picture.rgb), picture.valid, settings)
    ids, count = first_division(look, picture.valid)
    graph, overlaps = build_graph(ids, count, look), []
    for truth in picture.truths:
        size = int(truth.max()) + 1
        overlaps.append(np.bincount((ids * size + truth).ravel(), minlength=(count + 1) * size).reshape(-1, size))
    return Example(graph, gather_cues(graph, look), overlaps, picture.weight)


def examples(photos, random):
    """Yield each photo six times, with fresh alterations at every call, and as many mosaics as photos."""
    for index, photo in enumerate(photos):
        mirrored = photo.changed(np.fliplr)
        odd_one = (small, masked)[index % 2]
        pictures = [photo, mirrored, *(recolored(cropped(each, random), random) for each in (photo, mirrored))]
        pictures += [each._replace(weight=0.5) for each in (gray(photo), odd_one(mirrored, random))]
        for picture in (*pictures, mosaic(random)):
            settings = Settings(algorithm=str(random.choice(ALGORITHMS)), seed=int(random.integers(1 << 30)))
            yield prepare(picture, settings)


def resized(picture, scale, box=None):
    size = [round(scale * length) for length in picture.rgb.shape[1::-1]]

    def resize(array):
        method = Image.Resampling.LANCZOS if array.ndim == 3 else Image.Resampling.NEAREST
        return np.asarray(Image.fromarray(array).resize(size, method, box))

    return picture.changed(resize)


def cropped(picture, random):
    whole = np.array(picture.rgb.shape[1::-1])
    part = whole * random.uniform(0.7, 1, 2)
    corner = random.uniform(0, whole - part)
    return resized(picture, random.uniform(0.8, 1), (*corner, *(corner + part)))


def small(picture, random):
    return resized(picture, random.uniform(0.2, 0.7))


def recolored(picture, random):
    """Change the saturation, the white balance, the exposure and the gamma, and sometimes add noise."""
    rgb = picture.rgb / np.float32(255)
    grays = rgb @ np.full((3, 1), 1 / 3, np.float32)
    rgb = (grays + random.uniform(0.6, 1.4) * (rgb - grays)) * random.uniform(0.88, 1.12, 3).astype(np.float32)
    rgb = (rgb * random.uniform(0.8, 1.15)).clip(0, 1) ** random.uniform(0.75, 1.3)
    if random.random() < 0.15:
        rgb += random.uniform(0.01, 0.08) * random.standard_normal(rgb.shape, np.float32)
    return picture._replace(rgb=(255 * rgb.clip(0, 1) + 0.5).astype(np.uint8))


def gray(picture):
    return picture._replace(rgb=np.asarray(Image.fromarray(picture.rgb).convert("L").convert("RGB")))


def masked(picture, random):
    """Keep the data inside or outside an ellipse."""
    height, width, _ = picture.rgb.shape
    y, x = np.ogrid[:height, :width]
    inside = np.hypot(y / height - random.uniform(0.3, 0.7), x / width - random.uniform(0.3, 0.7))
    return picture._replace(valid=inside < 0.45 if random.random() < 0.5 else inside > 0.25)


def mosaic(random):
    """Draw cells in a few distinct colors or textures, with or without blur and noise."""
    shape = SHAPE if random.random() < 0.7 else tuple(random.integers(60, 320, 2))
    textured = random.random() < 0.4
    side = min(shape) / 2 / random.uniform(1, 2) if textured else 24 * (min(shape) / 2 / 24) ** random.random()
    count = random.choice([1, 1, 2, 3, 4] if textured else [2, 2, 3, 4, 6, 8])
    kinds = cells(shape, side, count, random)
    rgb = palette(count, random)[kinds]
    truth = flat_patches(rgb, None)[0]
    if textured:
        rgb = 128 + random.choice([0, 0.3, 0.7]) * (rgb - 128.0)
        rgb += np.choose(kinds[..., None], [texture(shape, random) for _ in range(count)])
        rgb = rgb.clip(0, 255).astype(np.uint8)
    if random.random() < 0.4:
        rgb = np.asarray(Image.fromarray(rgb).filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.2))))
    noise = random.choice([0, random.uniform(1, 12)], p=[0.35, 0.65]) * random.standard_normal(rgb.shape, np.float32)
    return Picture((rgb + noise).clip(0, 255).astype(np.uint8), [truth], weight=0.25)


def cells(shape, side, count, random):
    """Give each pixel one of `count` kinds, by square or irregular cells."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    if random.random() < 0.6:
        row, column = (((axis + random.uniform(0, side)) // side).astype(int) for axis in (y, x))
        return (row + column) % count if random.random() < 0.6 else random.integers(count, size=(30, 30))[row, column]
    nearest, kinds = np.full(shape, np.inf), np.zeros(shape, int)
    for index, site in enumerate(random.uniform(0, shape, (min(int(np.prod(shape) / side**2), 60), 2))):
        distance = (y - site[0]) ** 2 + (x - site[1]) ** 2
        kinds[distance < nearest] = index % count
        nearest = np.minimum(nearest, distance)
    return kinds


def palette(count, random):
    colors, grays = [], random.choice([0.1, 0.8], p=[0.7, 0.3])
    while len(colors) < count:
        color = random.choice([0, 255], 3) if random.random() < 0.2 else random.uniform(0, 255, 3)
        color = color[[0, 0, 0]] if random.random() < grays else color
        if all(np.linalg.norm(color - other) > 60 for other in colors):
            colors.append(color)
    return np.array(colors, np.uint8)


def texture(shape, random):
    """Return fine stripes of any direction, or gray or colored grain."""
    (y, x), angle = np.indices(shape), random.uniform(0, np.pi)
    stripes = np.sin(random.uniform(0.7, 2) * (x * np.cos(angle) + y * np.sin(angle)))
    patterns = stripes[..., None], random.standard_normal((*shape, 1)), random.standard_normal((*shape, 3))
    return patterns[random.integers(3)] * 3 * 25 ** random.random()
