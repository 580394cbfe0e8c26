"""The columns of the tables. In a file, each table has `image` before these and `status` after them."""

from collections.abc import Iterable

AREA_COLUMNS = ("zone", "label", "class", "pixels", "fraction", "area", "unit", "hectares")
COUNT_COLUMNS = ("zone", "class", "objects", "pixels", "area", "mean_area", "unit")
OBJECT_COLUMNS = (
    *("object", "class", "zone", "pixels", "area", "perimeter", "length", "width", "circularity"),
    *("x", "y", "left", "top", "right", "bottom", "touches_edge", "color", "unit"),
)


def ratio_columns(ratios: Iterable[str]) -> tuple[str, ...]:
    return "zone", "suspect", *ratios, "zone_pixels", "zone_area", "unit"
