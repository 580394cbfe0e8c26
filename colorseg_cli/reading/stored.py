"""An image as a reader finds it, and the rules that say which of its pixels hold data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..support.arrays import Array, Bools, Bytes, spans
from ..support.parallel import once, thread_map, workspace
from .block import Decoded, Fills, any_band
from .grid import Georeference, Grid
from .scale import PixelSize

PROBED_ROWS = 9
CORNER = 2  # the side of a square that shows a black border


class ReadMode(NamedTuple):
    """How a file is to be read."""

    max_megapixels: float
    stream_above: int  # bytes of pixels
    raw: bool = False  # keep stored values and palette indices, and ignore color profiles, scale and offset
    onto: Grid | None = None  # where to place a georeferenced file
    together: int = 1  # how many files are read side by side, and so share the memory for rows
    lazy: bool = False  # stream a georeferenced file even if it has to be decoded from the top for each read


class Band(NamedTuple):
    """What a file declares about one band. A stored value stands for `value * scale + offset`."""

    nodata: float | None = None
    scale: float = 1.0
    offset: float = 0.0
    product: tuple[float, float] | None = None  # the scale and offset in its satellite product's metadata
    highest: int = 1  # that its type can hold, if that is whole numbers

    @property
    def scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    def in_product(self) -> "Band":
        """Products mark no data by 0. A band that is no reflectance, such as a thermal one, must not dwarf the rest."""
        if self.product:
            return Band(0 if self.nodata is None else self.nodata, *self.product)
        return self if self.scaled else self._replace(scale=1 / self.highest)


class BandChoice(NamedTuple):
    """What the user's settings ask of an image."""

    bands: tuple[int, ...]  # counted from 0
    nodata: float | None = None  # a stored value that means no data, beside those that the file declares
    product_scale: bool = False  # whether to apply `Band.product`
    black_border: bool = True  # whether to look for one, in a scene that declares no nodata value


@dataclass(frozen=True, kw_only=True)
class Metadata:
    """What a file says about its image, beside the pixels."""

    georeference: Georeference | None = None
    pixel_size: PixelSize | None = None
    palette: Bytes | None = None  # (entries, 3), if the pixels are indices into it, as a raw read leaves them
    class_names: tuple[tuple[int, str], ...] = ()  # by value, in a raw read
    notes: tuple[str, ...] = ()  # what the user should hear about how the file was read
    lossy: bool = False  # whether it was stored as JPEG or the like
    compressed: bool = False  # whether reading rows again means decoding them again

    def metadata(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _METADATA}


_METADATA = [field.name for field in fields(Metadata)]


@dataclass(frozen=True, kw_only=True)
class Stored(Metadata):
    """Bands that can be read by rows."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    bands: tuple[Band, ...]
    read: Callable[[slice, Sequence[int]], Decoded]  # the given rows of the given bands
    is_color: bool  # whether the first three bands are red, green and blue
    is_partial: bool = False  # whether other files hold more of its channels
    has_alpha: bool = False
    is_converted: bool = False  # whether a palette, a color profile or the like has changed its values
    stored_rows: int = 0  # if the image is streamed, how many rows are decoded together

    @classmethod
    def of(cls, decoded: Decoded, **metadata: Any) -> Self:
        """Wrap pixels that are in memory."""
        height, width, bands = decoded.pixels.shape
        return cls(
            shape=(height, width),
            dtype=decoded.pixels.dtype,
            bands=(Band(),) * bands,
            read=decoded.part,
            is_color=bands == 3,
            has_alpha=decoded.alpha is not None,
            **metadata,
        )

    def loaded(self, step: int = 0) -> Self:
        """Read all of it into memory. The workspace's threads each take `step` rows at a time."""
        height, bands, threads = self.shape[0], range(len(self.bands)), workspace().threads
        blocks = spans(height, step if step and threads > 1 else height)
        parts = list(thread_map(lambda rows: self.read(rows, bands), blocks, threads))
        joined = (None if planes[0] is None else np.concatenate(planes) for planes in zip(*parts, strict=True))
        return replace(self, read=(parts[0] if len(parts) == 1 else Decoded._make(joined)).part, stored_rows=0)

    def reader(self, choice: BandChoice, *, raw: bool) -> Callable[[slice], Decoded]:
        """Read the chosen bands. Unless `raw`, look for undeclared fills too, and apply scale and offset.

        A pixel has no data if any chosen band has none. But in an 8-bit color picture, 0 and 255 are levels of
        saturated colors, so its red, green and blue count as one band that has none only if all three agree.
        """
        bands = [band.in_product() for band in self.bands] if choice.product_scale else self.bands
        chosen = [bands[index] for index in choice.bands]
        marked = choice.nodata is not None or any(band.nodata is not None for band in chosen)
        colors = range(3 if marked and self.is_color and self.dtype == np.uint8 and min(choice.bands) < 3 else 0)
        needed = (*choice.bands, *(index for index in colors if index not in choice.bands))
        groups = [[place] for place, index in enumerate(needed) if index not in colors]
        groups += [[needed.index(index) for index in colors]] if colors else []
        declared = [bands[index].nodata for index in needed]

        def with_data(rows: slice) -> Decoded:
            decoded = self.read(rows, needed)
            for values in (declared, [choice.nodata] * len(needed)) if marked else ():
                for group in groups:
                    decoded = decoded.only(_differing(decoded.pixels, {place: values[place] for place in group}))
            return decoded.part(slice(None), range(len(chosen)))

        if raw:
            return with_data
        fills = Fills(self.dtype, self.georeference is not None, once(lambda: probe(with_data, self.shape[0])))
        may_have_border = choice.black_border and self.georeference and len(chosen) >= 3 and not marked
        has_border = once(lambda: _has_black_corner(with_data, self.shape[0]))

        def read(rows: slice) -> Decoded:
            decoded = with_data(rows)
            if may_have_border and not decoded.pixels.min() > 0:
                shown = any_band(decoded.pixels != 0)
                decoded = decoded.only(shown) if not shown.all() and has_border() else decoded
            for fill in fills.among(decoded.pixels):
                for place in range(len(chosen)):
                    decoded = decoded.only(_differing(decoded.pixels, {place: fill}))
            return _scaled(decoded, chosen) if any(band.scaled for band in chosen) else decoded

        return read


def probe(read: Callable[[slice], Decoded], height: int) -> Array:
    """List the pixels with data (count, bands) in a few rows that are spread over an image."""
    rows = sorted({height * (2 * index + 1) // (2 * PROBED_ROWS) for index in range(PROBED_ROWS)})
    parts = [read(slice(row, row + 1)) for row in rows]
    return np.concatenate([part.pixels[0] if part.valid is None else part.pixels[part.valid] for part in parts])


def _has_black_corner(read: Callable[[slice], Decoded], height: int) -> bool:
    """Turning or clipping a scene leaves 0 in all bands around it. Where a mask hides that, other black is data."""
    ends = (read(rows) for rows in (slice(0, min(CORNER, height)), slice(max(height - CORNER, 0), height)))
    return any(
        not pixels[:, side].any() and (valid is None or valid[:, side].all())
        for pixels, valid, _ in ends
        for side in (slice(CORNER), slice(-CORNER, None))
    )


def _differing(pixels: Array, nodata: dict[int, float | None]) -> Bools | None:
    """Flag the pixels in which any of the given bands differs from its value. None stands for all pixels."""
    result = None
    for band, value in nodata.items():
        if value is None or value != value:  # NaN is masked in any case
            return None
        whole = pixels.dtype.kind != "f" and float(value).is_integer()  # spares a conversion to floats
        with np.errstate(over="ignore"):
            differs = pixels[..., band] != (int(value) if whole else value)
        result = differs if result is None else result | differs
    return result


def _scaled(decoded: Decoded, bands: Sequence[Band]) -> Decoded:
    height, width, _ = decoded.pixels.shape
    scales, offsets = np.tile(np.array([(band.scale, band.offset) for band in bands], np.float32).T, width)
    with np.errstate(over="ignore"):
        values = np.multiply(decoded.pixels.reshape(height, -1), scales, dtype=np.float32)  # by rows, for speed
    values += offsets
    return decoded._replace(pixels=values.reshape(decoded.pixels.shape))
