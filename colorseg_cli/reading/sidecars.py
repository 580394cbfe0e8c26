"""The other files that reading an image opens. A rerun asks this of every input, so it imports nothing heavy."""

from collections.abc import Container

GDAL_MASK = ".msk"  # marks the pixels with data


def sidecars_of(path: str, siblings: Container[str]) -> tuple[str, ...]:
    """List the files that bear on how `path` is read. `siblings` holds the names in its folder."""
    return (path + GDAL_MASK,) if path.rpartition("/")[2] + GDAL_MASK in siblings else ()
