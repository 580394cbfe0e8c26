"""Open any image file. The content decides the reader, not the name."""

import errno
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..errors import InputError
from ..workspace import workspace
from .raster import Raster
from .sidecars import GDAL_MASK

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(
    path: str, max_megapixels: float, *, raw: bool = False, sidecars: Collection[str] | None = None
) -> Raster:
    """Read an image as it is displayed. With `raw`, keep palette indices and ignore color profiles.

    `sidecars` spares looking for them, if they are known; it may hold other files' too.
    """
    with blaming_the_file():
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise InputError("not a regular file, or a folder that cannot be listed")
        with open(path, "rb", buffering=0) as file:
            signature = os.pread(file.fileno(), 4, 0)
            if not signature:
                raise InputError("the file is empty")
            if signature not in TIFF_SIGNATURES:
                from .photo import read_photo

                return read_photo(file.readall(), max_megapixels, raw=raw)
        from .tiff import read_tiff

        raster = read_tiff(path, max_megapixels, raw=raw, threads=workspace().threads)
        if os.path.isfile(path + GDAL_MASK) if sidecars is None else path + GDAL_MASK in sidecars:
            raster = raster.with_mask(exact(read_image(path + GDAL_MASK, max_megapixels)))
        return replace(raster, read=blaming_the_file()(raster.read)) if raster.streamed else raster


def exact(raster: Raster) -> Raster:
    """Refuse a mask or label map whose values cannot be trusted."""
    if raster.lossy:
        raise InputError("its lossy compression, such as JPEG's, invents values along edges; export it again as PNG")
    return raster


@contextmanager
def naming(role: str) -> Iterator[None]:
    """Say which of an image's companion files an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{role}: {error}") from None


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Turn a decoder's failure into an `InputError`. On damaged files they raise nearly every kind of exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in errno.errorcode:
            raise InputError(f"cannot read the file: {error.strerror}") from error
        raise InputError(f"the file is damaged or incomplete: {error or type(error).__name__}") from error
