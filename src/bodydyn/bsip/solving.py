"""Minimise the mean squared residual plus weight × the distance from the prior."""

import warnings

import numpy as np

from bodydyn.arrays import Array
from bodydyn.bsip.factors import FOLDS, Factors
from bodydyn.bsip.unknowns import BASIS, Unknowns
from bodydyn.errors import SolverError

WEIGHTS = np.logspace(-4, 1, 16)
PRIOR_SIGMA = 0.3  # how far off a prior is taken to be, for the uncertainties alone

# Clarabel can stall just short of the optimum, where the point is still good.
_WHEN_STALLED = {"reduced_tol_gap_abs": 1e-2, "reduced_tol_gap_rel": 1e-2, "reduced_tol_feas": 1e-2}


def stiffness(unknowns: Unknowns, weight: float) -> Array:
    """The quadratic penalty on each unknown that matches the distance near the prior."""
    penalty = np.full(unknowns.count, 1e-9)  # keeps a term that nothing excites at zero
    penalty[unknowns.with_prior] = 0.5 * weight
    return penalty


def ridge(factor: Array, penalty: Array) -> Array:
    """The solution under a quadratic penalty and no constraint."""
    columns = np.vstack([factor[:, :-1], np.diag(np.sqrt(penalty))])
    target = np.concatenate([factor[:, -1], np.zeros(len(penalty))])
    return np.linalg.lstsq(columns, target, rcond=None)[0]


def choose_weight(unknowns: Unknowns, factors: Factors) -> float:
    """The strongest prior that predicts left-out folds within a standard error of the best."""
    scores = np.empty((FOLDS, len(WEIGHTS)))
    for fold, left_out in enumerate(factors.folds):
        others = factors.without(fold)
        for w, weight in enumerate(WEIGHTS):
            x = ridge(others, stiffness(unknowns, weight))
            scores[fold, w] = np.sum((left_out @ np.append(x, -1.0)) ** 2)
    best = np.argmin(scores.mean(axis=0))
    allowed = scores[:, best].mean() + scores[:, best].std(ddof=1) / np.sqrt(FOLDS)
    return float(WEIGHTS[scores.mean(axis=0) <= allowed].max())


def consistent(unknowns: Unknowns, factor: Array, weight: float) -> Array:
    """The solution in which every link and payload is a possible body, and friction resists."""
    import cvxpy as cp

    x = cp.Variable(unknowns.count)

    def symmetric(first: int) -> cp.Expression:
        return cp.reshape(BASIS.reshape(10, 16).T @ x[first : first + 10], (4, 4), order="C")

    penalty = stiffness(unknowns, weight)
    penalty[unknowns.of_links] = 0.0
    cost = cp.sum_squares(factor[:, :-1] @ x - factor[:, -1]) + penalty @ cp.square(x)
    for first in range(0, unknowns.of_links.stop, 10):
        cost += weight * (cp.trace(symmetric(first)) - cp.log_det(np.eye(4) + symmetric(first)))
    constraints = (
        [x[unknowns.viscous.start : unknowns.coulomb.stop] >= 0] if unknowns.torques else []
    )
    if len(unknowns.segments) > len(unknowns.links):
        constraints.append(symmetric(unknowns.of_payload.start) >> 0)

    problem = cp.Problem(cp.Minimize(cost), constraints)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # an inaccurate optimum is checked below
            problem.solve(solver=cp.CLARABEL, **_WHEN_STALLED)
    except cp.SolverError as error:
        raise _failure(str(error)) from error
    if x.value is None:
        raise _failure(problem.status)
    changes = np.tensordot(x.value[unknowns.of_links].reshape(-1, 10), BASIS, axes=1)
    if np.linalg.eigvalsh(np.eye(4) + changes).min() <= 0:
        raise _failure("a link came out impossible")
    return x.value


def _failure(reason: str) -> SolverError:
    return SolverError(
        f"The consistent fit failed ({reason}). The measurements are probably far from anything "
        "this model can do: check their units and signs, and the base's pose."
    )


def uncertainty(
    unknowns: Unknowns, factor: Array, weight: float, independent_rows: float, scatter: float
) -> Array:
    """The covariance of the unknowns.

    The error is the noise's share, from `independent_rows` residuals of mean square `scatter`,
    plus whatever of the prior's own error the data leave in place.
    """
    information = factor[:, :-1].T @ factor[:, :-1]
    penalty = stiffness(unknowns, weight)
    gain = np.linalg.inv(information + np.diag(penalty))
    sources = information * scatter / independent_rows + np.diag((penalty * PRIOR_SIGMA) ** 2)
    return gain @ sources @ gain
