"""Measure models on the research data sets: quality_models.py DATA [JOB...] [--seeds N] [--set KEY=VALUE]

Each job fits on one part of its data and scores on another, with default settings, and prints the mean over the seeds.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import colorseg_cli as colorseg
from colorseg_cli.support.parallel import available_cores

LIGHTS = {"warm": (1.2, 1, 0.8), "cool": (0.8, 1, 1.2), "dim": (0.6, 0.6, 0.6)}
LEAF, LESION, NUCLEUS = 2, 3, 2


def pairs(folder):
    """Read the images of a folder, and their truths."""
    paths = sorted((folder / "images").iterdir())
    truths = [next((folder / "truth").glob(f"{path.stem}.*")) for path in paths]
    return [[np.asarray(Image.open(path)) for path in part] for part in (paths, truths)]


def fit(images, truths, settings=None, **options):
    model = colorseg.fit(images, settings, truths=truths, threads=available_cores(), **options)
    print(f"  {model.labeler.kind}, reduced by {getattr(model.labeler, 'factor', 1)}", flush=True)
    return model


def relit(image, gains):
    return np.asarray(Image.fromarray(image).point([min(round(v * gain), 255) for gain in gains for v in range(256)]))


def severity(labels):
    return 100 * np.count_nonzero(labels == LESION) / max(np.count_nonzero(labels >= LEAF), 1)


def leaf_scores(model, images, truths, prefix=""):
    both, either, errors, suspects = 0, 0, [], 0
    for image, truth in zip(images, truths, strict=True):
        result = colorseg.segment(image, model=model)
        labels = result.labels
        both += np.count_nonzero((labels == LESION) & (truth == LESION))
        either += np.count_nonzero((labels == LESION) | (truth == LESION))
        errors.append(abs(severity(labels) - severity(truth)))
        suspects += result.suspect
    scores = {"lesion IoU": both / either, "severity error": np.mean(errors), "suspect": suspects}
    return {prefix + name: score for name, score in scores.items()}


def strokes(truth, random, share=0.03):
    """Imitate a brush: short lines that stay within their class, on about `share` of the pixels."""
    marked, classes = np.zeros_like(truth), np.unique(truth)
    for value in classes:
        inside = truth == value
        positions, wanted = np.argwhere(inside), min(share * truth.size / len(classes), 0.3 * inside.sum())
        canvas = Image.new("1", truth.shape[::-1])
        while np.count_nonzero(painted := np.asarray(canvas) & inside) < wanted:
            y, x = positions[random.integers(len(positions))]
            across, down = random.normal(0, 100, 2)
            ImageDraw.Draw(canvas).line((x - across, y - down, x + across, y + down), 1, width=9)
        marked[painted] = value
    return marked


def leaves(data, **options):
    images, truths = pairs(data / "coffee-leaves/fit")
    model = fit(images, truths, **options)
    images, truths = pairs(data / "coffee-leaves/check")
    scores = leaf_scores(model, images, truths)
    for name, gains in LIGHTS.items():
        scores |= leaf_scores(model, (relit(image, gains) for image in images), truths, f"{name}: ")
    for name, pattern in {"BSDS500": "bsds500/images/*/*.jpg", "nuclei": "nuclei/*/images/*"}.items():
        results = (colorseg.segment(colorseg.read(path), model=model) for path in data.glob(pattern))
        scores[f"share of {name} suspect"] = np.mean([result.suspect for result in results])
    return scores


def stroked_leaves(data, **options):
    """Strokes on five leaves that have lesions, other ones for each seed."""
    random = np.random.default_rng(options["seed"])
    images, truths = pairs(data / "coffee-leaves/fit")
    chosen = random.choice([index for index, truth in enumerate(truths) if severity(truth) > 0.5], 5, replace=False)
    model = fit([images[i] for i in chosen], [strokes(truths[i], random) for i in chosen], ignore=[0], **options)
    return leaf_scores(model, *pairs(data / "coffee-leaves/check"))


def nuclei(data, **options):
    images, truths = pairs(data / "nuclei/fit")
    model, dice, suspects = fit(images, truths, **options), [], 0
    for image, truth in zip(*pairs(data / "nuclei/check"), strict=True):
        result = colorseg.segment(image, model=model)
        found, true = result.labels == NUCLEUS, truth == NUCLEUS
        dice.append(2 * np.count_nonzero(found & true) / (np.count_nonzero(found) + np.count_nonzero(true)))
        suspects += result.suspect
    return {"Dice": np.mean(dice), "suspect": suspects}


def scenes(data, **options):
    """Kappa with `landcover`, fitted to half of each class's polygons and scored on the others."""
    random, scores = np.random.default_rng(options["seed"]), {}
    for folder in [data / "landsat5-amazon", *sorted((data / "scenes").glob("*/"))]:
        image = colorseg.read(next((folder / "images").glob("*.tif")))
        truth = np.asarray(Image.open(next((folder / "truth").glob("*.tif"))))
        known, values = np.zeros(truth.shape, bool), np.unique(truth[truth > 0])
        for value in values:
            polygons, count = ndimage.label(truth == value, np.ones((3, 3)))
            known |= np.isin(polygons, random.permutation(count)[::2] + 1)
        model = fit([image], [truth * known], colorseg.load_settings("landcover"), ignore=[0], **options)
        found = np.array([0, *(int(each.value) for each in model.classes)])[colorseg.segment(image, model=model).labels]
        scored = truth * ~known * (found > 0)
        scores[folder.name] = colorseg.evaluate(found, scored, match="none", ignore=[0])["kappa"]
    return {**scores, "mean kappa": np.mean(list(scores.values()))}


JOBS = {"leaves": leaves, "strokes": stroked_leaves, "nuclei": nuclei, "scenes": scenes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="  %(message)s")
    settings = dict(assignment.split("=") for assignment in arguments.set)
    for job in arguments.jobs:
        print(job, flush=True)
        runs = [JOBS[job](arguments.data, seed=seed, **settings) for seed in range(arguments.seeds)]
        for name in runs[0]:
            scores = [run[name] for run in runs]
            print(f"  {name:28} {np.mean(scores):7.3f}   ({', '.join(f'{score:.3f}' for score in scores)})", flush=True)


if __name__ == "__main__":
    main()
