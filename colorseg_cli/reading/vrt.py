"""GDAL's virtual rasters: XML that builds an image from other files, and that could as well name a URL or hold code.

GDAL never sees such a file as it is. It gets a copy that is written from the parsed and checked tree, in which each
source is a local file that only one driver may open.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..errors import InputError

MAX_BYTES = 64 << 20
SOURCES = ("sourcefilename", "sourcedataset")
KINDS = re.compile(r"vrt((sourced|derived)rasterband|(warped|pansharpened)(dataset|rasterband))")
# Elements that run code, or that open files by other means than a source's name.
REFUSED = ("geoloctransformer", "dempath", "verticalshiftgrids", "destinationdataset", "arraysource", "group")
DROPPED = ("overview", "overviewlist", "openoptions")
SYSTEMS = ("srs", "sourcesrs", "targetsrs", "projection", "demsrs")
PLAIN_SYSTEM = re.compile(r"\s*($|[A-Za-z_]+\s*\[|\+proj=|[A-Za-z]+:[\d+]+\s*$)")  # WKT, PROJ or a code; no address


def files_named_by(path: str) -> list[str]:
    """List the local files that a VRT names, through nested ones too. One that cannot be read names none."""
    found, waiting = {os.path.realpath(path): path}, [path]
    while waiting:
        current = waiting.pop()
        with suppress(InputError, OSError):
            for element in _source_elements(_parse(current)):
                source = _located(element, current)
                if (real := os.path.realpath(source)) not in found:
                    found[real] = source
                    waiting += [source] if source.lower().endswith(".vrt") else []
    return list(found.values())[1:]


def defused(path: str, pinned: Callable[[str], str]) -> str:
    """Return XML that is safe to give to GDAL. `pinned` turns a source's path into the name to open it by."""
    root = _parse(path)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if not _is_dropped(child)]
    for element in root.iter():
        _check(element)
    for element in _source_elements(root):
        element.text = pinned(_located(element, path))
        element.attrib = {"relativeToVRT": "0", "shared": "0"}
    return ElementTree.tostring(root, encoding="unicode")


def _parse(path: str) -> Element:
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_BYTES:
        raise InputError(f"a VRT is a regular file of at most {MAX_BYTES >> 20} MB")
    try:
        return ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"the VRT is incomplete, or is not valid XML at line {error.position[0]}") from None
    except (LookupError, ValueError):
        raise InputError("the VRT has an encoding that colorseg does not read; save it as UTF-8") from None


def _source_elements(root: Element) -> Iterator[Element]:
    return (element for element in root.iter() if element.tag.lower() in SOURCES)


def _located(element: Element, vrt: str) -> str:
    name = (element.text or "").strip()
    if name.startswith("/vsi") or "://" in name:
        raise InputError(f"a VRT may name only local files, not {name}")
    relative = any(key.lower() == "relativetovrt" and value.strip() != "0" for key, value in element.items())
    return os.path.abspath(os.path.join(os.path.dirname(os.path.realpath(vrt)), name) if relative else name)


def _is_dropped(element: Element) -> bool:
    """Overviews and open options change no pixel that is read here, and metadata domains can name more files."""
    return element.tag.lower() in DROPPED or (element.tag.lower() == "metadata" and bool(element.attrib))


def _check(element: Element) -> None:
    """GDAL ignores case, and takes an attribute in place of an element of the same name."""
    hidden = [key for key in element.attrib if key.lower() in (*SOURCES, *DROPPED)]
    for key, value in ((element.tag, element.text or ""), *element.items()):
        name = key.lower()
        if name == "pixelfunctioncode" or (name == "pixelfunctionlanguage" and value.strip().upper() != "C"):
            raise InputError("the VRT holds code, which colorseg does not run; convert it with gdal_translate")
        if name in SYSTEMS and (not PLAIN_SYSTEM.match(value) or (value.lstrip()[:1] == "+" and "/" in value)):
            raise InputError(f"the VRT's coordinate system must be written out, not {value}")
        odd_kind = name == "subclass" and not KINDS.fullmatch(value.lower())
        if hidden or odd_kind or name in REFUSED or name.startswith("{"):
            what = hidden[0] if hidden else value if odd_kind else key
            raise InputError(f"a VRT with {what} is not supported; convert it with gdal_translate")
