"""The hull of a solid set in three dimensions, grown face by face.

Each face asks the simplex for the farthest vertex beyond it, starting from the tableau kept at
one of its corners, which takes about one pivot. The geometry is in the round axes of `frame`,
about the first simplex's centre, so every tolerance is relative.
"""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.kernel.mesh import (
    REMOVED,
    TASK_POINT,
    collect,
    first_faces,
    height_above,
    insert,
    is_known,
)
from bodydyn.capacity.kernel.simplex import (
    DONE,
    climb,
    copy_point,
    inlined,
    inner,
    settle,
)
from bodydyn.compiling import compiled

TANGLED, TOO_MANY = 10, 11
MOST_VERTICES = 50_000
EXACT = 1e-9  # the gain below which a face is final


class Workspace:
    """Memory that every hull reuses: touching fresh pages would cost more than the hull."""

    def __init__(self) -> None:
        self.arrays = (
            np.empty(2**20),  # tableaux
            np.empty(2**18, np.int32),  # their orders
            np.empty((MOST_VERTICES, 6)),
            np.empty((10 * MOST_VERTICES, 7), np.int32),
            np.empty((10 * MOST_VERTICES, 4)),  # planes
            np.empty((2, 10 * MOST_VERTICES), np.int32),  # removed faces; new face by vertex
        )


@inlined
def _place(vertices: Array, vertex: int, tableau: Array, to_round: Array, centre: Array) -> None:
    first, n = tableau.shape[0] - 1 - len(centre), tableau.shape[1] - 1
    for a in range(3):
        vertices[vertex, TASK_POINT + a] = tableau[first + a, n]
        vertices[vertex, a] = 0.0
        for k in range(3):
            vertices[vertex, a] += to_round[a, k] * (tableau[first + k, n] - centre[k])


@inlined
def _gain_bound(tableau: Array, order: Array, limits: Array, direction: Array) -> float:
    """The gain if every non-basic variable could go to its better limit."""
    last, total = tableau.shape[0] - 1, 0.0
    a, b, c, values = tableau[last - 3], tableau[last - 2], tableau[last - 1], tableau[last]
    for j in range(tableau.shape[1] - 1):
        rate, variable = (
            direction[0] * a[j] + direction[1] * b[j] + direction[2] * c[j],
            np.uint32(order[j]),
        )
        rising = rate * min(limits[1, variable] - values[j], 1e100)
        falling = -rate * min(values[j] - limits[0, variable], 1e100)
        total += rising if rising > falling else falling
    return total


@inlined
def _may_tie(tableau: Array, direction: Array) -> bool:
    """Whether some column moves the point nearly at right angles to `direction`."""
    last, (x, y, z) = tableau.shape[0] - 1, (direction[0], direction[1], direction[2])
    a, b, c = tableau[last - 3], tableau[last - 2], tableau[last - 1]
    nearly, ties = 1e-6 * (abs(x) + abs(y) + abs(z)), 0
    for j in range(tableau.shape[1] - 1):
        ties += abs(x * a[j] + y * b[j] + z * c[j]) < nearly * (abs(a[j]) + abs(b[j]) + abs(c[j]))
    return ties > 0


@inner
def _grow(
    tableaux: Array,
    orders: Array,
    limits: Array,
    task_scale: Array,
    to_round: Array,
    centre: Array,
    tolerance: float,
    exact: float,
    vertices: Array,
    faces: Array,
    planes: Array,
    lists: Array,
    scratch: Array,
) -> tuple[int, int, int]:
    """Returns the outcome and the numbers of vertices and faces made."""
    # Any tableau of the set is a valid start, so vertices may share slots when there are many.
    slots, direction, spare = len(tableaux), scratch[0], scratch[1]
    found, count, face = 4, 4, -1
    while face + 1 < count:
        face += 1
        if faces[face, REMOVED]:
            continue
        for k in range(3):
            direction[k] = 0.0
            for a in range(3):
                direction[k] += planes[face, a] * to_round[a, k]
        corner = faces[face, 2]  # the newest
        tableau, order = tableaux[corner % slots], orders[corner % slots]
        enough = max(exact, tolerance * planes[face, 3])
        if found - corner < slots and _gain_bound(tableau, order, limits, direction) <= enough:
            continue
        if found == len(vertices):
            return TOO_MANY, found, count
        work, work_order = tableaux[found % slots], orders[found % slots]
        copy_point(tableau, order, work, work_order)
        if climb(work, work_order, limits, task_scale, direction, spare[:0])[0] != DONE:
            return TANGLED, found, count
        _place(vertices, found, work, to_round, centre)
        gain = height_above(planes, face, vertices, found)
        if gain <= enough:
            continue
        if _may_tie(work, direction):
            settle(work, work_order, limits, task_scale, direction, spare)
            _place(vertices, found, work, to_round, centre)
        if gain < 100.0 * exact and is_known(vertices, found, exact):
            planes[face, 3] += gain  # a sliver whose plane is tilted by rounding
            continue
        count = insert(vertices, faces, planes, lists, count, face, found, 0.01 * exact)
        if count < 0:
            return TANGLED, found, 0
        found += 1
    return DONE, found, count


@compiled
def solid_hull(
    first_tableaux: Array,
    first_orders: Array,
    limits: Array,
    task_scale: Array,
    corners: Array,
    axes: Array,
    heights: Array,
    noise: float,
    tolerance: float,
    floats: Array,
    integers: Array,
    vertices: Array,
    faces: Array,
    planes: Array,
    lists: Array,
) -> tuple[int, tuple[Array, Array, Array, Array, float]]:
    """Returns the outcome, then vertices, faces, normals, offsets and volume."""
    _, height, width = first_tableaux.shape
    variables = first_orders.shape[1]
    slots = min(len(floats) // (height * width), len(integers) // variables)
    tableaux = floats[: slots * height * width].reshape((slots, height, width))
    orders = integers[: slots * variables].reshape((slots, variables))

    determinant = 0.0
    to_round, centre = np.empty((3, 3)), np.empty(3)
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        determinant += axes[0, k] * (axes[1, i] * axes[2, j] - axes[1, j] * axes[2, i])
        centre[k] = (corners[0, k] + corners[1, k] + corners[2, k] + corners[3, k]) / 4.0
    for a in range(3):
        for k in range(3):
            to_round[a, k] = np.sign(determinant) * axes[a, k] / heights[a]  # keeps the winding
    for corner in range(4):
        copy_point(first_tableaux[corner], first_orders[corner], tableaux[corner], orders[corner])
        _place(vertices, corner, tableaux[corner], to_round, centre)
    first_faces(vertices, faces, planes)

    exact = max(EXACT, 10.0 * noise)
    outcome, found, count = _grow(
        tableaux, orders, limits, task_scale, to_round, centre, tolerance, exact,
        vertices, faces, planes, lists, np.empty((2, 3)),
    )  # fmt: skip
    if outcome != DONE:
        count = 0
    points, triangles, normals, offsets, volume = collect(
        vertices[:found], faces[:count], planes, lists[0], to_round, centre
    )
    volume *= heights[0] * heights[1] * heights[2]
    return outcome, (points, triangles, normals, offsets, volume)
