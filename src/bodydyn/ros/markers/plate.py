"""The plate, its ground reaction and the sites recorded on it."""

from collections.abc import Sequence

import numpy as np
from visualization_msgs.msg import Marker

from bodydyn.arrays import Array
from bodydyn.model.pose import from_xyz_rpy
from bodydyn.ros.markers.canvas import Canvas

THICKNESS = 0.04  # m
NEWTONS_PER_METRE = 1000.0
STEEL, RED, GREEN = (0.45, 0.52, 0.6, 1.0), (0.9, 0.2, 0.2, 1.0), (0.2, 0.75, 0.35, 1.0)


def draw_plate(
    canvas: Canvas,
    pose: Array,
    size: Sequence[float],
    sites: Sequence[Array],
    cop: Array,
    force: Array,
) -> None:
    """`cop` is NaN when there is no load to show."""

    def placed(points: Array) -> Array:
        return points @ pose[:3, :3].T + pose[:3, 3]

    middle = pose @ from_xyz_rpy([0, 0, -THICKNESS / 2, 0, 0, 0])
    canvas.shape(("plate", 0), Marker.CUBE, STEEL, (*size, THICKNESS), middle)
    on_surface = np.reshape(sites, (-1, 3)) * [1, 1, 0]
    canvas.points(("sites", 0), Marker.SPHERE_LIST, GREEN, [0.025] * 3, placed(on_surface))
    if np.isfinite(cop).all():
        foot = np.append(cop, 0.0)
        arrow = placed(np.array([foot, foot + force / NEWTONS_PER_METRE]))
        canvas.points(("reaction", 0), Marker.ARROW, RED, (0.012, 0.03, 0.0), arrow)
        canvas.points(("reaction", 1), Marker.SPHERE_LIST, RED, [0.03] * 3, arrow[:1])
