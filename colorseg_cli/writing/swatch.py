"""A picture of a model: each cluster's color, number and share, by class."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Bytes
from ..features.space import LUMA
from ..models.model import Model

CELL, MARGIN, TITLE, PER_ROW = 56, 8, 24, 12


def draw_swatch(model: Model) -> Bytes:
    font = ImageFont.load_default(13)
    strips = []
    for label, name in enumerate(model.names, 1):
        members = np.flatnonzero(model.classifier.labels == label)
        size = PER_ROW * CELL + 2 * MARGIN, TITLE + CELL * -(-len(members) // PER_ROW) + MARGIN
        strips.append(Image.new("RGB", size, "white"))
        pen = ImageDraw.Draw(strips[-1])
        pen.text((MARGIN, 5), f"label {label}: {name} ({model.shares[members].sum():.1%})", "black", font)
        for place, cluster in enumerate(members):
            x, y = MARGIN + place % PER_ROW * CELL, TITLE + place // PER_ROW * CELL
            color = model.colors[cluster]
            pen.rectangle((x, y, x + CELL - 3, y + CELL - 3), tuple(color.tolist()), "gray")
            ink = "black" if color @ LUMA > 128 else "white"
            pen.text((x + 5, y + 5), f"{cluster + 1}\n{model.shares[cluster]:.1%}", ink, font)
    return np.vstack([np.asarray(strip) for strip in strips])
