"""From what a plate's sensors and corners say to its wrench and its frame."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.errors import InputError

# Vendors' z points down; half a turn about x gives bodydyn's axes.
TURN = np.array([1.0, -1.0, -1.0])


def kistler_wrench(channels: Array, a: float, b: float) -> Array:
    """About the middle of the sensors, from fx12, fx34, fy14, fy23 and fz1 to fz4."""
    x12, x34, y14, y23, z1, z2, z3, z4 = channels.T
    forces = [x12 + x34, y14 + y23, z1 + z2 + z3 + z4]
    moments = [b * (z1 + z2 - z3 - z4), a * (z2 + z3 - z1 - z4), b * (x34 - x12) + a * (y14 - y23)]
    return np.column_stack(forces + moments)


def about(wrench: Array, point: Array) -> Array:
    """The same (samples, 6) wrenches, with their moments about `point`."""
    return np.hstack([wrench[:, :3], wrench[:, 3:] + np.cross(wrench[:, :3], point)])


def placement(corners: Array, name: str) -> tuple[Array, tuple[float, float]]:
    """The pose of the vendor's axes, and the size.

    The corners are those of the quadrants +x+y, -x+y, -x-y and +x-y.
    """
    x, y = corners[0] - corners[1], corners[0] - corners[3]
    z = np.cross(x, y)
    if not np.linalg.norm(z) > 0:
        raise InputError(f"{name} has no corners; enter its position in the lab and export again.")
    axes = np.column_stack([x, np.cross(z, x), z])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes / np.linalg.norm(axes, axis=0), corners.mean(axis=0)
    return pose, (float(np.linalg.norm(x)), float(np.linalg.norm(y)))


def turned(pose: Array) -> Array:
    """From a vendor's axes to bodydyn's, or back."""
    return pose * np.append(TURN, 1)
