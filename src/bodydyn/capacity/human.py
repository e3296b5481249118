"""What a person can do, from the moment arms N (n, m) of m muscles and their limits.

Muscle forces F give the joint torques N F, and joint rates lengthen the muscles at -Nᵀ dq.
The other arguments are as in `capacity.robot`.
"""

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array
from bodydyn.capacity import ellipsoid, inputs, queries
from bodydyn.capacity.ellipsoid import Ellipsoid
from bodydyn.capacity.polytope import Polytope
from bodydyn.capacity.problem import Problem, box_image

__all__ = [
    "acceleration_ellipsoid",
    "acceleration_polytope",
    "force_ellipsoid",
    "force_polytope",
    "muscle_forces",
    "torque_polytope",
    "velocity_ellipsoid",
    "velocity_polytope",
]


def velocity_polytope(
    J: ArrayLike,
    N: ArrayLike,
    dl_min: ArrayLike,
    dl_max: ArrayLike,
    dq_min: ArrayLike | None = None,
    dq_max: ArrayLike | None = None,
    *,
    tolerance: float = 0.0,
) -> Polytope:
    """J dq, with the muscles' lengthening in its limits, and dq in its own where given."""
    task = inputs.jacobian(J)
    d, n = task.shape
    arms = inputs.moment_arms(N, n)
    m = arms.shape[1]
    dl_lower, dl_upper = inputs.limits("dl", dl_min, dl_max, m)
    dq_lower, dq_upper = inputs.limits(
        "dq",
        [-np.inf] * n if dq_min is None else dq_min,
        [np.inf] * n if dq_max is None else dq_max,
        n,
    )
    problem = Problem(
        task,
        np.zeros(d),
        -arms.T,
        np.zeros(m),
        np.concatenate([dq_lower, dl_lower]),
        np.concatenate([dq_upper, dl_upper]),
        [("velocity", n, 0), ("muscle velocity", m, 0)],
    )
    return Polytope(problem, tolerance)


def acceleration_polytope(
    J: ArrayLike,
    M: ArrayLike,
    N: ArrayLike,
    F_min: ArrayLike,
    F_max: ArrayLike,
    tau_bias: ArrayLike | None = None,
    *,
    drift: ArrayLike | None = None,
    tolerance: float = 0.0,
) -> Polytope:
    """J M⁻¹ (N F - tau_bias) + drift, with F in its limits."""
    task = inputs.through_inertia(inputs.jacobian(J), M)
    offset = inputs.unforced(task, tau_bias, drift)
    image = _of_muscle_forces(task @ inputs.moment_arms(N, task.shape[1]), offset, F_min, F_max)
    return Polytope(image, tolerance)


def force_polytope(
    J: ArrayLike,
    N: ArrayLike,
    F_min: ArrayLike,
    F_max: ArrayLike,
    tau_bias: ArrayLike | None = None,
    *,
    tolerance: float = 0.0,
) -> Polytope:
    """Every f with Jᵀ f = N F - tau_bias for some F in its limits."""
    task = inputs.jacobian(J)
    d, n = task.shape
    arms = inputs.moment_arms(N, n)
    m = arms.shape[1]
    lower, upper = inputs.limits("F", F_min, F_max, m)
    problem = Problem(
        np.eye(d, d + m),
        np.zeros(d),
        np.concatenate([task.T, -arms], axis=1),
        inputs.optional("tau_bias", tau_bias, n),
        np.concatenate([[-np.inf] * d, lower, np.zeros(n)]),
        np.concatenate([[np.inf] * d, upper, np.zeros(n)]),
        [("", d, 0), ("muscle force", m, 0), ("", n, 0)],
    )
    return Polytope(problem, tolerance)


def torque_polytope(
    N: ArrayLike, F_min: ArrayLike, F_max: ArrayLike, *, tolerance: float = 0.0
) -> Polytope:
    """N F, with F in its limits. Past six joints the queries work, but vertices are not listed."""
    return Polytope(_joint_torques(N, F_min, F_max), tolerance)


def muscle_forces(N: ArrayLike, F_min: ArrayLike, F_max: ArrayLike, tau: ArrayLike) -> Array | None:
    """Forces that give `tau` with the lowest peak activation, or None where no forces can.

    `torque_polytope(...).margin(tau)` says by how much they fall short, and which muscles.
    """
    problem = _joint_torques(N, F_min, F_max)
    problem.check_size()
    margin, forces = queries.least_effort(problem, inputs.matrix("tau", tau, (problem.dimension,)))
    return np.clip(forces, problem.lower, problem.upper) if margin.feasible else None


def velocity_ellipsoid(J: ArrayLike, N: ArrayLike, dl_max: ArrayLike) -> Ellipsoid:
    """J dq, with |Nᵀ dq / dl_max| <= 1."""
    task = inputs.jacobian(J)
    arms = inputs.moment_arms(N, task.shape[1])
    return ellipsoid.balancing(
        task, arms.T, np.diag(inputs.weights("dl_max", dl_max, arms.shape[1]))
    )


def acceleration_ellipsoid(J: ArrayLike, M: ArrayLike, N: ArrayLike, F_max: ArrayLike) -> Ellipsoid:
    """J M⁻¹ N F, with |F / F_max| <= 1."""
    task = inputs.through_inertia(inputs.jacobian(J), M)
    arms = inputs.moment_arms(N, task.shape[1])
    return ellipsoid.image(task @ arms * inputs.weights("F_max", F_max, arms.shape[1]))


def force_ellipsoid(J: ArrayLike, N: ArrayLike, F_max: ArrayLike) -> Ellipsoid:
    """Every f with Jᵀ f = N F for some F with |F / F_max| <= 1."""
    task = inputs.jacobian(J)
    arms = inputs.moment_arms(N, task.shape[1])
    reach = arms * inputs.weights("F_max", F_max, arms.shape[1])
    return ellipsoid.balancing(np.eye(len(task)), task.T, reach)


def _joint_torques(N: ArrayLike, F_min: ArrayLike, F_max: ArrayLike) -> Problem:
    arms = inputs.moment_arms(N)
    return _of_muscle_forces(arms, np.zeros(len(arms)), F_min, F_max)


def _of_muscle_forces(task: Array, offset: Array, F_min: ArrayLike, F_max: ArrayLike) -> Problem:
    lower, upper = inputs.limits("F", F_min, F_max, task.shape[1])
    return box_image(task, offset, lower, upper, "muscle force")
