"""What all plots share: their colors, and round numbers along an axis."""

import math

# Okabe and Ito's colors without the yellow, which show on white and on black.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8f6fd0", "#8a8a8a")
LEAST_SPAN = 1e-6  # as a share of the values; closer ones are drawn as equal


def round_levels(low: float, high: float, count: int) -> dict[float, str]:
    """Return about `count` round numbers that reach from `low` to `high` or beyond, with texts that all differ."""
    size = max(abs(low), abs(high))
    if high - low <= LEAST_SPAN * size:
        low, high = low - size / 10, high + (size / 10 or 1)
    exponent = math.floor(math.log10((high - low) / count))
    factor = next(factor for factor in (1, 2, 5, 10) if 10.0**exponent * factor * (count + 1) >= high - low)
    step, decimals = 10.0**exponent * factor, max(-exponent - (factor == 10), 0)
    levels = [index * step for index in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return {level: f"{level:,.{decimals}f}" if 1e-4 < size < 1e6 else f"{level:.9g}" for level in levels}
