"""Scenes as GIS programs write them."""

from pathlib import Path

import numpy as np
import rasterio
from helpers import scene
from rasterio.transform import Affine

PLACE = Affine(30, 0, 400000, 0, -20, 5000000)
COVERS = np.array([(300, 400, 200, 100, 50), (500, 800, 400, 4000, 2000), (2000, 2200, 2500, 3000, 3500)])
PARTS = scene()[1]
HOLE = np.add.outer(np.arange(64), np.arange(96)) < 20


def reflectance(dtype="uint16"):
    """Five bands of water, forest and soil, in the shapes of `PARTS`."""
    return (COVERS[PARTS - 1] + np.random.default_rng(0).integers(-20, 20, (*PARTS.shape, 5))).astype(dtype)


def write_scene(path, pixels, crs="EPSG:32633", transform=PLACE, *, driver="GTiff", declare=(), **options):
    """`declare` sets attributes of the dataset, such as its scales."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    bands, height, width = planes.shape
    with rasterio.open(path, "w", driver, width, height, bands, crs, transform, planes.dtype, **options) as file:
        for name, value in dict(declare).items():
            setattr(file, name, value)
        file.write(planes)
    return path


def write_vrt(path, *sources, band="", inside="", kind="UInt16"):
    """Write a VRT of the size of `PARTS`, with a band for each (file, band number)."""
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{index}" {band}>{inside}<SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{name}</SourceFilename><SourceBand>{number}</SourceBand>'
        "</SimpleSource></VRTRasterBand>"
        for index, (name, number) in enumerate(sources, 1)
    )
    place = f"<SRS>EPSG:32633</SRS><GeoTransform>{', '.join(map(str, PLACE.to_gdal()))}</GeoTransform>"
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f'<VRTDataset rasterXSize="96" rasterYSize="64">{place}{bands}</VRTDataset>')
    return path


def with_data(raster):
    valid = raster.whole().valid
    return np.ones(raster.shape, bool) if valid is None else valid
