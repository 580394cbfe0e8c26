"""Draw the sheet, and draw it again when the classes change."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...arrays import Bytes
from ...features.space import LUMA
from ...labelers.prototypes.shared import SharedPrototypes
from ..class_colors import class_color
from ..png import picture_file
from .crops import Look, gather_crops
from .layout import FOOT, HEAD, MARGIN, Layout, lay_out

CAPTION = (
    "Each cluster's number and share on its color; where it lies, plain and with its pixels marked; and its class.   "
    "To name them:  colorseg classes MODEL lesion=1,6,15 leaf=rest"
)


def sheet_file(labeler: SharedPrototypes, names: Sequence[str], look: Look, images: Sequence[int]) -> Iterator[bytes]:
    """Yield the PNG, with crops from some of `images`."""
    layout = lay_out(labeler.colors)
    return _drawn(labeler, names, layout, gather_crops(labeler, layout, look, images))


def redrawn_file(labeler: SharedPrototypes, names: Sequence[str], earlier: str) -> Iterator[bytes]:
    """Yield the PNG, with the crops from the sheet at `earlier` if that shows the same clusters."""
    layout = lay_out(labeler.colors)
    try:
        with Image.open(earlier) as file:
            sheet = np.asarray(file.convert("RGB"))
    except OSError:
        sheet = np.empty((0, 0, 3), np.uint8)
    same = sheet.shape[1::-1] == layout.size and np.array_equal(
        [sheet[y, x] for x, y in layout.corners], labeler.colors
    )
    width, height = layout.body
    crops = [sheet[y + HEAD : y + HEAD + height, x : x + width] if same else None for x, y in layout.corners]
    return _drawn(labeler, names, layout, crops)


def _drawn(
    labeler: SharedPrototypes, names: Sequence[str], layout: Layout, crops: Sequence[Bytes | None]
) -> Iterator[bytes]:
    sheet, (width, height) = Image.new("RGB", layout.size, "white"), layout.body
    large, small = ImageFont.load_default(13), ImageFont.load_default(11)
    ImageDraw.Draw(sheet).text((MARGIN, 5), CAPTION, "black", large)
    for cluster, ((x, y), crop) in enumerate(zip(layout.corners, crops, strict=True)):
        color, label = labeler.colors[cluster].tobytes(), int(labeler.labels[cluster])
        share = labeler.shares[cluster]
        head = _strip((width, HEAD + height), color, str(cluster + 1), large)
        ImageDraw.Draw(head).text((width - 3, 2), f"{share:.{1 if share > 0.01 else 2}%}", _ink(color), small, "ra")
        if crop is not None:
            head.paste(Image.fromarray(crop), (0, HEAD))
        sheet.paste(head, (x, y))
        if len(names) < len(crops) or names[label - 1] != str(cluster + 1):
            sheet.paste(_strip((width, FOOT), class_color(label), names[label - 1], small), (x, y + HEAD + height))
    return picture_file(np.asarray(sheet))


def _strip(
    size: tuple[int, int], color: bytes, text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> Image.Image:
    strip = Image.new("RGB", size, tuple(color))
    ImageDraw.Draw(strip).text((3, 0), text, _ink(color), font)
    return strip


def _ink(color: bytes) -> str:
    return "black" if LUMA @ list(color) > 128 else "white"
