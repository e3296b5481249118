"""Poses as 4×4 matrices, and wrenches moved between frames."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from bodydyn.arrays import Array, finite


def from_xyz_rpy(values: ArrayLike) -> Array:
    """x, y, z, then roll, pitch and yaw about fixed axes, as in a URDF."""
    numbers = finite("A pose (x, y, z, roll, pitch, yaw)", values, (6,))
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xyz", numbers[3:]).as_matrix(), numbers[:3]
    return pose


def to_xyz_rpy(pose: Array) -> list[float]:
    angles = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
    return [float(value) for value in (*pose[:3, 3], *angles)]


def skew(vector: Array) -> Array:
    """The matrix of the cross product with `vector`."""
    x, y, z = vector
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def wrench_map(child_in_parent: Array) -> Array:
    """The 6×6 matrix that takes a wrench in the child frame to the parent's axes and origin."""
    rotation, origin = child_in_parent[:3, :3], child_in_parent[:3, 3]
    return np.block([[rotation, np.zeros((3, 3))], [skew(origin) @ rotation, rotation]])
