"""COCO's JSON files, which hold the annotations of many images."""

import math
from collections import defaultdict
from typing import Any

from ...errors import InputError
from .layer import AREA, Feature, Figure, Layer, RunLengths


def parse_coco(document: dict[str, Any]) -> list[Layer]:
    """Return a layer for each image. One without annotations is all background."""
    names = {str(category["id"]): category["name"] for category in document["categories"]}
    images = {str(image["id"]): image for image in document["images"]}
    if len(images) < len(document["images"]):
        raise InputError("several of its images have the same id, as happens when COCO files are joined")
    features = defaultdict(list)
    for annotation in document["annotations"]:
        if "segments_info" in annotation:
            raise InputError("COCO's panoptic format is not read; export instances, or class masks")
        image, category = str(annotation["image_id"]), str(annotation["category_id"])
        if category not in names:
            raise InputError(f"an annotation has the category {category}, which the file does not list")
        if image in images:  # people make a subset by cutting the list of images
            properties = {**(annotation.get("attributes") or {}), "category": names[category], "category_id": category}
            features[image].append(
                Feature({**properties, "id": annotation.get("id")}, _shapes(annotation, images[image]))
            )
    return [
        Layer(
            features[key],
            class_field="category",
            exhaustive=True,
            in_pixels=True,
            shape=_shape(image),
            image=image["file_name"].replace("\\", "/"),
            listed=True,
        )
        for key, image in images.items()
    ]


def _shape(image: dict[str, Any]) -> tuple[int, int] | None:
    return (int(image["height"]), int(image["width"])) if image.get("height") and image.get("width") else None


def _shapes(annotation: dict[str, Any], image: dict[str, Any]) -> list[Figure | RunLengths]:
    outline = annotation.get("segmentation")
    if outline and isinstance(outline, dict):
        size = tuple(map(int, outline["size"]))
        if size != (_shape(image) or size):
            raise InputError(f"a mask of {image['file_name']} has another size than the image")
        image["height"], image["width"] = size
        return [RunLengths(outline["counts"])]
    if outline:
        rings = outline if isinstance(outline[0], list) else [outline]
        return [Figure(AREA, [list(zip(ring[::2], ring[1::2], strict=True))]) for ring in rings]
    if annotation.get("keypoints"):
        raise InputError("COCO's keypoints are not read; export polygons or masks")
    return [_box(*annotation["bbox"], degrees=(annotation.get("attributes") or {}).get("rotation", 0))]


def _box(left: float, top: float, width: float, height: float, *, degrees: float) -> Figure:
    """A rectangle has no outline in the file. CVAT may turn it clockwise around its center."""
    center = complex(left + width / 2, top + height / 2)
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    corners = [center + complex(x * width, y * height) / 2 * turn for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return Figure(AREA, [[(corner.real, corner.imag) for corner in corners]])
