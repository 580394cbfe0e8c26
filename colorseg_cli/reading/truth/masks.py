"""Masks, which say where to work."""

from collections.abc import Sequence

from ...errors import InputError
from ..grid import Grid
from ..image import exact, naming, read_image
from ..options import ReadOptions
from ..raster import Raster


def read_mask(paths: Sequence[str], name: str, grid: Grid, options: ReadOptions) -> Raster:
    """Read the mask of the image `name` onto its grid. Work is done where the mask holds data and is not 0."""
    if len(paths) > 1:
        raise InputError(f"ambiguous pairing: its mask could be any of {', '.join(paths)}")
    with naming(f"mask {paths[0]}"):
        return exact(read_image(paths[0], options.max_megapixels))
