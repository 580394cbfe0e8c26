"""Microscopes' stacks and slides, and the stored values that truth is read as."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from gis import HOLE, write_scene
from helpers import PALETTE, save, save_tiff, scene, with_palette
from numpy.testing import assert_array_equal
from PIL import Image

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.reading import image as reader
from colorseg_cli.reading.color import IGNORED_PROFILE
from colorseg_cli.reading.image import read_image, read_stack
from colorseg_cli.reading.raster import FIRST_FRAME, Raster

RGB, PARTS = scene()
NOISY = scene(noise=9)[0]
PLANES = np.moveaxis(RGB, 2, 0)
STACK = np.stack([PLANES, PLANES[::-1] // 2])  # depth, channel, row, column
RED = np.outer([256, 0, 0], np.arange(256)).astype(np.uint16)


def write(path, data):
    Path(path).write_bytes(data)
    return path


def ome(places, depth=1, root=""):
    """Describe three channels, given what each plane's TiffData element holds."""
    channels = "".join(f'<Channel ID="Channel:0:{index}" SamplesPerPixel="1"/>' for index in range(3))
    return (
        f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" {root}>'
        '<Image ID="Image:0">'
        f'<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint8" SizeX="96" SizeY="64" SizeC="3" SizeZ="{depth}" '
        f'SizeT="1">{channels}{"".join(f"<TiffData {place}</TiffData>" for place in places)}</Pixels></Image></OME>'
    )


def shuffled_ome(path):
    order = [(1, 2), (0, 1), (1, 0), (0, 2), (0, 0), (1, 1)]
    places = [f'IFD="{page}" FirstZ="{z}" FirstC="{c}">' for page, (z, c) in enumerate(order)]
    return save_tiff(path, np.stack([STACK[plane] for plane in order]), "minisblack", description=ome(places, 2))


def imagej(path, array, axes, **options):
    return save_tiff(path, array, None, imagej=True, metadata={"axes": axes}, **options)


STACKS = {
    "imagej with a lookup table": lambda p: imagej(p, PLANES, "CYX", colormap=RED),
    "imagej frames": lambda p: imagej(p, STACK, "ZCYX"),
    "imagej compressed frames": lambda p: imagej(p, STACK, "TCYX", compression="zlib"),
    "imagej frames on one page": lambda p: imagej(p, STACK, "ZCYX", truncate=True),
    "imagej color frames": lambda p: imagej(p, np.moveaxis(STACK, 1, 3), "TYXS"),
    "ome shuffled frames": shuffled_ome,
    "ome tiles": lambda p: save_tiff(p, PLANES, "minisblack", ome=True, metadata={"axes": "CYX"}, tile=(32, 32)),
    "ome planar color": lambda p: save_tiff(p, PLANES, ome=True, planarconfig="separate", metadata={}),
    "tifffile frames": lambda p: save_tiff(p, STACK.swapaxes(0, 1), "minisblack", metadata={"axes": "CZYX"}),
}


@pytest.mark.parametrize("stream_above", [0, 1 << 30])
@pytest.mark.parametrize("name", STACKS)
def test_a_stack_gives_the_channels_of_its_first_frame_or_fails_if_cut(run, monkeypatch, name, stream_above):
    monkeypatch.setattr(reader, "STREAM_ABOVE", stream_above)
    raster = colorseg.read(STACKS[name]("a.tif"))
    assert_array_equal(raster.whole().pixels, RGB)
    assert raster.notes == ((FIRST_FRAME,) if "frames" in name else ())
    for kept in (0.8, 0.6):
        os.truncate("a.tif", int(kept * os.path.getsize("a.tif")))
        with pytest.raises(InputError, match=r"cut short|incomplete"):
            colorseg.read("a.tif")


def test_channels_in_other_files_are_not_passed_over(run):
    places = [f'IFD="0" FirstC="{c}"><UUID FileName="{c}.tif">urn:uuid:{c}</UUID>' for c in range(3)]
    for c in range(3):
        save_tiff(f"{c}.tif", PLANES[c], "minisblack", description=ome(places, root=f'UUID="urn:uuid:{c}"'))
    with pytest.raises(InputError, match="--stack"):
        colorseg.read("1.tif")
    assert_array_equal(read_stack(["0.tif", "1.tif", "2.tif"], 1).whole().pixels, RGB)


@pytest.mark.parametrize(("pages", "back_to"), [(1, 0), (3, 1), (150, 120)])
def test_a_list_of_pages_that_loops(run, pages, back_to):
    with tifffile.TiffFile(save_tiff("a.tif", np.zeros((pages, 5, 5), np.uint8), "minisblack")) as tiff:
        at, target = tiff.pages.next_page_offset, tiff.pages[back_to].offset
    data = bytearray(Path("a.tif").read_bytes())
    struct.pack_into("<I", data, at, target)
    with pytest.raises(InputError, match="loops"):
        colorseg.read(write("a.tif", data))


@pytest.mark.parametrize("compression", [33003, 33005, "jpeg"])
def test_a_slide_is_read_at_full_size_in_its_colors(run, compression):
    layout = {"photometric": "rgb", "metadata": None, "description": "Aperio Image Library v12\r\n96x64|MPP = 0.25"}
    with tifffile.TiffWriter("a.svs") as tiff:
        data = RGB
        if compression != "jpeg":
            planes = np.asarray(Image.fromarray(RGB).convert("YCbCr")) if compression == 33003 else RGB
            data = iter([imagecodecs.jpeg2k_encode(planes, codecformat="j2k", mct=False, reversible=True)])
        tiff.write(data, shape=RGB.shape, dtype="uint8", tile=(64, 96), compression=compression, **layout)
        tiff.write(RGB[::8, ::8], **layout)
        tiff.write(RGB[::2, ::2], tile=(16, 16), **layout)
    raster = colorseg.read("a.svs")
    assert np.abs(raster.whole().pixels - RGB.astype(int)).mean() < 4
    assert (raster.notes, raster.pixel_size) == ((), (0.25, 0.25, "um"))


@pytest.mark.parametrize("name", ["label", "macro image", "a.vsi - Overview", "Label_Image", "a.svs [label image]"])
@pytest.mark.parametrize("is_ome", [True, False])
def test_a_label_or_macro_picture_is_not_the_slide(run, name, is_ome):
    with tifffile.TiffWriter("a.tif", ome=is_ome) as tiff:
        for pixels, called, size in ((np.tile(RGB, (2, 2, 1)), name, 30), (RGB, "unlabeled tissue", 0.5)):
            facts = {"Name": called, "PhysicalSizeX": size, "PhysicalSizeY": size}
            tiff.write(pixels, **({"metadata": facts} if is_ome else {"metadata": None, "description": called}))
    raster = colorseg.read("a.tif")
    assert (raster.shape, raster.notes, raster.pixel_size) == (PARTS.shape, (), (0.5, 0.5, "um") if is_ome else None)


def test_among_unnamed_pictures_the_pyramid_is_the_slide(run):
    with tifffile.TiffWriter("a.tif", ome=True) as tiff:
        tiff.write(RGB[:20, :20])
        tiff.write(RGB, subifds=1, tile=(16, 16))
        tiff.write(RGB[::2, ::2], subfiletype=1, tile=(16, 16))
    assert colorseg.read("a.tif").shape == PARTS.shape


def with_tag(path, name, value):
    with tifffile.TiffFile(save_tiff(path, RGB), mode="r+") as tiff:
        tiff.pages.first.tags[name].overwrite(value)
    return path


SOUND = {
    "its compression, NEXT": lambda: with_tag("a.tif", "Compression", 32766),
    "a kind of JPEG": lambda: write("a.jpg", imagecodecs.jpeg8_encode(RGB * np.uint16(16), bitspersample=12)),
    "supported format": lambda: write("a.png", imagecodecs.jpegxl_encode(RGB)),
    "complex": lambda: save_tiff("a.tif", PARTS * 1j, "minisblack"),
    "a kind of TIFF": lambda: save_tiff("a.tif", RGB * np.uint16(257), "icclab"),
}


@pytest.mark.parametrize("cause", SOUND)
def test_a_sound_file_that_cannot_be_read_is_not_called_damaged(run, cause):
    with pytest.raises(InputError, match=cause) as caught:
        colorseg.read(SOUND[cause]())
    assert "damaged" not in str(caught.value)


def philips(own, *levels):
    """Describe a slide by its own spacing and that of its levels, after a macro picture with another."""

    def spacing(sides):
        return f'<Attribute Name="DICOM_PIXEL_SPACING">"{sides[0]}" "{sides[1]}"</Attribute>' if sides else ""

    def image(kind, inside):
        kind = f'<Attribute Name="PIM_DP_IMAGE_TYPE">{kind}</Attribute>'
        return f'<DataObject ObjectType="DPScannedImage">{kind}{inside}</DataObject>'

    listed = "".join(f'<DataObject ObjectType="PixelDataRepresentation">{spacing(x)}</DataObject>' for x in levels)
    images = image("MACROIMAGE", spacing((1, 1))) + image("WSI", f"{spacing(own)}<Array>{listed}</Array>")
    return {"software": "Philips DP v1.0", "description": f"<DataObject><Array>{images}</Array></DataObject>"}


def in_ome(**sizes):
    return {"ome": True, "metadata": {f"PhysicalSize{key}": value for key, value in sizes.items()}}


SCALES = {
    "ome, two units": (in_ome(X=0.002, XUnit="mm", Y=500, YUnit="nm"), (0.002, 0.0005, "mm")),
    "ome, one default unit": (in_ome(X=250, XUnit="nm", Y=0.5), (250, 500, "nm")),
    "ome, only a width": (in_ome(X=250, XUnit="nm"), (250, 250, "nm")),
    "ome, angstroms": (in_ome(X=5, XUnit="Å", Y=5, YUnit="Å"), (0.0005, 0.0005, "um")),
    "ome, pixels": (in_ome(X=1, XUnit="pixel", Y=1, YUnit="pixel"), None),
    "imagej, two units": (
        {"imagej": True, "resolution": (2, 1 / 250), "metadata": {"unit": "\\u00B5m", "yunit": "nm"}},
        (0.5, 0.25, "um"),
    ),
    "imagej, centimeters": (
        {"imagej": True, "resolution": (20000, 20000), "resolutionunit": 3, "metadata": {"unit": "um"}},
        (0.5, 0.5, "um"),
    ),
    "aperio": ({"description": "Aperio Image Library\r\n96x64|AppMag = 40|MPP = 2,5e-1|Left = 3"}, (0.25, 0.25, "um")),
    "philips": (philips((0.000226, 0.000224), (0.00023, 0.00023), (0.00046, 0.00046)), (0.224, 0.226, "um")),
    "philips without its finest level": (philips((0.00025, 0.00025), (0.0005, 0.0005)), (0.5, 0.5, "um")),
    "philips with only levels": (philips(None, (0.0005, 0.0005), (0.001, 0.001)), (0.5, 0.5, "um")),
    "imagej": ({"imagej": True, "resolution": (2, 4), "metadata": {"unit": "micron"}}, (0.5, 0.25, "um")),
    "imagej scanner": (
        {"imagej": True, "resolution": (800, 800), "metadata": {"unit": "inch"}},
        (0.00125, 0.00125, "in"),
    ),
    "ome": ({"ome": True, "metadata": {"PhysicalSizeX": 0.3, "PhysicalSizeY": 0.3}}, (0.3, 0.3, "um")),
    "imagej photo": ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
    "imagej pixels": ({"imagej": True, "metadata": {"unit": "pixel"}}, None),
    "camera": ({"resolution": (72, 72), "resolutionunit": "inch"}, None),
}


@pytest.mark.parametrize("name", SCALES)
def test_a_pixels_size_passes_on_to_the_labels(run, name):
    options, size = SCALES[name]
    assert colorseg.read(save_tiff("a.tif", RGB, **options)).pixel_size == size
    for labels in ("labels.png", "labels.tif"):
        run("segment", "a.tif", "-k", 3, "-o", labels)
        assert read_image(labels, 1, raw=True).pixel_size == size


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "webp"])
def test_an_ignored_color_profile_is_noted(run, ending):
    adobe = imagecodecs.cms_profile("adobergb")
    for profile, notes in ((adobe, ()), (adobe[:100], (IGNORED_PROFILE,)), (None, ())):
        assert colorseg.read(save(f"a.{ending}", RGB, icc_profile=profile)).notes == notes


def low_bit_png(path, bits):
    return write_scene(path, PARTS, None, None, driver="PNG", nbits=bits)


STORED = {
    "1 bit.png": (lambda p: save(p, HOLE), HOLE),
    "1 bit.bmp": (lambda p: save(p, HOLE), HOLE),
    "1 bit.tif": (lambda p: save(p, HOLE, compression="group4"), HOLE),
    "1 bit white.tif": (lambda p: save_tiff(p, HOLE, "miniswhite"), HOLE),
    "1 bit scene.tif": (lambda p: write_scene(p, HOLE.astype(np.uint8), nbits=1), HOLE),
    "2 bits.png": (lambda p: low_bit_png(p, 2), PARTS),
    "4 bits.png": (lambda p: low_bit_png(p, 4), PARTS),
    "4 bits.tif": (lambda p: write_scene(p, PARTS, None, None, nbits=4), PARTS),
    "white.tif": (lambda p: save_tiff(p, PARTS, "miniswhite"), PARTS),
    "white scene.tif": (lambda p: write_scene(p, PARTS, photometric="miniswhite"), PARTS),
    "large ids.tif": (lambda p: save_tiff(p, PARTS + np.int64(2**40), "minisblack"), PARTS + np.int64(2**40)),
}


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("name", STORED)
def test_a_raw_read_keeps_the_stored_values(run, name):
    make, values = STORED[name]
    assert_array_equal(read_image(make(name), 1, raw=True).whole().pixels[..., 0], values)


@pytest.mark.parametrize("ending", ["png", "gif", "bmp", "tif"])
def test_a_raw_read_has_the_palette_and_the_alpha_band(run, ending):
    raster = read_image(save(f"a.{ending}", with_palette(PARTS - 1, PALETTE)), 1, raw=True)
    assert_array_equal(raster.palette[raster.whole().pixels[..., 0]], RGB)
    assert raster.alpha is None
    if ending in ("png", "tif"):
        raster = read_image(save(f"a.{ending}", np.dstack([RGB, PARTS * 80])), 1, raw=True)
        assert_array_equal(raster.alpha.whole().pixels[..., 0], PARTS * 80)


def coded(compression, array=NOISY, **arguments):
    photometric = "rgb" if array.ndim == 3 else "minisblack"
    return lambda p: save_tiff(p, array, photometric, compression=compression, compressionargs=arguments)


CODECS = {
    "exact.jp2": lambda p: save(p, NOISY),
    "lossy.jp2": lambda p: save(p, NOISY, irreversible=True, quality_layers=[9]),
    "lossy scene.jp2": lambda p: write_scene(p, NOISY, driver="JP2OpenJPEG"),
    "exact jpeg2000.tif": coded("jpeg2000", reversible=True),
    "lossy jpeg2000.tif": coded("jpeg2000", reversible=False, level=30),
    "exact webp.tif": coded("webp", lossless=True),
    "lossy webp.tif": coded("webp", lossless=False, level=50),
    "exact xl.tif": coded("jpegxl", lossless=True),
    "exact gray xl.tif": coded("jpegxl", PARTS[:61] * np.uint16(999), lossless=True),
    "lossy xl.tif": coded("jpegxl", lossless=False, distance=2),
    "lossy gray xl.tif": coded("jpegxl", NOISY[..., 0], lossless=False, distance=2),
    "exact lerc.tif": coded("lerc"),
    "lossy lerc.tif": coded("lerc", level=3),
    "exact lerc scene.tif": lambda p: write_scene(p, NOISY, compress="lerc_deflate"),
    "lossy lerc scene.tif": lambda p: write_scene(p, NOISY, compress="lerc_zstd", max_z_error=2),
    "lossy jpeg scene.tif": lambda p: write_scene(p, NOISY, compress="jpeg"),
}


@pytest.mark.parametrize("name", CODECS)
def test_lossy_codecs_are_flagged(run, name):
    assert read_image(CODECS[name](name), 1, raw=True).lossy == name.startswith("lossy")


@pytest.mark.parametrize("shape", [(3, 64, 96), (1, 16, 16), (4, 500, 2000), (13, 64, 64)])
def test_an_array_with_its_bands_first_is_refused(shape):
    with pytest.raises(InputError, match="bands first"):
        Raster.from_array(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("shape", [(3, 3, 3), (1, 5000, 3), (3, 96, 13), (2, 2, 200), (145, 145, 200), (3, 96)])
def test_tiny_and_narrow_arrays_are_images(shape):
    assert Raster.from_array(np.zeros(shape, np.uint8)).shape == shape[:2]


def test_pictures_load_no_gdal_and_leave_pillows_guard_alone(run):
    program = """if True:
        import sys
        from PIL import Image
        from colorseg_cli.reading.image import read_image
        Image.MAX_IMAGE_PIXELS = 100
        shapes = [read_image(path, 1).shape for path in sys.argv[1:]]
        assert shapes == [(64, 96)] * 5 and Image.MAX_IMAGE_PIXELS == 100 and "rasterio" not in sys.modules
    """
    paths = [save(f"a.{ending}", RGB) for ending in ("png", "jpg", "tif", "jp2", "webp")]
    subprocess.run([sys.executable, "-c", program, *paths], check=True)
