"""How near a separated rate is to the true one."""

import numpy as np

from bodydyn.arrays import Array, thinned

MOST_WARPED = 12_000  # samples; longer signals are thinned


def warped_distance(first: Array, second: Array) -> float:
    """Dynamic time warping: the least sum of absolute differences, over that path's length."""
    first, second = thinned(first, MOST_WARPED), thinned(second, MOST_WARPED)
    rows, backward = len(first), second[::-1]
    # Cells by row on the last two anti-diagonals. The real part is the sum, and the imaginary
    # part the length, as NumPy orders complex numbers by the real part first.
    older, old = np.full((2, rows + 1), np.inf, complex)
    older[0] = 0.0
    for diagonal in range(rows + len(second) - 1):
        low, high = max(diagonal - len(second) + 1, 0), min(diagonal + 1, rows)
        other = backward[len(second) - 1 - diagonal + low :][: high - low]
        best = np.minimum(older[low:high], np.minimum(old[low:high], old[low + 1 : high + 1]))
        older[low + 1 : high + 1], older[0] = best + np.abs(first[low:high] - other) + 1j, np.inf
        older, old = old, older
    return float(old[rows].real / old[rows].imag)
