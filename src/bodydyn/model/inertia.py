"""The ten inertial parameters, in pinocchio's order, and their 4×4 pseudo-inertia.

The parameters are m, m cx, m cy, m cz, Ixx, Ixy, Iyy, Ixz, Iyz, Izz about the frame's origin.
A real body has them exactly when its pseudo-inertia is positive definite (Wensing 2018).
"""

import numpy as np

from bodydyn.arrays import Array

NAMES = ("m", "mx", "my", "mz", "Ixx", "Ixy", "Iyy", "Ixz", "Iyz", "Izz")
_LOWER = np.tril_indices(3)


def to_pseudo(parameters: Array) -> Array:
    rotational = np.zeros((3, 3))
    rotational[_LOWER] = rotational.T[_LOWER] = parameters[4:]
    pseudo = np.empty((4, 4))
    pseudo[:3, :3] = 0.5 * np.trace(rotational) * np.eye(3) - rotational
    pseudo[:3, 3] = pseudo[3, :3] = parameters[1:4]
    pseudo[3, 3] = parameters[0]
    return pseudo


def from_pseudo(pseudo: Array) -> Array:
    """Of one, or of each of (..., 4, 4)."""
    spread = pseudo[..., :3, :3]
    rotational = np.einsum("...ii", spread)[..., None, None] * np.eye(3) - spread
    lower = rotational[..., _LOWER[0], _LOWER[1]]
    return np.concatenate([pseudo[..., 3, 3:], pseudo[..., :3, 3], lower], axis=-1)


_UNITS = np.array([to_pseudo(unit) for unit in np.eye(10)])


def from_central(mass: float, pose: Array, inertia: Array) -> Array:
    """From a 3×3 inertia about the centre of mass, whose frame has `pose`."""
    return frame_map(pose) @ np.concatenate([[mass, 0, 0, 0], inertia[_LOWER]])


def to_central(parameters: Array) -> tuple[float, Array, Array]:
    """The mass, its centre, and the 3×3 inertia about that centre."""
    mass, centre = float(parameters[0]), parameters[1:4] / parameters[0]
    spread = to_pseudo(parameters)[:3, :3] - mass * np.outer(centre, centre)
    return mass, centre, np.trace(spread) * np.eye(3) - spread


def frame_map(child_in_parent: Array) -> Array:
    """The 10×10 matrix that takes parameters in the child frame to the parent's."""
    return from_pseudo(child_in_parent @ _UNITS @ child_in_parent.T).T


def _principal(parameters: Array) -> tuple[float, Array, Array, Array]:
    """The mass, its centre, and its second moments about that with their axes."""
    mass, centre, tensor = to_central(parameters)
    spreads, axes = np.linalg.eigh(0.5 * np.trace(tensor) * np.eye(3) - tensor)
    return mass, centre, spreads, axes


def made_possible(parameters: Array, radius: float = 1e-3) -> Array:
    """The same mass and centre, with principal radii of at least that and 1 % of the widest."""
    mass, centre, spreads, axes = _principal(parameters)
    least = max(radius**2 * mass, 1e-4 * spreads[-1])
    if spreads[0] >= least:
        return parameters
    pseudo = to_pseudo(parameters)
    pseudo[:3, :3] = (axes * np.maximum(spreads, least)) @ axes.T + mass * np.outer(centre, centre)
    return from_pseudo(pseudo)


def is_possible(parameters: Array) -> bool:
    return bool(np.linalg.eigvalsh(to_pseudo(parameters))[0] > 0)


def square_root(parameters: Array) -> Array:
    """The 4×4 root of a possible pseudo-inertia whose columns are three radii, then the centre."""
    mass, centre, spreads, axes = _principal(parameters)
    root = np.zeros((4, 4))
    root[:3, :3] = (axes * np.sqrt(spreads)) @ axes.T
    root[:, 3] = np.sqrt(mass) * np.append(centre, 1.0)
    return root


def principal_radii(parameters: Array) -> tuple[Array, Array]:
    """The RMS distance of the mass from its centre along each principal axis, and those axes."""
    mass, _, spreads, axes = _principal(parameters)
    return np.sqrt(np.maximum(spreads, 0.0) / mass), axes * np.sign(np.linalg.det(axes))
