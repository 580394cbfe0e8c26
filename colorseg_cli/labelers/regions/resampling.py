"""Between an image's own size and the working size."""

import math

import numpy as np

from ...features.display import Display
from ...reading.block import Block
from ...reading.raster import Raster
from ...spatial.store import LabelStore, new_store
from ...support.arrays import Array, Bools, Bytes, Counts, Labels
from ...support.jit import kernel

WORKING_PIXELS = 481 * 321  # larger images are merged at this size, and their boundaries then refined
SHRINK_ABOVE = 1.25 * WORKING_PIXELS
REFINE_COLOR = 12.0  # the distance in sRGB at which a working pixel's vote on a full-size one has halved
REACH = 2  # working pixels around a full-size pixel that vote on it


def working_shape(raster: Raster) -> tuple[int, int]:
    area = raster.height * raster.width
    if area <= SHRINK_ABOVE:
        return raster.shape
    scale = math.sqrt(WORKING_PIXELS / area)
    height, width = (min(max(1, round(length * scale)), WORKING_PIXELS) for length in raster.shape)
    return height, width


def shrink(raster: Raster, display: Display) -> tuple[Bytes, Bools | None]:
    """Return the sRGB means of the data under each working pixel, and which of them have any."""
    height, width = working_shape(raster)
    if (height, width) == raster.shape:
        block = raster.whole()
        return display.srgb(block.pixels).reshape(height, width, 3), block.valid

    def add_up(rows: slice, block: Block) -> tuple[int, Counts]:
        rgb = display.srgb(block.pixels).reshape(-1, raster.width, 3)
        layers = rgb if block.valid is None else np.dstack([rgb * block.valid[..., None], block.valid])
        top, bottom = rows.start * height // raster.height, -(-rows.stop * height // raster.height)
        sums = np.zeros((bottom - top, width, 4), np.int64)
        line = np.empty(layers[0].size, np.uint32)
        _add_up(
            layers.reshape(len(layers), -1), rows.start * height - top * raster.height, raster.shape, height, line, sums
        )
        return top, sums

    totals = np.zeros((height, width, 4), np.int64)
    for top, sums in raster.map(add_up):
        totals[top : top + len(sums)] += sums
    weights = totals[..., 3]
    rgb = (totals[..., :3] / np.maximum(weights, 1)[..., None] + 0.5).astype(np.uint8)
    return rgb, None if weights.all() else weights > 0


@kernel
def _add_up(rows: Bytes, offset: int, shape: tuple[int, int], height: int, line: Array, sums: Counts) -> None:
    """Add pixels to the working pixels that they overlap, in whole-number weights, so that block edges cannot matter.

    Along y, a pixel is `height` units long and a working pixel `shape[0]`; likewise along x. `rows` starts `offset`
    units into `sums`. Without a fourth layer that says so, all pixels hold data.
    """
    layers, width = rows.shape[1] // shape[1], sums.shape[1]
    for j in range(len(sums)):
        start, stop, covered = j * shape[0] - offset, (j + 1) * shape[0] - offset, 0
        for x in range(len(line)):
            line[x] = 0
        for y in range(max(start // height, 0), min(-(-stop // height), len(rows))):
            row, overlap = rows[y], np.uint32(min(stop, (y + 1) * height) - max(start, y * height))
            covered += int(overlap)
            for x in range(len(line)):
                line[x] += overlap * row[x]
        for i in range(width):
            start, stop = i * shape[1], (i + 1) * shape[1]
            red = green = blue = weight = 0
            for x in range(start // width, -(-stop // width)):
                across, at = min(stop, (x + 1) * width) - max(start, x * width), np.uint64(layers * x)
                red += across * line[at]
                green += across * line[at + np.uint64(1)]
                blue += across * line[at + np.uint64(2)]
                weight += across * (line[at + np.uint64(3)] if layers == 4 else covered)
            sums[j, i, 0], sums[j, i, 1], sums[j, i, 2], sums[j, i, 3] = red, green, blue, weight


def enlarge(labels: Labels, colors: Bytes, raster: Raster, display: Display) -> LabelStore:
    """Carry working-size labels to the full size. Near a boundary, working pixels vote by nearness and by color."""
    height, width = labels.shape
    padded = np.pad(labels, REACH)
    mixed = np.zeros(labels.shape, bool)
    for y, x in np.ndindex(3, 3):
        neighbors = padded[REACH - 1 + y :, REACH - 1 + x :][:height, :width]
        mixed |= (neighbors != labels) & (neighbors != 0)
    small = padded, np.pad(colors, ((REACH, REACH), (REACH, REACH), (0, 0))).astype(np.float32), mixed
    ys, xs = ((np.arange(big) + 0.5) * (little / big) for little, big in zip(labels.shape, raster.shape, strict=True))
    columns = xs.astype(np.intp).searchsorted(np.arange(width + 1))
    store = new_store(raster)
    anchor_ys, anchor_xs, anchored = _anchors(labels, mixed, raster.shape)

    def vote(rows: slice, block: Block) -> None:
        rgb = display.srgb(block.pixels).reshape(-1, raster.width, 3)
        part = np.empty(rgb.shape[:2], np.uint16)
        _vote(small, (ys[rows], xs, columns), rgb, REFINE_COLOR, np.zeros(int(labels.max()) + 1, np.float32), part)
        here = (rows.start <= anchor_ys) & (anchor_ys < rows.stop)
        part[anchor_ys[here] - rows.start, anchor_xs[here]] = anchored[here]
        store[rows] = part if block.valid is None else part * block.valid

    for _ in raster.map(vote):
        pass
    return store


def _anchors(labels: Labels, mixed: Bools, shape: tuple[int, int]) -> tuple[Counts, Counts, Labels]:
    """A region that is all boundary could lose every vote. Return a full-size pixel (y, x, label) that each keeps."""
    safe = np.zeros(int(labels.max()) + 1, bool)
    safe[0] = safe[labels[~mixed]] = True
    places = np.flatnonzero(~safe[labels])
    thin, first = np.unique(labels.take(places), return_index=True)
    y, x = np.divmod(places[first], labels.shape[1])
    return (2 * y + 1) * shape[0] // (2 * labels.shape[0]), (2 * x + 1) * shape[1] // (2 * labels.shape[1]), thin


@kernel
def _vote(
    small: tuple[Labels, Array, Bools],
    places: tuple[Array, Array, Counts],
    rgb: Bytes,
    spread: float,
    votes: Array,
    out: Labels,
) -> None:
    """Joint bilateral upsampling, by the 4×4 working pixels around each pixel. `places` are in working pixels."""
    labels, colors, mixed = small
    ys, xs, columns = places
    one, scale = np.float32(1), np.float32(1 / spread**2)
    for y in range(len(ys)):
        row, top = int(ys[y]), int(ys[y] + 0.5)
        for column in range(mixed.shape[1]):
            own = labels[row + REACH, column + REACH]
            for x in range(columns[column], columns[column + 1]):
                winner = own
                if mixed[row, column]:
                    left, most = int(xs[x] + 0.5), np.float32(0)
                    red, green, blue = np.float32(rgb[y, x, 0]), np.float32(rgb[y, x, 1]), np.float32(rgb[y, x, 2])
                    for j in range(top, top + 2 * REACH):
                        for i in range(left, left + 2 * REACH):
                            v, u = np.uint64(j), np.uint64(i)
                            far = np.float32((j - REACH + 0.5 - ys[y]) ** 2 + (i - REACH + 0.5 - xs[x]) ** 2)
                            unlike = (
                                (colors[v, u, 0] - red) ** 2
                                + (colors[v, u, 1] - green) ** 2
                                + (colors[v, u, 2] - blue) ** 2
                            )
                            doubt = (one + far) * (one + scale * unlike)
                            label = labels[v, u]
                            votes[label] += one / (doubt * doubt)
                            if label and votes[label] > most:
                                winner, most = label, votes[label]
                    for j in range(top, top + 2 * REACH):
                        for i in range(left, left + 2 * REACH):
                            votes[labels[np.uint64(j), np.uint64(i)]] = 0
                out[y, np.uint64(x)] = winner
