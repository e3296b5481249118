"""Whether a set is bounded, which flat it spans, and axes in which it is roughly round."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.kernel.simplex import DONE, climb, copy_point, inner, settle
from bodydyn.compiling import compiled

FLAT = 1e-10  # a set thinner than this share of its length is flat


@inner
def _remove_span(vector: Array, axes: Array, count: int) -> float:
    """Make `vector` orthogonal to the first axes, in place, and return its length."""
    for _ in range(2):  # the second pass removes the rounding of the first
        for a in range(count):
            along = 0.0
            for k in range(len(vector)):
                along += vector[k] * axes[a, k]
            for k in range(len(vector)):
                vector[k] -= along * axes[a, k]
    squared = 0.0
    for value in vector:
        squared += value * value
    return np.sqrt(squared)


@inner
def _complete(axes: Array, count: int, vector: Array) -> None:
    """Fill the axes after the first `count`, to an orthonormal basis."""
    d = len(axes)
    for a in range(count, d):
        longest = 0.0
        for candidate in range(d):
            for k in range(d):
                vector[k] = 1.0 if k == candidate else 0.0
            length = _remove_span(vector, axes, a)
            if length > longest:
                longest = length
                for k in range(d):
                    axes[a, k] = vector[k] / length


@compiled
def span(
    tableau: Array, order: Array, limits: Array, task_scale: Array, rounding: float
) -> tuple[int, Array, Array, Array, float, Array, Array]:
    """Find a large simplex of vertices, one for each dimension that the set has, and one more.

    Returns the outcome, the corners, orthonormal axes whose first k span the set, the simplex's
    k heights along them, the noise as a share of the least height, and the corners' tableaux
    and orders.
    """
    d = len(task_scale)
    first, n = tableau.shape[0] - 1 - d, tableau.shape[1] - 1
    tableaux = np.empty((d + 1, tableau.shape[0], n + 1))
    orders = np.empty((d + 1, len(order)), order.dtype)
    work, work_order = tableau.copy(), order.copy()
    corners, axes, heights = np.zeros((d + 1, d)), np.zeros((d, d)), np.zeros(d)
    direction, spare, chosen = np.empty(d), np.empty(d), np.empty(d)
    rank, started, magnitude = 0, False, 0.0

    while rank < d:
        _complete(axes, rank, spare)
        for probe in range(2 * rank, 2 * d):
            for k in range(d):
                direction[k] = axes[probe // 2, k] * (1.0 if probe % 2 else -1.0)
            outcome, _ = climb(work, work_order, limits, task_scale, direction, spare[:0])
            if outcome != DONE:
                return outcome, corners, axes, heights, 0.0, tableaux, orders
            settle(work, work_order, limits, task_scale, direction, spare)
            for k in range(d):
                spare[k] = work[first + k, n] - corners[0, k]
                magnitude = max(magnitude, abs(work[first + k, n]))
            height = _remove_span(spare, axes, rank)
            if not started or height > heights[rank]:
                corner = rank + 1 if started else 0
                copy_point(work, work_order, tableaux[corner], orders[corner])
                for k in range(d):
                    corners[corner, k] = work[first + k, n]
                    chosen[k] = spare[k] / height
                heights[rank], started = (height if started else 0.0), True
        if heights[rank] <= FLAT * heights[0] + 100.0 * rounding + 1e-12 * magnitude:
            break
        for k in range(d):
            axes[rank, k] = chosen[k]
        rank += 1

    noise = (rounding + 1e-14 * magnitude) / heights[rank - 1] if rank else 0.0
    return DONE, corners[: rank + 1], axes, heights[:rank], noise, tableaux, orders
