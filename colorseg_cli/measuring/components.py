"""Connected areas of runs, by union-find."""

from ..support.arrays import Counts
from ..support.jit import helper, kernel


@kernel
def number_components(starts: Counts, stops: Counts, values: Counts, stride: int, reach: int, numbers: Counts) -> None:
    """Join each run to those of its value in the row above, up to `reach` pixels to the side.

    Until the last loop, `numbers` has each run's parent, which is never a later run.
    """
    first = 0
    for run in range(len(starts)):
        numbers[run] = root = run
        while first < run and stops[first] <= starts[run] - stride - reach:
            first += 1
        above = first
        while above < run and starts[above] < stops[run] - stride + reach:
            if values[above] == values[run]:
                other = _root(numbers, above)
                numbers[max(root, other)] = min(root, other)
                root = min(root, other)
            above += 1
    count = 0
    for run in range(len(starts)):
        is_root = numbers[run] == run
        numbers[run] = count if is_root else numbers[numbers[run]]
        count += is_root


@helper
def _root(parents: Counts, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
