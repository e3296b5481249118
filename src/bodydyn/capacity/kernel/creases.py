"""The edges of a closed surface of triangles at which it bends."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.compiling import compiled


@compiled
def creases(faces: Array, normals: Array, vertex_count: int) -> Array:
    # Each vertex heads a linked list of the half-edges that leave it.
    head, following = np.full(vertex_count, -1), np.full(faces.size, -1)
    edges, count = np.empty((faces.size, 2), np.int64), 0
    for half in range(faces.size):
        face = half // 3
        a, b = faces[face, half % 3], faces[face, (half + 1) % 3]
        twin = head[b]
        while twin >= 0 and faces[twin // 3, (twin + 1) % 3] != a:
            twin = following[twin]
        if twin < 0:
            head[a], following[half] = half, head[a]
            continue
        bend = 0.0
        for k in range(3):
            bend += abs(normals[face, k] - normals[twin // 3, k])
        if bend > 1e-7:
            edges[count, 0], edges[count, 1] = a, b
            count += 1
    return edges[:count]
