"""What is read and kept of the images."""

from pathlib import Path

import numpy as np
from helpers import save, scene
from numpy.testing import assert_array_equal
from textures import training_image

import colorseg_cli as colorseg
from colorseg_cli.labelers import training
from colorseg_cli.models import corpus


def test_of_many_images_those_with_truth_and_some_of_the_others_are_read(run, photos, monkeypatch):
    monkeypatch.setattr(corpus, "MOST_WITHOUT_TRUTH", 2)
    for number in range(6):
        save(f"in/more{number}.png", scene(number)[0])
    said = run("fit", "in", "--truth", "truth", "-k", 3, "-o", "model.json").stderr
    assert ("2 of the 6 images without truth" in said, "3 of 3 images" in said, "5 done" in said) == (True,) * 3
    assert Path("model.json").exists()


def test_images_on_disk_give_the_same_model(monkeypatch):
    images, truths = zip(*(scene(seed, noise=20) for seed in range(2)), strict=True)
    in_memory = colorseg.fit(images, truths=truths, clusters=4).to_json()
    monkeypatch.setattr(corpus, "MEMORY_BYTES", 0)
    assert colorseg.fit(images, truths=truths, clusters=4).to_json() == in_memory


def test_of_a_large_image_windows_are_kept_that_show_every_class(monkeypatch):
    monkeypatch.setattr(training, "IMAGE_BYTES", 2 * 320**2 * 2)
    image, truth = np.zeros((1000, 1000, 2), np.uint8), np.ones((1000, 1000), np.uint8)
    image[900, 10] = truth[900, 10] = 2
    examples = training_image(image, truth).examples
    assert (len(examples), sum(np.count_nonzero(example.ids == 2) for example in examples)) == (2, 1)
    for example in examples:
        assert_array_equal(example.ids == 2, example.pixels[..., 0] == 2)
