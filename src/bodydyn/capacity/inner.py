"""The forces that a robot can surely exert, when its gravity torque is uncertain."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from bodydyn.arrays import Array, covariance_root
from bodydyn.capacity import inputs
from bodydyn.capacity.polytope import Polytope
from bodydyn.capacity.robot import force_polytope
from bodydyn.errors import InputError

DRAWS = 20_000
FAR = 4.0  # standard deviations, beyond which a limit that is not reached stays so


def inner_force_polytope(
    J: ArrayLike,
    tau_min: ArrayLike,
    tau_max: ArrayLike,
    tau_bias: ArrayLike,
    bias_covariance: ArrayLike,
    probability: float = 0.95,
    *,
    tolerance: float = 0.0,
) -> Polytope:
    """Lies wholly inside the true force polytope with this probability, for a normal error.

    Every torque limit is drawn in by the same number of its bias's standard deviations.
    """
    if not 0.5 <= probability <= 0.999:
        raise InputError(f"The probability must be from 0.5 to 0.999, not {probability}.")
    task, nominal = inputs.jacobian(J), force_polytope(J, tau_min, tau_max, tau_bias)
    n = task.shape[1]
    lower, upper = inputs.limits("tau", tau_min, tau_max, n)
    bias = inputs.matrix("tau_bias", tau_bias, (n,))
    root = covariance_root(inputs.matrix("bias_covariance", bias_covariance, (n, n)))
    sigmas = np.linalg.norm(root, axis=1)
    if nominal.status == "empty":
        return nominal
    # Only a limit that some force reaches can be overstepped, and only from one side.
    with np.errstate(invalid="ignore"):
        slack = np.append(upper - bias, bias - lower) - nominal.support(
            np.vstack([task.T, -task.T])
        )
    reached = slack < FAR * np.tile(sigmas, 2)
    errors = (root / np.maximum(sigmas, 1e-300)[:, None]) @ _draws(n)
    worst = np.vstack([errors, -errors])[reached].max(axis=0, initial=0.0)
    margins = np.quantile(worst, probability) * sigmas
    if (lower + margins > upper - margins).any():
        axis = np.eye(1, len(task))
        return nominal.within(np.vstack([axis, -axis]), [-1.0, -1.0])
    return force_polytope(J, lower + margins, upper - margins, bias, tolerance=tolerance)


@cache
def _draws(joints: int) -> Array:
    return np.random.default_rng(0).normal(size=(joints, DRAWS))
