"""The label map."""

from typing import BinaryIO

from ...reading.carried import CLASSES_KEY, CarriedClass, classes_text
from ...reading.scale import SIZE_KEY
from ...reading.sidecars import METADATA
from ..png import png_file
from ..previews import palette
from .base import Output, Subject, Writer


class LabelMaps(Output):
    def files(self, subject: Subject) -> dict[str, Writer]:
        return tiff_files(subject) if subject.result.raster.georeference else png_files(subject)


def png_files(subject: Subject) -> dict[str, Writer]:
    raster, bits = subject.result.raster, 8 * subject.result.dtype.itemsize
    texts = {SIZE_KEY: str(raster.pixel_size)} if raster.pixel_size else {}
    if classes := _classes(subject):
        texts[CLASSES_KEY] = classes

    def write(file: BinaryIO) -> None:
        file.writelines(png_file(raster.shape, subject.compressed_labels(), bits=bits, texts=texts))

    return {".png": write}


def tiff_files(subject: Subject) -> dict[str, Writer]:
    from ..geotiff import class_table, write_labels

    result = subject.result
    raster, names, colors = result.raster, result.names, palette(result, "auto")[1:]
    files: dict[str, Writer] = {
        ".tif": lambda file: write_labels(file, raster, result.rows, result.dtype, colors, names, _classes(subject))
    }
    if raster.georeference and any(names):
        files[f".tif{METADATA}"] = lambda file: file.write(class_table(colors, names))
    return files


def _classes(subject: Subject) -> str:
    classes = [CarriedClass(each.name, each.value, each.color) for each in subject.result.classes]
    return classes_text(classes) if classes else ""
