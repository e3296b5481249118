"""Checks apart from the covariance: whether the model fits, and what the readings show."""

import numpy as np

from bodydyn.arrays import Array
from bodydyn.compiling import compiled
from bodydyn.imu.kernel import state as at
from bodydyn.imu.kernel.algebra import inverse_root
from bodydyn.imu.kernel.state import Belief, Model

MISFIT_MEMORY = 1.0  # s
LARGEST_MISFIT = 30.0  # of one step, so that a knock is not taken for divergence
WINDOW = 5.0  # s
# Noise in the estimated motion would pass for sensitivity, so that is averaged first.
SMOOTHING = 0.15  # s
LASTING_FORCE, LASTING_TURN = 0.03, 0.003  # m/s² √s and rad/s √s: errors that averaging leaves


@compiled
def check_fit(
    model: Model, belief: Belief, jacobian: Array, innovation: Array, late: float
) -> tuple[float, float]:
    """The recent misfit, at most about 1 for a fit, and the largest error over its usual size."""
    squared, spare = innovation @ innovation, len(innovation) - (model.last_rates - model.rates)
    heard = False
    for s in range(len(model.carriers)):
        present = jacobian[6 * s, model.sensors + at.PER_SENSOR * s + at.BIAS] != 0
        heard, spare = heard or present, spare - 6 * (not present)
    misfit = min(squared / max(spare, 1), LARGEST_MISFIT)
    belief.misfit[0] += heard * min(1.0, late / MISFIT_MEMORY) * (misfit - belief.misfit[0])
    # Not the likelihood: its determinant favours whichever posture is first taken to be at rest.
    belief.misfit[1] += squared
    strain = 0.0
    for i in range(model.sensors, len(model.usual)):
        if model.usual[i]:
            strain = max(strain, abs(belief.mean[i]) / model.usual[i])
    return belief.misfit[0], strain


@compiled
def check_sight(
    model: Model, belief: Belief, jacobian: Array, encoders: Array, late: float, blindness: Array
) -> None:
    """Fill `blindness` with the offset of each joint that the last seconds would not have shown.

    In its first row the other joints may make up for the offset, and in its second they are held.
    """
    recent, size = belief.sensitivity, model.rates
    for i in range(len(recent)):
        error = LASTING_FORCE if i % 6 < 3 else LASTING_TURN
        for j in range(size):
            recent[i, j] += min(1.0, late / SMOOTHING) * (jacobian[i, j] / error - recent[i, j])
    fresh, held = recent.T @ recent, np.empty((size, size))
    for j in range(len(encoders)):
        fresh[at.JOINTS + j, at.JOINTS + j] += 0.0 if np.isnan(encoders[j]) else 1e8
    for i in range(size):
        for j in range(size):
            belief.information[i, j] += late * (fresh[i, j] - belief.information[i, j] / WINDOW)
            held[i, j] = belief.information[i, j]
        held[i, i] += 1.0 if model.root or i >= at.JOINTS else 1e12
    root = inverse_root(held)
    for j in range(at.JOINTS, size):
        variance = 0.0
        for i in range(j, size):
            variance += root[i, j] ** 2
        blindness[0, j - at.JOINTS], blindness[1, j - at.JOINTS] = (
            np.sqrt(variance),
            held[j, j] ** -0.5,
        )
