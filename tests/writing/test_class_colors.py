"""The fixed colors of classes."""

import numpy as np
import pytest
from PIL import Image

from colorseg_cli.writing.class_colors import class_palette

# Machado, Oliveira and Fernandes (2009), on linear RGB.
SIGHTS = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def colors(highest):
    return np.frombuffer(class_palette(highest), np.uint8).reshape(-1, 3)


def test_no_two_labels_share_a_color():
    assert len(np.unique(colors(65535), axis=0)) == 65536
    assert colors(0).tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("sight", SIGHTS)
@pytest.mark.parametrize(("classes", "least"), [(3, 35), (8, 14), (16, 11), (64, 4)])
def test_the_colors_stay_apart_for_the_color_blind(sight, classes, least):
    linear = ((colors(classes) / 255) ** 2.2 @ np.transpose(SIGHTS[sight])).clip(0, 1)
    seen = Image.fromarray((255 * linear[None] ** (1 / 2.2)).round().astype(np.uint8)).convert("LAB")
    lab = np.array([seen.getpixel((label, 0)) for label in range(classes + 1)]) * (100 / 255, 1, 1)
    distances = np.linalg.norm(lab[:, None] - lab, axis=2)
    assert distances[np.triu_indices(classes + 1, 1)].min() > least
