"""Satellite products whose band files need the product's metadata to mean reflectance. Imports nothing heavy.

Sentinel-2 has added 1,000 to its values since processing baseline 04.00. Landsat's Collection 2 has a scale and an
offset, and at level 1 its values also follow the sun's elevation.
"""

import json
import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, blaming_the_file, naming

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

BAND = re.compile(r"(?:(.*?)(?:_SR)?_)?B0?([1-9]|1[0-2]|8A)(?:_[^.]*)?\.(?:tiff?|jp2)", re.IGNORECASE)
SENTINEL_FILES = ("MTD_MSIL2A.xml", "MTD_MSIL1C.xml")
SENTINEL_SCENE = re.compile(r"T\d\d[A-Z]{3}_\d{8}T\d{6}")
SENTINEL_FOLDERS = re.compile(r"(/GRANULE/[^/]+)?(/IMG_DATA)?(/R\d0m)?$")  # between a product's top and its bands
SENTINEL_BANDS = ("1", "2", "3", "4", "5", "6", "7", "8", "8A", "9", "10", "11", "12")  # by `band_id`
LANDSAT_ENDINGS = ("_MTL.txt", "_MTL.xml", "_MTL.json")
LANDSAT_GROUPS = ("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS", "LEVEL1_RADIOMETRIC_RESCALING")  # level 2 lists both
NO_METADATA = (
    "its Sentinel-2 product's MTD_MSIL2A.xml or MTD_MSIL1C.xml is not beside it, so its values may be 1,000 too high"
)


def metadata_of(path: str) -> tuple[str, ...]:
    """Find the metadata file of the product that `path` is a band of, if there is one."""
    folder, _, name = path.rpartition("/")
    if not (band := BAND.fullmatch(name)):
        return ()
    here = path.removesuffix(name)
    top = SENTINEL_FOLDERS.sub("", folder, count=1) + "/" if folder else here
    own = [band[1] + ending for ending in (*LANDSAT_ENDINGS, *(f"_{it}" for it in SENTINEL_FILES))] if band[1] else []
    places = [*(here + it for it in own), *(at + it for at in dict.fromkeys([here, top]) for it in SENTINEL_FILES)]
    return next(((place,) for place in places if os.path.isfile(place)), ())


def reflectance_scale(path: str) -> tuple[float, float] | None:
    """Return the scale and offset that turn a band file's values into reflectance, if its product gives them."""
    name = os.path.basename(path)
    if not (band := BAND.fullmatch(name)) or not (found := metadata_of(path)):
        return None
    with naming(os.path.basename(found[0])), blaming_the_file():
        if found[0].endswith(LANDSAT_ENDINGS):
            scale = _from_landsat(_landsat_groups(found[0]), band[2])
        else:
            scale = _from_sentinel(_xml(found[0]), band[2].upper(), name)
        if scale and not (0 < scale[0] < math.inf and math.isfinite(scale[1])):
            raise InputError(f"it has no usable scale for band {band[2]}")
    return scale


def is_sentinel_band(path: str) -> bool:
    name = os.path.basename(path)
    return bool(BAND.fullmatch(name) and SENTINEL_SCENE.search(name))


def _from_sentinel(root: "Element", band: str, name: str) -> tuple[float, float] | None:
    """Reflectance is (value + offset) / quantification. Older products list no offset."""
    listed = {scene for file in root.iterfind(".//{*}IMAGE_FILE") for scene in SENTINEL_SCENE.findall(file.text or "")}
    if listed and not listed.issuperset(SENTINEL_SCENE.findall(name)):
        return None  # it describes another date's bands in the same folder
    fields = {(each.tag.rpartition("}")[2], each.get("band_id")): each.text or "" for each in root.iter()}
    keys = ("BOA_QUANTIFICATION_VALUE", "L2A_BOA_QUANTIFICATION_VALUE", "QUANTIFICATION_VALUE")
    if not (quantification := next((fields[key, None] for key in keys if (key, None) in fields), None)):
        raise InputError("it has no quantification value")
    index = str(SENTINEL_BANDS.index(band))
    offset = fields.get(("BOA_ADD_OFFSET", index)) or fields.get(("RADIO_ADD_OFFSET", index)) or 0
    return 1 / float(quantification), float(offset) / float(quantification)


def _from_landsat(groups: dict[str, dict[str, str]], band: str) -> tuple[float, float] | None:
    """A thermal band has no reflectance, and the collections before the second have none of these groups."""
    level = next((level for level in LANDSAT_GROUPS if level in groups), "")
    scale, offset = (groups.get(level, {}).get(f"REFLECTANCE_{kind}_BAND_{band}") for kind in ("MULT", "ADD"))
    if scale is None or offset is None:
        return None
    elevation = float(groups.get("IMAGE_ATTRIBUTES", {}).get("SUN_ELEVATION", 0))
    light = math.sin(math.radians(elevation)) if level == LANDSAT_GROUPS[1] and elevation > 0 else 1
    return float(scale) / light, float(offset) / light


def _landsat_groups(path: str) -> dict[str, dict[str, str]]:
    if path.endswith(".xml"):
        return {group.tag: {field.tag: field.text or "" for field in group} for group in _xml(path)}
    text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    if path.endswith(".json"):
        return dict(json.loads(text).get("LANDSAT_METADATA_FILE", {}))
    groups: dict[str, dict[str, str]] = {}
    inside: list[str] = []
    for key, value in re.findall(r'(?m)^\s*(\w+)\s*=\s*"?([^"\s]*)', text):
        if key == "GROUP":
            inside.append(value)
        elif key == "END_GROUP":
            del inside[-1:]
        elif inside:
            groups.setdefault(inside[-1], {})[key] = value
    if inside or not groups:
        raise InputError("the file is cut short")
    return groups


def _xml(path: str) -> "Element":
    from xml.etree import ElementTree

    try:
        return ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"it is incomplete, or is not valid XML at line {error.position[0]}") from None
