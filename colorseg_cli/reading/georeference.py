"""Where a GeoTIFF lies on the earth: the tags to pass on unchanged, and the area of a pixel."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tifffile import TiffPage

PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, GEO_KEYS = 33550, 33922, 34264, 34735
GEO_DOUBLES, GEO_TEXT, RPC_COEFFICIENTS = 34736, 34737, 50844
GDAL_NODATA = 42113
MODEL_TYPE, PROJECTED = 1024, 1  # a key in the GEO_KEYS directory, and its value


class Georeference(NamedTuple):
    tags: tuple[tuple[Any, ...], ...]  # as tifffile's `extratags`
    pixel_area: float | None  # in squared map units; None unless the CRS is projected


def georeference_of(page: "TiffPage") -> Georeference | None:
    codes = PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, GEO_KEYS, GEO_DOUBLES, GEO_TEXT, RPC_COEFFICIENTS
    tags = {code: page.tags[code] for code in codes if code in page.tags}
    if not tags.keys() & {TIE_POINTS, TRANSFORMATION, RPC_COEFFICIENTS}:
        return None
    keys = tags[GEO_KEYS].value if GEO_KEYS in tags else ()
    area = None
    if dict(zip(keys[4::4], keys[7::4], strict=False)).get(MODEL_TYPE) == PROJECTED:
        if TRANSFORMATION in tags:
            a, b, _, _, c, d, *_ = tags[TRANSFORMATION].value
            area = abs(a * d - b * c)
        elif PIXEL_SCALE in tags:
            area = abs(tags[PIXEL_SCALE].value[0] * tags[PIXEL_SCALE].value[1])
    # Text is copied as bytes, because the keys point into it by offset.
    copies = [
        tag.astuple() if code == GEO_TEXT else (code, tag.dtype, tag.count, tag.value, True)
        for code, tag in tags.items()
    ]
    return Georeference(tuple(copies), area)
