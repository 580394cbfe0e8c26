"""The sheet that shows a model's clusters, with crops of the images that it was fitted to."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..features.display import LUMA
from ..labelers.prototypes.labeler import SharedPrototypes
from ..reading.raster import Raster, subsampled
from ..support.arrays import Bytes, Labels, spans
from .class_colors import class_color
from .png import picture_file

# Where each cluster's cell lies on the sheet. That depends only on the clusters' colors, not on their classes.

SCREEN = 1360, 760  # the sheet fits this, unless crops would be smaller than LEAST_SIDE
MARGIN, TITLE, GAP = 6, 26, 4
HEAD, FOOT = 16, 13  # the heights of a cell's two captions
LEAST_SIDE, GOOD_SIDE, MOST_SIDE = 32, 64, 112
MOST_CROPS = 3
LAB_WEIGHTS = 0.2, 1, 1  # of Pillow's 8-bit L, a and b: lightness counts half, since shade is less telling than hue


class Layout(NamedTuple):
    """A cell has a head, then `crops` rows that each show a square twice, plain and marked, and then a foot."""

    side: int  # of a square
    crops: int
    corners: list[tuple[int, int]]  # the left and top of each cluster's cell

    @property
    def body(self) -> tuple[int, int]:
        """The width and height of all of a cell's squares."""
        return 2 * self.side, self.crops * self.side

    @property
    def size(self) -> tuple[int, int]:
        return SCREEN[0], max(top for _, top in self.corners) + HEAD + self.body[1] + FOOT + MARGIN


def lay_out(colors: Bytes) -> Layout:
    """Show as many crops of each cluster as leaves them a good size."""

    def grid(side: int, crops: int) -> tuple[int, int, int]:
        width = 2 * side + GAP
        return (SCREEN[0] - 2 * MARGIN + GAP) // width, width, HEAD + crops * side + FOOT + GAP

    def fits(side: int, crops: int) -> bool:
        columns, _, height = grid(side, crops)
        return TITLE + -(-len(colors) // columns) * height + MARGIN <= SCREEN[1]

    crops = next((crops for crops in range(MOST_CROPS, 1, -1) if fits(GOOD_SIDE, crops)), 1)
    side = next((side for side in range(MOST_SIDE, LEAST_SIDE, -1) if fits(side, crops)), LEAST_SIDE)
    columns, width, height = grid(side, crops)
    places = np.argsort(by_likeness(colors)).tolist()
    return Layout(side, crops, [(MARGIN + at % columns * width, TITLE + at // columns * height) for at in places])


def by_likeness(colors: Bytes) -> list[int]:
    """Order colors so that each group of like ones is a run: by average linkage, joining runs at their nearest ends."""
    lab = Image.fromarray(colors[None]).convert("LAB")
    points = np.column_stack([np.asarray(channel)[0] for channel in lab.split()]) * np.array(LAB_WEIGHTS)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    between = distances + np.diag(np.full(len(points), np.inf))
    runs = {index: [index] for index in range(len(points))}
    while len(runs) > 1:
        kept, gone = divmod(int(between.argmin()), len(points))
        first, second = runs[kept], runs.pop(gone)
        ways = [(head, tail) for head in (first, first[::-1]) for tail in (second, second[::-1])]
        head, tail = min(ways, key=lambda way: distances[way[0][-1], way[1][0]])
        runs[kept] = head + tail
        between[kept] = between[:, kept] = (len(first) * between[kept] + len(second) * between[gone]) / len(runs[kept])
        between[gone] = between[:, gone] = np.inf
    (order,) = runs.values()
    return order


# Find the places in the images that show each cluster best.

IMAGES_AT_ONCE, MOST_IMAGES = 6, 30
MOST_STRIPS = 12  # of one image, so that a large scene is not read again whole
CROPS_ACROSS = 10  # an image's longer side
MOST_STEP = 6
ENOUGH = 0.01  # once every cluster covers this share of a crop, no more images are read
MARK, MARK_ON_PINK = (255, 0, 255), (0, 255, 255)

# Calls a function with each of some images and its truths, and yields their indices with its values.
Look = Callable[[Callable[[Raster, Any], Any], Sequence[int]], Iterator[tuple[int, Any]]]


class Crop(NamedTuple):
    share: float  # of the square, that the cluster covers
    rank: int  # among its image's crops of the cluster, from 0
    pair: Bytes  # (side, 2 * side, 3): the square, and the same with the cluster's pixels marked


def gather_crops(labeler: SharedPrototypes, layout: Layout, look: Look, images: Sequence[int]) -> list[Bytes | None]:
    """Return each cluster's best crops, one below the other. They come from different images, if there are enough."""
    images = images[:: -(-len(images) // MOST_IMAGES)]
    rounds = -(-len(images) // IMAGES_AT_ONCE)
    visit = functools.partial(best_crops, labeler, layout.side, -(-layout.crops // len(images)))
    found: list[list[Crop]] = [[] for _ in labeler.colors]
    for start in range(rounds):
        for _, crops in look(visit, images[start::rounds]):
            found = [
                sorted(old + new, key=lambda crop: (crop.rank, -crop.share))[: layout.crops]
                for old, new in zip(found, crops, strict=True)
            ]
        if all(best and best[0].share >= ENOUGH for best in found):
            break
    return [np.vstack([crop.pair for crop in best]) if best else None for best in found]


def best_crops(labeler: SharedPrototypes, side: int, most: int, raster: Raster, _: object) -> list[list[Crop]]:
    """Give each cluster the squares of an image that have most of it."""
    count, squares = len(labeler.colors), list(_squares(labeler, side, raster))
    shares = np.array([np.bincount(clusters.ravel(), minlength=count + 1)[1:] for _, clusters in squares]) / side**2

    def crop(cluster: int, rank: int, at: int) -> Crop:
        rgb, clusters = squares[at]
        marked = rgb.copy()
        marked[clusters == cluster + 1] = _mark_for(labeler.colors[cluster])
        return Crop(float(shares[at, cluster]), rank, np.hstack([_padded(rgb, side), _padded(marked, side)]))

    best = np.argsort(-shares, axis=0, kind="stable")[:most].T.tolist()
    return [
        [crop(cluster, rank, at) for rank, at in enumerate(places) if shares[at, cluster]]
        for cluster, places in enumerate(best)
    ]


def _squares(labeler: SharedPrototypes, side: int, raster: Raster) -> Iterator[tuple[Bytes, Labels]]:
    """Cut a reduced image into squares, and yield each one's colors and clusters."""
    count = len(labeler.colors)
    unmerged = replace(labeler, labels=np.arange(1, count + 1, dtype=np.uint16), classes=count)
    step = min(max(max(raster.shape) // (CROPS_ACROSS * side), 1), MOST_STEP)
    strips = _windows(raster.height, side * step)
    for rows in strips[:: -(-len(strips) // MOST_STRIPS)]:
        block = subsampled(raster.read(rows), step)
        clusters = unmerged.label_block(block)[0]
        rgb = labeler.display.srgb(block.pixels).reshape(*clusters.shape, 3)
        for columns in _windows(clusters.shape[1], side):
            yield rgb[:, columns], clusters[:, columns]


def _windows(length: int, size: int) -> list[slice]:
    """Cover a length with windows. The last overlaps the one before, so that it is whole too."""
    return [slice(max(span.stop - size, 0), span.stop) for span in spans(length, size)]


def _mark_for(color: Bytes) -> tuple[int, int, int]:
    red, green, blue = color.tolist()
    return MARK_ON_PINK if min(red, blue) > green + 20 else MARK


def _padded(square: Bytes, side: int) -> Bytes:
    padded = np.full((side, side, 3), 255, np.uint8)
    padded[: square.shape[0], : square.shape[1]] = square
    return padded


# Draw the sheet, and draw it again when the classes change.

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
