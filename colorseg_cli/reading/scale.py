"""The physical size of a pixel, from the metadata of microscopes and slide scanners.

A plain resolution tag is no scale: cameras and editors write 72 or 300 dpi there, whatever the picture shows.
"""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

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
# Micrometers in each of these, and in the other units that OME defines or ImageJ's users type.
MICROMETERS = {
    **{"nm": 1e-3, "um": 1, "mm": 1e3, "cm": 1e4, "m": 1e6, "km": 1e9, "in": 25_400},
    **{"pm": 1e-6, "dm": 1e5, "dam": 1e7, "hm": 1e8, "thou": 25.4, "mil": 25.4, "li": 25_400 / 12, "yd": 914_400},
    **dict.fromkeys(("å", "\\u00c5", "\\u212b", "angstrom"), 1e-4),
    **dict.fromkeys(("ft", "foot", "feet"), 304_800),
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


def pixel_size_of(tiff: "TiffFile", page: "TiffPage", name: str = "") -> PixelSize | None:
    """Find the size for the picture on `page`, which the file calls `name`."""
    description = tiff.pages.first.description
    if description.startswith(SIZE_KEY):
        return carried_size(description.removeprefix(f"{SIZE_KEY}: "))
    if tiff.is_ome:
        return _from_ome(_parsed(description), page, name)
    if tiff.is_imagej:
        return _from_imagej(tiff.imagej_metadata or {}, page)
    if tiff.is_philips:
        return _from_philips(_parsed(description))
    if microns := re.search(r"\|\s*MPP\s*=\s*([-+\d.,eE]+)", description):  # Aperio's
        side = microns[1].replace(",", ".")
        return _size(side, side, "um")
    if (tiff.is_ndpi or tiff.is_qpi or tiff.is_scn or tiff.is_bif) and page.resolutionunit == CENTIMETER:
        return _from_resolution(page, 10_000, "um")
    return None


def _parsed(xml: str) -> "Element":
    from xml.etree import ElementTree

    try:
        return ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return ElementTree.Element("none")


def _from_ome(root: "Element", page: "TiffPage", name: str) -> PixelSize | None:
    """Each of a file's images has a size of its own. Each axis has a unit of its own, by default the micrometer."""
    images = sorted(root.iterfind("{*}Image"), key=lambda image: image.get("Name") != name)
    for pixels in (pixels for image in images for pixels in image.iterfind("{*}Pixels")):
        if (pixels.get("SizeX"), pixels.get("SizeY")) == (str(page.imagewidth), str(page.imagelength)):
            x, y = (f"PhysicalSize{axis}" for axis in ("XY" if "PhysicalSizeY" in pixels.attrib else "XX"))
            return _size(pixels.get(x, ""), pixels.get(y, ""), *(pixels.get(f"{key}Unit", "um") for key in (x, y)))
    return None


def _from_imagej(metadata: dict[str, Any], page: "TiffPage") -> PixelSize | None:
    """The resolution counts the pixels in a unit, except that ImageJ reads `um` beside centimeters as centimeters."""
    unit = metadata.get("unit", "")
    length = 10_000 if unit == "um" and page.resolutionunit == CENTIMETER else 1
    size = _from_resolution(page, length, unit, metadata.get("yunit", ""))
    return None if size and size.unit == "in" and round(1 / size.x) in CAMERA_DPI else size


def _from_philips(root: "Element") -> PixelSize | None:
    """DICOM's spacing is in millimeters: between rows, and then between columns.

    The slide's own is exact, and those of its levels are rounded. But an export may lack the finest levels.
    """
    slide = './/DataObject[@ObjectType="DPScannedImage"]/Attribute[@Name="PIM_DP_IMAGE_TYPE"][.="WSI"]/..'
    own, levels = (
        [
            size
            for spacing in root.iterfind(f'{slide}{below}/Attribute[@Name="DICOM_PIXEL_SPACING"]')
            if len(sides := (spacing.text or "").replace('"', " ").split()) == 2
            and (size := _size(sides[1], sides[0], "mm"))
        ]
        for below in ("", "//DataObject")
    )
    size = min(levels, default=None)
    if own and (size is None or math.isclose(own[0].x, size.x, rel_tol=0.2)):
        size = own[0]
    return size and PixelSize(_converted(size.x, "mm", "um"), _converted(size.y, "mm", "um"), "um")


def _from_resolution(page: "TiffPage", length: float, unit: str, y_unit: str = "") -> PixelSize | None:
    """The resolution tags count the pixels in this length."""
    across, down = page.get_resolution()
    return _size(length / across, length / down, unit, y_unit) if across and down else None


def _size(x: str | float, y: str | float, unit: str, y_unit: str = "") -> PixelSize | None:
    """Give both sides in the width's unit or, if that is a rare one, in micrometers."""
    unit, y_unit = _short_name(unit), _short_name(y_unit or unit)
    common = unit if unit in UNITS else "um"
    try:
        sides = _converted(float(x), unit, common), _converted(float(y), y_unit, common)
    except (ValueError, KeyError):
        return None
    return PixelSize(*sides, common) if all(0 < side < math.inf for side in sides) else None


def _short_name(unit: object) -> str:
    spelled = str(unit).strip().lower().removesuffix("s")
    return next((name for name, others in UNITS.items() if spelled in others), spelled)


def _converted(length: float, unit: str, into: str) -> float:
    return length if unit == into else float(f"{length * MICROMETERS[unit] / MICROMETERS[into]:.12g}")
