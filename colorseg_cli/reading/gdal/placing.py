"""Bring a file onto another image's grid: cropped, resampled by the nearest pixel, and reprojected as needed."""

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT

from ...arrays import Doubles
from ..georeference import Georeference
from ..grid import Elsewhere, Grid
from ..ground import transformed

SAME_PLACE = 0.01  # pixels; programs round coordinates differently
NODES = 33
UNKNOWN = 'LOCAL_CS["unknown",UNIT["metre",1]]'


def needs_warp(own: Grid, target: Grid) -> bool:
    """Whether both grids are placed, and differ. Refuses those that do not overlap."""
    here, there = own.georeference, target.georeference
    if not (here and there and here.mapped and there.mapped):
        return False
    columns, rows = np.meshgrid(*(np.linspace(0, side, NODES) for side in target.shape[::-1]))
    nodes = np.stack([columns.ravel(), rows.ravel()])
    found = _located(nodes, there, here)
    if own.shape == target.shape and (np.abs(found - nodes) < SAME_PLACE).all():
        return False
    low, high = np.fmin.reduce(found, axis=1), np.fmax.reduce(found, axis=1)
    if not ((high > SAME_PLACE) & (low < np.array(own.shape[::-1]) - SAME_PLACE)).all():
        raise Elsewhere(f"it does not overlap the image: it starts at {_corner(here)}, the image at {_corner(there)}")
    return True


def warped(dataset: DatasetReader, own: Georeference, target: Grid) -> WarpedVRT:
    """View a dataset on another grid. Values stay as they are, and an alpha band says where the file has pixels."""
    assert target.georeference
    crs = target.georeference.crs or own.crs or CRS.from_wkt(UNKNOWN)
    return WarpedVRT(
        dataset,
        src_crs=own.crs or crs,
        src_transform=own.transform,
        src_nodata=None,
        crs=crs,
        transform=target.georeference.transform,
        height=target.shape[0],
        width=target.shape[1],
        nodata=None,
        tolerance=SAME_PLACE,
        add_alpha=dataset.colorinterp[-1] != ColorInterp.alpha,
    )


def _located(pixels: Doubles, source: Georeference, target: Georeference) -> Doubles:
    """Find positions (2, count) of one grid in another. A grid without a CRS is taken to share the other's."""
    x, y = source.to_map(*pixels)
    if source.crs and target.crs and source.crs != target.crs:
        x, y, _ = transformed(source.crs, target.crs, x, y)
    return np.array(target.to_pixels(x, y))


def _corner(place: Georeference) -> str:
    system = ":".join(place.crs.to_authority() or ("its own CRS",)) if place.crs else "no CRS"
    return f"{place.transform.c:.10g}, {place.transform.f:.10g} ({system})"
