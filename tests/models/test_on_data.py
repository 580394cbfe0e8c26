"""Models on real data, reduced and briefly trained. `scripts/quality_models.py` measures them in full.

These tests skip without the data sets.
"""

import numpy as np
from PIL import Image

import colorseg_cli as colorseg
from colorseg_cli.labelers.network import learner


def small_leaves(folder):
    images, truths = [], []
    for path in sorted((folder / "images").iterdir()):
        with Image.open(path) as image, Image.open(folder / "truth" / f"{path.stem}.png") as truth:
            image.draft("RGB", (256, 128))
            images.append(np.asarray(image))
            truths.append(np.array(np.asarray(truth)[4::8, 4::8]))
    return images, truths


def severity(labels):
    return 100 * np.count_nonzero(labels == 3) / np.count_nonzero(labels > 1)


def test_leaf_disease(data, monkeypatch):
    for name, steps in {"BRIEF_STEPS": 1, "MOST_STEPS": 300}.items():
        monkeypatch.setattr(learner, name, steps)
    images, truths = small_leaves(data / "coffee-leaves/fit")
    model = colorseg.fit(images, truths=truths, learner="network")

    images, truths = small_leaves(data / "coffee-leaves/check")
    for light, most_error, suspects in [(1, 1.0, range(3)), ((1.2, 1, 0.8), 1.2, range(48, 51))]:
        relit = (np.multiply(image, light).clip(0, 255).astype(np.uint8) for image in images)
        results = [colorseg.segment(image, model=model) for image in relit]
        errors = [severity(result.labels) - severity(truth) for result, truth in zip(results, truths, strict=True)]
        assert np.abs(errors).mean() <= most_error
        assert sum(result.suspect for result in results) in suspects

    others = sorted(data.glob("bsds500/images/val/*.jpg"))[:40]
    assert sum(colorseg.segment(colorseg.read(path), model=model).suspect for path in others) >= 37


def test_slides_in_which_colors_find_hardly_any_nuclei_are_suspect(data):
    def slides(part):
        paths = sorted((data / "nuclei" / part / "images").iterdir())
        truths = (data / "nuclei" / part / "truth" / f"{path.stem}.png" for path in paths)
        return [[np.asarray(Image.open(path))[::2, ::2] for path in each] for each in (paths, truths)]

    images, truths = slides("fit")
    model = colorseg.fit(images, truths=truths, learner="prototypes", smoothing=0)
    results = [(colorseg.segment(image, model=model), truth) for image, truth in zip(*slides("check"), strict=True)]
    found = np.array([result.pixels[1] / np.count_nonzero(truth == 2) for result, truth in results])
    suspect = np.array([result.suspect for result, _ in results])
    assert (set(suspect[found < 0.1]), set(suspect[found > 0.4])) == ({True}, {False})
