"""What `segment` makes of each result: files, and cells in the tables."""

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, ClassVar

from ..reading.class_tables import CLASSES_KEY, StoredClass, classes_text
from ..reading.ground import label_areas
from ..reading.raster import block_rows
from ..reading.scale import SIZE_KEY
from ..reading.sidecars import METADATA
from ..segmentation import Segmentation
from ..settings import Settings
from ..support.arrays import spans
from ..support.layout import LABELS
from .png import compressed_rows, png_file
from .previews import is_palette, palette, preview_file

Writer = Callable[[BinaryIO], object]


class Subject:
    """One segmentation, as all of its outputs see it."""

    def __init__(self, result: Segmentation, settings: Settings) -> None:
        self.result, self.settings = result, settings
        self._compressed: list[bytes] | None = None

    def compressed_labels(self) -> Iterable[bytes]:
        """The labels as PNG data. A label map and its preview share them, unless they do not fit in memory."""
        if self._compressed is None:
            raster = self.result.raster
            chunks = compressed_rows(map(self.result.rows, spans(raster.height, block_rows(raster.width))))
            if raster.streamed:
                return chunks
            self._compressed = list(chunks)
        return self._compressed


class Output:
    """Adds files, columns or both. Values are stored by their columns' names, so a new column shifts no old row."""

    image_columns: ClassVar[tuple[str, ...]] = ()  # in images.csv
    cluster_columns: ClassVar[tuple[str, ...]] = ()  # in clusters.csv

    def is_wanted(self, settings: Settings) -> bool:
        return True

    def files(self, subject: Subject) -> dict[str, Writer]:
        """Map the ending of each file, such as ".png", to what writes it. Its path is `<folder>/<stem><ending>`."""
        return {}

    def image_values(self, subject: Subject) -> dict[str, Any]:
        return {}

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        """Map each column to its value for each label. A column that is left out stays empty."""
        return {}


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
    from .geotiff import class_table, write_labels

    result = subject.result
    raster, names, colors = result.raster, result.names, palette(result, "auto")[1:]
    files: dict[str, Writer] = {
        ".tif": lambda file: write_labels(file, raster, result.rows, result.dtype, colors, names, _classes(subject))
    }
    if raster.georeference and any(names):
        files[f".tif{METADATA}"] = lambda file: file.write(class_table(colors, names))
    return files


def _classes(subject: Subject) -> str:
    classes = [StoredClass(each.name, each.value, each.color) for each in subject.result.classes]
    return classes_text(classes, [each.min_size for each in subject.result.classes]) if classes else ""


class Previews(Output):
    def is_wanted(self, settings: Settings) -> bool:
        return settings.preview != "none"

    def files(self, subject: Subject) -> dict[str, Writer]:
        result, style = subject.result, subject.settings.preview
        rows = subject.compressed_labels() if is_palette(result, style) else None
        return {".png": lambda file: file.writelines(preview_file(result, style, rows))}


class Memberships(Output):
    def is_wanted(self, settings: Settings) -> bool:
        return settings.memberships

    def files(self, subject: Subject) -> dict[str, Writer]:
        from .geotiff import write_bands

        result = subject.result
        if not result.clusters:
            return {}
        return {".tif": lambda file: write_bands(file, result.raster, result.memberships, len(result.pixels))}


# The outputs that are only cells in the tables.

SQUARE_METERS = {"area": 1, "hectares": 10_000}


class Summary(Output):
    image_columns = ("width", "height", "clusters", "turi", "unexplained", "note", "suspect")
    cluster_columns = ("label", "class", "pixels", "fraction", "area", "color", "prototype")

    def image_values(self, subject: Subject) -> dict[str, Any]:
        result = subject.result
        return {
            "width": result.raster.width,
            "height": result.raster.height,
            "clusters": result.clusters,
            "turi": result.turi,
            "unexplained": result.unexplained,
            "note": "; ".join(result.notes),
            "suspect": None if result.suspect is None else "yes" if result.suspect else "no",
        }

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        result, pixels = subject.result, subject.result.pixels.tolist()
        colors = zip(result.colors.tolist(), pixels, strict=True)
        values = {
            "label": list(range(1, len(pixels) + 1)),
            "pixels": pixels,
            "fraction": result.fractions.tolist(),
            "color": ["#" + bytes(color).hex() if count else "" for color, count in colors],
            "prototype": [_coordinates(prototype) for prototype in result.prototypes.tolist()],
        }
        if result.names:
            values["class"] = list(result.names)
        return values


class Geometry(Output):
    cluster_columns = ("x", "y", "left", "top", "right", "bottom")

    def is_wanted(self, settings: Settings) -> bool:
        return settings.regions

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        centroids, boxes = subject.result.geometry()
        columns = [[round(value, 2) for value in axis] for axis in centroids.T.tolist()] + boxes.T.tolist()
        return dict(zip(self.cluster_columns, columns, strict=True))


class TruthValues(Output):
    cluster_columns = ("value",)

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        values = [each.value for each in subject.result.classes]
        return {"value": values} if any(values) else {}


class GroundAreas(Output):
    cluster_columns = ("hectares",)  # `area` has its place among the first columns

    def cluster_values(self, subject: Subject) -> dict[str, list[Any]]:
        result = subject.result
        if (areas := label_areas(result.raster.grid, result.rows, result.pixels)) is None:
            return {}
        return {name: [f"{area / unit:.15g}" for area in areas.tolist()] for name, unit in SQUARE_METERS.items()}


class Doubt(Output):
    image_columns = ("doubt", "corrected")  # the ledger knows the second

    def image_values(self, subject: Subject) -> dict[str, Any]:
        return {"doubt": subject.result.doubt}


# In the order of their columns. A name that ends in a slash is a folder, and one of `layout.OUTPUT_FOLDERS`.
OUTPUTS: dict[str, Output] = {
    LABELS: LabelMaps(),
    "previews/": Previews(),
    "memberships/": Memberships(),
    "summary": Summary(),
    "geometry": Geometry(),
    "values": TruthValues(),
    "areas": GroundAreas(),
    "doubt": Doubt(),
}


def _coordinates(prototype: list[float]) -> str:
    return " ".join([f"{value:.3f}" for value in prototype if value == value])  # NaN: a class with no prototype
