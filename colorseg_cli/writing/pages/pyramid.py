"""How a picture is cut into tiles, and how a tile travels to the viewer. Imports nothing heavy.

A tile has named parts. `photo` is a JPEG. Any other is a map of values, such as labels: a gray PNG of 8 or 16 bits
with unfiltered rows, which `scripts/tiles.js` inflates by itself, since a canvas does not give pixels back exactly.
"""

from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple, Self

from ...support.signature import SOFTWARE

TILE = 512  # pixels along a tile's side, and the most along a thumbnail's
UNCUT = 2048  # a picture up to this size loads at once, so it needs only itself and a thumbnail


class Address(NamedTuple):
    step: int  # one of the tile's pixels stands for so many of the image's, along each axis
    column: int
    row: int

    @property
    def name(self) -> str:
        return f"{self.step}-{self.column}-{self.row}"


class Pyramid(NamedTuple):
    """An image at several sizes, the smallest of which is one tile. The viewer takes `_asdict()`."""

    height: int
    width: int
    steps: tuple[int, ...]  # powers of two, from the finest up; a first one above 1 means that the image is reduced
    tile: int

    @classmethod
    def of(cls, shape: tuple[int, int], finest: int = 1, *, uncut: int = UNCUT) -> Self:
        coarsest = max(finest, step_for(shape, TILE))
        if max(shape) <= finest * uncut:
            return cls(*shape, tuple(sorted({finest, coarsest})), uncut)
        return cls(*shape, tuple(finest << level for level in range((coarsest // finest).bit_length())), TILE)

    def shape(self, step: int) -> tuple[int, int]:
        return -(-self.height // step), -(-self.width // step)

    def window(self, address: Address) -> tuple[slice, slice]:
        """Return the rows and columns of the image that a tile shows, in its step. Empty if there is no such tile."""
        step, column, row = address
        side = step * self.tile
        return (
            slice(row * side, min((row + 1) * side, self.height), step),
            slice(column * side, min((column + 1) * side, self.width), step),
        )


def step_for(shape: tuple[int, int], side: int) -> int:
    """Return the least power of two that reduces an image to at most `side` pixels."""
    return 1 << ((max(shape) - 1) // side).bit_length()


def tile_json(parts: Mapping[str, bytes]) -> bytes:
    return b"{%b}" % b",".join(b'"%b":"%b"' % (name.encode(), b64encode(data)) for name, data in parts.items())


def tile_script(parts: Mapping[str, bytes]) -> list[bytes]:
    """A page that is opened as a file may run the scripts beside it, but may read no other files there."""
    return [f"// {SOFTWARE}\ndocument.currentScript.tile = ".encode(), tile_json(parts), b";\n"]
