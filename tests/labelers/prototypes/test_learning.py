"""How prototypes learn from truth."""

import numpy as np

from colorseg_cli import Settings
from colorseg_cli.features.sample import Sample
from colorseg_cli.labelers.prototypes.learning import learn_prototypes
from colorseg_cli.labelers.samples import ImageSample
from colorseg_cli.reading.block import Block


def image_of(*classes):
    """Each class is an array of colors."""
    parts = [Sample(np.array(colors).clip(0, 255).astype("u1"), np.ones(len(colors), "f")) for colors in classes]
    return ImageSample("uint8", Sample.pooled(parts), {n: part for n, part in enumerate(parts, 1) if len(part.pixels)})


def labels_of(labeler, colors):
    return labeler.label_block(Block(np.array([colors], np.uint8), None))[0][0]


def test_prototypes_move_to_where_the_classes_meet():
    """K-means puts the border far inside the broad class, and gets 85% of the pixels right."""
    random = np.random.default_rng(0)
    image = image_of(random.uniform(0, 20, (3000, 1)), random.uniform(21, 140, (3000, 1)))
    labeler = learn_prototypes([image], Settings(algorithm="kmeans", clusters=2))
    assert (labels_of(labeler, image.sample.pixels) == np.repeat([1, 2], 3000)).mean() > 0.95


def test_one_large_image_does_not_outvote_many_small_ones():
    green, yellow, brown = (40, 140, 40), (200, 190, 60), (150, 70, 40)
    large = image_of([yellow] * 10_000, [brown] * 400)
    small = image_of([green] * 100, [yellow] * 400 + [brown] * 10)
    labeler = learn_prototypes([large, *[small] * 16], Settings(clusters=3))
    assert labels_of(labeler, [green, yellow, brown]).tolist() == [1, 2, 2]
