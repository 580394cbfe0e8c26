"""Draw the scenes in sample_images/ with their exact ground truth, and the README's picture."""

import json
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import rasterio
from rasterio.warp import transform_geom

import colorseg_cli as colorseg
from colorseg_cli.writing import previews

ROOT = Path(__file__).parent.parent
Y, X = np.mgrid[:192, :256]


def ellipse(x, y, width, height):
    return ((X - x) / width) ** 2 + ((Y - y) / height) ** 2 < 1


def shapes(random):
    """Four flat colors with Gaussian noise and 3% random pixels."""
    truth = np.select(
        [ellipse(70, 70, 48, 48), (abs(X - 185) < 45) & (abs(Y - 65) < 35), Y - abs(X - 140) / 2 > 125], [2, 3, 4], 1
    )
    image = np.array([(0, 0, 0), (225, 220, 205), (205, 55, 50), (45, 95, 190), (60, 160, 80)])[truth]
    image = image + random.normal(0, 6, image.shape)
    impulses = random.random(truth.shape) < 0.03
    image[impulses] = random.integers(0, 256, (impulses.sum(), 3))
    return image, truth


def leaf(random):
    """Background, leaf and lesions, under light that falls off to one side."""
    truth = 1 + (abs(Y - 96) < 70 * (1 - ((X - 128) / 115) ** 2))
    for x, y, radius in random.integers((60, 65, 5), (196, 128, 14), (5, 3)):
        truth[ellipse(x, y, radius, radius) & (truth > 1)] = 3
    image = np.array([(0, 0, 0), (235, 235, 240), (70, 135, 55), (175, 105, 35)])[truth] * (1 - X / 1500)[..., None]
    return image + random.normal(0, 4, image.shape), truth


def painted(truth, colors, random):
    return np.array([(0, 0, 0), *colors])[truth] + random.normal(0, 4, (*truth.shape, 3)), truth


def three_leaves(random):
    """Leaves with one, two and four lesions, and a crumb."""
    truth = 1 + ellipse(15, 180, 3, 2)
    for x, lesions in (45, 1), (128, 2), (211, 4):
        truth[ellipse(x, 96, 32, 70 + 4 * lesions - x / 8)] = 2
        for number in range(lesions):
            truth[ellipse(x + random.integers(-10, 10), 66 + 22 * number, *random.integers(4, 9, 2))] = 3
    return painted(truth, [(215, 215, 220), (64, 124, 50), (160, 96, 32)], random)


def tray(random):
    """Two rows of three pots. Each plant is larger than the last, and the first pot has none."""
    truth = np.ones(X.shape, int)
    for pot in range(6):
        x, y = (pot % 3 + 0.5) * 256 / 3, (pot // 3 + 0.5) * 96
        truth[ellipse(x, y, 38, 38)] = 2
        petals = 0.8 + 0.2 * np.cos(5 * np.arctan2(Y - y, X - x) + pot)
        truth[np.hypot(X - x, Y - y) < 6.5 * pot * petals] = 3
    return painted(truth, [(200, 200, 195), (85, 60, 45), (80, 160, 60)], random)


def nuclei(random):
    """Twenty-four nuclei, of which eight touch in pairs."""
    truth = np.ones(X.shape, int)
    for cell in range(20):
        x, y = np.add((cell % 5 * 50 + 22, cell // 5 * 46 + 26), random.integers(-5, 6, 2))
        truth[ellipse(x, y, *random.integers(9, 13, 2))] = 2
        if cell % 6 == 0:
            truth[ellipse(x + 17, y + 7, 10, 10)] = 2
    return painted(truth, [(232, 180, 208), (95, 55, 140)], random)


def write_fields(folder, random):
    """A scene of water, crops and forest in pixels of 10 m, and two parcels in it, in longitude and latitude."""
    cover = np.select([ellipse(60, 130, 50, 40), X + Y / 2 > 210], [1, 3], 2)
    image, _ = painted(cover, [(25, 45, 80), (190, 175, 100), (45, 110, 55)], random)
    crs, transform = "EPSG:32633", rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)
    with rasterio.open(
        folder / "fields.tif", "w", "GTiff", 256, 192, 3, crs, transform, "uint8", compress="deflate"
    ) as file:
        file.write(np.moveaxis(image.clip(0, 255).astype(np.uint8), 2, 0))
    features = []
    for name, (left, right) in {"Mill Farm": (20, 120), "Hill Farm": (120, 240)}.items():
        ring = [transform * corner for corner in ((left, 20), (left, 170), (right, 170), (right, 20), (left, 20))]
        geometry = transform_geom(crs, "EPSG:4326", {"type": "Polygon", "coordinates": [ring]}, precision=7)
        features.append({"type": "Feature", "properties": {"farm": name}, "geometry": geometry})
    (folder / "parcels.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}) + "\n")


def write_measuring(folder):
    folder.mkdir(exist_ok=True)
    for name, draw in {"leaves": three_leaves, "tray": tray, "nuclei": nuclei}.items():
        image, truth = (array.clip(0, 255).astype(np.uint8) for array in draw(np.random.default_rng(0)))
        imageio.imwrite(folder / f"{name}.png", image)
        imageio.imwrite(folder / f"{name}_mask.png", truth)
    write_fields(folder, np.random.default_rng(0))


def main():
    samples = ROOT / "sample_images"
    write_measuring(samples / "measuring")
    for seed, (name, draw) in enumerate({"shapes": shapes, "leaf1": leaf, "leaf2": leaf}.items()):
        for folder, array in zip(("scenes", "truth"), draw(np.random.default_rng(seed)), strict=True):
            (samples / folder).mkdir(exist_ok=True)
            imageio.imwrite(samples / folder / f"{name}.png", array.clip(0, 255).astype(np.uint8))

    photo = colorseg.read(samples / "photos" / "coffee.jpg")
    classes, regions = colorseg.segment(photo), colorseg.segment(photo, regions=True)
    panels = previews.reduced_image(classes, 1), previews.mean_colors(classes, 1), previews.boundary_overlay(regions, 1)
    gap = np.full((photo.height, 8, 3), 255, np.uint8)
    imageio.imwrite(ROOT / "docs" / "example.jpg", np.hstack([panels[0], gap, panels[1], gap, panels[2]]), quality=88)


if __name__ == "__main__":
    main()
