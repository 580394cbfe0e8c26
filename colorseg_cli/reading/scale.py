"""The physical size of a pixel, from the metadata of microscopes and slide scanners.

A plain resolution tag is no scale: cameras and editors write 72 or 300 dpi there, whatever the picture shows.
"""

import math
import re
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPage

SIZE_KEY = "Pixel size"  # under which colorseg's label maps carry it
UNITS = {
    "nm": ("nanometer", "nanometre"),
    "um": ("µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "km": ("kilometer", "kilometre"),
    "in": ("inch", "inche"),
}
CAMERA_DPI = (72, 96, 180, 240, 300, 350)  # ImageJ takes these over from a photo, as a scale in inches
CENTIMETER = 3  # a value of the resolution unit tag


class PixelSize(NamedTuple):
    x: float
    y: float
    unit: str  # a key of `UNITS`

    def __str__(self) -> str:
        return f"{self.x!r} x {self.y!r} {self.unit}"


def carried_size(text: object) -> PixelSize | None:
    """Read back what `str` made of a size."""
    found = re.fullmatch(r"(\S+) x (\S+) (\w+)", str(text))
    return _size(*found.groups()) if found else None


def pixel_size_of(tiff: "TiffFile", page: "TiffPage") -> PixelSize | None:
    description = tiff.pages.first.description
    if description.startswith(SIZE_KEY):
        return carried_size(description.removeprefix(f"{SIZE_KEY}: "))
    if tiff.is_ome:
        return _from_ome(description)
    if tiff.is_imagej:
        size = _from_resolution(page, 1, (tiff.imagej_metadata or {}).get("unit", ""))
        return None if size and size.unit == "in" and round(1 / size.x) in CAMERA_DPI else size
    if microns := re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", description):  # Aperio's
        side = microns[1].replace(",", ".")
        return _size(side, side, "um")
    if (tiff.is_ndpi or tiff.is_qpi or tiff.is_scn or tiff.is_bif) and page.resolutionunit == CENTIMETER:
        return _from_resolution(page, 10_000, "um")
    return None


def _from_ome(xml: str) -> PixelSize | None:
    from xml.etree import ElementTree

    try:
        pixels = ElementTree.fromstring(xml).find("{*}Image/{*}Pixels")
    except ElementTree.ParseError:
        return None
    if pixels is None or (x := pixels.get("PhysicalSizeX")) is None:
        return None
    unit = pixels.get("PhysicalSizeXUnit", "µm")
    return _size(x, pixels.get("PhysicalSizeY", x), unit) if pixels.get("PhysicalSizeYUnit", unit) == unit else None


def _from_resolution(page: "TiffPage", length: float, unit: str) -> PixelSize | None:
    """The resolution tags count the pixels in this length."""
    across, down = page.get_resolution()
    return _size(length / across, length / down, unit) if across and down else None


def _size(x: str | float, y: str | float, unit: str) -> PixelSize | None:
    spelled = str(unit).strip().lower().removesuffix("s")
    known = next((name for name, others in UNITS.items() if spelled == name or spelled in others), None)
    try:
        sides = float(x), float(y)
    except ValueError:
        return None
    return PixelSize(*sides, known) if known and all(0 < side < math.inf for side in sides) else None
