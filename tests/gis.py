"""Scenes as GIS programs write them."""

from pathlib import Path

import numpy as np
import rasterio
from helpers import save, scene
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


def write_sentinel(folder, pixels, level="2A", offset=1000):
    """Write a product in the SAFE layout, with the pictures that lie beside its bands. Returns four of these."""
    granule, name, paths = f"{folder}/GRANULE/L{level}_T33TVK_A041633", "T33TVK_20230612T100031", []
    stored = np.where(pixels > 0, pixels + offset, 0).astype("uint16")
    exact = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}
    for index, band in enumerate(["B02", "B03", "B04", "B08"]):
        file = f"{name}_{band}" if level == "1C" else f"R10m/{name}_{band}_10m"
        paths.append(write_scene(f"{granule}/IMG_DATA/{file}.jp2", stored[..., index], **exact))
    write_scene(f"{granule}/QI_DATA/MSK_DETFOO_B02.jp2", PARTS, **exact)
    save(f"{folder}/HTML/banner_1.png", PARTS), save(f"{folder}/S2A_MSIL{level}-ql.jpg", PARTS)
    if level == "2A":
        coarse = {"transform": PLACE * Affine.scale(2), **exact}
        write_scene(f"{granule}/IMG_DATA/R20m/{name}_B02_20m.jp2", stored[::2, ::2, 0], **coarse)
        classes = np.where(HOLE, 9, np.array([0, 6, 4, 5])[PARTS]).astype("uint8")
        write_scene(f"{granule}/IMG_DATA/R20m/{name}_SCL_20m.jp2", classes[::2, ::2], **coarse)
    shift, unit = ("RADIO_ADD_OFFSET", "") if level == "1C" else ("BOA_ADD_OFFSET", "BOA_")
    offsets = "".join(f'<{shift} band_id="{band}">{-offset}</{shift}>' for band in range(13) if offset)
    Path(f"{folder}/MTD_MSIL{level}.xml").write_text(
        f'<n1:Level-{level}_User_Product xmlns:n1="urn:psd"><n1:General_Info>'
        f"<IMAGE_FILE>{paths[0].removeprefix(folder + '/')[:-4]}</IMAGE_FILE>"
        f"<{unit}QUANTIFICATION_VALUE>10000</{unit}QUANTIFICATION_VALUE><List>{offsets}</List>"
        f"</n1:General_Info></n1:Level-{level}_User_Product>"
    )
    return paths
