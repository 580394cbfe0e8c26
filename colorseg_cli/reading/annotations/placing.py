"""Bring a layer's coordinates into an image's pixels."""

from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ..grid import Grid
from ..ground import transformed
from .geojson import LONGITUDE_LATITUDE
from .layer import Layer
from .outlines import Box, Outlines

if TYPE_CHECKING:
    from ..georeference import Georeference

MARGIN = 0.05  # of the image's extent, for the bend of its sides in another CRS


def in_pixels(layer: Layer, grid: Grid) -> Outlines:
    """Return the outlines that may touch the image.

    Coordinates without a CRS are pixels on an image that has no georeference. On one that has, they are longitude and
    latitude if they can be, as GeoJSON prescribes, and otherwise in the image's own CRS.
    """
    outlines, place = layer.outlines, grid.georeference
    if layer.in_pixels or not len(outlines.points):
        return outlines
    in_degrees = (np.abs(outlines.boxes) <= (360, 90, 360, 90)).all()
    a_speck = len(outlines.points) > 1 and (np.ptp(outlines.points, axis=0) < 1).all()  # if they were pixels
    if place is None and layer.crs is None and not (in_degrees and a_speck):
        return outlines
    if place is None or not place.mapped:
        raise InputError("its shapes are in map coordinates, but the image has no map grid to place them on")
    crs = layer.crs or (LONGITUDE_LATITUDE if in_degrees else None)
    extent = _extent(place, grid.shape)
    near = _reprojected(outlines, crs, place, extent) if crs and place.crs else outlines.within(extent)
    return near._replace(points=np.column_stack(place.to_pixels(*near.points.T)))


def _extent(place: "Georeference", shape: tuple[int, int]) -> Box:
    x, y = place.to_map(np.array([0, 0, 1, 1]) * shape[1], np.array([0, 1, 0, 1]) * shape[0])
    return x.min(), y.min(), x.max(), y.max()


def _reprojected(outlines: Outlines, name: str, place: "Georeference", extent: Box) -> Outlines:
    """Only what lies near the image is transformed, since a projection may not be defined far from it."""
    from rasterio.crs import CRS
    from rasterio.warp import transform_bounds

    crs = CRS.from_wkt(name) if "[" in name else CRS.from_authority(*name.split(":"))
    if crs == place.crs:
        return outlines.within(extent)
    left, bottom, right, top = transform_bounds(place.crs, crs, *extent)
    if left > right:  # across the antimeridian
        left, right = -360, 360
    margin = MARGIN * max(right - left, top - bottom)
    near = outlines.within((left - margin, bottom - margin, right + margin, top + margin))
    points = transformed(crs, place.crs, *near.points.T)[:2].T
    if not np.isfinite(points).all():
        raise InputError("its shapes reach beyond where the image's CRS is defined; clip them to the image")
    return near._replace(points=points)
