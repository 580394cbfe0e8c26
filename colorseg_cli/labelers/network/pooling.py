"""Steps between the levels of a U-Net, each half or twice as fine as the last, and their gradients."""

from ...arrays import Counts, Floats
from ...jit import kernel
from .planes import Planes, layout_of


def halved(fine: Planes) -> Planes:
    """Take the largest of each 2×2 pixels."""
    coarse = _half_of(fine)
    _largest(fine.flat, fine.layout.starts, coarse.flat, coarse.layout.starts, coarse.layout.width)
    return coarse


def add_halving_gradient(fine: Planes, gradient: Planes, total: Planes) -> None:
    """Add the gradient of `halved(fine)` to `total`, at the pixels that were the largest."""
    _to_largest(fine.flat, fine.layout.starts, gradient.flat, gradient.layout.starts, gradient.layout.width, total.flat)


def plus_doubled(fine: Planes, coarse: Planes) -> Planes:
    """Add each coarse pixel to its 2×2 fine ones."""
    result = fine.layout.zeros(len(fine.flat))
    _plus_doubled(fine.flat, fine.layout.starts, coarse.flat, coarse.layout.starts, coarse.layout.width, result.flat)
    return result


def doubling_gradient(gradient: Planes) -> Planes:
    """Sum each 2×2 pixels."""
    coarse = _half_of(gradient)
    _sum(gradient.flat, gradient.layout.starts, coarse.flat, coarse.layout.starts, coarse.layout.width)
    return coarse


def _half_of(fine: Planes) -> Planes:
    return layout_of(fine.layout.count, fine.layout.height // 2, fine.layout.width // 2).zeros(len(fine.flat))


@kernel
def _largest(fine: Floats, fine_rows: Counts, coarse: Floats, coarse_rows: Counts, width: int) -> None:
    for channel in range(len(fine)):
        for row in range(len(coarse_rows)):
            upper, lower = fine[channel][fine_rows[2 * row] :], fine[channel][fine_rows[2 * row + 1] :]
            target = coarse[channel][coarse_rows[row] :]
            for x in range(width):
                target[x] = max(max(upper[2 * x], upper[2 * x + 1]), max(lower[2 * x], lower[2 * x + 1]))


@kernel
def _sum(fine: Floats, fine_rows: Counts, coarse: Floats, coarse_rows: Counts, width: int) -> None:
    for channel in range(len(fine)):
        for row in range(len(coarse_rows)):
            upper, lower = fine[channel][fine_rows[2 * row] :], fine[channel][fine_rows[2 * row + 1] :]
            target = coarse[channel][coarse_rows[row] :]
            for x in range(width):
                target[x] = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]


@kernel
def _plus_doubled(
    fine: Floats, fine_rows: Counts, coarse: Floats, coarse_rows: Counts, width: int, result: Floats
) -> None:
    for channel in range(len(fine)):
        for row in range(len(fine_rows)):
            source, target = fine[channel][fine_rows[row] :], result[channel][fine_rows[row] :]
            added = coarse[channel][coarse_rows[row // 2] :]
            for x in range(width):
                target[2 * x], target[2 * x + 1] = source[2 * x] + added[x], source[2 * x + 1] + added[x]


@kernel
def _to_largest(
    fine: Floats, fine_rows: Counts, gradient: Floats, coarse_rows: Counts, width: int, total: Floats
) -> None:
    """Of equal pixels, the first gets the gradient."""
    for channel in range(len(fine)):
        for row in range(len(coarse_rows)):
            top, bottom, passed = fine_rows[2 * row], fine_rows[2 * row + 1], gradient[channel][coarse_rows[row] :]
            upper, lower = fine[channel][top:], fine[channel][bottom:]
            upper_total, lower_total = total[channel][top:], total[channel][bottom:]
            for x in range(width):
                a, b, c, d, share = upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1], passed[x]
                is_upper = max(a, b) >= max(c, d)
                upper_total[2 * x] += share * (is_upper & (a >= b))
                upper_total[2 * x + 1] += share * (is_upper & (a < b))
                lower_total[2 * x] += share * ((not is_upper) & (c >= d))
                lower_total[2 * x + 1] += share * ((not is_upper) & (c < d))
