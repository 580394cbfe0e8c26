"""Class names as other tools store them."""

import struct
from pathlib import Path

import numpy as np
import pytest
from gis import PARTS, write_scene, write_vrt
from helpers import rows, save, save_tiff

from colorseg_cli.errors import InputError
from colorseg_cli.reading.class_tables import class_names
from colorseg_cli.reading.image import read_image
from colorseg_cli.reading.sidecars import sidecars_of

NAMES = {1: "water", 2: "forêt", 3: "bare soil"}
CATEGORIES = f"<CategoryNames><Category/>{''.join(f'<Category>{n}</Category>' for n in NAMES.values())}</CategoryNames>"


def aux(path, inside):
    text = f'<PAMDataset><PAMRasterBand band="1">{inside}</PAMRasterBand></PAMDataset>'
    Path(f"{path}.aux.xml").write_text(text, encoding="utf-8")
    return path


def table(columns, binning=""):
    """`columns` maps (heading, GDAL's type, its usage) to the cells."""
    fields = "".join(
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>'
        for index, (name, kind, usage) in enumerate(columns)
    )
    lines = "".join(
        f'<Row index="{index}">{"".join(f"<F>{cell}</F>" for cell in row)}</Row>'
        for index, row in enumerate(zip(*columns.values(), strict=True))
    )
    return f"<GDALRasterAttributeTable {binning}>{fields}{lines}</GDALRasterAttributeTable>"


def dbase(path, encoding, page=None):
    """As ArcGIS writes it, with one deleted row."""
    fields = [(b"Value", b"N"), (b"Count", b"F"), (b"Color", b"C"), (b"NLCD_Land", b"C")]
    records = [(" ", value, "1.2e+03", "#ff0000", name) for value, name in NAMES.items()] + [("*", 2, 0, "", "gone")]
    data = struct.pack("<4xIHH20x", len(records), 33 + 32 * len(fields), 1 + 20 * len(fields))
    data += b"".join(struct.pack("<11sc4xB15x", *field, 20) for field in fields) + b"\r"
    for flag, *cells in records:
        data += flag.encode() + b"".join(str(cell).encode(encoding).ljust(20) for cell in cells)
    Path(f"{path}.vat.dbf").write_bytes(data + b"\x1a")
    if page:
        Path(f"{path}.vat.cpg").write_text(page)
    return path


def envi():
    write_scene("l/a.dat", PARTS, driver="ENVI")
    with open("l/a.hdr", "a", encoding="utf-8") as header:
        header.write("classes = 4\nclass names = {\n , water,\n forêt, bare soil}\n")
    return "l/a.dat"


def erdas():
    import rasterio.shutil

    columns = {("Histogram", 1, 1): [0, 5, 5, 5], ("Class_Names", 2, 2): ["", *NAMES.values()]}
    Path("l").mkdir()
    rasterio.shutil.copy(aux(write_scene("source.tif", PARTS), table(columns)), "l/a.img", driver="HFA")
    Path("l/a.img.aux.xml").unlink(missing_ok=True)
    return "l/a.img"


def scene():
    return write_scene("l/a.tif", PARTS)


BACKWARD = {("Id", 0, 5): [3, 2, 1], ("Note", 2, 0): "xyz", ("Kind", 2, 2): [*NAMES.values()][::-1]}
GENERIC = {("VALUE", 1, 0): NAMES, ("Source", 2, 0): "xyz", ("ClassName", 2, 0): NAMES.values()}
FORMS = {
    "categories": lambda: aux(scene(), CATEGORIES),
    "categories of a PNG": lambda: aux(save("l/a.png", PARTS), CATEGORIES),
    "categories of a plain TIFF": lambda: aux(save_tiff("l/a.tif", PARTS, "minisblack"), CATEGORIES),
    "categories in a VRT": lambda: write_vrt("l/a.vrt", (f"../{write_scene('a.tif', PARTS)}", 1), inside=CATEGORIES),
    "table by usage": lambda: aux(scene(), table(BACKWARD)),
    "table by heading": lambda: aux(scene(), table(GENERIC)),
    "table by row": lambda: aux(scene(), table({("Cover", 2, 0): NAMES.values()}, 'Row0Min="1" BinSize="1"')),
    "dbase": lambda: dbase(scene(), "latin-1"),
    "dbase in UTF-8": lambda: dbase(save("l/a.png", PARTS), "utf-8", "UTF-8"),
    "dbase in a code page": lambda: dbase(scene(), "cp850", "850"),
    "envi": envi,
    "erdas": erdas,
}


@pytest.mark.parametrize("form", FORMS)
def test_names_reach_the_raster_and_the_areas(run, form):
    path = FORMS[form]()
    assert class_names(path) == dict(read_image(path, 1, raw=True).class_names) == NAMES
    run("measure", "l", "-o", "out")
    found = {row["class"]: int(row["pixels"]) for row in rows("out/areas.csv")}
    assert found == {name: np.sum(value == PARTS) for value, name in NAMES.items()}


@pytest.mark.parametrize(
    "columns",
    [
        {("Value", 0, 5): NAMES, ("Count", 1, 1): NAMES},
        {("Value", 0, 5): NAMES, ("Color", 2, 0): ["#102030"] * 3, ("Code", 2, 0): "789"},
        {("From", 1, 3): [0, 10, 20], ("To", 1, 4): [10, 20, 30], ("Class", 2, 2): NAMES.values()},
    ],
)
def test_a_table_that_names_no_values(run, columns):
    assert class_names(aux(scene(), table(columns))) == {}


def test_a_dbase_table_is_a_sidecar_and_must_be_whole(run):
    path = dbase(scene(), "utf-8", "UTF-8")
    assert sidecars_of(path) == ("l/a.tif.vat.dbf", "l/a.tif.vat.cpg")
    Path("l/a.tif.vat.dbf").write_bytes(Path("l/a.tif.vat.dbf").read_bytes()[:-50])
    with pytest.raises(InputError, match=r"a\.tif\.vat\.dbf: the file is cut short"):
        read_image(path, 1, raw=True)
