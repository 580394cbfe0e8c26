"""No file can make colorseg fetch a URL or run code. The only address named here is that of the test's own server."""

import os
import socketserver
import threading
from contextlib import suppress
from pathlib import Path

import pytest
import rasterio
from gis import PARTS, reflectance, write_scene, write_vrt

import colorseg_cli as colorseg
from colorseg_cli.errors import InputError
from colorseg_cli.reading.gdal import opened


@pytest.fixture
def server(run, monkeypatch):
    """A server on this machine that counts its connections."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.visits.append(self.rfile.readline())
            self.wfile.write(b"HTTP/1.0 404 Not Found\r\n\r\n")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.visits, server.url = [], f"http://127.0.0.1:{server.server_address[1]}/a.tif"
        threading.Thread(target=server.serve_forever, args=(0.001,)).start()
        yield server
        server.shutdown()


def write(path, text):
    Path(path).write_text(text)
    return path


def edited(path, old, new):
    return write(path, Path(path).read_text().replace(old, new))


def tile_service(url):
    return (
        f'<GDAL_WMS><Service name="TMS"><ServerUrl>{url}</ServerUrl></Service><DataWindow><UpperLeftX>0</UpperLeftX>'
        "<UpperLeftY>64</UpperLeftY><LowerRightX>96</LowerRightX><LowerRightY>0</LowerRightY><TileLevel>0</TileLevel>"
        "<SizeX>96</SizeX><SizeY>64</SizeY></DataWindow></GDAL_WMS>"
    )


def service_as_bare_samples(url):
    write_scene("b.dat", PARTS, driver="ENVI")
    return write_vrt("a.vrt", (write("b.dat", tile_service(url).ljust(PARTS.size)), 1))


def sidecar(ending, url):
    flags = '<Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata><SRS>'
    edited(write_vrt(f"a.tif{ending}", (url, 1), kind="Byte"), "<SRS>", flags)
    return write_scene("a.tif", PARTS)


def with_metadata(item):
    write_scene("a.tif", PARTS)
    write("a.tif.aux.xml", f"<PAMDataset>{item}</PAMDataset>")
    return "a.tif"


FILES = {
    "address": lambda url: write_vrt("a.vrt", (url, 1)),
    "vsicurl": lambda url: write_vrt("a.vrt", (f"/vsicurl/{url}", 1)),
    "archive": lambda url: write_vrt("a.vrt", (f"/vsizip//vsicurl/{url}.zip/a.tif", 1)),
    "driver prefix": lambda url: write_vrt("a.vrt", (f"WMS:{url}", 1)),
    "nested": lambda url: write_vrt("a.vrt", (write_vrt("b.vrt", (url, 1)), 1)),
    "named as a tiff": lambda url: write_vrt("a.tif", (url, 1)),
    "other case": lambda url: edited(write_vrt("a.vrt", (url, 1)), "SourceFilename", "SOURCEFILENAME"),
    "attribute": lambda url: edited(
        write_vrt("a.vrt", (write_scene("b.tif", PARTS), 1)), "<SimpleSource>", f'<SimpleSource SourceFilename="{url}">'
    ),
    "coordinate system": lambda url: edited(write_vrt("a.vrt", (write_scene("b.tif", PARTS), 1)), "EPSG:32633", url),
    "service": lambda url: write("a.tif", tile_service(url)),
    "service as a source": lambda url: write_vrt("a.vrt", (write("b.xml", tile_service(url)), 1)),
    "service as bare samples": service_as_bare_samples,
    "mask": lambda url: sidecar(".msk", url),
    "mask in capitals": lambda url: sidecar(".MSK", url),
    "a source's mask": lambda url: edited(write_vrt("a.vrt", (sidecar(".msk", url), "mask,1")), "UInt16", "Byte"),
    "overviews": lambda url: sidecar(".ovr", url),
    "overviews in metadata": lambda url: with_metadata(
        f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{url}</MDI></Metadata>'
    ),
    "coordinate system in metadata": lambda url: with_metadata(f"<SRS>{url}</SRS>"),
}


@pytest.mark.parametrize("name", FILES)
def test_nothing_is_fetched(server, name):
    with suppress(InputError):
        colorseg.read(FILES[name](server.url))
    assert server.visits == []


@pytest.mark.parametrize("name", ["nested", "service as a source", "mask"])
def test_gdal_by_itself_would_fetch(server, name):
    with suppress(rasterio.RasterioIOError), rasterio.open(FILES[name](server.url)) as dataset:
        dataset.read(masked=True)
    assert server.visits


def test_gdals_own_way_to_the_network_is_shut_too(server):
    with pytest.raises(InputError), opened(f"/vsicurl/{server.url}", "GTiff"):
        pass
    assert server.visits == []


def test_no_code_is_run_but_built_in_functions_are(run, monkeypatch):
    monkeypatch.setenv("GDAL_VRT_ENABLE_PYTHON", "YES")
    source, derived = (write_scene("b.tif", reflectance()), 1), 'subClass="VRTDerivedRasterBand"'
    code = (
        "<PixelFunctionType>touch</PixelFunctionType><PixelFunctionLanguage>Python</PixelFunctionLanguage>"
        "<PixelFunctionCode>def touch(*_, **__): open('ran', 'w').close()</PixelFunctionCode>"
    )
    with pytest.raises(InputError, match="holds code"):
        colorseg.read(write_vrt("a.vrt", (write_vrt("c.vrt", source, band=derived, inside=code), 1)))
    assert not os.path.exists("ran")
    write_vrt("a.vrt", source, band=derived, inside="<PixelFunctionType>sqrt</PixelFunctionType>", kind="Float32")
    assert colorseg.read("a.vrt").whole().pixels[..., 0] ** 2 == pytest.approx(reflectance()[..., 0], rel=1e-5)
