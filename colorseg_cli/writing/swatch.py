"""A picture of a model: each cluster's color, number and share, by class."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Bytes
from ..features.space import LUMA
from ..labelers.prototypes.shared import SharedPrototypes

CELL, MARGIN, TITLE, PER_ROW = 56, 8, 24, 12


def draw_swatch(labeler: SharedPrototypes, names: Sequence[str]) -> Bytes:
    font = ImageFont.load_default(13)
    strips = []
    for label, name in enumerate(names, 1):
        members = np.flatnonzero(labeler.labels == label)
        size = PER_ROW * CELL + 2 * MARGIN, TITLE + CELL * -(-len(members) // PER_ROW) + MARGIN
        strips.append(Image.new("RGB", size, "white"))
        pen = ImageDraw.Draw(strips[-1])
        pen.text((MARGIN, 5), f"label {label}: {name} ({labeler.shares[members].sum():.1%})", "black", font)
        for place, cluster in enumerate(members):
            x, y = MARGIN + place % PER_ROW * CELL, TITLE + place // PER_ROW * CELL
            color = labeler.colors[cluster]
            pen.rectangle((x, y, x + CELL - 3, y + CELL - 3), tuple(color.tolist()), "gray")
            ink = "black" if color @ LUMA > 128 else "white"
            pen.text((x + 5, y + 5), f"{cluster + 1}\n{labeler.shares[cluster]:.1%}", ink, font)
    return np.vstack([np.asarray(strip) for strip in strips])
