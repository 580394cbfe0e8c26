"""Draw the scenes in sample_images/ with their exact ground truth, and the README's picture."""

from pathlib import Path

import imageio.v3 as imageio
import numpy as np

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


def main():
    samples = ROOT / "sample_images"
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
