"""labelme's JSON files, one for each image."""

from typing import Any

from ...errors import InputError
from .layer import Feature, Layer, Stroke

KINDS = ("polygon", "rectangle", "oriented_rectangle", "circle", "line", "linestrip", "point", "points", "mask")


def parse_labelme(document: dict[str, Any]) -> Layer:
    height, width = document.get("imageHeight"), document.get("imageWidth")
    return Layer(
        [_feature(shape) for shape in document["shapes"]],
        class_field="label",
        exhaustive=True,
        in_pixels=True,
        shape=(int(height), int(width)) if height and width else None,
        image=(document.get("imagePath") or "").replace("\\", "/"),
    )


def _feature(shape: dict[str, Any]) -> Feature:
    kind = shape.get("shape_type") or "polygon"
    if kind not in KINDS:
        raise InputError(f"it has a shape of the type {kind!r}; the known ones are {', '.join(KINDS)}")
    stroke = Stroke(kind, [(float(x), float(y)) for x, y in shape["points"]], shape.get("mask"))
    properties = {"label": shape["label"], "group_id": shape.get("group_id"), "description": shape.get("description")}
    return Feature(properties, [stroke] if stroke.points else [])
