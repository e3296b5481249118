"""The fit under a quadratic penalty and no inequality: quick, and linear in the data."""

import numpy as np
from scipy.linalg import solve_triangular

from bodydyn.arrays import Array
from bodydyn.bsip.factors import Factors, triangular
from bodydyn.bsip.restrictions import Restrictions
from bodydyn.bsip.unknowns import Unknowns

PRIOR_SIGMA = 0.3  # how far off a prior is taken to be
STRENGTHS = np.logspace(0, 3, 10)


def stiffness(unknowns: Unknowns, weight: float) -> Array:
    """The quadratic penalty on each unknown that matches the distance near the prior."""
    return np.where(unknowns.has_prior, 0.5 * weight, 1e-9)  # what nothing excites stays at zero


class Ridge:
    """The least |factor @ (x, -1)|² + |springs @ x|² within the restrictions."""

    def __init__(self, factor: Array, springs: Array, restrictions: Restrictions) -> None:
        free, origin = restrictions.free, restrictions.origin
        below = np.column_stack([springs, np.zeros(len(springs))])
        whole = triangular(factor, below)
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


def choose_weight(
    unknowns: Unknowns, factors: Factors, restrictions: Restrictions, independent_rows: float
) -> float:
    """The weight that best predicts left-out folds.

    Errors that repeat with the motion fool that test. So the weight is at least what Bayes's rule
    gives a prior that is off by `PRIOR_SIGMA`, against so many rows of unit noise.
    """
    weights = 2 / (PRIOR_SIGMA**2 * independent_rows) * STRENGTHS
    scores = np.zeros(len(weights))
    for fold, left_out in enumerate(factors.folds):
        others = factors.without(fold)
        for w, weight in enumerate(weights):
            x = ridge(unknowns, others, weight, restrictions).x
            scores[w] += np.sum((left_out @ np.append(x, -1.0)) ** 2)
    return float(weights[np.argmin(scores)])
