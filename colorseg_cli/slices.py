"""Cut a length into slices, and give them halos."""


def spans(length: int, step: int) -> list[slice]:
    """Cut `range(length)` into slices of `step`."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def widened(rows: slice, halo: int, height: int) -> slice:
    """Add `halo` rows at both ends, within an image of this height."""
    return slice(max(rows.start - halo, 0), min(rows.stop + halo, height))


def inner(rows: slice, halo: int) -> slice:
    """Find `rows` in the block that holds them with their halo."""
    return shifted(rows, -max(rows.start - halo, 0))


def shifted(rows: slice, offset: int) -> slice:
    return slice(rows.start + offset, rows.stop + offset)
