"""Units in which a problem's numbers are near one, whatever units it came in."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.kernel.simplex import inner
from bodydyn.compiling import compiled

FAINT = -4.0  # log size below which an entry is simply small, and no sign of a bad unit


@inner
def _centre_rows(logs: Array, own: Array, other: Array, floor: float) -> float:
    """Shift each row's logs to a mean of zero. Returns the largest shift."""
    largest = 0.0
    for i in range(len(own)):
        total, count = 0.0, 0
        for j in range(len(other)):
            if logs[i, j] > -np.inf:
                total += max(logs[i, j] - own[i] - other[j], floor)
                count += 1
        if count:
            own[i] += total / count
            largest = max(largest, abs(total) / count)
    return largest


@compiled
def balancing_units(rows: Array) -> Array:
    """A unit for each column's variable, then for each row's.

    Geometric means undo any scaling of rows and columns (Curtis and Reid 1972). Then every
    column and row is made to peak at one, which the pivot tolerances rely on.
    """
    m, n = rows.shape
    logs, of_rows, of_columns = np.empty((m, n)), np.zeros(m), np.zeros(n)
    for i in range(m):
        for j in range(n):
            logs[i, j] = np.log(abs(rows[i, j])) if rows[i, j] != 0.0 else -np.inf
    for floor in (-np.inf, FAINT):
        for _ in range(100):
            _centre_rows(logs.T, of_columns, of_rows, floor)
            if _centre_rows(logs, of_rows, of_columns, floor) < 0.1:
                break

    units = np.ones(n + m)
    for j in range(n):
        peak = -np.inf
        for i in range(m):
            peak = max(peak, logs[i, j] - of_rows[i])
        if peak > -np.inf:
            units[j] = np.exp(-peak)
    for i in range(m):
        peak = 0.0
        for j in range(n):
            peak = max(peak, abs(rows[i, j]) * units[j])
        if peak > 0.0:
            units[n + i] = peak
    return units


@compiled
def match_loose_units(
    units: Array, task: Array, rows: Array, lower: Array, upper: Array, no_limit: float
) -> None:
    """A variable with no limit and in no row has no unit of its own, so it takes the task's.

    Otherwise its ray could pass for noise beside the other variables, or they beside it.
    """
    d, n = task.shape
    loose, peaks = np.zeros(n, np.bool_), np.zeros(d)
    for j in range(n):
        loose[j] = lower[j] <= -no_limit and upper[j] >= no_limit and not rows[:, j].any()
        for k in range(0 if loose[j] else d):
            peaks[k] = max(peaks[k], abs(task[k, j]) * units[j])
    peaks = np.where(peaks > 0.0, peaks, peaks.max())
    for j in range(n):
        share = 0.0
        for k in range(d if loose[j] else 0):
            if peaks[k] > 0.0:
                share = max(share, abs(task[k, j]) / peaks[k])
        if share > 0.0:
            units[j] = 1.0 / share
