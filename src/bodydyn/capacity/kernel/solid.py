"""The hull of a solid set in three dimensions, grown face by face.

Each face asks the simplex for the farthest vertex beyond it, starting from the tableau kept at
one of its corners, which takes about one pivot. The geometry is in the round axes of `frame`,
about the first simplex's centre, so every tolerance is relative.
"""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.capacity.kernel.simplex import (
    DONE,
    GAIN_TOLERANCE,
    best_column,
    climb,
    compiled,
    copy_point,
    inner,
    settle,
)

TANGLED, TOO_MANY = 10, 11
MOST_VERTICES = 50_000
EXACT = 1e-9  # the gain below which a face is final

# Columns of the face table. Neighbour i lies across the edge from corner i to the next.
NEIGHBOUR, REMOVED = 3, 6
# Columns of the vertex table after the round coordinates.
TASK_POINT = 3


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


@inner
def _height(planes: Array, face: int, vertices: Array, vertex: int) -> float:
    height = -planes[face, 3]
    for k in range(3):
        height += planes[face, k] * vertices[vertex, k]
    return height


@inner
def _cross(vertices: Array, a: int, b: int, c: int) -> tuple[float, float, float]:
    """(b - a) x (c - a), from the corner between the shorter edges, which loses fewest digits."""
    ab = bc = ca = 0.0
    for k in range(3):
        ab += abs(vertices[a, k] - vertices[b, k])
        bc += abs(vertices[b, k] - vertices[c, k])
        ca += abs(vertices[c, k] - vertices[a, k])
    if ca > bc and ca >= ab:
        a, b, c = b, c, a
    elif ab > bc:
        a, b, c = c, a, b
    x, y, z = vertices[a, 0], vertices[a, 1], vertices[a, 2]
    ux, uy, uz = vertices[b, 0] - x, vertices[b, 1] - y, vertices[b, 2] - z
    vx, vy, vz = vertices[c, 0] - x, vertices[c, 1] - y, vertices[c, 2] - z
    return uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx


@inner
def _set_face(
    vertices: Array, faces: Array, planes: Array, face: int, a: int, b: int, c: int
) -> bool:
    """Returns whether the face looks away from the centre."""
    faces[face, 0], faces[face, 1], faces[face, 2], faces[face, REMOVED] = a, b, c, 0
    x, y, z = _cross(vertices, a, b, c)
    inverse = 1.0 / np.sqrt(x * x + y * y + z * z)
    planes[face, 0], planes[face, 1], planes[face, 2] = x * inverse, y * inverse, z * inverse
    planes[face, 3] = 0.0
    planes[face, 3] = _height(planes, face, vertices, a)
    return planes[face, 3] > 0.01


@inner
def _insert(
    vertices: Array,
    faces: Array,
    planes: Array,
    lists: Array,
    count: int,
    seen_from: int,
    vertex: int,
    coplanar: float,
) -> int:
    """Replace the faces that see a new vertex. Returns the new face count, or -1 if tangled."""
    removed, face_at = lists[0], lists[1]
    removed[0], faces[seen_from, REMOVED], total, visited = seen_from, 1, 1, 0
    while visited < total:
        face = removed[visited]
        visited += 1
        for edge in range(3):
            other = faces[face, NEIGHBOUR + edge]
            if faces[other, REMOVED]:
                continue
            height = _height(planes, other, vertices, vertex)
            if -coplanar <= height <= coplanar:
                # A face in the vertex's plane stays, unless the new face would fold over it.
                x, y, z = _cross(vertices, faces[face, edge], faces[face, (edge + 1) % 3], vertex)
                if x * planes[other, 0] + y * planes[other, 1] + z * planes[other, 2] <= 0.0:
                    height = np.inf
            if height > coplanar:
                removed[total], faces[other, REMOVED] = other, 1
                total += 1

    first = count
    for face in removed[:total]:
        for edge in range(3):
            other = faces[face, NEIGHBOUR + edge]
            if faces[other, REMOVED]:
                continue
            a, b = faces[face, edge], faces[face, (edge + 1) % 3]
            if count == len(faces) or not _set_face(vertices, faces, planes, count, a, b, vertex):
                return -1
            faces[count, NEIGHBOUR], face_at[a] = other, count
            for back in range(3):
                if faces[other, back] == b:
                    faces[other, NEIGHBOUR + back] = count
            count += 1

    face = first
    for linked in range(1, count - first + 1):  # the horizon must be one loop
        following = face_at[faces[face, 1]]
        if (following == first) != (linked == count - first):
            return -1
        faces[face, NEIGHBOUR + 1], faces[following, NEIGHBOUR + 2] = following, face
        face = following
    return count


@inner
def _place(vertices: Array, vertex: int, tableau: Array, to_round: Array, centre: Array) -> None:
    first, n = tableau.shape[0] - 1 - len(centre), tableau.shape[1] - 1
    for a in range(3):
        vertices[vertex, TASK_POINT + a] = tableau[first + a, n]
        vertices[vertex, a] = 0.0
        for k in range(3):
            vertices[vertex, a] += to_round[a, k] * (tableau[first + k, n] - centre[k])


@inner
def _is_known(vertices: Array, vertex: int, distance: float) -> bool:
    for other in range(vertex):
        if (
            abs(vertices[other, 0] - vertices[vertex, 0]) < distance
            and abs(vertices[other, 1] - vertices[vertex, 1]) < distance
            and abs(vertices[other, 2] - vertices[vertex, 2]) < distance
        ):
            return True
    return False


@inner
def _first_faces(vertices: Array, faces: Array, planes: Array) -> None:
    x, y, z = _cross(vertices, 0, 1, 2)
    outward = x * vertices[0, 0] + y * vertices[0, 1] + z * vertices[0, 2] > 0.0
    for face in range(4):
        a, b, c = ((0, 1, 2), (1, 0, 3), (2, 1, 3), (0, 2, 3))[face]
        _set_face(vertices, faces, planes, face, a, b if outward else c, c if outward else b)
        for edge in range(3):
            # The neighbour is the face that lacks this face's third corner.
            faces[face, NEIGHBOUR + edge] = (2, 3, 1, 0)[faces[face, (edge + 2) % 3]]


@compiled
def _collect(
    vertices: Array, faces: Array, planes: Array, renumbered: Array, to_round: Array, centre: Array
) -> tuple[Array, Array, Array, Array, float]:
    """The living faces and their vertices, in the task's own axes, and the round volume."""
    living = used = 0
    for vertex in range(len(vertices)):
        renumbered[vertex] = -1
    for face in range(len(faces)):
        living += 1 - faces[face, REMOVED]
    points, triangles = np.empty((living // 2 + 2, 3)), np.empty((living, 3), np.int64)
    normals, offsets, volume = np.zeros((living, 3)), np.empty(living), 0.0
    out = 0
    for face in range(len(faces)):
        if faces[face, REMOVED]:
            continue
        x, y, z = _cross(vertices, faces[face, 0], faces[face, 1], faces[face, 2])
        volume += np.sqrt(x * x + y * y + z * z) * planes[face, 3] / 6.0
        squared = 0.0
        for k in range(3):
            vertex = faces[face, k]
            if renumbered[vertex] < 0:
                renumbered[vertex] = used
                for a in range(3):
                    points[used, a] = vertices[vertex, TASK_POINT + a]
                used += 1
            triangles[out, k] = renumbered[vertex]
            for a in range(3):
                normals[out, k] += planes[face, a] * to_round[a, k]
            squared += normals[out, k] ** 2
        offsets[out] = planes[face, 3] / np.sqrt(squared)
        for k in range(3):
            normals[out, k] /= np.sqrt(squared)
            offsets[out] += normals[out, k] * centre[k]
        out += 1
    return points, triangles, normals, offsets, volume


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
        if (
            found - corner < slots
            and 0
            > best_column(
                tableau, order, limits, task_scale, direction, spare[:0], GAIN_TOLERANCE, False
            )[0]
        ):
            continue
        if found == len(vertices):
            return TOO_MANY, found, count
        work, work_order = tableaux[found % slots], orders[found % slots]
        copy_point(tableau, order, work, work_order)
        if climb(work, work_order, limits, task_scale, direction, spare[:0])[0] != DONE:
            return TANGLED, found, count
        _place(vertices, found, work, to_round, centre)
        gain = _height(planes, face, vertices, found)
        if gain <= max(exact, tolerance * planes[face, 3]):
            continue
        settle(work, work_order, limits, task_scale, direction, spare)
        _place(vertices, found, work, to_round, centre)
        if gain < 100.0 * exact and _is_known(vertices, found, exact):
            planes[face, 3] += gain  # a sliver whose plane is tilted by rounding
            continue
        count = _insert(vertices, faces, planes, lists, count, face, found, 0.01 * exact)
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
    _first_faces(vertices, faces, planes)

    exact = max(EXACT, 10.0 * noise)
    outcome, found, count = _grow(
        tableaux, orders, limits, task_scale, to_round, centre, tolerance, exact,
        vertices, faces, planes, lists, np.empty((2, 3)),
    )  # fmt: skip
    if outcome != DONE:
        count = 0
    points, triangles, normals, offsets, volume = _collect(
        vertices[:found], faces[:count], planes, lists[0], to_round, centre
    )
    volume *= heights[0] * heights[1] * heights[2]
    return outcome, (points, triangles, normals, offsets, volume)
