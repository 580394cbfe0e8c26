"""Read a label map that a person has corrected, in whatever form their editor saved it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...support.arrays import Array
from ..block import Block
from ..raster import Raster

HIGHEST_LABEL = 65535
WEIGHTS = 1 << 16, 1 << 8, 1


def corrected_labels(raster: Raster, colors: Sequence[tuple[bytes, int]], count: int) -> Raster:
    """Turn a raw raster into one band of labels, in which 0 and all that is transparent hold no data.

    `colors` stand for labels, and of two that are the same the later counts. A gray level up to `count` is that label.
    """
    known = {int.from_bytes(color): label for color, label in colors}
    known |= {level * sum(WEIGHTS): level for level in range(min(count, 255) + 1)}
    palette = None if raster.palette is None else raster.palette[:, :3].astype(np.int64) @ WEIGHTS
    if palette is not None and _is_only_a_display(palette.tolist(), colors, known, count):
        palette = None

    def read(rows: slice) -> Block:
        pixels, valid = raster.read(rows)
        if palette is not None:
            labels = _looked_up(palette.take(pixels[..., 0], mode="clip"), valid, known)
        elif pixels.shape[2] == 3 and pixels.dtype == np.uint8:
            labels = _looked_up(pixels.astype(np.int64) @ WEIGHTS, valid, known)
        elif pixels.shape[2] == 1:
            labels = pixels[..., 0] if valid is None else np.where(valid, pixels[..., 0], 0)
        else:
            raise InputError("its label map has other bands than one of numbers or three of 8-bit color")
        if not ((labels >= 0) & (labels <= HIGHEST_LABEL) & (labels % 1 == 0)).all():
            raise InputError(f"its label map holds other values than whole numbers from 0 to {HIGHEST_LABEL}")
        return Block(labels.astype(np.uint16)[..., None], None).masked(labels != 0)

    return replace(raster, read=read, bands=1, depth="uint16", palette=None, alpha=None)


def _is_only_a_display(
    palette: list[int], colors: Sequence[tuple[bytes, int]], known: dict[int, int], count: int
) -> bool:
    """Whether a palette's indices are the labels. Editors number the colors anew, and a GIS only shows other ones."""
    own = {(int.from_bytes(color), label) for color, label in colors}
    labeled = [(color, index) for index, color in enumerate(palette[: count + 1]) if known.get(color)]
    return all(pair in own or known[pair[0]] == pair[1] for pair in labeled) and not (
        labeled and palette[0] not in known
    )


def _looked_up(colors: Array, valid: Array | None, known: dict[int, int]) -> Array:
    found, places = np.unique(colors if valid is None else colors * valid, return_inverse=True)
    labels = []
    for color in found.tolist():
        if color not in known and color % sum(WEIGHTS):
            raise InputError(
                f"its label map holds the color #{color:06x}, which stands for no label; "
                "paint with the preview's colors, and with a hard brush"
            )
        labels.append(known.get(color, color // sum(WEIGHTS)))
    return np.array(labels).take(places).reshape(colors.shape)
