"""Read a scene through GDAL, on its own grid or on another's."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader
from rasterio.transform import from_gcps
from rasterio.vrt import WarpedVRT

from ..errors import InputError
from ..support.arrays import Bytes, Doubles
from .block import Decoded, depth_of
from .color import in_colors, in_srgb, with_alpha
from .formats import SCENE_DRIVERS, SEQUENTIAL
from .gdal import Vetting, opened
from .grid import Elsewhere, Georeference, Grid
from .ground import transformed
from .raster import FIRST_FRAME, check_stored
from .sidecars import MASK
from .stored import Band, ReadMode, Stored
from .tiff_pages import PageRows, deflated_rows

SAME_PLACE = 0.01  # pixels; programs round coordinates differently
NODES = 33
UNKNOWN = 'LOCAL_CS["unknown",UNIT["metre",1]]'
READ_BYTES = 8 << 20  # about so much is read at a time, which makes opening the file for each read cheap
MOST_STRETCH = 6  # a coarser file's tiles cover more rows of the grid that it is put on; up to this many times
WITHOUT_ROLES = ("ENVI", "EHdr", "HFA")  # these need not say which bands are colors
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


def needs_warp(own: Grid, target: Grid) -> bool:
    """Whether both grids are placed, and differ. Refuses those that do not overlap."""
    here, there = own.georeference, target.georeference
    if not (here and there and here.mapped and there.mapped):
        return False
    found = located(target.shape, there, here)
    if own.shape == target.shape and (np.abs(found - _nodes(target.shape)) < SAME_PLACE).all():
        return False
    low, high = np.fmin.reduce(found, axis=1), np.fmax.reduce(found, axis=1)
    if not ((high > SAME_PLACE) & (low < np.array(own.shape[::-1]) - SAME_PLACE)).all():
        raise Elsewhere(f"it does not overlap the image: it starts at {_corner(here)}, the image at {_corner(there)}")
    return True


def warped(dataset: DatasetReader, own: Georeference, target: Grid) -> WarpedVRT:
    """View a dataset on another grid, by the nearest pixel. An alpha band says where the file has pixels."""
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


def located(shape: tuple[int, int], source: Georeference, target: Georeference) -> Doubles:
    """Find a lattice over an image among another's pixels, as (2, count). Without a CRS, one shares the other's."""
    x, y = source.to_map(*_nodes(shape))
    if source.crs and target.crs and source.crs != target.crs:
        x, y, _ = transformed(source.crs, target.crs, x, y)
    return np.array(target.to_pixels(x, y))


def _nodes(shape: tuple[int, int]) -> Doubles:
    return np.reshape(np.meshgrid(*(np.linspace(0, side, NODES) for side in shape[::-1])), (2, -1))


def _corner(place: Georeference) -> str:
    system = ":".join(place.crs.to_authority() or ("its own CRS",)) if place.crs else "no CRS"
    return f"{place.transform.c:.10g}, {place.transform.f:.10g} ({system})"


@dataclass(frozen=True)
class _File:
    """Reads rows through a dataset of its own each time, so threads and forks can share it."""

    name: str
    driver: str
    vetting: Vetting
    dtype: np.dtype[Any]
    masked: tuple[int, ...]  # the bands, as GDAL counts them, with a mask that says more than their nodata value
    shared_mask: bool
    warp: tuple[Georeference, Grid] | None = None  # from where, and onto what
    direct: PageRows | None = None  # reads the same samples in half of GDAL's time

    def read(self, rows: slice, bands: Sequence[int]) -> Decoded:
        if self.direct and self.warp is None:
            return Decoded(self.direct.read(rows)).part(slice(None), bands)
        numbers = [band + 1 for band in bands]
        with opened(self.name, self.driver) as dataset:
            if self.warp is None:
                masked = [number for number in numbers if number in self.masked]
                decoded = self._samples(dataset, rows, numbers)
                for number in masked[:1] if self.shared_mask else masked:
                    decoded = decoded.only(dataset.read_masks(number, window=_window(dataset, rows)) != 0)
                return decoded
            with warped(dataset, *self.warp) as view:
                return self._samples(view, rows, numbers).only(view.read(view.count, window=_window(view, rows)) != 0)

    def _samples(self, dataset: DatasetReader, rows: slice, numbers: list[int]) -> Decoded:
        pixels = np.empty((rows.stop - rows.start, dataset.width, len(numbers)), self.dtype)
        planes, window = np.moveaxis(pixels, 2, 0), _window(dataset, rows)
        if len(set(dataset.dtypes)) == 1:
            dataset.read(numbers, window=window, out=planes)
        else:
            planes[:] = [dataset.read(number, window=window) for number in numbers]
        return Decoded(pixels)


def _window(dataset: DatasetReader, rows: slice) -> tuple[tuple[int, int], ...]:
    return (rows.start, rows.stop), (0, dataset.width)


def read_scene(path: str, driver: str, how: ReadMode) -> Stored | None:
    """Open a file by GDAL. Returns None for a picture about which it has nothing to add."""
    vetting = Vetting(how.max_megapixels)
    name = vetting.name_of(path, driver)
    with opened(name, driver) as dataset:
        file = _file_of(dataset, name, vetting)
        stored = Stored(
            shape=dataset.shape,
            dtype=file.dtype,
            bands=tuple(map(_band, dataset.dtypes, dataset.nodatavals, dataset.scales, dataset.offsets)),
            read=file.read,
            is_color=dataset.colorinterp[:3] == RGB or (dataset.count == 3 and driver in WITHOUT_ROLES),
            georeference=_georeference(dataset),
            notes=(FIRST_FRAME,) if dataset.subdatasets else (),
            lossy=vetting.lossy,
            compressed=vetting.compressed,
        )
        if driver != "VRT" and not file.masked and os.path.exists(path + MASK):
            raise InputError(f"GDAL does not take {os.path.basename(path)}{MASK} for its mask; pass it with --masks")
        if not (stored.georeference or file.masked or set(stored.bands) != {Band()} or driver in SCENE_DRIVERS):
            return None
        roles, palette = dataset.colorinterp, _palette(dataset)
        inverted = "MINISWHITE" in dataset.tags(ns="IMAGE_STRUCTURE")
        profile = dataset.tags(ns="COLOR_PROFILE").get("SOURCE_ICC_PROFILE")

    if vetting.block_rows >= stored.shape[0]:
        check_stored(stored, how.max_megapixels)
    unit = vetting.block_rows
    if how.onto and stored.georeference and needs_warp(Grid(stored.shape, stored.georeference), how.onto):
        unit *= min(max(1, round(how.onto.shape[0] / stored.shape[0])), MOST_STRETCH)
        file = replace(file, warp=(stored.georeference, how.onto))
        stored = replace(stored, shape=how.onto.shape, georeference=how.onto.georeference, read=file.read)
    height, width = stored.shape
    row_bytes = width * len(stored.bands) * stored.dtype.itemsize
    step = unit * max(1, READ_BYTES // how.together // row_bytes // unit)
    if how.lazy or (height * row_bytes > how.stream_above and vetting.block_rows < height):
        stored = replace(stored, stored_rows=min(step, height))
    check_stored(stored, how.max_megapixels)
    if ColorInterp.alpha in roles[1:]:
        doubtful = len(roles) == 4 and driver not in SEQUENTIAL
        stored = with_alpha(stored, roles.index(ColorInterp.alpha, 1), doubtful=doubtful)
    if how.raw:
        stored = replace(stored, palette=None if palette is None or inverted else palette[:, :3])
    elif palette is not None and len(stored.bands) == 1:
        stored = in_colors(stored, palette)
    elif profile:
        stored = in_srgb(stored, base64.b64decode(profile))
    return stored if stored.stored_rows else stored.loaded(step)


def _file_of(dataset: DatasetReader, name: str, vetting: Vetting) -> _File:
    for kind in set(dataset.dtypes):
        depth_of(np.dtype("complex64" if kind.startswith("complex") else kind))
    flags = dict(zip(dataset.indexes, map(set, dataset.mask_flag_enums), strict=True))
    implied = ({MaskFlags.all_valid}, {MaskFlags.nodata}, {MaskFlags.per_dataset, MaskFlags.alpha})
    masked = tuple(number for number in flags if flags[number] not in implied)
    shared = all(MaskFlags.per_dataset in flags[number] for number in masked)
    dtype, is_plain = np.result_type(*dataset.dtypes), dataset.driver == "GTiff" and not masked
    direct = deflated_rows(name, (*dataset.shape, dataset.count), dtype) if is_plain else None
    return _File(name, dataset.driver, vetting, dtype, masked, shared, direct=direct)


def _band(dtype: str, nodata: float | None, scale: float, offset: float) -> Band:
    if nodata is not None and dtype == "float32":
        with np.errstate(over="ignore"):
            nodata = float(np.float32(nodata))
    return Band(nodata, scale or 1.0, offset)


def _georeference(dataset: DatasetReader) -> Georeference | None:
    gcps, gcp_crs = dataset.gcps
    if dataset.transform.is_identity and gcps:
        return Georeference(gcp_crs or None, from_gcps(gcps), tuple(gcps), dataset.rpcs)
    place = Georeference(dataset.crs or None, dataset.transform, (), dataset.rpcs)
    return place if place.mapped or place.rpcs else None


def _palette(dataset: DatasetReader) -> Bytes | None:
    """Return the first band's colors with their alpha, if it holds indices."""
    if dataset.colorinterp[0] != ColorInterp.palette or dataset.dtypes[0] not in ("uint8", "uint16"):
        return None
    try:
        return np.array(list(dataset.colormap(1).values()), np.uint8)
    except ValueError:  # a VRT may say so and have no table
        return None
