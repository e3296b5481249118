"""The fit under a quadratic penalty and no inequality: quick, and linear in the data."""

import numpy as np
from scipy.linalg import solve_triangular

from bodydyn.arrays import Array
from bodydyn.bsip.factors import Factors, merged
from bodydyn.bsip.restrictions import Restrictions
from bodydyn.bsip.unknowns import Unknowns

PRIOR_SIGMA = 0.3  # how far off a prior is taken to be
MOST_WEIGHINGS = 6
STRENGTHS = np.logspace(0, 3, 10)


def stiffness(unknowns: Unknowns, weight: float) -> Array:
    """The quadratic penalty on each unknown that matches the distance near the prior."""
    return np.where(unknowns.has_prior, 0.5 * weight, 1e-9)  # what nothing excites stays at zero


class Ridge:
    """The least |factor @ (x, -1)|² + |springs @ x|² within the restrictions.

    Both are upper triangular.
    """

    def __init__(self, factor: Array, springs: Array, restrictions: Restrictions) -> None:
        free, origin = restrictions.free, restrictions.origin
        whole = merged(factor, np.pad(springs, (0, 1)))
        if free.shape[1] < len(origin):
            reduced = np.column_stack([whole[:, :-1] @ free, whole @ np.append(-origin, 1.0)])
            whole = np.asarray(np.linalg.qr(reduced, mode="r"))
        self._free, self._triangle = free, whole[:-1, :-1]
        self.x: Array = origin + free @ solve_triangular(self._triangle, whole[:-1, -1])

    def respond(self, gradients: Array) -> Array:
        """The inverse of the whole quadratic form, applied to a vector or to columns."""
        half = solve_triangular(self._triangle, self._free.T @ gradients, trans="T")
        return self._free @ solve_triangular(self._triangle, half)


def ridge(unknowns: Unknowns, factor: Array, weight: float, restrictions: Restrictions) -> Ridge:
    return Ridge(factor, np.diag(np.sqrt(stiffness(unknowns, weight))), restrictions)


def least_weight(independent_rows: float) -> float:
    """What Bayes's rule gives a prior that is off by `PRIOR_SIGMA`, against rows of unit noise."""
    return 2 / (PRIOR_SIGMA**2 * independent_rows)


def weigh_channels(
    unknowns: Unknowns, factors: Factors, weight: float, restrictions: Restrictions
) -> None:
    """Each by its residual in the fit of all. Fitted alone, a short one would seem noiseless."""
    for _ in range(MOST_WEIGHINGS):
        scatter = factors.scatter_of(ridge(unknowns, factors.whole, weight, restrictions).x)
        if np.abs(np.log(scatter / factors.scatter)).max() < 0.1:
            return
        factors.weigh(scatter)


def choose_weight(
    unknowns: Unknowns, factors: Factors, least: float, restrictions: Restrictions
) -> float:
    """The weight that best predicts left-out folds.

    Errors that repeat with the motion fool that test, and so it may not go below `least`.
    """
    scores = np.zeros(len(STRENGTHS))
    for left_out, others in zip(factors.folds, factors.without()):
        for w, weight in enumerate(least * STRENGTHS):
            x = ridge(unknowns, others, weight, restrictions).x
            scores[w] += np.sum((left_out @ np.append(x, -1.0)) ** 2)
    return float(least * STRENGTHS[np.argmin(scores)])
