"""The label map."""

from ..png import png_file
from .base import Output, Subject, Writer


class LabelMaps(Output):
    def files(self, subject: Subject) -> dict[str, Writer]:
        return tiff_files(subject) if subject.result.raster.georeference else png_files(subject)


def png_files(subject: Subject) -> dict[str, Writer]:
    shape, bits = subject.result.raster.shape, 8 * subject.result.dtype.itemsize
    return {".png": lambda file: file.writelines(png_file(shape, subject.compressed_labels(), bits=bits))}


def tiff_files(subject: Subject) -> dict[str, Writer]:
    from ..geotiff import write_tiff

    result = subject.result
    return {".tif": lambda file: write_tiff(file, result.raster, result.rows, 1, result.dtype, nodata=True)}
