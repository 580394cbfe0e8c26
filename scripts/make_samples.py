"""Draw the scenes in sample_images/ with their exact ground truth, and the README's picture."""

from pathlib import Path

import imageio.v3 as imageio
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import colorseg_cli as colorseg
from colorseg_cli.writing import previews

ROOT = Path(__file__).parent.parent
Y, X = np.mgrid[:192, :256]
PIXEL_SIZE = "0.5mm"  # which makes the leaves 11.5 cm long
ZOOM, GAP, TABLE_WIDTH = 2, 8, 280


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


def crack():
    """The mask of a crack 3 pixels wide: half a circle of radius 80, and a branch of 50 pixels."""
    arc = (abs(np.hypot(X - 128, Y - 90) - 80) < 1.5) & (Y > 90)
    return 1 + (arc | ((abs(X - 128) < 1.5) & (Y >= 120) & (Y < 170)))


def ihc(random):
    """Twenty nuclei in hematoxylin, of which five have DAB too."""
    truth, dab = np.ones(X.shape, int), np.zeros(X.shape)
    for number, (row, column) in enumerate(np.ndindex(4, 5)):
        x, y = random.integers(-8, 9, 2)
        nucleus = ellipse(x + 28 + 50 * column, y + 24 + 48 * row, *random.integers(8, 13, 2))
        truth[nucleus], dab[nucleus] = 2, 0.6 * (number % 4 == 0)
    densities = np.dstack([np.where(truth == 2, 0.5, 0.06), dab]) @ [(0.65, 0.704, 0.286), (0.268, 0.57, 0.776)]
    return 255 * 10**-densities + random.normal(0, 2, densities.shape), truth


def measurement(samples):
    """Fit a model to one leaf, and show another: as it is, under its classes, and in numbers."""
    first, second = (colorseg.read(samples / "scenes" / f"leaf{number}.png") for number in (2, 1))
    truth = imageio.imread(samples / "truth" / "leaf2.png")
    model = colorseg.fit([first], truths=[truth], names=["background", "leaf", "lesion"], clusters=12)
    result = colorseg.segment(second, model=model)
    found = colorseg.measure(result, ratios={"severity": "lesion/leaf+lesion"}, objects="lesion", pixel_size=PIXEL_SIZE)

    width, height = ZOOM * second.width, ZOOM * second.height
    picture = Image.new("RGB", (2 * (width + GAP) + TABLE_WIDTH, height), "white")
    for place, draw in enumerate((previews.reduced_image, previews.class_overlay)):
        panel = Image.fromarray(draw(result, 1)).resize((width, height), Image.Resampling.LANCZOS)
        picture.paste(panel, (place * (width + GAP), 0))
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(22)
    lesions = list(zip(*(found.objects[column] for column in ("object", "x", "y", "area")), strict=True))
    for number, x, y, _ in lesions:
        pen.text((width + GAP + ZOOM * (x + 0.5), ZOOM * (y + 0.5)), str(number), "white", font, "mm")

    areas = dict(zip(found.areas["class"], found.areas["area"], strict=True))
    rows = [
        ("severity", f"{found.ratios['severity'][0]:.1%}"),
        ("lesions", str(len(lesions))),
        ("", ""),
        ("", "sq. mm"),
        ("healthy leaf", f"{areas['leaf']:.0f}"),
        *((f"lesion {number}", f"{area:.0f}") for number, _, _, area in lesions),
    ]
    for line, (name, value) in enumerate(rows):
        pen.text((picture.width - TABLE_WIDTH + 16, 24 + 34 * line), name, "black", font)
        pen.text((picture.width - 24, 24 + 34 * line), value, "black", font, "ra")
    return picture


def main():
    samples = ROOT / "sample_images"
    for seed, (name, draw) in enumerate({"shapes": shapes, "leaf1": leaf, "leaf2": leaf}.items()):
        for folder, array in zip(("scenes", "truth"), draw(np.random.default_rng(seed)), strict=True):
            (samples / folder).mkdir(exist_ok=True)
            imageio.imwrite(samples / folder / f"{name}.png", array.clip(0, 255).astype(np.uint8))
    for name, array in zip(("crack_mask", "ihc", "ihc_mask"), (crack(), *ihc(np.random.default_rng(0))), strict=True):
        imageio.imwrite(samples / "measuring" / f"{name}.png", array.clip(0, 255).astype(np.uint8))

    measurement(samples).save(ROOT / "docs" / "example.jpg", quality=90, subsampling=0)


if __name__ == "__main__":
    main()
