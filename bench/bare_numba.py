"""The least that any Numba program does: import it, and call one cached kernel."""

import numba
import numpy as np


@numba.njit(cache=True)
def total(values):
    return values.sum()


total(np.ones(3))
